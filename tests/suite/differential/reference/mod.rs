//! What each step should give, by scalar loops that share no code with the library.

mod create;
mod elementwise;
mod folds;
mod functions;
mod indexing;
mod products;
mod rules;
mod sums;
mod views;

use arrayfuse::{BinaryOp, DType, UnaryOp};

pub use self::rules::broadcast;
use super::{
    claim::Claim,
    grid::Grid,
    number::Number,
    script::{Along, Op, Refusal},
};

type Result<T> = std::result::Result<T, Refusal>;

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub grid: &'a Grid,
    /// A Rust scalar, which promotes by rules of its own.
    pub is_scalar: bool,
    /// Made with a bad index, so that it has a shape and a dtype but cannot be read.
    pub is_spoiled: bool,
}

impl<'a> Input<'a> {
    pub fn array(grid: &'a Grid) -> Self {
        Self { grid, is_scalar: false, is_spoiled: false }
    }
}

pub struct Expected {
    pub claims: Grid<Claim>,
    pub is_spoiled: bool,
}

pub fn expect(op: &Op, inputs: &[Input]) -> Result<Expected> {
    let mut is_spoiled = inputs.iter().any(|input| input.is_spoiled);
    let claims = match claims(op, inputs, &mut is_spoiled) {
        Err(_) if op.panics_on_mismatch() => return Err(Refusal::Mismatch),
        claims => claims?,
    };
    rules::require_rank(claims.rank())?;
    match op {
        _ if !is_spoiled => Ok(Expected { claims, is_spoiled }),
        Op::ZerosLike | Op::OnesLike => Ok(Expected { claims, is_spoiled: false }),
        Op::Equals => Ok(Expected { claims: exact(&truth(false)), is_spoiled: false }),
        Op::Filter if !inputs[1].is_spoiled => Ok(Expected { claims, is_spoiled }),
        Op::Eval => Err(Refusal::Index),
        _ if op.reads_values() => Err(Refusal::Index),
        _ => Ok(Expected { claims, is_spoiled }),
    }
}

fn claims(op: &Op, inputs: &[Input], is_spoiled: &mut bool) -> Result<Grid<Claim>> {
    let grids: Vec<&Grid> = inputs.iter().map(|input| input.grid).collect();
    match *op {
        Op::Normal(seed, ref shape, dtype) => create::normal(seed, shape, dtype),
        Op::Unary(op) => elementwise::unary(op, grids[0]),
        Op::Binary(op) | Op::Reflected(op) => elementwise::binary(op, inputs[0], inputs[1]),
        Op::Update(op) => elementwise::update(op, inputs[0], inputs[1]),
        Op::Reduce { fold, ref axes, keeps } => folds::reduce(fold, grids[0], axes, keeps),
        Op::Along(Along::Squeeze | Along::Unsqueeze | Along::Flip, _) => {
            Ok(exact(&views::view(op, grids[0])?))
        }
        Op::Along(method, axis) => folds::along(method, grids[0], axis),
        // `derivative` judges its values.
        Op::Grad => Ok(grids[1].map(grids[1].dtype, |_| Claim::Open)),
        Op::Matmul => products::matmul(grids[0], grids[1]),
        Op::Dot => products::dot(grids[0], grids[1]),
        Op::Einsum(formula) => products::einsum(formula, &grids),
        _ => Ok(exact(&values(op, inputs, is_spoiled)?)),
    }
}

/// For the operations whose every bit is known.
fn values(op: &Op, inputs: &[Input], is_spoiled: &mut bool) -> Result<Grid> {
    let grids: Vec<&Grid> = inputs.iter().map(|input| input.grid).collect();
    let Some(&x) = grids.first() else { return create::source(op) };
    match *op {
        Op::Full(ref shape) => Ok(x.stretched(shape)),
        Op::ZerosLike => Ok(x.map(x.dtype, |_| Number::zero(x.dtype))),
        Op::OnesLike => Ok(x.map(x.dtype, |_| Number::Int(1).cast(x.dtype))),
        Op::Cast(dtype) => Ok(x.cast(dtype)),
        Op::Select => elementwise::select(x, inputs[1], inputs[2]),
        Op::Clamp => {
            let raised = elementwise::exactly(BinaryOp::Maximum, inputs[0], inputs[1])?;
            elementwise::exactly(BinaryOp::Minimum, Input::array(&raised), inputs[2])
        }
        Op::Total => inputs[1..].iter().try_fold(x.clone(), |total, &term| {
            elementwise::exactly(BinaryOp::Add, Input::array(&total), term)
        }),
        Op::Adjoint => views::view(&Op::T, &certain(&elementwise::unary(UnaryOp::Conj, x)?)),
        Op::Concat(axis) => views::concat(&grids, axis),
        Op::Stack(axis) => views::stack(&grids, axis),
        Op::Gather(axis) => indexing::gather(x, grids[1], axis, is_spoiled),
        Op::TakeAlongAxis(axis) => indexing::take_along_axis(x, grids[1], axis, is_spoiled),
        Op::Scatter(axis) | Op::ScatterAdd(axis) => {
            let adds = matches!(op, Op::ScatterAdd(_));
            indexing::scatter(x, grids[1], inputs[2], axis, adds, is_spoiled)
        }
        Op::Filter => indexing::filter(x, grids[1]),
        Op::Nonzero => Ok(indexing::nonzero(x)),
        Op::Assign(ref items) => indexing::assign(x, items, inputs[1]),
        Op::Unique => Ok(folds::unique(x)),
        Op::Equals => Ok(truth(elementwise::equals(x, grids[1]))),
        Op::Allclose(rtol, atol) => elementwise::allclose(x, grids[1], rtol, atol).map(truth),
        Op::RequireGrad | Op::Detach | Op::Eval => Ok(x.clone()),
        _ => views::view(op, x),
    }
}

fn truth(is_true: bool) -> Grid {
    Grid::single(DType::Bool, Number::truth(is_true))
}

fn exact(grid: &Grid) -> Grid<Claim> {
    grid.map(grid.dtype, Claim::Exact)
}

/// The values of claims that are all exact.
fn certain(claims: &Grid<Claim>) -> Grid {
    claims.map(claims.dtype, |claim| match claim {
        Claim::Exact(value) => value,
        _ => unreachable!("{claim:?} is not exact"),
    })
}
