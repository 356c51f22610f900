//! The parts of a sparse matrix.

use crate::{
    abi::{output::Optional, sparse::Sparse},
    functions::prelude::*,
};

export! {
    fn af_sparse_get_info(input: Sparse) -> (
        values: Optional<Entry>,
        rows: Optional<Entry>,
        columns: Optional<Entry>,
        storage: Optional<af_storage>,
    ) {
        let Sparse { pattern, values } = input;
        let [values, rows, columns] =
            [values, pattern.rows.clone(), pattern.columns.clone()].map(|part| Optional(Entry::lazy(part)));
        Ok((values, rows, columns, Optional(pattern.format as af_storage)))
    }

    fn af_sparse_get_values(input: Sparse) -> (out: Entry) {
        Ok(Entry::lazy(input.values))
    }

    fn af_sparse_get_row_idx(input: Sparse) -> (out: Entry) {
        Ok(Entry::lazy(input.pattern.rows.clone()))
    }

    fn af_sparse_get_col_idx(input: Sparse) -> (out: Entry) {
        Ok(Entry::lazy(input.pattern.columns.clone()))
    }

    fn af_sparse_get_nnz(input: Sparse) -> (count: dim_t) {
        Ok(input.values.len() as dim_t)
    }

    fn af_sparse_get_storage(input: Sparse) -> (storage: af_storage) {
        Ok(input.pattern.format as af_storage)
    }
}
