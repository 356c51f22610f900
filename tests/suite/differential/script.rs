//! A program as data: a list of steps, each of which makes one array from earlier ones.

use std::ops::Range;

use arrayfuse::{BinaryOp, DType, Order, Pad, SliceItem, UnaryOp};

use super::{grid::Grid, routine::Routine};

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub steps: Vec<Step>,
    /// Whether it is also run in checkpoints and compiled as a `Program`, where those are possible.
    pub is_replayed: bool,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub op: Op,
    pub args: Vec<Arg>,
    /// Whether the result is read at the end. Any other handle is dropped at its last use, so that
    /// its memory may be reused.
    pub is_output: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Arg {
    /// The result of an earlier step.
    Array(usize),
    /// A Rust scalar.
    Scalar(Grid),
}

/// Most variants are named after the call that they stand for, and hold its plain arguments.
#[derive(Clone, Debug)]
pub enum Op {
    FromVec(Grid),
    Full(Vec<usize>),
    Zeros(Vec<usize>, DType),
    Ones(Vec<usize>, DType),
    Arange(usize, DType),
    Linspace(f64, f64, usize, DType),
    Eye(usize, DType),
    Uniform(u64, Vec<usize>, DType),
    Normal(u64, Vec<usize>, DType),
    Integers(u64, Vec<usize>, Range<i64>),
    ZerosLike,
    OnesLike,

    Cast(DType),
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// An operator with a scalar on its left.
    Reflected(BinaryOp),
    /// `+=` and its kin.
    Update(BinaryOp),
    Select,
    Clamp,
    /// `Iterator::sum`.
    Total,

    T,
    Adjoint,
    Permute(Vec<isize>),
    Reshape(Vec<usize>),
    Flatten,
    BroadcastTo(Vec<usize>),
    Slice(Vec<SliceItem>),
    Diagonal,
    ToOrder(Order),

    Concat(isize),
    Stack(isize),
    Tile(Vec<usize>),
    Roll(isize, isize),
    Pad(Vec<(usize, usize)>, Pad),
    Tril(isize),
    Triu(isize),

    Gather(isize),
    TakeAlongAxis(isize),
    Scatter(isize),
    ScatterAdd(isize),
    Filter,
    Nonzero,
    Assign(Vec<SliceItem>),

    Reduce {
        fold: Fold,
        axes: Vec<isize>,
        keeps: bool,
    },
    Along(Along, isize),
    Unique,
    Matmul,
    Dot,
    Einsum(&'static str),
    Routine(Routine),

    RequireGrad,
    Detach,
    /// The derivative of its first argument by its second, or zeros if there is none.
    Grad,

    /// `==`, as an array of rank 0.
    Equals,
    /// With a relative and an absolute tolerance, as an array of rank 0.
    Allclose(f64, f64),
    /// Evaluates its arguments together, and gives the first.
    Eval,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fold {
    Sum,
    Prod,
    Mean,
    Min,
    Max,
    All,
    Any,
    CountNonzero,
    Norm,
    Median,
    Var(usize),
    Std(usize),
}

/// The methods that take one axis and nothing else.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Along {
    Squeeze,
    Unsqueeze,
    Flip,
    Argmin,
    Argmax,
    Cumsum,
    Cumprod,
    Cummin,
    Cummax,
    Sort,
    Argsort,
    Gradient,
    Diff,
}

/// Why a step gave no array.
#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    Shape,
    Axis,
    DType,
    Index,
    /// It is made from a matrix that does not suit its solver.
    Linalg,
    /// The panic of an operator or an elementwise method, which does not say its variant.
    Mismatch,
    /// One of its arguments was refused.
    Skipped,
    /// Any other error or panic. The reference never expects one.
    Unexpected(String),
}

impl Op {
    /// The name of the method or function.
    pub fn name(&self) -> String {
        let variant = match self {
            Self::FromVec(_) => return "from_vec".into(),
            Self::Unary(op) => return op.name().into(),
            Self::Binary(op) => return op.name().into(),
            Self::Reduce { fold, .. } => format!("{fold:?}"),
            Self::Along(method, _) => format!("{method:?}"),
            Self::Routine(Routine::Solver(solver)) => format!("{solver:?}"),
            Self::Routine(routine) => format!("{routine:?}"),
            _ => format!("{self:?}"),
        };
        let words = variant.chars().take_while(char::is_ascii_alphabetic).map(|letter| {
            format!("{}{}", if letter.is_uppercase() { "_" } else { "" }, letter.to_lowercase())
        });
        words.collect::<String>().split_off(1)
    }

    pub fn panics_on_mismatch(&self) -> bool {
        matches!(self, Self::Reflected(_) | Self::Update(_) | Self::Clamp | Self::Total)
    }

    /// Whether the call itself needs values.
    pub fn reads_values(&self) -> bool {
        matches!(
            self,
            Self::Filter
                | Self::Nonzero
                | Self::Unique
                | Self::Equals
                | Self::Allclose(..)
                | Self::Routine(Routine::FromDense)
        )
    }
}

impl Step {
    /// The steps whose results it uses.
    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        self.args.iter().filter_map(|arg| match arg {
            Arg::Array(step) => Some(*step),
            Arg::Scalar(_) => None,
        })
    }
}

impl Script {
    pub fn outputs(&self) -> impl Iterator<Item = usize> {
        (0..self.steps.len()).filter(|&step| self.steps[step].is_output)
    }

    pub fn is_used(&self, step: usize) -> bool {
        self.steps[step..].iter().flat_map(Step::inputs).any(|input| input == step)
    }

    /// For each step, the handles that nothing needs once it has its arguments.
    pub fn drops(&self) -> Vec<Vec<usize>> {
        let mut needed_until = Vec::from_iter(1..=self.steps.len());
        for (now, step) in self.steps.iter().enumerate() {
            step.inputs().for_each(|input| needed_until[input] = now);
        }
        let mut drops = vec![Vec::new(); self.steps.len()];
        for (step, last) in needed_until.into_iter().enumerate() {
            if let Some(drops) = drops.get_mut(last).filter(|_| !self.steps[step].is_output) {
                drops.push(step);
            }
        }
        drops
    }
}
