//! Some steps as the stages of one launch: what is copied in and out, how wide each loop's margins are, and
//! which tile buffer holds what. None of that depends on the size of a tile.
//!
//! A *field* is an array's part of a tile. An update shares the field of its base, if nothing else needs that.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::step::{GridLoop, Step, grid_shape};
use crate::{
    dtype::DType,
    kernel::{
        Access, Blocking, GridAxis, Hardware, Instr, MAX_WORDS, STAGE_WORDS, Skeleton, Stage,
    },
    layout::{PerAxis, Shape, Strides},
    plan::{
        body::{Body, MAX_LAUNCH_OPERATIONS, scalar_words},
        dag::{Dag, Id},
        group::{Group, Written},
    },
};

/// A position in [`Schedule::fields`].
type FieldId = usize;

#[derive(Default)]
pub(super) struct Schedule {
    pub grid: Shape,
    /// In rising stages.
    pub loops: Vec<StageLoop>,
    /// For each axis, if it is cut.
    pub is_periodic: PerAxis<bool>,
    /// The size of an element of each tile buffer.
    pub buffers: Vec<usize>,
    /// That of a [`Wavefront`](crate::kernel::Wavefront).
    pub trail: usize,

    fields: Vec<Field>,
    /// The arrays that are needed afterwards.
    kept: Vec<Id>,
}

pub(super) struct StageLoop {
    pub grid_loop: GridLoop,
    stage: usize,
    /// For each read and each store, its field; `None` for memory.
    pub reads: Vec<Option<FieldId>>,
    pub stores: Vec<Option<FieldId>>,
    /// Along each axis, if that is cut.
    pub margins: PerAxis<[usize; 2]>,
    lag: usize,
}

struct Field {
    dtype: DType,
    /// The stages from its first store to its last use.
    first_stage: usize,
    last_stage: usize,
    buffer: usize,
}

/// Writes the stages, step by step.
struct Scheduler<'a> {
    dag: &'a Dag,
    hardware: &'a Hardware,
    /// For each array that the steps read: the last of them that does, and the elements that their taps read.
    uses: FxHashMap<Id, (usize, usize)>,
    field_of: FxHashMap<Id, FieldId>,
    stage: usize,
    schedule: Schedule,
}

impl Schedule {
    /// `None` if the steps cannot be one launch, nor can any more of them.
    pub(super) fn of(
        dag: &Dag,
        steps: &[&Step],
        last_reader: &[usize],
        hardware: &Hardware,
    ) -> Option<Self> {
        let schedule = Self { grid: enclosing_grid(dag, steps)?, ..Self::default() };
        let mut scheduler = Scheduler {
            dag,
            hardware,
            uses: uses(dag, steps)?,
            field_of: FxHashMap::default(),
            stage: 0,
            schedule,
        };
        let end = steps[steps.len() - 1].number;
        steps.iter().for_each(|step| scheduler.add(step, |array| last_reader[array] > end));

        let mut schedule = scheduler.schedule;
        (0..schedule.grid.len()).for_each(|axis| schedule.find_margins(axis));
        schedule.find_lags();
        schedule.assign_buffers();
        schedule.fits_a_launch().then_some(schedule)
    }

