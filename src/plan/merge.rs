//! Whether, and how, two loops become one.
//!
//! Both are brought to one shape, and the later one's terms are added to the earlier one's. A load of
//! what the earlier one stores at the same position becomes the stored value itself. Any other
//! dependence rules the merge out. That one step makes each kind of fusion:
//!
//! - *Siblings* are independent, and share their loads: `x.min()` and `x.max()`.
//! - An *epilogue* is a map of a skeleton's result: `x.sum(1).sqrt()`.
//! - A kernel on *rows* reads a fold back along the row that it came from: `x - x.mean(Keep(1))`.
//! - A *chain* transforms each line twice while it is on chip: `(x.fft(1) * h).ifft(1)`.

use std::ops::Range;

use super::{
    body::{Body, Store, Term, access},
    dag::Id,
};
use crate::{
    kernel::{
        Access, Instr, MAX_CHAINED_LEN, MAX_FOLDS, MAX_ROW, Reduce, Skeleton, Transform, Value,
    },
    layout::{Layout, Shape},
};

/// The most operations after a matrix product, whose registers are mostly taken.
const MAX_PRODUCT_EPILOGUE: usize = 16;

/// One loop that does the work of both, less the stores to arrays that are not `is_wanted` any more.
pub(super) fn merge(earlier: &Body, later: &Body, is_wanted: impl Fn(Id) -> bool) -> Option<Body> {
    let depends =
        later.inputs().any(|(array, _)| earlier.stores.iter().any(|store| store.array == array));
    let (mut merged, later) = match (&earlier.skeleton, &later.skeleton) {
        // Two maps, whether siblings or one after the other.
        (Skeleton::Map, Skeleton::Map) => match reshaped(later, earlier.shape) {
            Some(later) => (earlier.clone(), later),
            None => (reshaped(earlier, later.shape)?, later.clone()),
        },
        // A map that runs on the way, such as the new field of which a residual is taken.
        (Skeleton::Map, Skeleton::Reduce(_) | Skeleton::Gradient(_)) => {
            let Body { skeleton, skeleton_reads, .. } = later.clone();
            (Body { skeleton, skeleton_reads, ..reshaped(earlier, later.shape)? }, later.clone())
        }
        // The epilogue of a fold, which runs once for each result.
        (Skeleton::Reduce(Reduce { axes, .. }), Skeleton::Map) if later.len() < earlier.len() => {
            let mut kept = earlier.shape;
            kept[axes.clone()].fill(1);
            let epilogue = reshaped(later, kept).filter(|_| depends)?;
            (earlier.clone(), Body { shape: earlier.shape, ..epilogue })
        }
        // Sibling folds, or a second fold along the same rows.
        (Skeleton::Reduce(ours), Skeleton::Reduce(theirs))
            if counts(earlier.shape, &ours.axes) == counts(later.shape, &theirs.axes) =>
        {
            (earlier.clone(), reshaped(later, earlier.shape)?)
        }
        // Sibling gradients of one array.
        (Skeleton::Gradient(ours), Skeleton::Gradient(theirs))
            if (earlier.shape, &earlier.skeleton_reads) == (later.shape, &later.skeleton_reads) =>
        {
            let mut gradient = ours.clone();
            gradient
                .axes
                .extend(theirs.axes.iter().copied().filter(|axis| !ours.axes.contains(axis)));
            (Body { skeleton: Skeleton::Gradient(gradient), ..earlier.clone() }, later.clone())
        }
        // These are too heavy to share their loop with unrelated work.
        (Skeleton::Matmul(_) | Skeleton::SparseMatmul(_) | Skeleton::Transform(_), _)
            if !depends =>
        {
            return None;
        }
        // The epilogue of a transform, which runs over its result.
        (Skeleton::Transform(Transform { axis }), Skeleton::Map) => {
            let [_, result] = transform_shapes(earlier, *axis);
            (earlier.clone(), Body { shape: earlier.shape, ..reshaped(later, result)? })
        }
        // A chain.
        (Skeleton::Transform(Transform { axis }), Skeleton::Transform(theirs))
            if (earlier.shape, *axis) == (later.shape, theirs.axis)
                && transform_shapes(earlier, *axis)[1] == transform_shapes(later, *axis)[0] =>
        {
            (earlier.clone(), later.clone())
        }
        // A map over all the positions: the rows of a fold, or the epilogue of a gradient or a product.
        (
            Skeleton::Reduce(_)
            | Skeleton::Gradient(_)
            | Skeleton::Matmul(_)
            | Skeleton::SparseMatmul(_),
            Skeleton::Map,
        ) => (earlier.clone(), reshaped(later, earlier.shape)?),
        _ => return None,
    };
    append(&mut merged, &later)?;
    merged.stores.retain(|store| is_wanted(store.array));
    (merged.fits_a_kernel() && suits_skeleton(&merged)).then_some(merged)
}

