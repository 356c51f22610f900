//! Searches of a sorted table, in one pass of `search.cuh`.

use std::mem::offset_of;

use bytemuck::Zeroable;

use super::{
    Machine,
    bindings::{Extent, SearchParams},
    generate::{Call, Constant, Form, Template, Walk, embed, index_type},
    parameters::Pointer,
    pipeline::Pipeline,
    source::Source,
};
use crate::{
    dtype::DType,
    error::Result,
    kernel::{Kernel, LINE_AXIS, Search, Side, Skeleton},
};

static SEARCH: Template = Template {
    name: "search",
    params: "SearchParams",
    form: Form::Plain,
    code: embed!("sort.cuh", "search.cuh"),
};

const THREADS: usize = 256;
/// The values that a thread looks for.
const SHARE: usize = 4;

pub(super) fn lower(kernel: &Kernel, machine: &Machine) -> Result<Pipeline> {
    let Skeleton::Search(Search { side }) = kernel.skeleton else {
        unreachable!("the registry goes by the skeleton")
    };
    let source = Source::of(kernel, &kernel.expr.results);
    let extent = kernel.accesses[Search::TABLE].extra.expect("a table has an axis");
    let mut pass = source.pass(Call {
        template: &SEARCH,
        constants: &[Constant::Type(source.dtype())],
        params: SearchParams {
            extent: Extent { len: extent.len as i64, stride: extent.stride as i64 },
            counts_ties: (side == Side::Right).into(),
            ..SearchParams::zeroed()
        },
        walk: Walk::elements(&source.kernel, index_type(kernel, machine), SHARE),
        blocks: kernel.shape[LINE_AXIS].div_ceil(THREADS * SHARE),
        threads: THREADS as u32,
        resident_blocks: None,
    });
    let table = Pointer::to(kernel, Search::TABLE, source.dtype());
    pass.grid.parameters.set(offset_of!(SearchParams, table), table);
    pass.grid.parameters.set(offset_of!(SearchParams, places), Pointer::to(kernel, 0, DType::I64));
    Ok(pass.into())
}
