/* Means, spreads and order statistics. */
#ifndef AF_STATISTICS_H
#define AF_STATISTICS_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Statistics along axis `dim`. */
AFAPI af_err af_mean(af_array *out, af_array in, dim_t dim);
AFAPI af_err af_median(af_array *out, af_array in, dim_t dim);
AFAPI af_err af_var_v2(af_array *out, af_array in, af_var_bias bias, dim_t dim);
AFAPI af_err af_stdev_v2(af_array *out, af_array in, af_var_bias bias, dim_t dim);
AFAPI af_err af_mean_weighted(af_array *out, af_array in, af_array weights, dim_t dim);
AFAPI af_err af_var_weighted(af_array *out, af_array in, af_array weights, dim_t dim);

/** The mean and variance together. `weights` may be NULL. */
AFAPI af_err af_meanvar(af_array *mean, af_array *variance, af_array in, af_array weights,
                        af_var_bias bias, dim_t dim);

/** Statistics of all the elements, on the host. */
AFAPI af_err af_mean_all(double *real, double *imag, af_array in);
AFAPI af_err af_median_all(double *real, double *imag, af_array in);
AFAPI af_err af_var_all_v2(double *real, double *imag, af_array in, af_var_bias bias);
AFAPI af_err af_stdev_all_v2(double *real, double *imag, af_array in, af_var_bias bias);
AFAPI af_err af_mean_all_weighted(double *real, double *imag, af_array in, af_array weights);
AFAPI af_err af_var_all_weighted(double *real, double *imag, af_array in, af_array weights);

/** The covariance of each pair of columns, and the correlation coefficient of two whole arrays. */
AFAPI af_err af_cov_v2(af_array *out, af_array x, af_array y, af_var_bias bias);
AFAPI af_err af_corrcoef(double *real, double *imag, af_array x, af_array y);

/**
 * Older forms, from before af_var_bias. Despite its name, `is_biased` makes af_var divide by n - 1.
 * The standard deviations divide by n.
 */
AFAPI af_err af_var(af_array *out, af_array in, bool is_biased, dim_t dim);
AFAPI af_err af_var_all(double *real, double *imag, af_array in, bool is_biased);
AFAPI af_err af_stdev(af_array *out, af_array in, dim_t dim);
AFAPI af_err af_stdev_all(double *real, double *imag, af_array in);
AFAPI af_err af_cov(af_array *out, af_array x, af_array y, bool is_biased);

/** The `k` largest or smallest values along `dim`, and their u32 positions. */
AFAPI af_err af_topk(af_array *values, af_array *indices, af_array in, int k, int dim,
                     af_topk_function order);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
