//! The product of a sparse matrix and a dense one, in one pass of `sparse.cuh`.

use std::mem::offset_of;

use bytemuck::Zeroable;

use super::{
    Machine,
    bindings::SparseParams,
    generate::{Call, Constant, Form, Template, Walk, embed, index_type},
    parameters::Pointer,
    pipeline::Pipeline,
    source::Source,
};
use crate::{
    dtype::Scalar,
    error::Result,
    kernel::{Kernel, MAX_PIECES, SparseInput, SparseMatmul},
};

static BY_VECTOR: Template = Template {
    name: "sparse_by_vector",
    params: "SparseParams",
    form: Form::Heads,
    code: embed!("arrivals.cuh", "sparse.cuh"),
};
static BY_MATRIX: Template = Template { name: "sparse_by_matrix", ..BY_VECTOR };

const THREADS: usize = 128;
/// The most columns of the product that a block takes, which are called a *strip*: one for each lane of a warp.
const WIDEST_STRIP: usize = 32;

pub(super) fn lower(kernel: &Kernel, machine: &Machine) -> Result<Pipeline> {
    let SparseMatmul { dtype, index_dtype, width, pieces } = SparseMatmul::of(kernel);
    let (mut pipeline, index) = (Pipeline::default(), index_type(kernel, machine));
    let across = width.next_power_of_two().min(WIDEST_STRIP);
    let strips = width.div_ceil(across);
    let blocks = SparseInput::Tiles.first_axis(kernel).len * strips;

    let (mut partials, mut counters) = (None, None);
    if pieces.count > 0 {
        partials = Some(pipeline.reserve(pieces.count * width * dtype.size()));
        // As in a reduction, the module's own counters serve only a pass that is one grid.
        let count = pieces.count * strips;
        if count > MAX_PIECES || blocks > machine.limits.max_grid[0] as usize {
            let first = pipeline.reserve(count * size_of::<u32>());
            pipeline.passes.push(Source::filled(Scalar::new(0u32), count).store(first, machine));
            counters = Some(first);
        }
    }
    let call = Call {
        template: if width == 1 { &BY_VECTOR } else { &BY_MATRIX },
        constants: &[Constant::Type(dtype), Constant::Type(index_dtype)],
        params: SparseParams {
            dense_stride: SparseInput::Dense.first_axis(kernel).stride as i64,
            width: width as i64,
            pieces: pieces.count as u32,
            across_bits: across.ilog2(),
            piece_len: index.divisor(pieces.len),
            strips: index.divisor(strips),
            ..SparseParams::zeroed()
        },
        walk: Walk::elements(kernel, index, 1),
        blocks,
        threads: THREADS as u32,
        resident_blocks: None,
    };
    let mut pass = call.around(kernel);
    for (field, input, dtype) in [
        (offset_of!(SparseParams, values), SparseInput::Values, dtype),
        (offset_of!(SparseParams, dense), SparseInput::Dense, dtype),
        (offset_of!(SparseParams, offsets), SparseInput::Offsets, index_dtype),
        (offset_of!(SparseParams, columns), SparseInput::Columns, index_dtype),
        (offset_of!(SparseParams, tiles), SparseInput::Tiles, index_dtype),
    ] {
        pass.grid.parameters.set(field, Pointer::to(kernel, input.access(kernel), dtype));
    }
    pass.grid.parameters.set(offset_of!(SparseParams, partials), partials);
    pass.grid.parameters.set(offset_of!(SparseParams, counters), counters);
    pipeline.passes.push(pass);
    Ok(pipeline)
}