/// Merges the independent maps that have one shape, so that they share their loads and their terms.
pub(super) fn merge_siblings(bodies: Vec<Body>) -> Vec<Body> {
    // How many of the latest are tried, which keeps planning linear.
    const WINDOW: usize = 16;
    let mut merged: Vec<Body> = Vec::new();
    for body in bodies {
        let alike = merged.iter_mut().rev().take(WINDOW).find(|known| known.shape == body.shape);
        match alike.and_then(|known| Some((merge(known, &body, |_| true)?, known))) {
            Some((both, known)) => *known = both,
            None => merged.push(body),
        }
    }
    merged
}

/// Adds the terms and the stores of `later`, which has the same shape.
fn append(body: &mut Body, later: &Body) -> Option<()> {
    let is_stored = |body: &Body, array| body.stores.iter().any(|store| Some(store.array) == array);
    if later.skeleton_reads.iter().any(|read| is_stored(body, read.array)) {
        return None;
    }
    let mut values: Vec<Value> = Vec::with_capacity(later.terms.len());
    for &Term { instr, dtype, origin } in &later.terms {
        let instr = match instr.map_operands(|operand| values[operand.index()]) {
            Instr::Scalar(scalar) => Instr::Scalar(body.scalar(later.scalars[usize::from(scalar)])),
            instr @ (Instr::Load(read) | Instr::Position(read) | Instr::Gather(read, _)) => {
                let read = &later.reads[usize::from(read)];
                if is_stored(body, read.array) {
                    let is_read = |store: &&Store| {
                        Some(store.array) == read.array && store.access == read.access
                    };
                    values.push(body.stores.iter().find(is_read)?.value);
                    continue;
                }
                instr.with_access(body.read(read.clone()))
            }
            instr => instr,
        };
        values.push(body.push(instr, dtype, origin));
    }
    let moved = |store: &Store| Store { value: values[store.value.index()], ..store.clone() };
    body.stores.extend(later.stores.iter().map(moved));
    Some(())
}

/// The same loop over `shape`, if that has as many positions and strides can still express each access.
pub(super) fn reshaped(body: &Body, shape: Shape) -> Option<Body> {
    if shape.iter().product::<usize>() != body.len() {
        return None;
    }
    let mut new = Body { shape, ..body.clone() };
    let stores = new.stores.iter_mut().map(|store| &mut store.access);
    for old in new.reads.iter_mut().map(|read| &mut read.access).chain(stores) {
        old.strides = access(&body.layout_of(old).reshaped(shape)?).strides;
        for edge in &mut old.edges {
            let place = counts(body.shape, &(edge.axis..edge.axis + 1));
            edge.axis = (0..shape.len()).find(|&axis| counts(shape, &(axis..axis + 1)) == place)?;
        }
    }
    Some(new)
}

/// The numbers of positions before, in and after `axes`.
fn counts(shape: Shape, axes: &Range<usize>) -> [usize; 3] {
    [0..axes.start, axes.clone(), axes.end..shape.len()].map(|part| shape[part].iter().product())
}

/// Whether the back ends can run the loop, as [`crate::kernel`] states.
fn suits_skeleton(body: &Body) -> bool {
    let in_order = access(&Layout::row_major(body.shape));
    let are_stores_dense = || body.stores.iter().all(|store| store.access == in_order);
    match &body.skeleton {
        Skeleton::Reduce(Reduce { axes, .. }) => suits_reduce(body, axes, &in_order),
        Skeleton::Gradient(gradient) => gradient.axes.len() <= 2 && are_stores_dense(),
        Skeleton::Matmul(_) | Skeleton::SparseMatmul(_) => {
            body.operations() <= MAX_PRODUCT_EPILOGUE && are_stores_dense()
        }
        Skeleton::Transform(Transform { axis }) => suits_transform(body, *axis),
        _ => true,
    }
}

