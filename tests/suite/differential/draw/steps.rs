//! A random operation on an array `x`, with arguments that mostly suit it.

use arrayfuse::{BinaryOp, DType, INFER, Order, SliceItem, UnaryOp};

use super::{Drawer, arguments::crop, extent};
use crate::differential::{
    library::{LEFT_SCALARS, OPERATORS},
    script::{Along, Arg, Fold, Op},
};

pub type Call = (Op, Vec<Arg>);

const FORMULAS: &[&str] = &[
    "i->",
    "i,i->",
    "i,j->ij",
    "i,ij->j",
    "ii->i",
    "ii->",
    "ij->ji",
    "ij,jk->ik",
    "ij,kj->ki",
    "ij,ij->i",
    "ij,k->i",
    "ij,jk,kl->il",
    "ijk->j",
    "iji->j",
    "bij,bjk->bik",
    "ijk,kj->i",
    "ijk,jl->lik",
    "abij,aj->bi",
];

fn on(x: usize, op: Op, others: impl IntoIterator<Item = Arg>) -> Call {
    (op, [Arg::Array(x)].into_iter().chain(others).collect())
}

impl Drawer {
    pub(super) fn elementwise(&mut self, x: usize) -> Call {
        let (shape, dtype) = (self.shape_of(x), self.dtype_of(x));
        let (any, (operator, _)) = (self.dice.pick(BinaryOp::ALL), self.dice.pick(OPERATORS));
        let chained = self.dice.pick(&[BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul]);
        let (op, operator) =
            (self.dice.pick(&[any, any, chained]), self.dice.pick(&[operator, chained]));
        match self.dice.below(32) {
            0..=7 => on(x, Op::Unary(self.dice.pick(UnaryOp::ALL)), []),
            8..=10 => self.cast_to_any(x),
            11..=14 => on(x, Op::Binary(op), [self.partner(&shape, dtype)]),
            15..=17 => (Op::Binary(op), vec![self.partner(&shape, dtype), Arg::Array(x)]),
            18 if self.one_in(2) => on(x, Op::Binary(BinaryOp::Pow), [self.small_exponent()]),
            18..=20 => on(x, Op::Binary(op), [self.scalar(DType::ALL, dtype)]),
            21 | 22 => {
                (Op::Reflected(operator), vec![self.scalar(&LEFT_SCALARS, dtype), Arg::Array(x)])
            }
            23..=25 => on(x, Op::Update(operator), [self.operand(&shape, dtype)]),
            26 | 27 => {
                let is_given = dtype == DType::Bool || self.errs();
                let condition = if is_given { Arg::Array(x) } else { self.condition(x) };
                (
                    Op::Select,
                    vec![condition, self.operand(&shape, dtype), self.operand(&shape, dtype)],
                )
            }
            28 if self.one_in(2) => {
                on(x, Op::Total, [self.partner(&shape, dtype), self.partner(&shape, dtype)])
            }
            28 => on(x, Op::Clamp, [self.operand(&shape, dtype), self.operand(&shape, dtype)]),
            _ => on(x, Op::Binary(chained), [self.neighbours(x)]),
        }
    }

    pub(super) fn cast_to_any(&mut self, x: usize) -> Call {
        let any = self.dice.pick(DType::ALL);
        on(x, Op::Cast(if self.dtype_of(x) == DType::Bool { self.dtype } else { any }), [])
    }

    /// `x` shifted as in a stencil.
    fn neighbours(&mut self, x: usize) -> Arg {
        let shape = self.shape_of(x);
        let (given, axis) = self.axis(shape.len());
        if shape.is_empty() || self.one_in(2) {
            let shift = self.dice.pick(&[-2, -1, 1, 1]);
            return Arg::Array(self.push(Op::Roll(shift, given), vec![Arg::Array(x)]));
        }
        let mut widths = vec![(0, 0); shape.len()];
        widths[axis] = (1, 1);
        let (mode, start) = (self.pad_mode(), self.dice.pick(&[0, 2]));
        let padded = self.push(Op::Pad(widths, mode), vec![Arg::Array(x)]);
        Arg::Array(self.push(crop(axis, start, shape[axis]), vec![Arg::Array(padded)]))
    }

