//! The two ways to record an LU's pivots: as the row that each row came from, or as LAPACK's list
//! of exchanges, which count from 1. Each exchange depends on those before it, so the host converts.

use crate::functions::prelude::*;

/// The first `steps` exchanges that lead to the permutation `origins`, as a column.
pub fn exchanges(origins: &Array, steps: usize) -> Result<Array> {
    let origins = origins.to_vec::<usize>()?;
    let mut rows = Vec::from_iter(0..origins.len());
    let mut places = rows.clone();
    let exchange = |(step, &origin): (usize, &usize)| {
        let (place, displaced) = (places[origin], rows[step]);
        (rows[place], places[displaced]) = (displaced, place);
        place as i32 + 1
    };
    Array::from(Vec::from_iter(origins[..steps].iter().enumerate().map(exchange))).as_column()
}

/// The permutation of `order` rows that the exchanges lead to, as a vector.
pub fn origins(exchanges: &Array, order: usize) -> Result<Array> {
    let count = exchanges.len();
    ensure!(count >= order, AF_ERR_SIZE, "{order} rows need as many pivots, not {count}");
    let mut origins = Vec::from_iter(0..order);
    for (step, pivot) in exchanges.to_vec::<i32>()?.into_iter().take(order).enumerate() {
        ensure!(
            pivot >= 1 && pivot as usize <= order,
            AF_ERR_ARG,
            "the pivot {pivot} is not between 1 and {order}; factorise with is_lapack_piv set"
        );
        origins.swap(step, pivot as usize - 1);
    }
    Ok(Array::from(origins))
}
