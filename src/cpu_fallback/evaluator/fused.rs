//! Running a generated loop over a block.
//!
//! The block's axes become nested loops. The innermost is the row, into which the next are merged
//! while every operand runs on. The generated code takes that and one more, and is called for each
//! position along the rest. That one is the next, or the longest if the next is short.

use std::{ops::Range, ptr};

use smallvec::SmallVec;

use super::{
    MIN_ROW, Machine, Route,
    program::{Fused, Place, Step},
};
use crate::{
    cpu_fallback::{
        block::{Axes, Block, take_digit},
        copy::LINE,
        jit::{Cursor, Spacing},
    },
    layout::MAX_RANK,
};

/// Shorter rows are not written past the cache, as the lines at their ends cannot be.
const MIN_STREAMED_COLUMNS: usize = 256;

/// The loops over a block, innermost first.
struct Nest {
    axes: [usize; MAX_RANK],
    extents: [usize; MAX_RANK],
    depth: usize,
}

impl Nest {
    /// For values that vary along `axes`. The last of those is the row, even if the block has only
    /// one position along it.
    #[inline(always)]
    fn new(block: &Block, axes: Axes) -> Self {
        let mut nest = Self { axes: [0; MAX_RANK], extents: [1; MAX_RANK], depth: 1 };
        if let Some(row) = axes.last() {
            (nest.axes[0], nest.extents[0]) = (row, block.extent[row]);
            for axis in (axes & block.axes).without(Axes::just(row)).fastest_first() {
                (nest.axes[nest.depth], nest.extents[nest.depth]) = (axis, block.extent[axis]);
                nest.depth += 1;
            }
        }
        nest
    }

    /// The loop, from `first` outwards, that generated code takes as its rows.
    #[inline(always)]
    fn level_of_rows(&self, first: usize) -> usize {
        if self.extents[first] >= MIN_ROW {
            return first;
        }
        (first..self.depth).rev().max_by_key(|&level| self.extents[level]).unwrap_or(first)
    }
}

/// What a generated loop reads or writes in one block.
#[derive(Clone, Copy)]
struct View {
    first: *const u8,
    /// In bytes, for each loop of the nest.
    strides: [isize; MAX_RANK],
}

impl View {
    #[inline(always)]
    fn set_strided(&mut self, nest: &Nest, first: *const u8, size: usize, strides: &[isize]) {
        self.first = first;
        for (stride, &axis) in self.strides.iter_mut().zip(&nest.axes[..nest.depth]) {
            *stride = strides[axis] * size as isize;
        }
    }

    #[inline(always)]
    fn set_packed(&mut self, nest: &Nest, first: *const u8, size: usize, axes: Axes) {
        self.first = first;
        let mut next = size;
        for level in 0..nest.depth {
            let varies = axes.contains(nest.axes[level]);
            self.strides[level] = if varies { next as isize } else { 0 };
            next *= if varies { nest.extents[level] } else { 1 };
        }
    }
}

/// A machine's working memory for generated loops.
pub(super) struct Workspace {
    views: SmallVec<[View; 4]>,
    cursors: SmallVec<[Cursor; 4]>,
    spills: *mut u8,
}

impl Workspace {
    #[inline]
    pub(super) fn new(operands: usize, spills: *mut u8) -> Self {
        let view = View { first: ptr::null(), strides: [0; MAX_RANK] };
        let cursor = Cursor { row: ptr::null(), pitch: 0, step: 0 };
        Self {
            views: SmallVec::from_elem(view, operands),
            cursors: SmallVec::from_elem(cursor, operands),
            spills,
        }
    }
}

