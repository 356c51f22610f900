//! The elementwise steps that fill out the motifs.

use arrayfuse::{BinaryOp::*, DType, UnaryOp};

use crate::{
    differential::{
        draw::Drawer,
        grid::Grid,
        number::{Kind, Number, kind},
        script::{Arg, Op},
    },
    support::sized,
};

impl Drawer {
    /// A small scalar that leaves `dtype` as it is.
    pub(super) fn plain_scalar(&mut self, dtype: DType) -> Arg {
        Arg::Scalar(match kind(dtype) {
            Kind::Bool => Grid::single(DType::Bool, Number::truth(self.one_in(2))),
            Kind::Integer => Grid::single(DType::I32, Number::Int(self.dice.pick(&[1, 2, 3]))),
            _ => Grid::single(DType::F64, Number::real(2.0 + self.dice.real())),
        })
    }

    /// An elementwise function of `x` with its shape, or `x` if the one drawn does not suit it.
    pub(super) fn map(&mut self, x: usize) -> usize {
        let (before, dtype) = (self.results.len(), self.dtype_of(x));
        let mapped = match self.dice.below(4) {
            _ if !self.is_tame && self.one_in(2) => self.add_drawn(|drawer| drawer.elementwise(x)),
            0 if kind(dtype) == Kind::Float => {
                let op = self.dice.pick(&[UnaryOp::Sin, UnaryOp::Tanh, UnaryOp::Abs]);
                self.add(Op::Unary(op), &[x])
            }
            0 | 1 => {
                let op = self.dice.pick(&[UnaryOp::Neg, UnaryOp::Square]);
                self.add(Op::Unary(op), &[x])
            }
            _ => {
                let (op, scalar) = (self.dice.pick(&[Add, Sub, Mul]), self.plain_scalar(dtype));
                self.add_drawn(|_| (Op::Binary(op), vec![Arg::Array(x), scalar]))
            }
        };
        match mapped {
            Some(mapped) if self.shape_of(mapped) != self.shape_of(x) => {
                self.truncate(before);
                x
            }
            _ => mapped.unwrap_or(x),
        }
    }

    /// `x` after up to two maps.
    pub(super) fn mapped(&mut self, x: usize) -> usize {
        (0..self.dice.pick(&[0, 1, 1, 2])).fold(x, |x, _| self.map(x))
    }

    /// An elementwise function of two arrays that broadcast together.
    pub(super) fn combine(&mut self, a: usize, b: usize) -> Option<usize> {
        let rare = self.dice.pick(&[Maximum, if self.is_tame { Minimum } else { Div }]);
        let op = self.dice.pick(&[Add, Add, Sub, Sub, Mul, rare]);
        let operands = self.dice.pick(&[[a, b], [a, b], [b, a]]);
        self.add(Op::Binary(op), &operands).or_else(|| self.add(Op::Binary(Add), &operands))
    }

    /// `x` in the dtype of `model`.
    pub(super) fn cast_like(&mut self, x: usize, model: usize) -> Option<usize> {
        let dtype = self.dtype_of(model);
        if self.dtype_of(x) == dtype { Some(x) } else { self.add(Op::Cast(dtype), &[x]) }
    }

    /// A float `x` brought back near 0, so that a loop's values neither overflow nor all become equal.
    pub(super) fn bounded(&mut self, x: usize) -> Option<usize> {
        match kind(self.dtype_of(x)) {
            Kind::Float if self.is_differentiated || self.one_in(3) => {
                self.add(Op::Unary(UnaryOp::Sin), &[x])
            }
            Kind::Float => self.add_drawn(|drawer| {
                (Op::Binary(Rem), vec![Arg::Array(x), drawer.plain_scalar(DType::F64)])
            }),
            Kind::Complex => self.add(Op::Unary(UnaryOp::Sqrt), &[x]),
            _ => Some(x),
        }
    }

    /// A routine or two, with maps before and after that may fuse into them.
    pub(super) fn routines_among_maps(&mut self, mut x: usize) -> Option<usize> {
        for _ in 0..self.dice.pick(&[1, 1, sized(1, 2)]) {
            let operand = self.mapped(x);
            let result = self.add_drawn(|drawer| drawer.routine(operand))?;
            let fits = self.shape_of(result) == self.shape_of(x) && self.one_in(2);
            x = if fits { self.combine(result, x)? } else { self.mapped(result) };
        }
        Some(x)
    }

    /// The same few steps twice, or nearly the same, and something made of both.
    pub(super) fn twins(&mut self, x: usize) -> Option<usize> {
        let start = self.results.len();
        let mapped = self.map(x);
        let first = match self.dice.below(4) {
            0 => self.add_drawn(|drawer| drawer.other(mapped))?,
            1 => self.add_drawn(|drawer| drawer.elementwise(mapped))?,
            2 => self.any_fold(mapped)?,
            _ => self.restated(mapped)?,
        };
        let varies = self.one_in(3);
        let copies = self.repeat(start..self.results.len(), &[], true, varies);
        let second = *copies.get(&first)?;
        let second = self.results[second].is_ok().then(|| self.mapped(second))?;
        if self.one_in(4) { Some(second) } else { self.combine(first, second) }
    }
}
