//! Vectors as sets. Results are sorted columns.

use crate::{
    functions::prelude::*,
    rules::{order::UNSORTABLE, runs::run_starts},
};

export! {
    fn af_set_unique(input: Array, is_sorted: bool) -> (out: Array) {
        if input.len() <= 1 {
            return Ok(input);
        }
        let [members] = members([input])?;
        filter_by_run(&if is_sorted { members } else { members.sort(-1)? }, true)
    }

    /// One sort does all the work, whether or not the sets are unique already.
    fn af_set_union(first: Array, second: Array, _is_unique: bool) -> (out: Array) {
        if first.is_empty() || second.is_empty() {
            return Ok(if first.is_empty() { second } else { first });
        }
        filter_by_run(&merged(members([first, second])?)?, true)
    }

    fn af_set_intersect(first: Array, second: Array, is_unique: bool) -> (out: Array) {
        if first.is_empty() || second.is_empty() {
            return Ok(if first.is_empty() { first } else { second });
        }
        let mut sets = members([first, second])?;
        if !is_unique {
            for set in &mut sets {
                *set = filter_by_run(&set.sort(-1)?, true)?;
            }
        }
        // What is in both sets comes twice.
        filter_by_run(&merged(sets)?, false)
    }
}

/// The sets as columns, if they are vectors of one sortable dtype.
fn members<const N: usize>(mut sets: [Array; N]) -> Result<[Array; N]> {
    let dtype = sets[0].dtype();
    for set in &mut sets {
        let dims = set.dims();
        ensure!(dims.is_vector() || set.len() == 1, AF_ERR_ARG, "{dims} is not a vector");
        let (first, other) = (dtypes::name(dtype), dtypes::name(set.dtype()));
        ensure!(first == other, AF_ERR_ARG, "the sets differ in dtype: {first} and {other}");
        *set = set.as_column()?;
    }
    dtypes::refuse(&sets[0], UNSORTABLE)?;
    Ok(sets)
}

fn merged(columns: [Array; 2]) -> Result<Array> {
    Ok(Array::concat(&columns, -1)?.sort(-1)?)
}

/// The elements of `column` that start a run of equal ones, or those that do not.
fn filter_by_run(column: &Array, starts: bool) -> Result<Array> {
    column.filter(&run_starts(column, Dim(0))?.equal(starts))?.as_column()
}
