/*
 * Sparse matrices of f32, f64, c32 or c64, with s32 indices. Their handles also work in af_matmul,
 * af_add, af_sub, af_mul, af_div and af_cast, and can be inspected, copied, evaluated and printed.
 * Any other function refuses them with AF_ERR_ARG.
 */
#ifndef AF_SPARSE_H
#define AF_SPARSE_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * A matrix from its stored values and their places. For AF_STORAGE_CSR `row_idx` has the offset at
 * which each row starts, and then the number of values. For AF_STORAGE_CSC `col_idx` has those of
 * the columns; such a matrix can be inspected, but not converted or computed with.
 */
AFAPI af_err af_create_sparse_array(af_array *out, dim_t rows, dim_t cols, af_array values,
                                    af_array row_idx, af_array col_idx, af_storage storage);

/** The same from memory, which is copied from the host or taken over from the device. */
AFAPI af_err af_create_sparse_array_from_ptr(af_array *out, dim_t rows, dim_t cols, dim_t nnz,
                                             const void *values, const int *row_idx,
                                             const int *col_idx, af_dtype type, af_storage storage,
                                             af_source source);

/** The elements that are not 0: row by row for CSR, and column by column for COO. */
AFAPI af_err af_create_sparse_array_from_dense(af_array *out, af_array dense, af_storage storage);

/** Converts among dense, CSR and COO storage. */
AFAPI af_err af_sparse_convert_to(af_array *out, af_array in, af_storage storage);
AFAPI af_err af_sparse_to_dense(af_array *out, af_array sparse);

/** The parts of a sparse matrix. Any of the results of af_sparse_get_info may be NULL. */
AFAPI af_err af_sparse_get_info(af_array *values, af_array *row_idx, af_array *col_idx,
                                af_storage *storage, af_array in);
AFAPI af_err af_sparse_get_values(af_array *out, af_array in);
AFAPI af_err af_sparse_get_row_idx(af_array *out, af_array in);
AFAPI af_err af_sparse_get_col_idx(af_array *out, af_array in);
AFAPI af_err af_sparse_get_storage(af_storage *out, af_array in);

/** The number of stored values, some of which may be 0. */
AFAPI af_err af_sparse_get_nnz(dim_t *out, af_array in);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
