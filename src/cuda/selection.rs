//! Selections, by `selection.cuh`: one pass if each line has one block, and else a pass for each step.

use std::mem::offset_of;

use bytemuck::Zeroable;

use super::{
    Machine,
    bindings::SelectionParams,
    generate::{Call, Constant, Form, Template, Walk, embed, index_type},
    parameters::Pointer,
    pipeline::Pipeline,
    sort::DIGITS,
    source::Source,
};
use crate::{
    dtype::{DType, Scalar},
    error::Result,
    kernel::{Kernel, Selection, Skeleton},
};

static SELECTION: Template = Template {
    name: "selection",
    params: "SelectionParams",
    form: Form::Plain,
    code: embed!("radix.cuh", "selection.cuh"),
};

/// The values that a thread reads at once. A block has a thread for each digit.
const SHARE: usize = 8;

/// `selection.cuh` has these numbers too.
const ENDS: usize = 2;
const GROUPS: usize = 3;

/// The blocks for each multiprocessor that keep the memory busy.
const RESIDENT_BLOCKS: usize = 4;

/// A shorter part would not repay the further launches, and the counts of a longer one might not fit 32 bits.
const SHORTEST_PART: usize = 1 << 14;
const LONGEST_PART: usize = 1 << 29;

pub(super) fn lower(kernel: &Kernel, machine: &Machine) -> Result<Pipeline> {
    let Skeleton::Selection(Selection { first, falling }) = kernel.skeleton else {
        unreachable!("the registry goes by the skeleton")
    };
    let (mut pipeline, source) = (Pipeline::default(), Source::of(kernel, &kernel.expr.results));
    let ([outer, len, inner], index) = (source.shape(), index_type(kernel, machine));
    let (lines, places) = (outer * inner, source.dtype().size());
    let blocks_per_line =
        (RESIDENT_BLOCKS * machine.limits.multiprocessors as usize / lines).max(1);
    let part_len = (len.div_ceil(blocks_per_line).clamp(SHORTEST_PART, LONGEST_PART))
        .next_multiple_of(DIGITS * SHARE);
    let parts = len.div_ceil(part_len);

    let (mut steps, mut counts, mut group_sizes) = (1, None, None);
    if parts > 1 {
        let counters = lines * places * ENDS * DIGITS;
        let zeroed = pipeline.reserve(counters * size_of::<u64>());
        pipeline
            .passes
            .push(Source::filled(Scalar::integer(0, DType::I64), counters).store(zeroed, machine));
        counts = Some(zeroed);
        group_sizes = Some(pipeline.reserve(lines * parts * GROUPS * size_of::<u64>()));
        // After the digits, one step counts the groups and one writes them.
        steps = places as u32 + 2;
    }
    for step in 0..steps {
        let mut pass = source.pass(Call {
            template: &SELECTION,
            constants: &[Constant::Type(source.dtype())],
            params: SelectionParams {
                first: first as i64,
                count: kernel.accesses[0].extra.expect("an axis of ranks").len as i64,
                part_len: part_len as i64,
                parts: index.divisor(parts),
                step,
                falling: falling.into(),
                ..SelectionParams::zeroed()
            },
            walk: Walk::elements(&source.kernel, index, SHARE),
            blocks: lines * parts,
            threads: DIGITS as u32,
            resident_blocks: None,
        });
        let parameters = &mut pass.grid.parameters;
        parameters.set(offset_of!(SelectionParams, positions), Pointer::to(kernel, 0, DType::I64));
        parameters.set(offset_of!(SelectionParams, counts), counts);
        parameters.set(offset_of!(SelectionParams, group_sizes), group_sizes);
        pipeline.passes.push(pass);
    }
    Ok(pipeline)
}