    pub(super) fn other(&mut self, x: usize) -> Call {
        let (shape, dtype) = (self.shape_of(x), self.dtype_of(x));
        match self.dice.below(47) {
            0..=11 => on(x, self.view(&shape), []),
            12..=16 => self.rearrangement(x),
            17..=22 => self.indexing(x),
            23..=27 => on(x, self.reduction(shape.len()), []),
            28..=32 => {
                use Along::*;
                let methods =
                    [Argmin, Argmax, Cumsum, Cumprod, Cummin, Cummax, Sort, Argsort, Diff];
                let any = self.dice.pick(&methods);
                on(
                    x,
                    Op::Along(self.dice.pick(&[any, any, any, Gradient]), self.axis(shape.len()).0),
                    [],
                )
            }
            33..=35 => self.product(x),
            40.. => self.routine(x),
            36 if self.is_differentiated && self.one_in(3) => on(x, Op::Detach, []),
            36 => match self.dice.below(5) {
                0 => on(x, Op::Equals, [self.shaped(&shape, dtype)]),
                1 => on(x, Op::Allclose(0.25, 2.5), [self.partner(&shape, dtype)]),
                _ => on(
                    x,
                    self.dice.pick(&[Op::ZerosLike, Op::OnesLike, Op::Unique, Op::Nonzero]),
                    [],
                ),
            },
            _ => {
                let others =
                    Vec::from_iter((0..self.dice.below(3)).map(|_| Arg::Array(self.recent())));
                on(x, Op::Eval, others)
            }
        }
    }

    /// Often a slice of a reshape, whose walk may cross the rows of what it shows.
    pub(super) fn reframing(&mut self, x: usize) -> Call {
        let shape = self.shape_of(x);
        if self.one_in(2) {
            return on(x, self.view(&shape), []);
        }
        let reshape = Op::Reshape(self.factors(shape.iter().product()));
        let reshaped = self.push(reshape, vec![Arg::Array(x)]);
        on(reshaped, Op::Slice(self.slice_items(&self.shape_of(reshaped))), [])
    }

    /// The library sets slivers apart, and their derivatives take paths of their own.
    pub(super) fn use_of_sliver(&mut self, x: usize) -> Call {
        let shape = self.shape_of(x);
        if self.one_in(3) {
            let flip = Op::Along(Along::Flip, self.axis(shape.len()).0);
            let view = self.dice.pick(&[flip, Op::T, Op::Slice(Vec::new())]);
            let view = self.push(view, vec![Arg::Array(x)]);
            return self.indexing(if self.results[view].is_ok() { view } else { x });
        }
        // Views of data are not set apart.
        let computed = self.push(Op::Binary(BinaryOp::Add), vec![Arg::Array(x), Arg::Array(x)]);
        let whole = self.dice.pick(&[x, computed]);
        let sliver = self.sliver(whole);
        match self.dice.below(5) {
            0 => self.elementwise(sliver),
            1 => self.product(sliver),
            2 => on(sliver, self.reduction(shape.len()), []),
            _ => self.other(sliver),
        }
    }

    /// A view of at most a sixteenth of `x`, if it is that large. It may be stretched and permuted.
    pub(super) fn sliver(&mut self, x: usize) -> usize {
        let mut shape = self.shape_of(x);
        if extent(&shape) < 16 || shape.contains(&0) {
            return x;
        }
        let (whole, most) = (shape.clone(), extent(&shape) / 16);
        while extent(&shape) > most {
            let axis = self.dice.below(shape.len());
            shape[axis] = shape[axis].div_ceil(self.dice.pick(&[2, 2, 3, 1000]));
        }
        let items = whole.iter().zip(&shape).map(|(&len, &kept)| {
            let step = self.dice.pick(&[1, 1, len / kept]);
            let start = self.dice.below(len - (kept - 1) * step);
            SliceItem::stepped(start..=start + (kept - 1) * step, step)
        });
        let slice = Op::Slice(items.collect());
        let mut sliver = self.push(slice, vec![Arg::Array(x)]);
        if self.one_in(2) {
            let stretched = |&len: &usize| if len == 1 { self.dice.pick(&[1, 2, 3]) } else { len };
            let stretch = Op::BroadcastTo(shape.iter().map(stretched).collect());
            sliver = self.push(stretch, vec![Arg::Array(sliver)]);
        }
        if self.one_in(2) {
            let permute = Op::Permute(self.shuffled_axes(shape.len()));
            sliver = self.push(permute, vec![Arg::Array(sliver)]);
        }
        if self.results[sliver].is_ok() { sliver } else { x }
    }

