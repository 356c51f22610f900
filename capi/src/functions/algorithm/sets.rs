//! Vectors as sets. Results are sorted columns.

use crate::{
    functions::prelude::*,
    rules::{order::UNSORTABLE, runs::run_starts},
};

export! {
    fn af_set_unique(input: Stored, is_sorted: bool) -> (out: Stored) {
        if input.array.len() <= 1 {
            return Ok(input);
        }
        let [members] = members([input])?;
        members.map(|set| filter_by_run(&if is_sorted { set } else { set.sort(-1)? }, true))
    }

    /// One sort does all the work, whether or not the sets are unique already.
    fn af_set_union(first: Stored, second: Stored, _is_unique: bool) -> (out: Stored) {
        if first.array.is_empty() || second.array.is_empty() {
            return Ok(if first.array.is_empty() { second } else { first });
        }
        let [first, second] = members([first, second])?;
        first.zip(second, |first, second| filter_by_run(&merged([first, second])?, true))
    }

    fn af_set_intersect(first: Stored, second: Stored, is_unique: bool) -> (out: Stored) {
        if first.array.is_empty() || second.array.is_empty() {
            return Ok(if first.array.is_empty() { first } else { second });
        }
        let unique = |set: Array| match is_unique {
            true => Ok(set),
            false => filter_by_run(&set.sort(-1)?, true),
        };
        let [first, second] = members([first, second])?;
        // What is in both sets comes twice.
        first.zip(second, |a, b| filter_by_run(&merged([unique(a)?, unique(b)?])?, false))
    }
}

/// The sets as columns, if they are vectors of one sortable dtype.
fn members<const N: usize>(mut sets: [Stored; N]) -> Result<[Stored; N]> {
    let dtype = sets[0].dtype();
    for set in &mut sets {
        let dims = set.array.dims();
        ensure!(dims.is_vector() || dims.elements() == 1, AF_ERR_ARG, "{dims} is not a vector");
        let (first, other) = (dtypes::name(dtype), dtypes::name(set.dtype()));
        ensure!(first == other, AF_ERR_ARG, "the sets differ in dtype: {first} and {other}");
        set.array = set.array.as_column()?;
    }
    dtypes::refuse(&sets[0].array, UNSORTABLE)?;
    Ok(sets)
}

fn merged(columns: [Array; 2]) -> Result<Array> {
    Ok(Array::concat(&columns, -1)?.sort(-1)?)
}

/// The elements of `column` that start a run of equal ones, or those that do not.
fn filter_by_run(column: &Array, starts: bool) -> Result<Array> {
    column.filter(&run_starts(column, Dim(0))?.equal(starts))?.as_column()
}