impl Machine<'_> {
    /// # Safety
    /// As for [`evaluate`](Self::evaluate), and the steps before this one have run.
    #[inline(never)]
    pub(super) unsafe fn run_fused(
        &mut self,
        step: &Step,
        fused: &Fused,
        block: &Block,
        route: &Route<'_>,
    ) {
        let nest = Nest::new(block, self.program.variables[step.output].axes);
        // SAFETY: passed on.
        let all_stored = unsafe { self.find_views(step, fused, (block, &nest), route) };
        let Workspace { views, cursors, spills } = &mut self.workspace;
        let (views, cursors) = (&views[..fused.operands.len()], &mut cursors[..]);
        let (mut columns, mut level) = (nest.extents[0], 1);
        while level < nest.depth
            && views.iter().all(|it| it.strides[level] == it.strides[0] * columns as isize)
        {
            (columns, level) = (columns * nest.extents[level], level + 1);
        }
        let streaming_entry = (fused.streaming_entry)
            .filter(|_| route.streams && all_stored && columns >= MIN_STREAMED_COLUMNS);
        // A streamed row has ends of its own, and so takes calls of its own.
        let has_rows = level < nest.depth && streaming_entry.is_none();
        let down = if has_rows { nest.level_of_rows(level) } else { 0 };
        let rows = if has_rows { nest.extents[down] } else { 1 };
        let outer = (level..nest.depth).filter(|&level| level != down);

        let (code, scalars) = (&self.program.code, self.invocation.scalars);
        if nest.depth <= level + 1 && streaming_entry.is_none() {
            for (cursor, view) in cursors.iter_mut().zip(views) {
                *cursor =
                    Cursor { row: view.first, pitch: view.strides[down], step: view.strides[0] };
            }
            // SAFETY: the views have these rows.
            return unsafe { code.call(fused.entry, cursors, [rows, columns], scalars, *spills) };
        }
        for plane in 0..outer.clone().map(|level| nest.extents[level]).product() {
            let first = |view: &View| {
                let mut plane = plane;
                let step = |level: usize| {
                    take_digit(&mut plane, nest.extents[level]) as isize * view.strides[level]
                };
                view.first.wrapping_offset(outer.clone().map(step).sum())
            };
            let mut run = |entry, columns: Range<usize>| {
                for (cursor, view) in cursors.iter_mut().zip(views) {
                    let [step, pitch] = [view.strides[0], view.strides[down]];
                    *cursor = Cursor {
                        row: first(view).wrapping_offset(columns.start as isize * step),
                        pitch,
                        step,
                    };
                }
                // SAFETY: the views have these rows, which are aligned if they are streamed.
                unsafe { code.call(entry, cursors, [rows, columns.len()], scalars, *spills) };
            };
            let outputs = views
                .iter()
                .zip(&fused.operands)
                .filter(|(_, it)| matches!(it.0, Place::Output(_)));
            let outputs = outputs.map(|(view, _)| (first(view), view.strides[0] as usize));
            match streaming_entry.and_then(|entry| Some((entry, whole_lines(outputs, columns)?))) {
                Some((streaming_entry, lines)) => {
                    run(streaming_entry, lines.clone());
                    let ends = [0..lines.start, lines.end..columns].into_iter();
                    ends.filter(|end| !end.is_empty()).for_each(|end| run(fused.entry, end));
                }
                None => run(fused.entry, 0..columns),
            }
        }
    }

    /// Finds a view for each operand, and returns whether every output goes straight to its target.
    #[inline(always)]
    unsafe fn find_views(
        &mut self,
        step: &Step,
        fused: &Fused,
        (block, nest): (&Block, &Nest),
        route: &Route<'_>,
    ) -> bool {
        let (variables, mut all_stored, mut spares) = (&self.program.variables, true, 0);
        for (index, &(place, spacing)) in fused.operands.iter().enumerate() {
            match place {
                Place::Access(access, size) => {
                    let source = self.invocation.source(access, size);
                    let (spare, view) = (self.spare(spares), &mut self.workspace.views[index]);
                    // Beyond an edge a row may be reversed, or repeat one element.
                    let suits = |(_, strides): &(_, [isize; MAX_RANK])| {
                        spacing != Spacing::Contiguous
                            || nest.extents[0] == 1
                            || strides[nest.axes[0]] == 1
                    };
                    if source.edges.is_empty() {
                        view.set_strided(nest, source.first(block), size, source.strides);
                    } else if let Some((first, strides)) = source.view(block).filter(suits) {
                        view.set_strided(nest, first, size, &strides);
                    } else {
                        let axes = source.varying(block);
                        // SAFETY: the block lies in the source, and each load with edges has a spare.
                        view.set_packed(
                            nest,
                            unsafe { source.read(block, axes, spare) },
                            size,
                            axes,
                        );
                        spares += 1;
                    }
                    if spacing == Spacing::Contiguous {
                        view.strides[0] = size as isize;
                    }
                    if self.ahead.is_on() && block.is_packed(block.axes, source.strides) {
                        self.ahead.follow(access, view.first, block.len * size);
                    }
                }
                Place::Input(var) => {
                    // SAFETY: its step has run.
                    let (data, variable) = (unsafe { self.get(var) }.data, &variables[var]);
                    self.workspace.views[index].set_packed(
                        nest,
                        data,
                        variable.size,
                        variable.axes,
                    );
                }
                Place::Output(var) => {
                    let variable = &variables[var];
                    let is_packed = |strides| block.is_packed(block.axes & variable.axes, strides);
                    let takes_any_strides = variable.is_only_stored && !fused.is_flat;
                    // A loop that cannot stream leaves that to a copy.
                    let target = route.target(step, variable).filter(|target| {
                        match route.streams && fused.streaming_entry.is_none() {
                            true => takes_any_strides && !is_packed(target.strides),
                            false => takes_any_strides || is_packed(target.strides),
                        }
                    });
                    all_stored &= target.is_some();
                    let first = target.map_or(self.home(var), |it| it.first(block, variable.size));
                    self.set(var, first);
                    let view = &mut self.workspace.views[index];
                    match target.filter(|_| takes_any_strides) {
                        Some(target) => {
                            view.set_strided(nest, first, variable.size, target.strides)
                        }
                        None => view.set_packed(nest, first, variable.size, variable.axes),
                    }
                }
            }
        }
        all_stored
    }
}

/// The columns that fill whole cache lines in each of some rows, given their starts and the sizes of
/// their elements. A `Bool` is never streamed, and so has no say.
fn whole_lines(
    rows: impl Iterator<Item = (*const u8, usize)>,
    columns: usize,
) -> Option<Range<usize>> {
    /// These fill whole lines, and are whole vectors.
    const COLUMNS: usize = LINE / 4;
    let mut rows = rows.filter(|&(_, size)| size > 1).peekable();
    let &(first, size) = rows.peek()?;
    let start = first.align_offset(LINE) / size;
    let is_aligned =
        rows.all(|(first, size)| (first.addr() + start * size).is_multiple_of(LINE / 2));
    is_aligned.then(|| start..columns - (columns - start) % COLUMNS)
}
