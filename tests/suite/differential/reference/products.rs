//! `matmul`, `dot` and `einsum`, all as one sum of products over labelled axes.

use super::{
    Result,
    rules::{broadcast, require, unified},
    sums::{Sum, times},
};
use crate::differential::{
    claim::Claim,
    grid::{Grid, for_each_index},
    number::{Format, Number},
    script::Refusal,
};

pub fn matmul(a: &Grid, b: &Grid) -> Result<Grid<Claim>> {
    let operands = unified(&[a, b])?;
    require(a.rank() > 0 && b.rank() > 0, Refusal::Shape)?;
    require(a.shape[a.rank() - 1] == b.shape[b.rank().saturating_sub(2)], Refusal::Shape)?;
    let batches = |rank: usize| &"abcdef"[6 - rank.saturating_sub(2)..];
    let (row, column) = (if a.rank() > 1 { "i" } else { "" }, if b.rank() > 1 { "j" } else { "" });
    let terms = [format!("{}{row}k", batches(a.rank())), format!("{}k{column}", batches(b.rank()))];
    let output = format!("{}{row}{column}", batches(a.rank().max(b.rank())));
    contract(&[&terms[0], &terms[1]], &output, &operands, !operands[0].dtype.is_complex())
}

pub fn dot(a: &Grid, b: &Grid) -> Result<Grid<Claim>> {
    require(a.rank() == 1 && a.shape == b.shape, Refusal::Shape)?;
    matmul(a, b)
}

/// The formula has a `->` and no `...`.
pub fn einsum(formula: &str, operands: &[&Grid]) -> Result<Grid<Claim>> {
    let (terms, output) = formula.split_once("->").expect("the formula names its result");
    contract(&Vec::from_iter(terms.split(',')), output, &unified(operands)?, false)
}

/// Infinities and NaNs are only judged if `is_literal`, which says that each product is formed as it
/// is written here. `einsum` may add before it multiplies.
fn contract(
    terms: &[&str],
    output: &str,
    operands: &[Grid],
    is_literal: bool,
) -> Result<Grid<Claim>> {
    require(terms.iter().zip(operands).all(|(term, x)| term.len() == x.rank()), Refusal::Shape)?;
    let mut labels: Vec<u8> = output.bytes().collect();
    for label in terms.concat().bytes() {
        if !labels.contains(&label) {
            labels.push(label);
        }
    }
    let (mut lengths, mut strides) =
        (vec![1; labels.len()], vec![vec![0; labels.len()]; terms.len()]);
    for ((term, x), strides) in terms.iter().zip(operands).zip(&mut strides) {
        for (axis, label) in term.bytes().enumerate().filter(|&(axis, _)| x.shape[axis] != 1) {
            let slot = labels.iter().position(|&known| known == label).expect("all are listed");
            lengths[slot] = broadcast(&[&[lengths[slot]], &[x.shape[axis]]])?[0];
            strides[slot] += x.shape[axis + 1..].iter().product::<usize>();
        }
    }
    let (dtype, (shape, depths)) = (operands[0].dtype, lengths.split_at(output.len()));
    let format = Format::accumulator(dtype);
    // Factors within this of 1 neither overflow nor vanish in any partial product.
    let reach = format.max().powf(1.0 / terms.len() as f64) / 1e3;
    let is_judged = |x: Number| match x {
        Number::Int(_) => true,
        Number::Float(z) if !z.is_finite() => is_literal,
        Number::Float(z) => !x.is_true() || (reach.recip()..reach).contains(&z.l1_norm()),
    };
    let offset = |strides: &[usize], index: &[usize]| -> usize {
        strides.iter().zip(index).map(|(stride, at)| stride * at).sum()
    };
    let depth: usize = depths.iter().product();
    // A sum over nothing hides the other operands' values from this loop, but not from the library.
    let all_are_judged = depth > 0 || operands.iter().flat_map(|x| &x.items).all(|&x| is_judged(x));
    Ok(Grid::from_fn(dtype, shape, |outer| {
        let (mut sum, mut is_open) = (Sum::default(), !all_are_judged);
        for_each_index(depths, |inner| {
            let factors = operands.iter().zip(&strides).map(|(x, strides)| {
                x.items[offset(strides, outer) + offset(&strides[outer.len()..], inner)]
            });
            let mut are_whole = true;
            let factors = factors.inspect(|&factor| {
                is_open |= !is_judged(factor);
                are_whole &= Sum::is_whole(factor);
            });
            sum.add(factors.reduce(|a, b| times(a, b, dtype)).expect("there is an operand"));
            sum.has_fractions |= !are_whole;
        });
        if is_open { Claim::Open } else { sum.claim(dtype, depth + 4 * terms.len()) }
    }))
}
