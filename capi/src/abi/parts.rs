//! The parts of an array that sequences select.

use std::array;

use arrayfuse::{Array, SliceItem, raw};

use super::{
    dims::{ColumnMajor, Dim, Dims, RANK},
    enums::{AF_ERR_ARG, AF_ERR_SIZE},
    failure::{Result, fail},
    types::{af_seq, af_span},
};

/// Evenly spaced positions, all inside their axis.
#[derive(Clone, Copy, PartialEq)]
pub struct Run {
    pub first: isize,
    pub step: isize,
    pub len: usize,
}

impl Run {
    pub fn whole(len: usize) -> Self {
        Self { first: 0, step: 1, len }
    }

    pub fn of(seq: af_seq, axis_len: usize) -> Result<Self> {
        if seq == af_span {
            return Ok(Self::whole(axis_len));
        }
        let af_seq { begin, end, step } = seq;
        let limit = axis_len as f64;
        let [from, to] =
            [begin, end].map(|bound| if bound.is_sign_negative() { limit + bound } else { bound });
        let refuse = |code, why: &str| -> Result<Self> {
            fail!(
                code,
                "the sequence from {begin} to {end} by {step} {why}, in a length of {axis_len}"
            )
        };
        let steps = (to - from) / step;
        match (from >= 0.0 && to >= 0.0, step.abs() >= 1.0, steps >= 0.0, from.max(to) < limit) {
            (false, ..) => refuse(AF_ERR_ARG, "reaches before the start"),
            (_, false, ..) => refuse(AF_ERR_ARG, "has a step of less than 1"),
            (_, _, false, _) => refuse(AF_ERR_ARG, "runs away from its end"),
            (.., false) => refuse(AF_ERR_SIZE, "reaches past the end"),
            _ if steps < 1.0 => Ok(Self { first: from as isize, step: 1, len: 1 }),
            _ => Ok(Self { first: from as isize, step: step as isize, len: steps as usize + 1 }),
        }
    }

    /// The positions that `inner` takes from among these.
    fn then(self, inner: Self) -> Self {
        let step = if inner.len > 1 { self.step * inner.step } else { 1 };
        Self { first: self.first + self.step * inner.first, step, len: inner.len }
    }

    pub fn slice_item(self) -> SliceItem {
        let last = self.first + (self.len as isize - 1) * self.step;
        match self.len {
            0 => (..).into(),
            _ => SliceItem::stepped(self.first.min(last)..=self.first.max(last), self.step),
        }
    }
}

/// Where a part lies in an array.
#[derive(Clone, Copy)]
pub struct Region {
    /// The array's dims, or those of its elements as one column. The runs lie along these.
    pub within: Dims,
    pub runs: [Run; RANK],
}

impl Region {
    /// What `whole` has in this region.
    pub fn taken(&self, whole: &Array) -> Result<Array> {
        Ok(raw::slice(&whole.with_dims(self.within)?, self.slice_items())?)
    }

    /// `whole` with `part` in this region.
    pub fn assigned(&self, whole: Array, part: Array) -> Result<Array> {
        let mut updated = whole.with_dims(self.within)?;
        updated.assign(self.slice_items(), part)?;
        updated.with_dims(whole.dims())
    }

    /// Where a region of this part lies in the array. As in ArrayFire, a part that has gaps becomes
    /// a copy when it is flattened, and so that gives `None`.
    pub fn then(&self, inner: &Self) -> Option<Self> {
        let outer = if inner.within == self.dims() { *self } else { self.flattened()? };
        Some(Self { runs: array::from_fn(|dim| outer.runs[dim].then(inner.runs[dim])), ..outer })
    }

    fn slice_items(&self) -> [SliceItem; RANK] {
        Dim::ALL.map(|dim| self.runs[dim.axis()].slice_item())
    }

    fn dims(&self) -> Dims {
        Dims(self.runs.map(|run| run.len))
    }

    /// The same elements as one run through the whole array, if they are evenly spaced there.
    fn flattened(&self) -> Option<Self> {
        let (mut flat, mut stride) = (Run::whole(1), 1);
        for (run, len) in self.runs.iter().zip(self.within.0) {
            match (flat.len, run.len) {
                (_, 1) => {}
                (1, _) => flat.step = run.step * stride,
                _ if run.step * stride == flat.step * flat.len as isize => {}
                _ => return None,
            }
            flat.first += run.first * stride;
            flat.len *= run.len;
            stride *= len as isize;
        }
        let mut runs = [Run::whole(1); RANK];
        runs[0] = flat;
        Some(Self { within: Dims::column(self.within.elements()), runs })
    }

    /// Whether ArrayFire would leave the part in the array's memory: it runs forwards, in unbroken columns.
    pub fn is_window(&self) -> bool {
        self.runs[0].step == 1 && self.runs.iter().all(|run| run.step > 0)
    }
}
