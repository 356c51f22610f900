//! A warp's register file. Literals and special registers are rows like any other.

use crate::lanes::{self, ALL, Lanes, Row};
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy)]
pub(crate) struct Register(pub usize);

/// A register's lowest bit, or its opposite.
#[derive(Clone, Copy)]
pub(crate) struct Predicate {
    pub register: Register,
    pub is_negated: bool,
}

/// What a row holds before the kernel starts. The indices are axes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Preset {
    Constant(u64),
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Lane,
    Warp,
    /// The lanes below, at and above this one, each included or not.
    LaneMask([bool; 3]),
    DynamicSharedSize,
}

#[derive(Clone)]
#[repr(align(64))]
struct Aligned(Row);

pub(crate) struct Registers(Vec<Aligned>);

impl Registers {
    pub(super) fn new(count: usize) -> Self {
        Self(vec![Aligned([0; _]); count])
    }

    /// Sets a register in `lanes` alone.
    #[inline(always)]
    pub fn write(&mut self, register: Register, lanes: Lanes, values: &Row) {
        if lanes == ALL {
            self[register] = *values;
        } else {
            // The copy keeps `values` out of memory on the other, hotter branch.
            blend(&mut self[register], lanes, &Aligned(*values).0);
        }
    }

    /// The lanes in which a predicate holds.
    #[inline]
    pub fn test(&self, predicate: Predicate) -> Lanes {
        let set = lanes::select(&self[predicate.register], |value| value & 1 == 1);
        if predicate.is_negated { !set } else { set }
    }
}

#[inline(never)]
fn blend(row: &mut Row, lanes: Lanes, values: &Row) {
    for (lane, (slot, value)) in row.iter_mut().zip(values).enumerate() {
        let chosen = (u64::from(lanes) >> lane & 1).wrapping_neg();
        *slot ^= (*slot ^ value) & chosen;
    }
}

impl Index<Register> for Registers {
    type Output = Row;

    #[inline(always)]
    fn index(&self, register: Register) -> &Row {
        &self.0[register.0].0
    }
}

impl IndexMut<Register> for Registers {
    #[inline(always)]
    fn index_mut(&mut self, register: Register) -> &mut Row {
        &mut self.0[register.0].0
    }
}