    fn view(&mut self, shape: &[usize]) -> Op {
        let rank = shape.len();
        match self.dice.below(20) {
            0 | 1 => self.dice.pick(&[Op::T, Op::T, Op::Adjoint]),
            2..=4 => Op::Permute(self.shuffled_axes(rank)),
            5..=7 => Op::Reshape(self.factors(shape.iter().product())),
            8 => Op::Flatten,
            9 | 10 => {
                let mut wider =
                    if self.one_in(2) { [&[1], shape].concat() } else { shape.to_vec() };
                for axis in 0..wider.len() {
                    if wider[axis] == 1 || self.errs() {
                        wider[axis] = self.length(&wider);
                    }
                }
                Op::BroadcastTo(wider)
            }
            11 => Op::Diagonal,
            12 => Op::ToOrder(self.dice.pick(&[
                Order::RowMajor,
                Order::ColumnMajor,
                Order::ChannelsLast,
            ])),
            13 => Op::Along(Along::Unsqueeze, self.axis(rank + 1).0),
            14 | 15 => Op::Along(self.dice.pick(&[Along::Flip, Along::Squeeze]), self.axis(rank).0),
            _ => Op::Slice(self.slice_items(shape)),
        }
    }

    /// A shape with `len` elements.
    fn factors(&mut self, mut len: usize) -> Vec<usize> {
        let mut shape = Vec::new();
        for _ in 0..self.dice.pick(&[1, 1, 2, 3]) {
            let divisors: Vec<usize> =
                (1..=len.max(3)).filter(|&n| len.is_multiple_of(n)).collect();
            shape.push(self.dice.pick(&divisors));
            len /= shape[shape.len() - 1];
        }
        let last = if self.errs() { len + 1 } else { self.dice.pick(&[len, len, INFER]) };
        shape.insert(self.dice.below(shape.len() + 1), last);
        shape
    }

    fn rearrangement(&mut self, x: usize) -> Call {
        let (shape, dtype) = (self.shape_of(x), self.dtype_of(x));
        let (given, axis) = self.axis(shape.len());
        let shift = self.dice.pick(&[-9, -2, -1, 0, 1, 2, 3, 29]);
        match self.dice.below(10) {
            0 | 1 => on(x, Op::Roll(shift, given), []),
            2 => on(x, self.dice.pick(&[Op::Tril(shift), Op::Triu(shift)]), []),
            3 => {
                let reps = (0..self.dice.below(shape.len() + 2))
                    .map(|_| self.dice.pick(&[0, 1, 1, 1, 2, 2, 2, 3]));
                on(x, Op::Tile(reps.collect()), [])
            }
            4..=6 => {
                let count = shape.len() + usize::from(self.errs());
                let mut width = || self.dice.pick(&[0, 0, 0, 0, 1, 1, 2, 7]);
                let widths = (0..count).map(|_| (width(), width())).collect();
                on(x, Op::Pad(widths, self.pad_mode()), [])
            }
            roll => {
                let stacks = roll == 7 || shape.is_empty();
                let mut pieces = vec![Arg::Array(x)];
                for _ in 0..self.dice.pick(&[0, 1, 1, 1, 2]) {
                    let mut other = shape.clone();
                    if !stacks && self.one_in(2) {
                        other[axis] = 1;
                        other[axis] = self.length(&other);
                    }
                    let piece = self.shaped(&other, dtype);
                    pieces.insert(self.dice.below(pieces.len() + 1), piece);
                }
                (
                    if stacks {
                        Op::Stack(self.axis(shape.len() + 1).0)
                    } else {
                        Op::Concat(given)
                    },
                    pieces,
                )
            }
        }
    }