/// The shapes of a transform's first phase and of its last.
fn transform_shapes(body: &Body, axis: usize) -> [Shape; 2] {
    let mut shapes = body.terms.iter().filter_map(|term| match term.instr {
        Instr::Transform(fourier, _) => Some(fourier.shapes(body.shape, axis)),
        _ => None,
    });
    let first = shapes.next().expect("it has a transform");
    [first[0], shapes.next_back().unwrap_or(first)[1]]
}

fn suits_transform(body: &Body, axis: usize) -> bool {
    // For each term, the transforms that it needs with no other in between: bit `i` for number `i`.
    let (mut sources, mut precisions) = (Vec::<u8>::new(), Vec::new());
    for term in &body.terms {
        let needed = term.instr.operands().fold(0, |all, operand| all | sources[operand.index()]);
        if !matches!(term.instr, Instr::Transform(..)) {
            sources.push(needed);
            continue;
        }
        let own = 1 << precisions.len();
        if needed != own >> 1 {
            return false;
        }
        sources.push(own);
        precisions.push(term.dtype.real());
    }
    let in_order = access(&Layout::row_major(transform_shapes(body, axis)[1]));
    let is_last = |store: &Store| {
        sources[store.value.index()] == 1 << (precisions.len() - 1) && store.access == in_order
    };
    body.stores.iter().all(is_last)
        && match precisions[..] {
            [_] => true,
            [first, second] => first == second && body.shape[axis] <= MAX_CHAINED_LEN,
            _ => false,
        }
}

fn suits_reduce(body: &Body, axes: &Range<usize>, in_order: &Access) -> bool {
    let dependences = dependences(body, axes);
    let depends = |value: Value| dependences[value.index()];
    let fold = |term: &Term| {
        if let Instr::Fold(op, operand) = term.instr { Some((op, operand)) } else { None }
    };
    let folds: Vec<_> = body.terms.iter().filter_map(fold).collect();
    let (per_result, per_position): (Vec<&Store>, Vec<&Store>) =
        body.stores.iter().partition(|store| store.access.is_constant_along(axes));

    // The order of a float fold depends on the size of its items, so all such folds must agree on that.
    let ordered = folds.iter().filter(|&&(op, operand)| op.order_shows(body.dtype(operand)));
    let sizes: Vec<usize> = ordered.map(|&(_, operand)| body.dtype(operand).size()).collect();
    let works_on_rows = folds.iter().any(|&(_, operand)| depends(operand).on_fold)
        || per_position.iter().any(|store| depends(store.value).on_fold);
    let [_, row_len, inner] = counts(body.shape, axes);
    folds.len() <= MAX_FOLDS
        && sizes.iter().all(|&size| size == sizes[0])
        && per_result.iter().all(|store| !depends(store.value).on_position)
        && per_position.iter().all(|store| store.access == *in_order)
        && (!works_on_rows || (inner == 1 && row_len <= MAX_ROW))
}

/// What a term of a reduction depends on.
#[derive(Clone, Copy, Default)]
struct Dependence {
    on_fold: bool,
    /// It varies along the folded axes, or takes a gather or an edge, as no epilogue may.
    on_position: bool,
}

fn dependences(body: &Body, axes: &Range<usize>) -> Vec<Dependence> {
    let mut dependences = Vec::<Dependence>::new();
    for term in &body.terms {
        let operands = || term.instr.operands().map(|operand| dependences[operand.index()]);
        let on_fold =
            matches!(term.instr, Instr::Fold(..)) || operands().any(|operand| operand.on_fold);
        let on_position = match term.instr {
            Instr::Fold(..) => false,
            Instr::Gather(..) => true,
            Instr::Load(read) | Instr::Position(read) => {
                let access = &body.reads[usize::from(read)].access;
                !access.is_constant_along(axes) || !access.edges.is_empty()
            }
            _ => operands().any(|operand| operand.on_position),
        };
        dependences.push(Dependence { on_fold, on_position });
    }
    dependences
}
