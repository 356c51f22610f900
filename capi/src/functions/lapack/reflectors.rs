//! LAPACK's Householder reflections `1 - τ v vᴴ`, recovered from their product `Q`.
//!
//! That product is `1 - V T Vᴴ`, where `V` is unit lower triangular, and `T` is upper triangular
//! with each `τ` on its diagonal. So the LU of `1 - Q`, with no exchange of rows, has `V` as its
//! lower factor and each `τ` as a pivot.

use arrayfuse::{
    linalg::{self, Triangle, solve_triangular},
    s,
};

use super::matrix::unchecked;
use crate::functions::prelude::*;

/// A `τ` is at least 1 in size, or is 0 where a column needed no reflection. Under this it is
/// rounding.
const NEGLIGIBLE: f64 = 1e-4;

/// Its arrays have rank 2.
pub struct Reflectors {
    /// The rows of `1 - Q` under its first square.
    rest: Array,
    lower: Array,
    upper: Array,
}

impl Reflectors {
    /// From the `Q` of a QR with so many `steps`.
    pub fn of(q: &Array, steps: usize) -> Result<Self> {
        let columns = q.slice(s![0, 0, .., ..steps])?;
        let square = Array::eye(steps, q.dtype())? - columns.slice(s![..steps])?;
        let (lower, upper) = without_exchanges(&square)?;
        Ok(Self { rest: -columns.slice(s![steps..])?, lower, upper })
    }

    /// As a column.
    pub fn taus(&self) -> Result<Array> {
        let pivots = self.upper.diagonal()?;
        is_negligible(&pivots).select(0, &pivots).as_column()
    }

    /// An array with each `v` as a column.
    pub fn vectors(&self) -> Result<Array> {
        let vectors = Array::concat(&[&self.lower, &divided(&self.rest, &self.upper)?], 0)?;
        let vectors = is_negligible(&self.upper.diagonal()?).select(0, vectors);
        Ok(vectors.t().unsqueeze(0)?.unsqueeze(0)?)
    }
}

fn is_negligible(pivots: &Array) -> Array {
    pivots.abs().less(NEGLIGIBLE)
}

/// `rows upper⁻¹`. A pivot of 0 has only zeros to divide.
fn divided(rows: &Array, upper: &Array) -> Result<Array> {
    let is_idle = Array::eye(upper.shape()[0], DType::Bool)? & is_negligible(upper);
    unchecked(&solve_triangular(is_idle.select(1, upper).t(), rows.t(), Triangle::Lower)?.t())
}

/// The lower and upper factors of a square. Partial pivoting seldom wants an exchange here, as no
/// entry of a `v` is over 1. If it does, the two halves are factorised in turn.
fn without_exchanges(square: &Array) -> Result<(Array, Array)> {
    let (lu, half) = (linalg::lu(square)?, square.shape()[0] / 2);
    if lu.permutation().to_vec::<i64>()?.is_sorted() {
        return Ok((lu.l(), lu.u()));
    }
    let (first_lower, first_upper) = without_exchanges(&square.slice(s![..half, ..half])?)?;
    let below = divided(&square.slice(s![half.., ..half])?, &first_upper)?;
    let beside = square.slice(s![..half, half..])?;
    let beside = unchecked(&solve_triangular(&first_lower, beside, Triangle::Lower)?)?;
    let remainder = square.slice(s![half.., half..])? - below.matmul(&beside)?;
    let (second_lower, second_upper) = without_exchanges(&remainder)?;

    let joined = |top: [&Array; 2], bottom: [&Array; 2]| {
        Array::concat(&[Array::concat(&top, 1)?, Array::concat(&bottom, 1)?], 0)
    };
    Ok((
        joined([&first_lower, &beside.zeros_like()], [&below, &second_lower])?,
        joined([&first_upper, &beside], [&below.zeros_like(), &second_upper])?,
    ))
}
