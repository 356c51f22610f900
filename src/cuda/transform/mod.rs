//! Fourier transforms: one pass of `transform.cuh` if a line fits a block, or else several of `four_step.cuh`.
//!
//! A length is part of a variant only if it fits a block and has small factors alone. Awkward lengths share the variant
//! of their padded length, and long ones those of their columns' lengths.

mod factors;
mod plan;
mod tile;

use std::iter;

use bytemuck::Zeroable;

use super::{
    Machine,
    bindings::{Space, SplitRoots, TransformParams},
    generate::{
        Call, Constant, Form, Pass, Template, Walk, embed, index_type, is_looped, streamed_bytes,
    },
    parameters::{Index, MAX_BYTES, Pointer},
    pipeline::Pipeline,
    source::Source,
};
use crate::{
    dtype::DType,
    error::Result,
    kernel::{Fourier, Instr, Kernel, Phase, Skeleton, Transform},
    layout::Shape,
};
use plan::{Needs, Plan, fine_bits, turns, twiddles};
use tile::Tile;

static TRANSFORM: Template = Template {
    name: "transform",
    params: "TransformParams",
    form: Form::Phases,
    code: embed!("butterflies.cuh", "stockham.cuh", "phases.cuh", "transform.cuh"),
};
static FOUR_STEP: Template = Template {
    name: "four_step",
    code: embed!("butterflies.cuh", "stockham.cuh", "phases.cuh", "four_step.cuh"),
    ..TRANSFORM
};
static UNTANGLE: Template = Template { name: "untangle", ..FOUR_STEP };

const UNTANGLE_THREADS: usize = 256;
/// The most bytes that a thread loads at once in a first phase, and in a later one, when it also holds its points.
const FIRST_LOADS: usize = 256;
const LATER_LOADS: usize = 64;
/// Phases of up to so many instructions need no registers of their own. Longer ones are given these.
const MOST_PLAIN: usize = 6;
const PHASE_REGISTERS: usize = 32;

pub(super) fn lower(kernel: &Kernel, machine: &Machine) -> Result<Pipeline> {
    let Skeleton::Transform(Transform { axis }) = kernel.skeleton else {
        unreachable!("the registry goes by the skeleton")
    };
    let (shape, is_row) = (kernel.shape, axis + 1 == kernel.shape.len());
    let plan = |(fourier, operand)| {
        Plan::new(fourier, kernel.expr.dtype(operand).complex(), shape[axis], is_row, machine)
    };
    let plans = Vec::from_iter(kernel.transforms().map(plan));
    let phase = |Phase { map, next }| match next {
        Some(_) => Source::of(
            &Kernel { skeleton: kernel.skeleton.clone(), ..map.clone() },
            &map.expr.results,
        ),
        None => Source::with_stores(&map),
    };
    let phases = Vec::from_iter(kernel.phases(axis).into_iter().map(phase));

    let lines = shape.iter().product::<usize>() / shape[axis];
    let is_scratch_narrow = plans.iter().all(|plan| lines * plan.padded < machine.narrow_limit);
    let index = if is_scratch_narrow { index_type(kernel, machine) } else { Index::Wide };
    let pipeline = Pipeline::default();
    let mut builder = Builder { machine, pipeline, shape, axis, is_row, lines, index };
    builder.add(&plans, &phases);
    Ok(builder.pipeline)
}

/// The `Step` of `four_step.cuh`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Opening,
    Middle,
    Turning,
    Closing,
}

impl Step {
    fn name(self) -> Constant {
        Constant::Name(match self {
            Self::Opening => "Opening",
            Self::Middle => "Middle",
            Self::Turning => "Turning",
            Self::Closing => "Closing",
        })
    }
}

struct Builder<'a> {
    machine: &'a Machine,
    pipeline: Pipeline,
    shape: Shape,
    axis: usize,
    is_row: bool,
    lines: usize,
    index: Index,
}

