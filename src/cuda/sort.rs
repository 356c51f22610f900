//! Sorts: one pass of `sort.cuh` for lines that fit a block, else the passes of `radix.cuh`.

use std::mem::offset_of;

use bytemuck::Zeroable;

use super::{
    Machine,
    bindings::{RadixParams, SortParams},
    generate::{Call, Constant, Form, Pass, Template, Walk, embed, index_type},
    parameters::{Index, Pointer},
    pipeline::Pipeline,
    scan,
    source::Source,
};
use crate::{
    dtype::DType,
    error::Result,
    kernel::{Kernel, ReduceOp, Skeleton},
};

static SORT: Template =
    Template { name: "sort", params: "SortParams", form: Form::Plain, code: embed!("sort.cuh") };
static COUNT: Template =
    Template { name: "count", params: "RadixParams", form: Form::Plain, code: embed!("radix.cuh") };
static RANK: Template = Template { name: "rank", ..COUNT };

/// A block that sorts whole lines. With positions, 8-byte values just fit 48 KiB of shared memory.
const BLOCK_THREADS: usize = 512;
const BLOCK_SHARE: usize = 9;

/// A radix sort has a thread for each digit.
pub(super) const DIGITS: usize = 256;
/// The most values that such a thread ranks, and the most bytes of shared memory that they take.
const RADIX_SHARE: usize = 16;
const RADIX_SHARE_BYTES: usize = 144;

pub(super) fn lower(kernel: &Kernel, machine: &Machine) -> Result<Pipeline> {
    let Skeleton::Sort(sort) = kernel.skeleton else {
        unreachable!("the registry goes by the skeleton")
    };
    let (mut pipeline, source) =
        (Pipeline::default(), Source::of(kernel, &kernel.expr.results[..1]));
    let dtype = source.dtype();
    let sorted = Sorted {
        values: sort.values.then(|| Pointer::to(kernel, 0, dtype)),
        positions: sort.positions.then(|| Pointer::to(kernel, sort.values.into(), DType::I64)),
    };
    let count = kernel.shape[0] * kernel.shape[1];
    add_passes(&mut pipeline, &source, count, 8 * dtype.size() as u32, sorted, machine);
    Ok(pipeline)
}

/// Where a sort leaves the results that are wanted. They are row-major, and positions are `I64`.
#[derive(Clone, Copy)]
pub(super) struct Sorted {
    pub values: Option<Pointer>,
    pub positions: Option<Pointer>,
}

/// Adds the passes that sort values which differ only in their lowest `bits`. Each column has `count`
/// of them, so its last line may stop short.
pub(super) fn add_passes(
    pipeline: &mut Pipeline,
    source: &Source,
    count: usize,
    bits: u32,
    sorted: Sorted,
    machine: &Machine,
) {
    let [outer, len, _] = source.shape();
    if len <= BLOCK_THREADS * BLOCK_SHARE && count == outer * len {
        pipeline.passes.push(block_pass(source, index_type(&source.kernel, machine), sorted));
    } else {
        let digits = bits.div_ceil(DIGITS.ilog2()).max(1);
        add_radix_passes(pipeline, source, count, digits, sorted, machine);
    }
}

fn is_wanted(result: Option<Pointer>) -> Constant {
    Constant::Number(result.is_some().into())
}

fn block_pass(source: &Source, index: Index, sorted: Sorted) -> Pass {
    let [outer, len, inner] = source.shape();
    let team = len.div_ceil(BLOCK_SHARE).next_power_of_two();
    let teams = BLOCK_THREADS / team;
    let mut pass = source.pass(Call {
        template: &SORT,
        constants: &[
            Constant::Type(source.dtype()),
            is_wanted(sorted.values),
            is_wanted(sorted.positions),
        ],
        params: SortParams {
            lines: (outer * inner) as i64,
            len: Index::Narrow.divisor(len),
            team_bits: team.ilog2(),
            group_bits: inner.next_power_of_two().min(teams).min(32).ilog2(),
            ..SortParams::zeroed()
        },
        walk: Walk::elements(&source.kernel, index, BLOCK_SHARE),
        blocks: (outer * inner).div_ceil(teams),
        threads: BLOCK_THREADS as u32,
        // One block merges while the other waits at a barrier.
        resident_blocks: Some(2),
    });
    pass.grid.parameters.set(offset_of!(SortParams, values), sorted.values);
    pass.grid.parameters.set(offset_of!(SortParams, positions), sorted.positions);
    pass
}

fn add_radix_passes(
    pipeline: &mut Pipeline,
    source: &Source,
    count: usize,
    digits: u32,
    sorted: Sorted,
    machine: &Machine,
) {
    let (shape @ [outer, len, inner], dtype) = (source.shape(), source.dtype());
    let index = index_type(&source.kernel, machine);
    let position_bytes = sorted.positions.map_or(0, |_| index.dtype().size());
    let share = (RADIX_SHARE_BYTES / (dtype.size() + position_bytes)).min(RADIX_SHARE);
    let (lines, tiles) = (outer * inner, len.div_ceil(share * DIGITS));
    let [counts, sums] =
        [(); 2].map(|()| pipeline.reserve(lines * tiles * DIGITS * index.dtype().size()));
    let counted = Source::row_major(
        Skeleton::Scan(ReduceOp::Sum),
        counts,
        index.dtype(),
        [lines, tiles, DIGITS],
    );

    // Digits write to two buffers in turn, and the results' own are one of them.
    let mut buffers = [sorted, Sorted { values: None, positions: None }];
    let (mut source, mut earlier_positions) = (source.clone(), None);
    for remaining in 1..digits.min(3) {
        let Sorted { values, positions } = &mut buffers[remaining as usize % 2];
        values.get_or_insert_with(|| pipeline.reserve(lines * len * dtype.size()));
        if sorted.positions.is_some() {
            positions.get_or_insert_with(|| pipeline.reserve(lines * len * position_bytes));
        }
    }
    // Every digit's scan takes the same scratch.
    let reserved = pipeline.scratch_bytes;

    for digit in 0..digits {
        let remaining = digits - 1 - digit;
        let pass = |template, constants, counts: Pointer| {
            let mut pass = source.pass(Call {
                template,
                constants,
                params: RadixParams {
                    count: count as i64,
                    tiles: index.divisor(tiles),
                    shift: digit * DIGITS.ilog2(),
                    last: (remaining == 0).into(),
                    ..RadixParams::zeroed()
                },
                walk: Walk::elements(&source.kernel, index, share),
                blocks: lines * tiles,
                threads: DIGITS as u32,
                resident_blocks: None,
            });
            pass.grid.parameters.set(offset_of!(RadixParams, counts), counts);
            pass
        };
        pipeline.passes.push(pass(&COUNT, &[], counts));
        pipeline.scratch_bytes = reserved;
        scan::add_passes(pipeline, &counted, sums, machine);

        let to = if remaining == 0 { sorted } else { buffers[remaining as usize % 2] };
        let constants = [Constant::Type(dtype), is_wanted(sorted.positions)];
        let mut rank = pass(&RANK, &constants, sums);
        let parameters = &mut rank.grid.parameters;
        parameters.set(offset_of!(RadixParams, values), to.values);
        parameters.set(offset_of!(RadixParams, positions), to.positions);
        parameters.set(offset_of!(RadixParams, earlier_positions), earlier_positions);
        pipeline.passes.push(rank);

        earlier_positions = to.positions;
        if let Some(values) = to.values {
            let strides = [inner * len, 1, len].map(|stride| stride as isize);
            source = Source::new(source.kernel.skeleton.clone(), values, dtype, shape, strides);
        }
    }
}
