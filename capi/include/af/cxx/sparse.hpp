// Sparse matrices.
#pragma once

#include "indexing.hpp"

namespace af {

inline array sparse(dim_t nRows, dim_t nCols, const array &values, const array &rowIdx,
                    const array &colIdx, storage stype = AF_STORAGE_CSR) {
    return detail::make(af_create_sparse_array, nRows, nCols, values.get(), rowIdx.get(),
                        colIdx.get(), stype);
}
inline array sparse(dim_t nRows, dim_t nCols, dim_t nNZ, const void *values, const int *rowIdx,
                    const int *colIdx, dtype type = f32, storage stype = AF_STORAGE_CSR,
                    source from = afHost) {
    return detail::make(af_create_sparse_array_from_ptr, nRows, nCols, nNZ, values, rowIdx, colIdx,
                        type, stype, from);
}
inline array sparse(const array &dense, storage stype = AF_STORAGE_CSR) {
    return detail::make(af_create_sparse_array_from_dense, dense.get(), stype);
}

inline array sparseConvertTo(const array &in, storage stype) {
    return detail::make(af_sparse_convert_to, in.get(), stype);
}
inline array dense(const array &in) { return detail::make(af_sparse_to_dense, in.get()); }

inline array sparseGetValues(const array &in) {
    return detail::make(af_sparse_get_values, in.get());
}
inline array sparseGetRowIdx(const array &in) {
    return detail::make(af_sparse_get_row_idx, in.get());
}
inline array sparseGetColIdx(const array &in) {
    return detail::make(af_sparse_get_col_idx, in.get());
}
inline dim_t sparseGetNNZ(const array &in) { return detail::query(af_sparse_get_nnz, in.get()); }
inline storage sparseGetStorage(const array &in) {
    return detail::query(af_sparse_get_storage, in.get());
}
inline void sparseGetInfo(array &values, array &rowIdx, array &colIdx, storage &stype,
                          const array &in) {
    af_array parts[3] = {};
    detail::check(af_sparse_get_info(&parts[0], &parts[1], &parts[2], &stype, in.get()));
    values.set(parts[0]);
    rowIdx.set(parts[1]);
    colIdx.set(parts[2]);
}

} // namespace af
