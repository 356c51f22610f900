//! Draws a random script from a seed.
//!
//! The library is asked for the shapes and dtypes along the way, so that most steps fit their arguments.
//! Half of the scripts, or a third on the simulator, are made of [`motifs`]. The others are drawn a
//! step at a time.

mod arguments;
mod motifs;
mod routines;
mod steps;
mod values;

use std::collections::BTreeSet;

use arrayfuse::{Array, DType, Device};

pub use self::motifs::{MOTIFS, Motif};
use super::{
    library::attempt,
    run::carry_out,
    script::{Arg, Op, Refusal, Script, Step},
};
use crate::support::{Dice, sized};

/// The sizes in one script.
#[derive(Clone, Copy)]
struct Scale {
    /// Lengths either side of the packs, warps, tiles, blocks and threads' shares.
    lengths: &'static [usize],
    /// The most elements in a new array. A result may have twice as many.
    room: usize,
}

const SHORT: &[usize] = &[1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9];
const MIDDLING: &[usize] =
    &[12, 15, 16, 17, 24, 31, 32, 33, 63, 64, 65, 100, 127, 128, 130, 255, 256, 257];
const LONG: &[usize] = &[
    33, 64, 130, 257, 300, 512, 520, 1023, 1024, 1025, 2049, 4096, 4097, 4700, 8193, 16_384,
    33_000, 65_537, 140_001,
];

struct Drawer {
    dice: Dice,
    scale: Scale,
    /// The dtype of most new arrays.
    dtype: DType,
    /// Whether its data is tracked, and it ends in derivatives.
    is_differentiated: bool,
    /// Whether its data, and the maps in its motifs, keep clear of huge and special values.
    is_tame: bool,
    /// Whether it often slices, gathers and scatters a sixteenth of an array or less.
    takes_slivers: bool,
    script: Script,
    results: Vec<Result<Array, Refusal>>,
    motifs: Vec<Motif>,
}

pub fn draw(seed: u64) -> Script {
    draw_with_motifs(seed).0
}

/// Also lists the motifs that the script has in full.
pub fn draw_with_motifs(seed: u64) -> (Script, Vec<Motif>) {
    let mut dice = Dice(seed.wrapping_mul(0xd6e8_feb8_6659_fd93));
    let is_differentiated = seed % sized(10, 4) == 3;
    let takes_slivers = dice.below(if is_differentiated { 2 } else { 6 }) == 0;
    // On the simulator the time goes to compiling, so it is steps that cost there, more than sizes.
    let scale = match dice.below(sized(60, 200)) {
        0 => Scale { lengths: LONG, room: sized(40_000, 300_000) },
        1..=4 => Scale { lengths: LONG, room: 10_000 },
        5..=29 => Scale { lengths: MIDDLING, room: 1_500 },
        _ if takes_slivers && is_differentiated => Scale { lengths: MIDDLING, room: 400 },
        _ => Scale { lengths: SHORT, room: 150 },
    };
    let usual = dice.pick(&[DType::F32, DType::F32, DType::F64]);
    let inexact = [DType::F16, DType::BF16, DType::F32, DType::F64, DType::C32, DType::C64];
    let any = dice.pick(if is_differentiated { &inexact } else { DType::ALL });
    let dtype = dice.pick(&[usual, any, any, any]);
    let spread = dice.pick(&[8, 12, 12, 30]);
    // The longest fill a kernel, and are evaluated unasked.
    let spread = sized(5, if seed % 100 == 7 && scale.room < 2_000 { 600 } else { spread });
    let len = 4 + dice.below(spread);
    let script = Script { steps: Vec::new(), is_replayed: dice.below(sized(10, 3)) == 0 };
    // The reference is slow on the largest arrays, and a motif has many steps.
    let has_motifs =
        dice.below(if scale.room > 10_000 { 4 } else { sized(3, 2) }) == 0 && len < 100;
    let is_tame = has_motifs && dice.below(sized(6, 3)) > 0;
    // On the simulator most motifs share one dtype, so that their single steps are compiled only once.
    let dtypes = sized([DType::F32, DType::F32, DType::F32, dtype], [usual, dtype, usual, dtype]);
    let mut drawer = Drawer {
        dtype: if is_tame { dice.pick(&dtypes) } else { dtype },
        dice,
        scale,
        is_differentiated,
        is_tame,
        takes_slivers,
        script,
        results: Vec::new(),
        motifs: Vec::new(),
    };
    Device::cpu().scope(|| {
        if has_motifs {
            drawer.add_motifs()
        } else {
            drawer.add_steps(len)
        }
        drawer.finish()
    })
}

/// An empty axis counts as 1, since a reduction or a product may take it away.
fn extent(shape: &[usize]) -> usize {
    shape.iter().map(|&len| len.max(1)).product()
}

