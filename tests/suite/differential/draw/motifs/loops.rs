//! Loops: a short body that is drawn once, and repeated with its results fed back.

use std::{collections::BTreeMap, ops::Range};

use arrayfuse::{BinaryOp, SliceItem};

use super::Motif;
use crate::{
    differential::{
        draw::{Drawer, extent},
        script::{Arg, Fold, Op, Step},
    },
    support::sized,
};

/// A loop of this many steps is cut, and evaluated unasked.
const LONG_LOOP: usize = 1100;

impl Drawer {
    pub(super) fn repeated_body(&mut self, x: usize) -> Option<usize> {
        let (shape, mut first) = (self.shape_of(x), vec![x]);
        for _ in 0..self.dice.pick(sized(&[0, 0, 0, 0, 1], &[0, 0, 1, 1, 2])) {
            first.push(self.fresh(&shape, self.dtype_of(x))?);
        }
        let start = self.results.len();
        let second = self.body(&first)?;
        let probe = self.one_in(3).then(|| self.probe(second[0])).flatten();
        let body = start..self.results.len();

        // Each new kernel is slow to compile on the simulator, so there a long loop has a short body
        // that never varies.
        let len = match extent(&shape) {
            _ if body.len() > sized(10, usize::MAX) => 0,
            ..=100 if self.one_in(sized(8, 12)) => LONG_LOOP,
            ..=400 if self.one_in(6) => 300,
            _ => 0,
        };
        let few = if extent(&shape) > 2000 { 1 } else { 1 + self.dice.below(sized(2, 3)) };
        let rounds = (len / body.len().max(1)).max(few);
        let [rebuilds, varies, is_irregular] = [4, 3, sized(30, 8)].map(|odds| self.one_in(odds));
        let varies = varies && sized(len == 0, true);
        let [keeps_every, reads_every] =
            [(); 2].map(|()| self.dice.pick(&[1, 3, 40, usize::MAX, usize::MAX, usize::MAX]));
        let mut states = second.clone();
        for round in 1..=rounds {
            if round % keeps_every == 0 {
                self.keep(states[0]);
            }
            if is_irregular && self.one_in(4) {
                states[0] = self.bounded(states[0])?;
            }
            let fed = Vec::from_iter(first.iter().copied().zip(states));
            let copies = self.repeat(body.clone(), &fed, rebuilds, varies);
            let copy = |step: &usize| *copies.get(step).unwrap_or(step);
            states = second.iter().map(copy).collect();
            if round % reads_every == 0 {
                match probe.as_ref().map(copy) {
                    Some(probe) => _ = self.add(Op::Eval, &[probe])?,
                    None => states[0] = self.add(Op::Eval, &states[..1])?,
                }
            }
        }
        states.into_iter().map(Some).reduce(|a, b| self.combine(a?, b?))?
    }

    /// Draws a few statements, each of which gives one of the states a new value.
    fn body(&mut self, states: &[usize]) -> Option<Vec<usize>> {
        use Motif::*;
        let mut states = states.to_vec();
        for statement in 0..states.len() + self.dice.below(sized(1, 3)) {
            let (slot, other) = (statement % states.len(), self.dice.pick(&states));
            let state = states[slot];
            let value = match self.dice.below(sized(9, 10)) {
                0..=2 => {
                    states[slot] = self.assigned(state, other)?;
                    continue;
                }
                3 => self.rebuilt(other)?,
                4 | 5 => self.restated(other)?,
                6 | 7 => self.map(other),
                _ => {
                    let motifs = [Rows, Siblings, SmallProducts, Scan, Scatter, Halo, Routines];
                    let motif = self.dice.pick(&motifs);
                    self.develop(motif, other)?
                }
            };
            states[slot] = self.fed_back(state, value)?;
        }
        if self.one_in(6) {
            states.rotate_left(1);
        }
        Some(states)
    }

    /// A function of `state` and `value` that has the shape and dtype of `state`.
    fn fed_back(&mut self, state: usize, mut value: usize) -> Option<usize> {
        let (shape, given) = (self.shape_of(state), self.shape_of(value));
        let mut lengths = given.iter().rev().zip(shape.iter().rev());
        if given.len() > shape.len() || lengths.any(|(&given, &len)| given != len && given != 1) {
            let axes = (0..given.len() as isize).collect();
            value = self.add(Op::Reduce { fold: Fold::Sum, axes, keeps: false }, &[value])?;
        }
        let next = self.combine(state, value)?;
        let next = self.bounded(next)?;
        self.cast_like(next, state)
    }

    /// Adds the `steps` again, with the second of each pair in `fed` in place of the first, and maps
    /// each to its copy. A step that depends on none of those is copied only if `rebuilds`.
    pub(super) fn repeat(
        &mut self,
        steps: Range<usize>,
        fed: &[(usize, usize)],
        rebuilds: bool,
        varies: bool,
    ) -> BTreeMap<usize, usize> {
        let mut copies = BTreeMap::from_iter(fed.iter().copied());
        for original in steps {
            let mut step = self.script.steps[original].clone();
            if !rebuilds && !step.inputs().any(|input| copies.contains_key(&input)) {
                continue;
            }
            for arg in &mut step.args {
                if let Arg::Array(input) = arg {
                    *input = *copies.get(input).unwrap_or(input);
                }
            }
            if varies && self.one_in(2) {
                self.vary(&mut step);
            }
            copies.insert(original, self.push(step.op, step.args));
        }
        copies
    }

    /// Changes a scalar, a shift or where a part lies, but no shape or dtype. A plan that is reused
    /// must then still be right, though parts that were apart may now overlap.
    fn vary(&mut self, step: &mut Step) {
        use BinaryOp::{Add, Mul, Sub};
        match (&mut step.op, &mut step.args[..]) {
            (Op::Binary(Add | Sub | Mul), [_, Arg::Scalar(value)]) => {
                if let Arg::Scalar(other) = self.plain_scalar(value.dtype) {
                    *value = other.cast(value.dtype);
                }
            }
            (Op::Roll(shift, _), _) => *shift = self.dice.below(5) as isize - 2,
            (Op::Slice(items) | Op::Assign(items), [Arg::Array(x), ..]) => {
                for (item, len) in items.iter_mut().zip(self.shape_of(*x)) {
                    match item {
                        SliceItem::Index(at) if len > 0 => *at = self.dice.below(len) as isize,
                        SliceItem::Range { start, end: Some(end), .. } => {
                            if 0 <= *start && *start <= *end && *end <= len as isize {
                                let span = *end - *start;
                                *start = self.dice.below(len - span as usize + 1) as isize;
                                *end = *start + span;
                            }
                        }
                        SliceItem::Range { .. } => {}
                        // Items and axes no longer go together.
                        _ => break,
                    }
                }
            }
            _ => {}
        }
    }
}