    /// Goes backwards from the core: a loop runs as far out as any later one needs its fields.
    fn find_margins(&mut self, axis: usize) {
        let len = self.grid[axis];
        let wraps =
            |it: &StageLoop| it.taps().any(|(read, _)| it.grid_loop.reach(read, axis, len).wraps);
        let is_periodic = self.loops.iter().any(wraps);
        self.is_periodic.push(is_periodic);

        let mut needed = vec![[0, 0]; self.fields.len()];
        let wider = |a: [usize; 2], b: [usize; 2]| [a[0].max(b[0]), a[1].max(b[1])];
        for stage in self.loops.chunk_by_mut(|a, b| a.stage == b.stage).rev() {
            for it in &mut *stage {
                let margins =
                    it.stores.iter().flatten().map(|&field| needed[field]).fold([0, 0], wider);
                // A wall lies within a few positions of its end of the grid, and so of any core that needs it.
                let (first, count) = (it.grid_loop.origin[axis], it.grid_loop.body.shape[axis]);
                let most =
                    if is_periodic { [len; 2] } else { [len - 1 - first, first + count - 1] };
                it.margins.push([margins[0].min(most[0]), margins[1].min(most[1])]);
            }
            for it in &*stage {
                let [before, after] = it.margins[axis];
                for (read, field) in it.taps() {
                    let reach = it.grid_loop.reach(read, axis, len);
                    let read = [
                        before.saturating_add_signed(-reach.least),
                        after.saturating_add_signed(reach.most),
                    ];
                    needed[field] = wider(needed[field], read);
                }
            }
        }
    }

    /// In a wavefront a stage stays behind the one before by as many rows as it reads ahead, or as that one reads back.
    /// So it finds its fields written, and overwrites no row that an earlier stage has yet to read.
    fn find_lags(&mut self) {
        let (len, mut lag, mut read_back) = (self.grid[0], 0, 0);
        for stage in self.loops.chunk_by_mut(|a, b| a.stage == b.stage) {
            let reaches = stage
                .iter()
                .flat_map(|it| it.taps().map(|(read, _)| it.grid_loop.reach(read, 0, len)));
            let (least, most) =
                reaches.fold((0, 0), |(least, most), it| (it.least.min(least), it.most.max(most)));
            lag += most.unsigned_abs().max(read_back);
            read_back = least.unsigned_abs();
            stage.iter_mut().for_each(|it| it.lag = lag);
        }
        self.trail = lag + read_back;
    }

    /// A field takes over the buffer of one of its dtype whose last stage is past.
    fn assign_buffers(&mut self) {
        let mut latest: Vec<(DType, usize)> = Vec::new();
        for field in &mut self.fields {
            let is_free =
                |&(dtype, last_stage): &_| dtype == field.dtype && last_stage < field.first_stage;
            field.buffer = latest.iter().position(is_free).unwrap_or(latest.len());
            match latest.get_mut(field.buffer) {
                Some((_, last_stage)) => *last_stage = field.last_stage,
                None => latest.push((field.dtype, field.last_stage)),
            }
        }
        self.buffers = latest.into_iter().map(|(dtype, _)| dtype.size()).collect();
    }

    fn fits_a_launch(&self) -> bool {
        let operations: usize = self.loops.iter().map(|it| it.grid_loop.body.operations()).sum();
        operations <= MAX_LAUNCH_OPERATIONS
            && self.loops.iter().map(StageLoop::words).sum::<usize>() <= MAX_WORDS
    }

    /// The halo that the loops need along an axis, if that is cut.
    pub(super) fn halo(&self, axis: usize) -> [usize; 2] {
        [0, 1].map(|side| self.loops.iter().map(|it| it.margins[axis][side]).max().unwrap_or(0))
    }

    pub(super) fn into_group(self, blocking: Blocking) -> Group {
        let blocking = Arc::new(blocking);
        Group {
            bodies: self
                .loops
                .into_iter()
                .map(|it| it.into_body(&blocking, &self.fields))
                .collect(),
            outputs: self.kept.into_iter().map(Written::whole).collect(),
            ..Group::default()
        }
    }
}

/// The least shape that holds each output, unless even the largest would leave most of that empty.
fn enclosing_grid(dag: &Dag, steps: &[&Step]) -> Option<Shape> {
    let outputs = steps.iter().flat_map(|step| &step.outputs).map(|&(array, _)| array);
    let largest = outputs.clone().max_by_key(|&array| dag.nodes[array].len())?;
    let grid = outputs.map(|array| grid_shape(dag, array)).try_fold(
        grid_shape(dag, largest),
        |grid, shape| {
            (grid.len() == shape.len())
                .then(|| grid.iter().zip(shape).map(|(&a, b)| a.max(b)).collect())
        },
    )?;
    (grid.iter().copied().fold(1, usize::saturating_mul) / 2 < dag.nodes[largest].len())
        .then_some(grid)
}