impl Drawer {
    /// A motif or a few, with single steps around them.
    fn add_motifs(&mut self) {
        if self.one_in(sized(12, 6)) {
            self.add_steps(3);
        }
        for _ in 0..self.dice.pick(sized(&[1][..], &[1, 1, 1, 2, 3])) {
            self.motif();
            if self.results.iter().flatten().map(Array::len).sum::<usize>() > 10_000 {
                break;
            }
            if self.one_in(sized(8, 4)) {
                self.add_steps(self.results.len() + 2);
            }
        }
    }

    /// Adds single steps until there are `len` in all.
    fn add_steps(&mut self, len: usize) {
        while self.results.iter().all(Result::is_err) {
            let shape = self.shape();
            self.source(&shape, self.dtype);
        }
        // Some scripts make long kernels, and some push view after view down through one.
        let mixes = [(2, 0), (4, 0), (4, 0), (8, 0), (4, 6), (10, 0)];
        let (elementwise_tenths, view_tenths) =
            self.dice.pick(&mixes[..5 + usize::from(len > 100 + self.results.len())]);
        while self.results.len() < len {
            let before = self.results.len();
            let x = self.recent();
            let (op, args) = match self.dice.below(10) {
                _ if self.takes_slivers && self.one_in(2) => self.use_of_sliver(x),
                roll if roll < elementwise_tenths => self.elementwise(x),
                roll if roll < elementwise_tenths + view_tenths => self.reframing(x),
                _ => self.other(x),
            };
            let step = self.push(op, args);
            let is_live = |array: &Array| array.is_tracked() && !array.is_empty();
            let is_live = |step: usize| self.results[step].as_ref().is_ok_and(is_live);
            let ends_history = is_live(x) && !is_live(step);
            let is_wanted = match &self.results[step] {
                Ok(array) if ends_history => self.has_room_for(array.shape()) && self.one_in(5),
                Ok(array) => self.has_room_for(array.shape()),
                Err(Refusal::Unexpected(_)) => true,
                Err(_) => self.one_in(6),
            };
            if !is_wanted {
                self.truncate(before);
            }
        }
    }

    /// Adds any derivatives, and chooses the outputs.
    fn finish(mut self) -> (Script, Vec<Motif>) {
        self.differentiate();
        // A motif fuses best when few of its steps are read.
        let len = self.results.len();
        let odds = if self.motifs.is_empty() { 8 } else { self.dice.pick(&[8, len, 4 * len]) };
        for step in 0..len {
            self.script.steps[step].is_output |= !self.script.is_used(step) || self.one_in(odds);
        }
        let outputs: Vec<usize> =
            self.script.outputs().filter(|&step| self.results[step].is_ok()).collect();
        if outputs.len() > 1 && self.one_in(2) {
            self.push(Op::Eval, outputs.into_iter().map(Arg::Array).collect());
        }
        (self.script, self.motifs)
    }

    /// Adds the derivatives of the last tracked array by two of the leaves.
    fn differentiate(&mut self) {
        let is_sound = |array: &Array| array.is_tracked() && attempt(|| array.eval()).is_ok();
        let is_sound = |result: &Result<Array, _>| result.as_ref().is_ok_and(is_sound);
        let Some(output) = self.results.iter().rposition(is_sound) else { return };
        let is_leaf = |&step: &usize| matches!(self.script.steps[step].op, Op::RequireGrad);
        let leaves = Vec::from_iter((0..=output).filter(is_leaf));
        for leaf in BTreeSet::from([leaves[0], self.dice.pick(&leaves)]) {
            self.push(Op::Grad, vec![Arg::Array(output), Arg::Array(leaf)]);
        }
    }

    fn push(&mut self, op: Op, args: Vec<Arg>) -> usize {
        let step = Step { op, args, is_output: false };
        self.results.push(carry_out(&step, &self.results));
        self.script.steps.push(step);
        self.results.len() - 1
    }

    fn truncate(&mut self, len: usize) {
        self.script.steps.truncate(len);
        self.results.truncate(len);
    }

    fn has_room_for(&self, shape: &[usize]) -> bool {
        extent(shape) <= 2 * self.scale.room
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.dice.below(count) == 0
    }

    /// Whether to get an argument wrong on purpose.
    fn errs(&mut self) -> bool {
        self.one_in(40)
    }

    /// The earlier results that pass `test`.
    fn earlier(&self, test: impl Fn(&Array) -> bool) -> Vec<usize> {
        (0..self.results.len())
            .filter(|&step| self.results[step].as_ref().is_ok_and(&test))
            .collect()
    }

    fn recent(&mut self) -> usize {
        let arrays = self.earlier(|_| true);
        let reach = self.dice.pick(&[1, 1, 1, 3, arrays.len()]).min(arrays.len());
        arrays[arrays.len() - 1 - self.dice.below(reach)]
    }

    fn shape_of(&self, step: usize) -> Vec<usize> {
        self.results[step].as_ref().map_or(Vec::new(), |array| array.shape().to_vec())
    }

    fn dtype_of(&self, step: usize) -> DType {
        self.results[step].as_ref().map_or(self.dtype, Array::dtype)
    }
}
