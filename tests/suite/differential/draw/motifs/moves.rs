//! Motifs that move items about: concatenations, scans, scatters, sorts and small parts.

use arrayfuse::{BinaryOp, DType, SliceItem};

use crate::{
    differential::{
        draw::{Drawer, arguments::crop},
        grid::Grid,
        number::Number,
        script::{Along, Arg, Op},
    },
    support::sized,
};

/// Takes `item` along one axis, and the whole of each other one.
pub fn along(axis: usize, item: impl Into<SliceItem>) -> Vec<SliceItem> {
    [vec![SliceItem::from(..); axis], vec![item.into()]].concat()
}

impl Drawer {
    /// `x` with its items in other places.
    pub(super) fn restated(&mut self, x: usize) -> Option<usize> {
        let (axis, shift) = (self.row_axis(x) as isize, self.dice.pick(&[-2, -1, 1, 1]));
        let flips = self.one_in(4);
        self.add(if flips { Op::Along(Along::Flip, axis) } else { Op::Roll(shift, axis) }, &[x])
    }

    /// `x` taken apart along an axis, changed piece by piece, and put together again.
    pub(super) fn rebuilt(&mut self, x: usize) -> Option<usize> {
        let (shape, axis) = (self.shape_of(x), self.row_axis(x));
        let (len, mut pieces) = (shape[axis], Vec::new());
        let stacks = len <= 5 && !self.one_in(4);
        if stacks {
            for at in 0..len {
                pieces.push(self.add(Op::Slice(along(axis, at)), &[x])?);
            }
            for (at, piece) in pieces.clone().into_iter().enumerate() {
                let other = self.dice.pick(&pieces);
                pieces[at] = if self.one_in(2) { self.combine(piece, other)? } else { piece };
            }
        } else {
            let mut cuts = [0, self.dice.below(len + 1), self.dice.pick(&[1, len - 1, len]), len];
            cuts.sort_unstable();
            for ends in cuts.windows(2) {
                if ends[0] < ends[1] || self.one_in(8) {
                    let piece = self.add(crop(axis, ends[0], ends[1] - ends[0]), &[x])?;
                    pieces.push(self.mapped(piece));
                }
            }
        }
        let turn = self.dice.below(pieces.len());
        pieces.rotate_left(turn);
        let axis = axis as isize;
        self.add(if stacks { Op::Stack(axis) } else { Op::Concat(axis) }, &pieces)
    }

    /// Slices, maps and folds of a concatenation or a stack.
    pub(super) fn uses_of_pieces(&mut self, x: usize) -> Option<usize> {
        let mut whole = if self.one_in(3) {
            let (axis, pieces) = (self.row_axis(x) as isize, [self.mapped(x), self.map(x)]);
            let join = self.dice.pick(&[Op::Concat(axis), Op::Stack(axis), Op::Stack(-1)]);
            self.add(join, &pieces)?
        } else {
            self.rebuilt(x)?
        };
        for _ in 0..self.dice.pick(&[1, 1, 2, sized(1, 3)]) {
            whole = match self.dice.below(8) {
                0 | 1 => self.rebuilt(whole)?,
                2 => self.combine(whole, x).unwrap_or(whole),
                3 => self.assigned(whole, whole)?,
                4 => return self.any_fold(whole),
                5 => self.map(whole),
                _ => {
                    let counts = self.counts(whole);
                    let window = self.window(whole, &counts);
                    let part = self.add(Op::Slice(window), &[whole])?;
                    self.mapped(part)
                }
            };
        }
        Some(whole)
    }

    /// Rounds in which a stored block is joined to its borders, and shifted slices of the whole are combined.
    pub(super) fn stencil_with_halo(&mut self, mut x: usize) -> Option<usize> {
        let shape = self.shape_of(x);
        for _ in 0..self.dice.pick(&[1, 1, sized(1, 2)]) {
            let mut whole = if self.one_in(6) { x } else { self.add(Op::Eval, &[x])? };
            let widths = Vec::from_iter(shape.iter().map(|_| self.dice.pick(&[0, 1, 1, 1, 2])));
            for (axis, &width) in widths.iter().enumerate().filter(|it| *it.1 > 0) {
                let [before, after] = [(); 2].map(|()| self.border(whole, axis, width));
                whole = self.add(Op::Concat(axis as isize), &[before?, whole, after?])?;
            }
            for term in 0..self.dice.pick(&[2, 3, sized(2, 5)]) {
                let items = shape.iter().zip(&widths).map(|(len, width)| {
                    let start = self.dice.below(2 * width + 1);
                    SliceItem::from(start..start + len)
                });
                let slice = Op::Slice(items.collect());
                let shifted = self.add(slice, &[whole])?;
                x = if term == 0 { shifted } else { self.combine(x, shifted)? };
            }
            if self.one_in(10) {
                self.keep(whole);
            }
        }
        if self.one_in(6) { self.any_fold(x) } else { Some(self.mapped(x)) }
    }

    /// A slab to go beside `x`: a new array, or a part of `x` that may be lazy.
    fn border(&mut self, x: usize, axis: usize, width: usize) -> Option<usize> {
        let mut shape = self.shape_of(x);
        let len = std::mem::replace(&mut shape[axis], width);
        if len < width || self.one_in(2) {
            return self.fresh(&shape, self.dtype_of(x));
        }
        let start = self.dice.pick(&[0, len - width]);
        let part = self.add(crop(axis, start, width), &[x])?;
        Some(if self.one_in(4) { self.map(part) } else { part })
    }