/// [`Scheduler::uses`], or `None` if a step reads what an earlier one wrote by anything but a tap.
fn uses(dag: &Dag, steps: &[&Step]) -> Option<FxHashMap<Id, (usize, usize)>> {
    let mut uses = FxHashMap::<Id, (usize, usize)>::default();
    for step in steps {
        let bases = step.outputs.iter().filter_map(|&(_, base)| base).map(|base| (base, Some(0)));
        let reads = step.loops.iter().flat_map(|GridLoop { body, taps, .. }| {
            let tapped = taps.iter().map(|tap| tap.map(|_| body.len()));
            body.reads.iter().zip(tapped).filter_map(|(read, tapped)| Some((read.array?, tapped)))
        });
        for (array, tapped) in bases.chain(reads) {
            match tapped {
                Some(elements) => {
                    let (last_step, total) = uses.entry(array).or_default();
                    (*last_step, *total) = (step.number, total.saturating_add(elements));
                }
                None if steps.iter().any(|step| step.writes(dag.buffer_owner(array))) => {
                    return None;
                }
                None => {}
            }
        }
    }
    Some(uses)
}

impl Scheduler<'_> {
    fn add(&mut self, step: &Step, is_kept: impl Fn(Id) -> bool) {
        let bases = step.outputs.iter().filter_map(|&(_, base)| base);
        let reads = step.loops.iter().flat_map(|it| &it.body.reads).filter_map(|read| read.array);
        let reread = Vec::from_iter(reads.filter(|&array| self.is_worth_a_field(array, step)));
        for array in bases.chain(reread) {
            if !self.field_of.contains_key(&array) {
                self.copy(array, array, [false, true]);
            }
        }
        self.end_stage();

        for &(array, base) in &step.outputs {
            let Some(base) = base else { continue };
            let is_shared = step.outputs.iter().filter(|other| other.1 == Some(base)).count() > 1;
            if self.uses[&base].0 > step.number || is_shared {
                self.copy(base, array, [true, true]);
            } else {
                self.field_of.insert(array, self.field_of[&base]);
            }
        }
        self.end_stage();

        let goes_to_memory = |&(array, base): &(Id, Option<Id>)| {
            base.is_none() && is_kept(array) && !self.uses.contains_key(&array)
        };
        let stays_on_chip = !step.outputs.iter().all(goes_to_memory);
        step.loops.iter().for_each(|it| self.push(it.clone(), [true, stays_on_chip]));
        self.end_stage();

        for array in step.outputs.iter().map(|&(array, _)| array).filter(|&array| is_kept(array)) {
            self.schedule.kept.push(array);
            if stays_on_chip {
                self.copy(array, array, [true, false]);
            }
        }
    }

    /// Whether an input fits the grid, and its elements are read more than once. Within one step, a cache
    /// serves as well as a field.
    fn is_worth_a_field(&self, array: Id, step: &Step) -> bool {
        let shape = grid_shape(self.dag, array);
        self.uses.get(&array).is_some_and(|&(last_step, tapped)| {
            tapped / 3 >= self.dag.nodes[array].len() / 2
                && (last_step > step.number || !self.hardware.has_caches)
        }) && shape.iter().zip(&self.schedule.grid).all(|(len, grid)| len <= grid)
    }

    fn copy(&mut self, from: Id, to: Id, in_tile: [bool; 2]) {
        self.push(GridLoop::copy(self.dag, from, to), in_tile);
    }

    /// Adds a loop to this stage. Its taps read fields where there are any, and its stores write fields, if it says so.
    fn push(&mut self, grid_loop: GridLoop, [reads_fields, writes_fields]: [bool; 2]) {
        let (GridLoop { body, taps, .. }, fields, stage) =
            (&grid_loop, &mut self.schedule.fields, self.stage);
        let reads = Vec::from_iter(body.reads.iter().zip(taps).map(|(read, tap)| {
            tap.and(read.array)
                .filter(|_| reads_fields)
                .and_then(|array| self.field_of.get(&array).copied())
        }));
        let stores = Vec::from_iter(body.stores.iter().map(|store| {
            let new_field = || {
                let dtype = body.dtype(store.value);
                fields.push(Field { dtype, first_stage: stage, last_stage: stage, buffer: 0 });
                fields.len() - 1
            };
            writes_fields.then(|| *self.field_of.entry(store.array).or_insert_with(new_field))
        }));
        reads.iter().chain(&stores).flatten().for_each(|&field| fields[field].last_stage = stage);
        self.schedule.loops.push(StageLoop {
            grid_loop,
            stage,
            reads,
            stores,
            margins: PerAxis::new(),
            lag: 0,
        });
    }

    fn end_stage(&mut self) {
        self.stage = self.schedule.loops.last().map_or(0, |last| last.stage + 1);
    }
}

