//! Dense solvers, in one pass that gives each matrix to a team of threads.
//!
//! Sizes and strides are launch arguments, so a solver has one variant for each dtype, and others only for wide
//! teams and for rows in registers. A matrix has at most [`Solver::SMALL`] columns; for an SVD, that bounds its shorter side.

mod teams;

use std::mem::offset_of;

use bytemuck::Zeroable;

use super::{
    Machine,
    bindings::{LinalgParams, Stack},
    generate::{Call, Constant, Form, Template, Walk, embed},
    parameters::{Index, Pointer},
    pipeline::Pipeline,
    source::Source,
};
use crate::{
    dtype::DType,
    error::Result,
    kernel::{Kernel, Linalg, Skeleton, Solver},
    layout::Shape,
};
use teams::{MOST_THREADS, Needs, Teams, WARP};

macro_rules! template {
    ($name:literal, $($file:literal),+) => {
        &Template {
            name: $name,
            params: "LinalgParams",
            form: Form::Heads,
            code: embed!("product.cuh", "numbers.cuh", "sheets.cuh", $($file),+),
        }
    };
}

/// The most right-hand sides, or rows below a Cholesky factor's square, that one team takes.
const STRIP: usize = 32;
/// The entries of a tridiagonal system's row, with its right-hand side.
const BAND: usize = 4;
/// How much of each diagonal a team loads at once, for each of its threads.
const PIECE_BYTES: usize = 32;

/// An elimination of more than this order holds its rows in registers. Smaller ones do better with fewer threads.
const FEW_ROWS: usize = 8;

/// The length of a row in registers, which is also the least size of its team. It is 0 if rows stay in the sheet.
fn held_len([rows, columns]: [usize; 2]) -> usize {
    if rows.min(columns) > FEW_ROWS && rows <= WARP {
        rows.max(columns).next_power_of_two()
    } else {
        0
    }
}

/// An input or an output.
#[derive(Clone, Copy)]
struct Operand {
    first: Pointer,
    strides: [isize; 3],
    /// The rows and the columns that a team moves at once.
    part: [usize; 2],
}

impl Operand {
    fn transposed(self) -> Self {
        let ([pitch, down, across], [rows, columns]) = (self.strides, self.part);
        Self { strides: [pitch, across, down], part: [columns, rows], ..self }
    }

    /// Without its address.
    fn stack(self) -> Stack {
        let [pitch, down, across] = self.strides.map(|stride| stride as i64);
        let [rows, columns] = self.part.map(|len| Index::Narrow.divisor(len.max(1)));
        Stack { address: 0, pitch, down, across, rows, columns }
    }
}

/// A solver as its kernel sees it.
struct Job {
    template: &'static Template,
    needs: Needs,
    /// The [`held_len`], if the kernel eliminates.
    held: Option<usize>,
    inputs: Vec<Operand>,
    /// Those after the statuses.
    outputs: Vec<Operand>,
    /// The length of the axis that is taken in parts, and the crews that share it.
    length: usize,
    strips: usize,
}

impl Job {
    fn new(kernel: &Kernel, linalg: Linalg) -> Self {
        let (dtype, count) = (kernel.expr.result_dtype(), kernel.shape[0]);
        let shape @ [rows, columns] = [kernel.shape[1], kernel.shape[2]];
        let stores = linalg.outputs(dtype, shape);
        let loads = linalg.inputs(shape).into_iter().map(|shape| (dtype, shape));
        let operand = |(access, (dtype, part))| Operand {
            first: Pointer::to(kernel, access, dtype),
            strides: [0, 1, 2].map(|axis| kernel.accesses[access].strides[axis]),
            part,
        };
        let all = stores.iter().copied().chain(loads).enumerate();
        let mut outputs = Vec::from_iter(all.skip(1).map(operand));
        let mut inputs = outputs.split_off(stores.len() - 1);

        // A crew takes one strip, so with many strips and few matrices a small team would leave lanes idle.
        let filling = WARP.div_ceil(count);
        let narrow = |sheet, least_threads| Needs { sheet, least_threads, height: None };
        let (mut length, mut strips, mut held) = (0, 1, None);
        let (template, needs) = match linalg.solver {
            Solver::Solve | Solver::Triangular { .. } => {
                let width = linalg.sides.min(STRIP);
                (length, strips) = (linalg.sides, linalg.sides.div_ceil(STRIP));
                (inputs[1].part[1], outputs[0].part[1]) = (width, width);
                held = Some(if linalg.solver == Solver::Solve { held_len(shape) } else { 0 });
                // Substitution also does best with a thread for each row.
                let needs = narrow([rows, rows + width], filling.max(held_len(shape)));
                (template!("solve", "elimination.cuh"), needs)
            }
            Solver::Tridiagonal => {
                let threads = filling.next_power_of_two();
                let piece = columns.min(threads * PIECE_BYTES / dtype.size());
                length = columns;
                inputs.iter_mut().chain(&mut outputs).for_each(|it| it.part[1] = piece);
                (template!("tridiagonal", "tridiagonal.cuh"), narrow([BAND, piece], threads))
            }
            Solver::Cholesky => {
                length = rows - columns;
                strips = length.div_ceil(STRIP).max(1);
                let height = length.min(STRIP);
                for operands in [&mut inputs, &mut outputs] {
                    let parts = [[columns; 2], [height, columns]];
                    *operands = parts.map(|part| Operand { part, ..operands[0] }).to_vec();
                }
                let needs = narrow([columns + height, columns], filling);
                (template!("cholesky", "elimination.cuh"), needs)
            }
            Solver::Lu => {
                held = Some(held_len(shape));
                let needs = narrow([rows, columns + 1], filling.max(held_len(shape)));
                (template!("lu", "elimination.cuh"), Needs { height: Some(rows), ..needs })
            }
            Solver::Qr { .. } => {
                let sheet = [rows + 1, columns.max(outputs[0].part[1])];
                (
                    template!("qr", "householder.cuh"),
                    Needs { height: Some(rows), ..narrow(sheet, 1) },
                )
            }
            Solver::Eigh { vectors } => {
                let sheet = [rows + usize::from(vectors) * rows + 1, rows];
                (template!("eigh", "householder.cuh", "jacobi.cuh"), narrow(sheet, rows / 2))
            }
            Solver::Svd { vectors, .. } => {
                if rows < columns {
                    outputs[1..].reverse();
                    outputs[1..].iter_mut().chain(&mut inputs).for_each(|it| *it = it.transposed());
                }
                let [long, short] = inputs[0].part;
                let sheet = if vectors {
                    [long + short + 1, outputs[1].part[1]]
                } else {
                    [long + 1, short]
                };
                let needs = Needs { height: Some(long), ..narrow(sheet, short / 2) };
                (template!("svd", "householder.cuh", "jacobi.cuh"), needs)
            }
            Solver::Eig { .. } => unreachable!("it runs on the host"),
        };
        Self { template, needs, held, inputs, outputs, length, strips }
    }
}

