//! All that a program knows of its kernel, beside the expression.

use smallvec::SmallVec;

use crate::{
    cpu_fallback::{
        block::{Axes, transposed_axis},
        folds,
    },
    kernel::{Access, Kernel, Skeleton, Value},
    layout::Shape,
};

/// Rows shorter than this are packed end to end, so that vectors stay full.
pub(crate) const MIN_ROW: usize = 16;

#[derive(Clone, PartialEq, Eq)]
pub(in crate::cpu_fallback) struct Signature {
    /// The axes that are longer than 1.
    pub(super) all: Axes,
    /// Those that are too short to be a loop's rows.
    pub(super) short: Axes,
    pub(super) accesses: SmallVec<[Class; 8]>,
    /// The values that are wanted, each with the class of its [`Target`](super::Target) if it has one.
    pub(super) results: SmallVec<[(Value, Option<Class>); 4]>,
    /// How the program takes its folds. Without this, they are its heads.
    pub(super) folding: Option<Folding>,
    /// Whether the targets may be written past the cache.
    pub(super) streams: bool,
}

/// How the elements of an access lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Class {
    /// The axes along which they may differ.
    pub axes: Axes,
    /// Along the last of those.
    pub stride: Stride,
    pub has_edges: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stride {
    One,
    Other,
    /// Reversed or transposed, which a copy undoes faster than loads of single elements can.
    Turned,
}

/// Folds whose groups lie whole in each block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Folding {
    pub axes: Axes,
    /// The axes after those.
    pub inner: Axes,
    pub is_by_lines: bool,
}

impl Signature {
    /// For blocks of `shape`, which is the kernel's or has some of its lengths cut to 1. It has no
    /// results yet, and takes no folds.
    pub(crate) fn new(kernel: &Kernel, shape: &Shape) -> Self {
        let all = Axes::range(0..shape.len()).filter(|axis| shape[axis] > 1);
        let class = |access: &Access| {
            let has_edge = |axis| access.edges.iter().any(|edge| edge.axis == axis);
            let axes = all.filter(|axis| access.strides[axis] != 0 || has_edge(axis));
            let stride = match axes.last().map_or(1, |axis| access.strides[axis]) {
                1 => Stride::One,
                -1 => Stride::Turned,
                _ if transposed_axis(shape, &access.strides).is_some() => Stride::Turned,
                _ => Stride::Other,
            };
            Class { axes, stride, has_edges: !access.edges.is_empty() }
        };
        Self {
            all,
            short: all.filter(|axis| row_len(kernel, shape, axis) < MIN_ROW),
            accesses: kernel.accesses.iter().map(class).collect(),
            results: SmallVec::new(),
            folding: None,
            streams: false,
        }
    }

    /// For a skeleton that reads each [result](super::Machine::result) from the machine.
    pub(crate) fn of_prologue(kernel: &Kernel) -> Self {
        let results = kernel.expr.results.iter().map(|&value| (value, None)).collect();
        Self { results, ..Self::new(kernel, &kernel.shape) }
    }

    /// Adds one of the kernel's own results, whose target is its store.
    pub(crate) fn add_store(&mut self, kernel: &Kernel, store: usize) {
        self.results.push((kernel.expr.results[store], Some(self.accesses[store])));
    }

    /// Adds a result whose target is dense and row-major.
    pub(crate) fn add_dense(&mut self, value: Value) {
        let class = Class { axes: self.all, stride: Stride::One, has_edges: false };
        self.results.push((value, Some(class)));
    }

    /// Has the program take any folds of the kernel itself.
    pub(crate) fn take_folds(&mut self, kernel: &Kernel) {
        if let Skeleton::Reduce(reduce) = &kernel.skeleton {
            let [_, len, inner] = folds::counts(&kernel.shape, &reduce.axes);
            self.folding = Some(Folding {
                axes: Axes::range(reduce.axes.clone()),
                inner: Axes::range(reduce.axes.end..kernel.shape.len()),
                is_by_lines: folds::is_by_lines(len, inner),
            });
        }
    }

    pub(crate) fn allow_streaming(&mut self) {
        self.streams = true;
    }
}

/// The length of a loop along `axis`. In a map it runs on along the axis before, if every access does, as the
/// colours of an image's pixels do.
fn row_len(kernel: &Kernel, shape: &Shape, axis: usize) -> usize {
    let runs_on = |access: &Access| {
        access.strides[axis - 1..] == [shape[axis] as isize, 1]
            && access.edges.iter().all(|edge| edge.axis != axis)
    };
    let is_map = matches!(kernel.skeleton, Skeleton::Map | Skeleton::Stage(_));
    match is_map && axis > 0 && kernel.accesses.iter().all(runs_on) {
        true => shape[axis - 1] * shape[axis],
        false => shape[axis],
    }
}