impl StageLoop {
    /// The number of each read of a field, and that field.
    fn taps(&self) -> impl Iterator<Item = (usize, FieldId)> {
        self.reads.iter().enumerate().filter_map(|(read, &field)| Some((read, field?)))
    }

    /// An upper bound on its parameters. The place of a field is part of the code.
    fn words(&self) -> usize {
        let body = &self.grid_loop.body;
        let reads = body.reads.iter().map(|read| &read.access).zip(&self.reads);
        let stores = body.stores.iter().map(|store| &store.access).zip(&self.stores);
        let of_access = |(access, field): (&Access, &Option<FieldId>)| {
            Access { tile: field.map(|_| 0), ..access.clone() }.words()
        };
        let scalars = body.terms.iter().filter(|term| matches!(term.instr, Instr::Scalar(_)));
        let scalars = scalars.map(|term| scalar_words(term.dtype));
        STAGE_WORDS + reads.chain(stores).map(of_access).chain(scalars).sum::<usize>()
    }

    fn into_body(self, blocking: &Arc<Blocking>, fields: &[Field]) -> Body {
        let (GridLoop { origin, taps, .. }, axes) = (&self.grid_loop, &blocking.axes);
        let (mut body, tile_strides) = (self.grid_loop.body.clone(), blocking.strides());
        let stride = |(&len, stride): (&usize, isize)| if len == 1 { 0 } else { stride };
        let strides: Strides = body.shape.iter().zip(tile_strides).map(stride).collect();
        let in_tile = |field: FieldId| Access {
            offset: 0,
            strides,
            edges: Vec::new(),
            extra: None,
            tile: Some(fields[field].buffer as u16),
        };
        for (store, field) in body.stores.iter_mut().zip(&self.stores) {
            field.iter().for_each(|&field| store.access = in_tile(field));
        }
        for (read, field) in self.taps() {
            let (access, first) = (&mut body.reads[read].access, taps[read].expect("it is a tap"));
            let (mut offset, mut edges) = (0, access.edges.clone());
            for (axis, cut) in axes.iter().enumerate() {
                let (reach, mut shift) = (
                    self.grid_loop.reach(read, axis, cut.len),
                    first[axis] as isize - origin[axis] as isize,
                );
                // The halo holds the other end of the grid, right next to this one.
                if reach.wraps && cut.is_cut() {
                    edges.retain(|edge| edge.axis != axis);
                    shift = reach.least;
                }
                offset += shift * tile_strides[axis];
            }
            *access = Access { offset, edges, ..in_tile(field) };
        }
        let if_cut = |(axis, margins): (&GridAxis, _)| if axis.is_cut() { margins } else { [0, 0] };
        let margins = axes.iter().zip(self.margins).map(if_cut).collect();
        let stage = Stage {
            blocking: blocking.clone(),
            number: self.stage,
            origin: *origin,
            margins,
            lag: self.lag,
        };
        Body { skeleton: Skeleton::Stage(Box::new(stage)), ..body }
    }
}