    pub(super) fn lazy_scan(&mut self, x: usize) -> Option<usize> {
        use Along::*;
        let (method, axis) =
            (self.dice.pick(&[Cumsum, Cumsum, Cumsum, Cumprod, Cummin, Cummax]), self.row_axis(x));
        let mut terms = self.map(x);
        if self.one_in(3) {
            let neighbours = self.restated(x)?;
            terms = self.combine(terms, neighbours)?;
        }
        let scanned = self.add(Op::Along(method, axis as isize), &[terms])?;
        let other = self.dice.pick(&[x, terms]);
        if self.one_in(2) { self.combine(scanned, other) } else { Some(scanned) }
    }

    /// Indices below `len`, computed from the items of `x`. A few may be out of range.
    fn indices_from(&mut self, x: usize, len: usize) -> Option<usize> {
        let dtype = self.dice.pick(&[DType::I32, DType::I64]);
        let wild = self.add(Op::Cast(dtype), &[x])?;
        let op = self.dice.pick(&[BinaryOp::RemEuclid, BinaryOp::RemEuclid, BinaryOp::Rem]);
        let bound = Number::Int(len as i128 + i128::from(self.one_in(12)));
        let bound = Arg::Scalar(Grid::single(DType::I64, bound));
        self.add_drawn(|_| (Op::Binary(op), vec![Arg::Array(wild), bound]))
    }

    /// Scatters whose indices and values are lazy, and may be made from the array that they update.
    pub(super) fn lazy_scatters(&mut self, x: usize) -> Option<usize> {
        let (dtype, mut target) = (self.dtype_of(x), x);
        // Either the items of `x` are put in a few bins, or `x` is updated along an axis.
        let (items, axis) = if self.one_in(2) {
            let bins = self.dice.pick(&[1, 2, 5, 33]);
            target = match self.one_in(2) {
                true => self.add(Op::Zeros(vec![bins], dtype), &[])?,
                false => self.fresh(&[bins], dtype)?,
            };
            (Some(x), 0)
        } else {
            (None, self.row_axis(x))
        };
        let shape = self.shape_of(target);
        for _ in 0..self.dice.pick(&[1, 1, 2, sized(1, 3)]) {
            let seeds = match items {
                Some(items) => items,
                None if self.one_in(3) => self.fresh(&[shape[axis]], DType::I32)?,
                None => {
                    let mut line = vec![SliceItem::Index(0); shape.len()];
                    line[axis] = SliceItem::from(..);
                    self.add(Op::Slice(line), &[target])?
                }
            };
            let seeds = self.mapped(seeds);
            let indices = self.indices_from(seeds, shape[axis])?;
            let values = match self.one_in(4) {
                true => self.add(Op::Gather(axis as isize), &[target, indices])?,
                false => items.unwrap_or(target),
            };
            let values = self.mapped(values);
            let values = self.cast_like(values, target)?;
            let op = self.dice.pick(&[Op::ScatterAdd, Op::ScatterAdd, Op::Scatter])(axis as isize);
            target = self.add(op, &[target, indices, values])?;
            if self.one_in(5) {
                let read = self.add(Op::Gather(axis as isize), &[target, indices])?;
                self.keep(read);
            }
        }
        Some(self.mapped(target))
    }

    pub(super) fn both_sorts(&mut self, x: usize) -> Option<usize> {
        let (keys, axis) = (self.mapped(x), self.row_axis(x) as isize);
        let mut methods = [Along::Sort, Along::Argsort];
        methods.rotate_left(self.dice.below(2));
        let first = self.add(Op::Along(methods[0], axis), &[keys])?;
        let first = if self.one_in(5) { self.add(Op::Eval, &[first])? } else { first };
        let other_axis = if self.one_in(6) { self.row_axis(x) as isize } else { axis };
        let second = self.add(Op::Along(methods[1], other_axis), &[keys])?;
        let positions = if methods[0] == Along::Argsort { first } else { second };
        match self.dice.below(3) {
            0 => self.add(Op::TakeAlongAxis(axis), &[x, positions]),
            1 => self.combine(first, second),
            _ => Some(second),
        }
    }

    /// A small result made from `x`.
    pub(super) fn probe(&mut self, x: usize) -> Option<usize> {
        let (shape, axis) = (self.shape_of(x), self.row_axis(x));
        let probe = match self.dice.below(5) {
            0 => self.any_fold(x)?,
            1 => self.add_drawn(|drawer| {
                let indices = drawer.indices(&[2], shape[axis]);
                (Op::Gather(axis as isize), vec![Arg::Array(x), Arg::Array(indices)])
            })?,
            2 => {
                let at = self.dice.below(shape[axis]);
                self.add(Op::Slice(along(axis, at)), &[x])?
            }
            _ => self.sliver(x),
        };
        Some(if self.one_in(3) { self.map(probe) } else { probe })
    }

    /// Keeps a small result of each version of an array, as the array is stepped or updated.
    pub(super) fn kept_slivers(&mut self, mut x: usize) -> Option<usize> {
        for _ in 0..self.dice.pick(&[1, 2, 3]) {
            let probe = self.probe(x)?;
            self.keep(probe);
            x = match self.dice.below(4) {
                0 => self.map(x),
                1 => self.add(Op::Eval, &[x])?,
                _ => self.assigned(x, x)?,
            };
        }
        self.probe(x)
    }
}