pub(super) fn lower(kernel: &Kernel, machine: &Machine) -> Result<Pipeline> {
    let Skeleton::Linalg(linalg) = kernel.skeleton else {
        unreachable!("the registry goes by the skeleton")
    };
    let (dtype, count, solver) = (kernel.expr.result_dtype(), kernel.shape[0], linalg.solver);
    let job = Job::new(kernel, linalg);
    let teams = Teams::choose(job.needs, dtype.size(), &machine.limits);
    let crews = count.div_ceil(teams.crew_size() / teams.size) * job.strips;

    let mut pipeline = Pipeline::default();
    let scratch_len = match solver {
        Solver::Tridiagonal => Some(BAND * job.length),
        _ => teams.shared_bytes.is_none().then_some(teams.sheet_len),
    };
    let scratch = scratch_len.map(|len| pipeline.reserve(count * len * dtype.size()));

    let mut params = LinalgParams {
        count: count as i64,
        length: job.length as i64,
        strips: job.strips as i64,
        sheet_pitch: teams.sheet_pitch as i32,
        sheet_len: teams.sheet_len as i32,
        team_bits: teams.size.ilog2() as u16,
        is_panel: linalg.is_panel.into(),
        ..LinalgParams::zeroed()
    };
    match solver {
        Solver::Triangular { upper, unit } => {
            (params.is_triangular, params.is_upper, params.is_unit) =
                (1, upper.into(), unit.into());
        }
        Solver::Eigh { vectors } | Solver::Svd { vectors, .. } => {
            params.has_vectors = vectors.into()
        }
        _ => {}
    }
    let mut pointers =
        vec![(offset_of!(LinalgParams, statuses), Pointer::to(kernel, 0, DType::U8))];
    for (field, stacks, operands) in [
        (offset_of!(LinalgParams, inputs), &mut params.inputs[..], &job.inputs),
        (offset_of!(LinalgParams, outputs), &mut params.outputs[..], &job.outputs),
    ] {
        for (at, operand) in operands.iter().enumerate() {
            stacks[at] = operand.stack();
            let address = field + at * size_of::<Stack>() + offset_of!(Stack, address);
            pointers.push((address, operand.first));
        }
    }

    // Nothing fuses into a solver, so one expression serves them all.
    let head = Source::head(Shape::from_iter([1; 3]), dtype).kernel;
    let head = Kernel { skeleton: kernel.skeleton.clone(), ..head };
    let numbers = job.needs.height.map(|_| teams.is_wide.into()).into_iter().chain(job.held);
    let constants =
        Vec::from_iter([Constant::Type(dtype)].into_iter().chain(numbers.map(Constant::Number)));
    let call = Call {
        template: job.template,
        constants: &constants,
        params,
        walk: Walk::elements(&head, Index::Narrow, 1),
        blocks: crews.div_ceil(teams.crews),
        threads: MOST_THREADS[usize::from(teams.is_wide)] as u32,
        // Left to itself, the compiler spills to make room for a second block.
        resident_blocks: (teams.is_wide && job.template.name == "svd").then_some(1),
    };
    let mut pass = call.around(&head);
    pass.grid.threads = (teams.crews * teams.crew_size()) as u32;
    pass.grid.shared_bytes = teams.shared_bytes.unwrap_or(0) as u32;
    pointers.into_iter().for_each(|(field, pointer)| pass.grid.parameters.set(field, pointer));
    pass.grid.parameters.set(offset_of!(LinalgParams, scratch), scratch);
    pipeline.passes.push(pass);
    Ok(pipeline)
}
