/* Reductions, scans, sorts and sets. */
#ifndef AF_ALGORITHM_H
#define AF_ALGORITHM_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Reduces `in` along axis `dim`. Sums and products widen small types; minima and maxima skip NaN;
 * counts are u32 and the truth tests b8.
 */
AFAPI af_err af_sum(af_array *out, af_array in, int dim);
AFAPI af_err af_product(af_array *out, af_array in, int dim);
AFAPI af_err af_min(af_array *out, af_array in, int dim);
AFAPI af_err af_max(af_array *out, af_array in, int dim);
AFAPI af_err af_all_true(af_array *out, af_array in, int dim);
AFAPI af_err af_any_true(af_array *out, af_array in, int dim);
AFAPI af_err af_count(af_array *out, af_array in, int dim);

/** Reduces along `dim`, reading each NaN as `nan_value`. */
AFAPI af_err af_sum_nan(af_array *out, af_array in, int dim, double nan_value);
AFAPI af_err af_product_nan(af_array *out, af_array in, int dim, double nan_value);

/** Reduces every element to one number on the host. */
AFAPI af_err af_sum_all(double *real, double *imag, af_array in);
AFAPI af_err af_product_all(double *real, double *imag, af_array in);
AFAPI af_err af_min_all(double *real, double *imag, af_array in);
AFAPI af_err af_max_all(double *real, double *imag, af_array in);
AFAPI af_err af_all_true_all(double *real, double *imag, af_array in);
AFAPI af_err af_any_true_all(double *real, double *imag, af_array in);
AFAPI af_err af_count_all(double *real, double *imag, af_array in);
AFAPI af_err af_sum_nan_all(double *real, double *imag, af_array in, double nan_value);
AFAPI af_err af_product_nan_all(double *real, double *imag, af_array in, double nan_value);

/** Reduces every element to a one-element array, which stays on the device. */
AFAPI af_err af_sum_all_array(af_array *out, af_array in);
AFAPI af_err af_product_all_array(af_array *out, af_array in);
AFAPI af_err af_min_all_array(af_array *out, af_array in);
AFAPI af_err af_max_all_array(af_array *out, af_array in);
AFAPI af_err af_all_true_all_array(af_array *out, af_array in);
AFAPI af_err af_any_true_all_array(af_array *out, af_array in);
AFAPI af_err af_count_all_array(af_array *out, af_array in);
AFAPI af_err af_sum_nan_all_array(af_array *out, af_array in, double nan_value);
AFAPI af_err af_product_nan_all_array(af_array *out, af_array in, double nan_value);

/**
 * Reduces each run of equal neighbouring `keys` along `dim`, giving one key and one value per run.
 */
AFAPI af_err af_sum_by_key(af_array *keys_out, af_array *values_out, af_array keys, af_array values,
                           int dim);
AFAPI af_err af_product_by_key(af_array *keys_out, af_array *values_out, af_array keys,
                               af_array values, int dim);
AFAPI af_err af_min_by_key(af_array *keys_out, af_array *values_out, af_array keys, af_array values,
                           int dim);
AFAPI af_err af_max_by_key(af_array *keys_out, af_array *values_out, af_array keys, af_array values,
                           int dim);
AFAPI af_err af_all_true_by_key(af_array *keys_out, af_array *values_out, af_array keys,
                                af_array values, int dim);
AFAPI af_err af_any_true_by_key(af_array *keys_out, af_array *values_out, af_array keys,
                                af_array values, int dim);
AFAPI af_err af_count_by_key(af_array *keys_out, af_array *values_out, af_array keys,
                             af_array values, int dim);
AFAPI af_err af_sum_by_key_nan(af_array *keys_out, af_array *values_out, af_array keys,
                               af_array values, int dim, double nan_value);
AFAPI af_err af_product_by_key_nan(af_array *keys_out, af_array *values_out, af_array keys,
                                   af_array values, int dim, double nan_value);

/**
 * The extreme values along `dim` and their u32 positions. Of equal values, af_imin picks the last
 * and af_imax the first.
 */
AFAPI af_err af_imin(af_array *values, af_array *indices, af_array in, int dim);
AFAPI af_err af_imax(af_array *values, af_array *indices, af_array in, int dim);

/** The extreme value of the whole array and its flat position. */
AFAPI af_err af_imin_all(double *real, double *imag, unsigned *index, af_array in);
AFAPI af_err af_imax_all(double *real, double *imag, unsigned *index, af_array in);

/** Like af_imax, but each line along `dim` is read only as far as its entry in `lengths`. */
AFAPI af_err af_max_ragged(af_array *values, af_array *indices, af_array in, af_array lengths,
                           int dim);

/** The running sum along `dim`. */
AFAPI af_err af_accum(af_array *out, af_array in, int dim);

/** The running `op` along `dim`. An exclusive scan starts from the identity of `op`. */
AFAPI af_err af_scan(af_array *out, af_array in, int dim, af_binary_op op, bool inclusive);

/** A scan that starts again wherever `keys` changes. */
AFAPI af_err af_scan_by_key(af_array *out, af_array keys, af_array in, int dim, af_binary_op op,
                            bool inclusive);

/** The flat u32 positions of the non-zero elements. */
AFAPI af_err af_where(af_array *indices, af_array in);

/** First and second differences along `dim`, which shrinks by one and by two. */
AFAPI af_err af_diff1(af_array *out, af_array in, int dim);
AFAPI af_err af_diff2(af_array *out, af_array in, int dim);

/** Sorts along `dim`. Equal elements keep their order in either direction. */
AFAPI af_err af_sort(af_array *out, af_array in, unsigned dim, bool ascending);

/** Also gives the position that each sorted element came from. */
AFAPI af_err af_sort_index(af_array *out, af_array *indices, af_array in, unsigned dim,
                           bool ascending);

/** Sorts `keys` and moves `values` with them. */
AFAPI af_err af_sort_by_key(af_array *keys_out, af_array *values_out, af_array keys,
                            af_array values, unsigned dim, bool ascending);

/**
 * The distinct elements of a vector, in order. `is_sorted` promises that `in` is sorted already.
 */
AFAPI af_err af_set_unique(af_array *out, af_array in, bool is_sorted);

/** Set operations on vectors. `is_unique` promises that both are sorted and free of repeats. */
AFAPI af_err af_set_union(af_array *out, af_array first, af_array second, bool is_unique);
AFAPI af_err af_set_intersect(af_array *out, af_array first, af_array second, bool is_unique);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