impl Builder<'_> {
    /// Adds the passes of one or two transforms, and of the phases around them.
    fn add(&mut self, plans: &[Plan], phases: &[Source]) {
        // An access that several phases make takes parameters in each, and so does each phase's length.
        let words: usize = phases.iter().map(|phase| phase.words() + 1).sum();
        let fits = size_of::<Space>() + size_of::<TransformParams>() + 8 * words <= MAX_BYTES;
        match (plans, phases) {
            ([one, two], [first, middle, last]) if !fits || !can_chain(one, two) => {
                let (stored, loaded) = self.through_scratch(middle);
                self.add(&plans[..1], &[first.clone(), stored]);
                self.add(&plans[1..], &[loaded, last.clone()]);
            }
            ([_], [first, last]) if !fits => {
                let (stored, loaded) = self.through_scratch(first);
                self.pipeline.passes.push(stored.map(self.machine));
                self.add(plans, &[loaded, last.clone()]);
            }
            ([plan], [first, last]) if plan.tiles.len() > 1 => self.add_long(plan, first, last),
            _ => self.add_whole(plans, phases),
        }
    }

    fn add_whole(&mut self, plans: &[Plan], phases: &[Source]) {
        let (plan, last, tile) = (&plans[0], &plans[plans.len() - 1], &plans[0].tiles[0]);
        let choices = [
            flag(!self.is_row),
            kind(plan.fourier),
            kind(last.fourier),
            flag(plan.is_paired),
            flag(plan.is_chirped()),
        ];
        let params = TransformParams { lines: self.lines as i64, ..plan.params() };
        let phases = Vec::from_iter(phases);
        let pass = self.on_tiles(&TRANSFORM, plan, tile, &choices, params, &phases);
        self.push(
            pass,
            plan,
            [twiddles(tile), plan.filter(), plan.chirp(), plan.halves()].concat(),
        );
    }

    fn add_long(&mut self, plan: &Plan, first: &Source, last: &Source) {
        // The way back of a convolution starts with the columns that the way there ends with.
        let back = plan.tiles.iter().rev().skip(1).filter(|_| plan.is_chirped());
        let tiles = Vec::from_iter(plan.tiles.iter().chain(back));
        let is_tangled = plan.is_paired && plan.fourier == Fourier::RealForward;
        let count = tiles.len() + usize::from(is_tangled);
        let buffers =
            Vec::from_iter((1..count.min(3)).map(|_| self.scratch(plan.padded, plan.dtype)));

        let (mut done, mut source) = (1, first.clone());
        for (number, tile) in tiles.iter().enumerate() {
            let step = match number + 1 {
                1 => Step::Opening,
                passes if passes == tiles.len() => Step::Closing,
                passes if passes == plan.tiles.len() => Step::Turning,
                _ => Step::Middle,
            };
            if number + 1 == count {
                return self.add_step(plan, tile, step, done, [&source, last]);
            }
            let head = Source::head(self.shape_with(plan.padded), plan.dtype);
            let (stored, loaded) = self.passed_on(&head, buffers[number % 2]);
            self.add_step(plan, tile, step, done, [&source, &stored]);
            (done, source) =
                (if step == Step::Turning { tile.len } else { done * tile.len }, loaded);
        }
        self.add_untangling(plan, [&source, last]);
    }

    /// `done` is the length of the transforms that earlier passes have completed.
    fn add_step(
        &mut self,
        plan: &Plan,
        tile: &Tile,
        step: Step,
        done: usize,
        phases: [&Source; 2],
    ) {
        // A pass is told only what it acts on, so that more transforms share its variant.
        let fourier = match (step, plan.fourier) {
            (Step::Closing, Fourier::RealForward) if plan.is_paired => Fourier::Forward,
            (Step::Middle | Step::Turning, _) => Fourier::Forward,
            (_, fourier) => fourier,
        };
        let mut needs = match step {
            Step::Opening => [plan.chirp(), plan.halves()].concat(),
            Step::Middle => turns(done, tile.len),
            Step::Turning => [turns(done, tile.len), plan.filter()].concat(),
            Step::Closing => [turns(done, tile.len), plan.chirp()].concat(),
        };
        needs.extend(twiddles(tile));
        let choices = [
            flag(self.is_row),
            kind(fourier),
            step.name(),
            flag(plan.is_paired && fourier.is_real()),
            flag(plan.is_chirped() && step != Step::Middle),
        ];
        let params = TransformParams {
            turns: SplitRoots { fine_bits: fine_bits(done).into(), ..Zeroable::zeroed() },
            done: self.index.divisor(done),
            ..self.with_columns(plan, plan.padded / tile.len)
        };
        let pass = self.on_tiles(&FOUR_STEP, plan, tile, &choices, params, &phases);
        self.push(pass, plan, needs);
    }

    fn add_untangling(&mut self, plan: &Plan, phases: [&Source; 2]) {
        let params = self.with_columns(plan, plan.points / 2 + 1);
        let phases = phases.map(|it| (it, Walk::elements(&it.kernel, self.index, 2)));
        let call = Call {
            template: &UNTANGLE,
            constants: &[
                Constant::Type(plan.dtype.real()),
                Constant::Number(self.axis),
                flag(self.is_row),
            ],
            params,
            walk: phases[0].1,
            blocks: (params.lines as usize).div_ceil(UNTANGLE_THREADS),
            threads: UNTANGLE_THREADS as u32,
            resident_blocks: None,
        };
        self.push(call.around_phases(&phases, self.axis), plan, plan.halves());
    }

    /// The parameters of a pass that sees so many columns in each line.
    fn with_columns(&self, plan: &Plan, columns: usize) -> TransformParams {
        TransformParams {
            lines: (self.lines * columns) as i64,
            inner: self.index.divisor(self.shape[self.axis + 1..].iter().product()),
            columns: self.index.divisor(columns),
            ..plan.params()
        }
    }

    /// A pass with a block for each tile. `choices` are its template's own.
    fn on_tiles(
        &self,
        template: &'static Template,
        plan: &Plan,
        tile: &Tile,
        choices: &[Constant],
        params: TransformParams,
        phases: &[&Source],
    ) -> Pass {
        let sizes = [self.axis, tile.lines, tile.pitch()].map(Constant::Number);
        let radices = tile.radices.iter().copied().map(Constant::Number);
        let constants = iter::once(Constant::Type(plan.dtype.real())).chain(sizes);
        let constants = Vec::from_iter(constants.chain(choices.iter().copied()).chain(radices));
        let loads = iter::once(FIRST_LOADS).chain(iter::repeat(LATER_LOADS));
        let walks = iter::zip(phases, loads).map(|(&it, loads)| (it, self.walk(plan, it, loads)));
        let phases = Vec::from_iter(walks);
        let longest = phases.iter().fold(0, |most, (it, _)| it.kernel.expr.instrs.len().max(most));
        // Two convolutions, or one of a long line's columns, have more addresses to keep.
        let is_crowded =
            plan.is_chirped() && phases.len() > 2 || choices.contains(&Step::Turning.name());
        let is_plain = longest <= MOST_PLAIN && self.index == Index::Narrow && !is_crowded;
        let resident_blocks = match is_plain {
            true => tile.resident_blocks(0, self.machine),
            // A long expression may need any number of registers.
            false if phases.iter().any(|(it, _)| is_looped(&it.kernel.expr)) => 1,
            false => tile.resident_blocks(PHASE_REGISTERS, self.machine),
        };
        let call = Call {
            template,
            constants: &constants,
            params,
            walk: phases[0].1,
            blocks: (params.lines as usize).div_ceil(tile.lines),
            threads: tile.threads() as u32,
            resident_blocks: Some(resident_blocks),
        };
        let mut pass = call.around_phases(&phases, self.axis);
        pass.grid.shared_bytes = tile.shared_bytes() as u32;
        pass
    }

    /// The walk of a phase that loads about so many bytes at once. The two parts of a paired point are lanes, which in
    /// a row are one pack.
    fn walk(&self, plan: &Plan, phase: &Source, loads: usize) -> Walk {
        let kernel = &phase.kernel;
        let affordable =
            if is_looped(&kernel.expr) { 2 } else { loads / streamed_bytes(kernel).max(1) };
        let lanes = 1 << affordable.clamp(2, 32).ilog2();
        let is_paired = plan.is_paired && is_on_real_side(kernel);
        let width = if is_paired && self.is_row { 2 } else { 1 };
        Walk::new(kernel, self.index, width, width, lanes / width)
    }

    fn push(&mut self, mut pass: Pass, plan: &Plan, needs: Needs) {
        for (field, sections) in needs {
            pass.grid.parameters.set(field, self.pipeline.tabulate(plan.dtype, sections));
        }
        self.pipeline.passes.push(pass);
    }

    fn shape_with(&self, len: usize) -> Shape {
        let mut shape = self.shape;
        shape[self.axis] = len;
        shape
    }

    fn scratch(&mut self, len: usize, dtype: DType) -> Pointer {
        self.pipeline.reserve(self.lines * len * dtype.size())
    }

    fn through_scratch(&mut self, phase: &Source) -> (Source, Source) {
        let first = self.scratch(phase.kernel.shape[self.axis], phase.dtype());
        self.passed_on(phase, first)
    }

    /// The phase with a store of its result from `first` on, and a first phase that loads it again.
    fn passed_on(&self, phase: &Source, first: Pointer) -> (Source, Source) {
        let skeleton = Skeleton::Transform(Transform { axis: self.axis });
        let loaded = Source::dense(skeleton, first, phase.dtype(), phase.kernel.shape);
        (phase.clone().stored_at(first), loaded)
    }
}

/// Whether one block can take lines through both transforms. Two real ones must then be each other's inverse.
fn can_chain(one: &Plan, two: &Plan) -> bool {
    let [first, second] = [one.fourier, two.fourier];
    let are_alike = first.is_real() == second.is_real() && !(first.is_real() && first == second);
    are_alike && one.tiles.len() == 1
}

/// Whether the phase gives a transform real points, or takes such points from one.
fn is_on_real_side(phase: &Kernel) -> bool {
    let head = phase.expr.instrs.iter().find(|(instr, _)| matches!(instr, Instr::Head(_)));
    !head.map_or_else(|| phase.expr.result_dtype(), |&(_, dtype)| dtype).is_complex()
}

fn kind(fourier: Fourier) -> Constant {
    Constant::Name(match fourier {
        Fourier::Forward => "Forward",
        Fourier::Inverse => "Inverse",
        Fourier::RealForward => "RealForward",
        Fourier::RealInverse => "RealInverse",
    })
}

fn flag(is_set: bool) -> Constant {
    Constant::Name(if is_set { "true" } else { "false" })
}
