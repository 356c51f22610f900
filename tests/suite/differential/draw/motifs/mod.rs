//! Runs of steps that the planner treats as one, and that steps drawn singly would seldom form.
//!
//! A motif gives up, with `None`, as soon as the library refuses one of its steps.

mod assigns;
mod folds;
mod loops;
mod maps;
mod moves;

use arrayfuse::DType;

use super::{Drawer, extent, steps::Call};
use crate::{
    differential::script::{Arg, Op, Refusal},
    support::sized,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Motif {
    Siblings,
    Rows,
    ShortFolds,
    SmallProducts,
    Pairs,
    Assigns,
    Pieces,
    Halo,
    Routines,
    Scan,
    Scatter,
    Sorts,
    Twins,
    Slivers,
    Loop,
}

use Motif::*;

/// Each is listed as often as it is to be drawn.
#[rustfmt::skip]
pub const MOTIFS: &[Motif] = &[
    Siblings, Siblings, Rows, Rows, Rows, ShortFolds, SmallProducts, SmallProducts, Pairs, Assigns,
    Assigns, Assigns, Assigns, Assigns, Pieces, Pieces, Scan, Scatter, Scatter, Sorts, Twins, Slivers,
    Loop, Loop, Loop, Halo, Halo, Routines, Routines, Routines, Routines, Routines,
];

impl Drawer {
    /// Adds a motif, on a recent array or on a new one that suits it.
    pub(super) fn motif(&mut self) {
        let motif = self.dice.pick(MOTIFS);
        let recent = (!self.results.is_empty() && !self.one_in(4)).then(|| self.recent());
        let has_items = |&x: &usize| self.shape_of(x).iter().min().is_some_and(|&len| len > 0);
        let x = recent.filter(has_items).unwrap_or_else(|| {
            let shape = self.shape_for(motif);
            self.scale.room = self.scale.room.max(extent(&shape));
            self.source(&shape, self.dtype)
        });
        if self.results[x].is_ok() && self.develop(motif, x).is_some() {
            self.motifs.push(motif);
        }
    }

    /// Adds a motif on `x`, which has an axis and an item, and gives its last result.
    fn develop(&mut self, motif: Motif, x: usize) -> Option<usize> {
        match motif {
            Siblings => self.sibling_folds(x),
            Rows => self.row_passes(x),
            ShortFolds => self.short_folds(x),
            SmallProducts => self.small_products(x),
            Pairs => self.pairs(x),
            Assigns => self.assigns(x),
            Pieces => self.uses_of_pieces(x),
            Halo => self.stencil_with_halo(x),
            Routines => self.routines_among_maps(x),
            Scan => self.lazy_scan(x),
            Scatter => self.lazy_scatters(x),
            Sorts => self.both_sorts(x),
            Twins => self.twins(x),
            Slivers => self.kept_slivers(x),
            Loop => self.repeated_body(x),
        }
    }

    /// A shape with an axis and an item. Some lie either side of where the planner changes its mind.
    fn shape_for(&mut self, motif: Motif) -> Vec<usize> {
        let many = self.dice.pick(&[255, 256, 256, 257, 300]);
        let mut shape = match motif {
            Rows | Siblings if self.one_in(16) => {
                let long = self.dice.pick(&[1000, 2048, 4095, 4096, 4096, 4097, 4100]);
                vec![self.dice.pick(&[1, 2, 3]), long]
            }
            Rows | Siblings if self.one_in(3) => {
                vec![self.dice.pick(&[1, 2, 5, 9]), self.dice.pick(&[16, 17, 32, 33, 100, 129])]
            }
            ShortFolds => {
                let few = self.dice.pick(&[1, 2, 2, 3, 3, 3, 4, 4, 5, 9, 16, 17]);
                if self.one_in(3) { vec![16, many / 16, few] } else { vec![many, few] }
            }
            SmallProducts if self.one_in(2) => {
                vec![self.dice.pick(&[7, 33, 65, many]), self.dice.pick(&[1, 2, 3, 3, 4, 5])]
            }
            Assigns | Halo if self.one_in(sized(8, 20)) => {
                vec![self.dice.pick(&[34, 50, 70]), self.dice.pick(&[65, 66, 130])]
            }
            Routines if self.one_in(2) => {
                let lengths = [2, 3, 3, 4, 5, 8, 12, self.dice.pick(&[16, 17, 33, 40])];
                let matrix = [(); 2].map(|()| self.dice.pick(&lengths));
                [self.dice.pick(&[&[][..], &[], &[2], &[9]]), &matrix].concat()
            }
            Routines if self.one_in(3) => vec![self.dice.pick(&[1, 2, 3]), many],
            Assigns | Loop | Halo if !self.one_in(3) => {
                let rank = self.dice.pick(&[1, 2, 2, 2, 3]);
                let lengths = [&[8, 19, 40, 67][..], &[3, 4, 5, 9, 18], &[2, 3, 4, 6]][rank - 1];
                Vec::from_iter((0..rank).map(|_| self.dice.pick(lengths)))
            }
            Slivers => {
                let len = (17 << 10) / self.dtype.size().max(4);
                let rows = self.dice.pick(&[1, 17, 33]);
                vec![rows, len.div_ceil(rows)]
            }
            _ => self.shape().into_iter().map(|len| len.max(1)).collect(),
        };
        if shape.is_empty() {
            shape.push(3);
        }
        if self.one_in(5) {
            shape.reverse();
        }
        shape
    }

    /// Adds the call that `draw` gives. If it is refused or too large, takes back all that `draw` added.
    fn add_drawn(&mut self, draw: impl FnOnce(&mut Self) -> Call) -> Option<usize> {
        let before = self.results.len();
        let (op, args) = draw(self);
        let step = self.push(op, args);
        match &self.results[step] {
            Ok(array) if self.has_room_for(array.shape()) => return Some(step),
            // The judge must see this one.
            Err(Refusal::Unexpected(_)) => {}
            _ => self.truncate(before),
        }
        None
    }

    fn add(&mut self, op: Op, arrays: &[usize]) -> Option<usize> {
        self.add_drawn(|_| (op, arrays.iter().copied().map(Arg::Array).collect()))
    }

    /// A new array of exactly this shape.
    fn fresh(&mut self, shape: &[usize], dtype: DType) -> Option<usize> {
        let step = self.has_room_for(shape).then(|| self.source(shape, dtype))?;
        self.results[step].is_ok().then_some(step)
    }

    /// Mostly the last axis.
    fn row_axis(&mut self, x: usize) -> usize {
        let rank = self.shape_of(x).len();
        if self.one_in(3) { self.dice.below(rank) } else { rank - 1 }
    }

    /// Has the step read at the end, whether or not it is also used.
    fn keep(&mut self, step: usize) {
        self.script.steps[step].is_output = true;
    }
}
