//! The filter skeletons: one pass of `rank_filter.cuh` or of `recurrence.cuh`, or the steps of `label.cuh`.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};

use super::{
    Machine,
    bindings::{LabelParams, Planes, RankParams, RecurrenceParams},
    generate::{Call, Constant, Form, Pass, Template, Walk, embed, index_type},
    parameters::{Index, Pointer},
    pipeline::Pipeline,
};
use crate::{
    dtype::DType,
    error::Result,
    kernel::{Connectivity, Filter, FilterKind, Kernel, Skeleton},
};

static RANK: Template = Template {
    name: "rank_filter",
    params: "RankParams",
    form: Form::Heads,
    code: embed!("planes.cuh", "radix.cuh", "rank_filter.cuh"),
};
static RECURRENCE: Template = Template {
    name: "recurrence",
    params: "RecurrenceParams",
    form: Form::Heads,
    code: embed!("planes.cuh", "recurrence.cuh"),
};
static LABEL: Template = Template {
    name: "label",
    params: "LabelParams",
    form: Form::Heads,
    code: embed!("planes.cuh", "label.cuh"),
};

const THREADS: usize = 256;
/// A recurrence has only a thread for each row, so small blocks spread them over more multiprocessors.
const RECURRENCE_THREADS: usize = 32;
/// The most results that a recurrence keeps in registers.
const MAX_RECENT: usize = 8;

/// `label.cuh` has these numbers too.
const LABEL_STEPS: u32 = 5;
const ADD_UP_COUNTS: u32 = 3;

pub(super) fn lower(kernel: &Kernel, machine: &Machine) -> Result<Pipeline> {
    let Skeleton::Filter(Filter { kind, dtype }) = kernel.skeleton else {
        unreachable!("the registry goes by the skeleton")
    };
    let filter = Lowering { kernel, dtype, index: index_type(kernel, machine) };
    Ok(match kind {
        FilterKind::Rank { rank, window } => filter.rank(rank, window).into(),
        FilterKind::Recurrence { order } => filter.recurrence(order).into(),
        FilterKind::Label(connectivity) => filter.label(connectivity),
    })
}

struct Lowering<'a> {
    kernel: &'a Kernel,
    dtype: DType,
    index: Index,
}

impl Lowering<'_> {
    fn rank(&self, rank: u32, [rows, columns]: [u32; 2]) -> Pass {
        let params = RankParams {
            input: self.planes(Filter::INPUT),
            rank: rank.into(),
            rows: rows as i32,
            columns: columns as i32,
        };
        let blocks = self.kernel.shape.iter().product::<usize>().div_ceil(THREADS);
        self.pass(&RANK, &[Constant::Type(self.dtype)], params, blocks, THREADS)
    }

    fn recurrence(&self, order: usize) -> Pass {
        let params = RecurrenceParams {
            input: self.planes(Filter::INPUT),
            coefficients: self.planes(Filter::COEFFICIENTS),
            results: 0,
            order: order as i64,
        };
        let recent = order.min(MAX_RECENT).next_power_of_two();
        let constants = [Constant::Type(self.dtype), Constant::Number(recent)];
        let blocks = (self.kernel.shape[0] * self.kernel.shape[1]).div_ceil(RECURRENCE_THREADS);
        let mut pass = self.pass(&RECURRENCE, &constants, params, blocks, RECURRENCE_THREADS);
        let parameters = &mut pass.grid.parameters;
        parameters
            .set(offset_of!(RecurrenceParams, coefficients), self.start(Filter::COEFFICIENTS));
        parameters.set(offset_of!(RecurrenceParams, results), self.start(0));
        pass
    }

    fn label(&self, connectivity: Connectivity) -> Pipeline {
        let (planes, len) = (self.kernel.shape[0], self.kernel.shape[1] * self.kernel.shape[2]);
        let (mut pipeline, tiles) = (Pipeline::default(), len.div_ceil(THREADS));
        let parents = pipeline.reserve(planes * len * size_of::<i32>());
        let counts = pipeline.reserve(planes * tiles * size_of::<i32>());
        for step in 0..LABEL_STEPS {
            let params = LabelParams {
                input: self.planes(Filter::INPUT),
                tiles: self.index.divisor(tiles),
                step,
                corners: (connectivity == Connectivity::Eight).into(),
                ..LabelParams::zeroed()
            };
            let blocks = if step == ADD_UP_COUNTS { planes } else { planes * tiles };
            let mut pass = self.pass(&LABEL, &[], params, blocks, THREADS);
            pass.grid.parameters.set(offset_of!(LabelParams, parents), parents);
            pass.grid.parameters.set(offset_of!(LabelParams, counts), counts);
            pipeline.passes.push(pass);
        }
        pipeline
    }

    /// `params` start with the input's [`Planes`], and those with their address.
    fn pass(
        &self,
        template: &'static Template,
        constants: &[Constant],
        params: impl Pod,
        blocks: usize,
        threads: usize,
    ) -> Pass {
        let (walk, threads) = (Walk::thin(self.kernel, self.index), threads as u32);
        let call =
            Call { template, constants, params, walk, blocks, threads, resident_blocks: None };
        let mut pass = call.around(self.kernel);
        pass.grid.parameters.set(0, self.start(Filter::INPUT));
        pass
    }

    /// Its address is still to be set.
    fn planes(&self, access: usize) -> Planes {
        let strides = [0, 1, 2].map(|axis| self.kernel.accesses[access].strides[axis] as i64);
        Planes { first: 0, strides }
    }

    fn start(&self, access: usize) -> Pointer {
        Pointer::to(self.kernel, access, self.dtype)
    }
}