    fn indexing(&mut self, x: usize) -> Call {
        let (shape, dtype) = (self.shape_of(x), self.dtype_of(x));
        let roll = self.dice.below(12);
        if roll < 3 || shape.is_empty() {
            let items = self.slice_items(&shape);
            let part = self.results[x].as_ref().ok().and_then(|array| array.slice(&items).ok());
            let part = part.map_or(Vec::new(), |part| part.shape().to_vec());
            let values = if self.one_in(3) {
                Arg::Array(self.push(Op::Slice(items.clone()), vec![Arg::Array(x)]))
            } else {
                self.operand(&part, dtype)
            };
            let values = match values {
                Arg::Array(step) if self.one_in(3) && self.results[step].is_ok() => {
                    let shifted = self.dice.pick(&[
                        Op::Along(Along::Flip, -1),
                        Op::Roll(1, 0),
                        Op::Unary(UnaryOp::Square),
                    ]);
                    Arg::Array(self.push(shifted, vec![values]))
                }
                _ => values,
            };
            return on(x, Op::Assign(items), [values]);
        }
        if roll == 3 {
            let leading = &shape[..=self.dice.below(shape.len())];
            let mask =
                if self.one_in(2) { self.condition(x) } else { self.shaped(leading, DType::Bool) };
            return on(x, Op::Filter, [mask]);
        }
        let (given, axis) = self.axis(shape.len());
        let (before, after) = (&shape[..axis], &shape[axis + 1..]);
        let mut counts = Vec::new();
        for _ in 0..if roll < 6 { 1 } else { self.dice.pick(&[0, 1, 1, 1, 2]) } {
            let any = self.length(&[before, &counts, after].concat());
            counts.push(if self.takes_slivers { self.dice.pick(&[1, 2, 3, any]) } else { any });
        }
        let places = [before, &counts, after].concat();
        if roll < 6 {
            let lines: Vec<usize> =
                places.iter().map(|&len| if self.one_in(5) { 1 } else { len }).collect();
            return on(
                x,
                Op::TakeAlongAxis(given),
                [Arg::Array(self.indices(&lines, shape[axis]))],
            );
        }
        let indices = self.indices(&counts, shape[axis]);
        if roll < 9 {
            return on(x, Op::Gather(given), [Arg::Array(indices)]);
        }
        let values = self.operand(&places, dtype);
        let fits = self.shape_of(indices).iter().product::<usize>() <= counts.iter().product();
        let op = self.dice.pick(&[Op::Scatter(given), Op::ScatterAdd(given)]);
        if fits { on(x, op, [Arg::Array(indices), values]) } else { on(x, Op::Eval, []) }
    }

    fn reduction(&mut self, rank: usize) -> Op {
        use Fold::*;
        let ddof = self.dice.below(2);
        let folds = [
            Sum,
            Sum,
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
            Var(ddof),
            Std(ddof),
        ];
        let mut axes = self.shuffled_axes(rank);
        let any = self.dice.below(rank + 1);
        axes.truncate(self.dice.pick(&[1, 1, 1, 2, any]));
        Op::Reduce { fold: self.dice.pick(&folds), axes, keeps: self.one_in(2) }
    }

    fn product(&mut self, x: usize) -> Call {
        let (shape, dtype) = (self.shape_of(x), self.dtype_of(x));
        let first_rank = |formula: &&str| formula.find([',', '-']) == Some(shape.len());
        let formulas: Vec<&str> = FORMULAS.iter().copied().filter(first_rank).collect();
        if !formulas.is_empty() && self.one_in(3) {
            let formula = self.dice.pick(&formulas);
            return self.einsum(x, formula);
        }
        if shape.len() == 1 && self.one_in(2) {
            return on(x, Op::Dot, [self.shaped(&shape, dtype)]);
        }
        let (batches, matrix) = shape.split_at(shape.len().saturating_sub(2));
        let is_left = self.one_in(2);
        let depth = *if is_left { matrix.last() } else { matrix.first() }.unwrap_or(&1);
        let across = self.across(&shape, depth);
        let other = match is_left {
            _ if self.one_in(6) => vec![depth],
            true => [self.narrowed(batches), vec![depth, across]].concat(),
            false => [self.narrowed(batches), vec![across, depth]].concat(),
        };
        let other = self.shaped(&other, dtype);
        (Op::Matmul, if is_left { vec![Arg::Array(x), other] } else { vec![other, Arg::Array(x)] })
    }

    /// A length by which to multiply the work on `shape`, for a factor with `depth` rows.
    fn across(&mut self, shape: &[usize], depth: usize) -> usize {
        self.length(&[depth.max(extent(shape) / 32)])
    }

    fn einsum(&mut self, x: usize, formula: &'static str) -> Call {
        let (shape, dtype) = (self.shape_of(x), self.dtype_of(x));
        let mut lengths: Vec<(char, usize)> = formula.chars().zip(shape).collect();
        let mut operands = Vec::new();
        for term in formula.split(['-', ',']).skip(1).filter(|term| !term.starts_with('>')) {
            let mut shape = Vec::new();
            for label in term.chars() {
                let known = lengths.iter().find(|(known, _)| *known == label).map(|&(_, len)| len);
                let all: Vec<usize> = lengths.iter().map(|&(_, len)| len).collect();
                let len = known.unwrap_or_else(|| self.across(&all, shape.iter().product()));
                lengths.extend(known.is_none().then_some((label, len)));
                shape.push(len);
            }
            operands.push(self.shaped(&shape, dtype));
        }
        on(x, Op::Einsum(formula), operands)
    }
}
