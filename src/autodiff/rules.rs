//! One derivative for each primitive, written in ordinary operations.

use super::{elementwise, folds, site::Site, slopes, sparse};
use crate::{
    array::{Array, Keep},
    error::Result,
    graph::{Call, Primitive},
    kernel::{Boundary, Edge, FilterKind, Fourier, LINE_AXIS, ScatterOp},
    layout::Layout,
    ops::{delayed, recurrence},
    sparse::Pattern,
    trace::{Cause, Trace},
};

/// The cotangent of the site's operand at `position`, whose node has the trace `source`.
pub(super) fn pull_back(site: &Site, position: usize, source: &Trace) -> Result<Array> {
    let (cotangent, dense) = (&site.cotangent, site.trace.layout);
    let primitive = match &site.trace.cause {
        Cause::Primitive(primitive) => primitive,
        Cause::Slope(function) => return Ok(slopes::pull_back(site, function, position)),
        Cause::SparseMatmul(pattern) => {
            let pattern: &Pattern = pattern.downcast_ref().expect("a product keeps its pattern");
            return match position {
                0 => pattern.pull_back_to_values(&site.input(1), cotangent),
                _ => pattern.pull_back_to_dense(&site.input(0), cotangent),
            };
        }
        Cause::Transfer => return cotangent.to(&source.device),
        Cause::Sliver => return Ok(cotangent.clone()),
        Cause::Leaf => unreachable!("a leaf has no operands"),
        Cause::Checkpoint(_) | Cause::Rule(_) | Cause::Output => {
            unreachable!("the outputs of a joint trace are visited together")
        }
    };
    let cotangent = match *primitive {
        Primitive::Copy => cotangent.clone(),
        Primitive::Unary(op) => elementwise::unary(site, op),
        Primitive::Binary(op) => elementwise::binary(site, op, position),
        Primitive::Select if position == 1 => site.input(0).select(cotangent, 0),
        Primitive::Select => site.input(0).select(0, cotangent),
        Primitive::Window(ref edges) => {
            edges.iter().try_fold(cotangent.clone(), |wide, edge| unfold(site, &wide, edge))?
        }
        Primitive::Gather { axis } => {
            site.scattered(&site.input_shape(0), &site.input(1), cotangent, axis)?
        }
        Primitive::GatherAlong { axis } => {
            let (shape, len) = (site.input_shape(0), site.input_shape(0).iter().product());
            let origins =
                site.positions(len)?.reshaped(shape).take_along_axis(&site.input(1), axis)?;
            site.scattered(&[len], &origins, cotangent, 0)?.reshaped(shape)
        }
        Primitive::Gradient { axis } => gradient(site, axis)?,
        Primitive::Transform { fourier, axis } => transform(site, fourier, axis)?,
        Primitive::Reduce { op, axes } => folds::reduce(site, op, axes)?,
        Primitive::Scan(op) => folds::scan(site, op)?,
        Primitive::Matmul if position == 0 => {
            cotangent.unrounded_matmul(&site.input(1).adjoint())?
        }
        Primitive::Matmul => site.input(0).adjoint().unrounded_matmul(cotangent)?,
        Primitive::Assemble(ref parts) => cotangent.seen_as(dense, parts[position]),
        Primitive::Assign(ref part) if position == 0 => {
            cotangent.with_part(dense, **part, site.zeros(&part.shape)?)
        }
        Primitive::Assign(ref part) => cotangent.seen_as(dense, **part).set_apart(),
        Primitive::Scatter(op) => scatter(site, op, position == 0)?,
        Primitive::Bincount => scatter(site, ScatterOp::Add, position == 0)?,
        Primitive::Call { call: Call::Filter(FilterKind::Recurrence { order }), .. } => {
            feedback(site, order, position == 0)?
        }
        Primitive::Constant(_)
        | Primitive::Iota
        | Primitive::SparseMatmul(_)
        | Primitive::Philox(_)
        | Primitive::Call { .. } => {
            unreachable!("it is never given a tracked operand")
        }
    };
    if cotangent.dtype() == source.dtype {
        return Ok(cotangent);
    }
    // A complex cotangent of a real operand loses its imaginary part here. That of a half type is
    // rounded only when all of its shares have been added.
    Ok(cotangent.into_dtype(source.dtype.widened()))
}

/// Sends each position along a window's axis back to the element that it showed.
fn unfold(site: &Site, wide: &Array, edge: &Edge) -> Result<Array> {
    let (axis, width) = (edge.axis, wide.shape()[edge.axis]);
    match edge.boundary {
        Boundary::Zero => Ok(wide.with_layout(wide.layout().narrowed(
            axis,
            edge.start.unsigned_abs(),
            edge.len,
            1,
        ))),
        Boundary::Wrap if width == edge.len => wide.roll(edge.start, axis),
        _ => {
            let origins = site
                .positions(edge.len)?
                .window([width].into_iter().collect(), vec![Edge { axis: 0, ..*edge }]);
            let mut shape = wide.layout().shape;
            shape[axis] = edge.len;
            site.scattered(&shape, &origins, wide, axis)
        }
    }
}

/// Each difference goes to the neighbours that it was taken between; an end is its own neighbour.
fn gradient(site: &Site, axis: usize) -> Result<Array> {
    let mut along_axis = Layout::constant(site.trace.layout.shape);
    along_axis.strides[axis] = 1;
    let len = along_axis.shape[axis];
    let at = site.positions(len)?.with_layout(along_axis);
    let (is_first, is_last) = (at.equal(0), at.equal(len - 1));
    let weighted = (&is_first | &is_last).select(&site.cotangent, &site.cotangent * 0.5);
    Ok(is_first.select(-&weighted, weighted.roll(1, axis)?)
        - is_last.select(-&weighted, weighted.roll(-1, axis)?))
}

/// A complex transform's matrix is symmetric, so its adjoint is its conjugate. That of a real one is its inverse, but
/// for the scale: each frequency whose conjugate is left out stands for two.
fn transform(site: &Site, fourier: Fourier, axis: usize) -> Result<Array> {
    let len = site.input_shape(0)[axis].max(site.trace.layout.shape[axis]);
    let (cotangent, count) = (&site.cotangent, len as f64);
    let shares = |paired: f64, single: f64| -> Result<Array> {
        let mut line = site.trace.layout.shape;
        line[..].fill(1);
        line[axis] = len / 2 + 1;
        let at = site.positions(len / 2 + 1)?.reshaped(line);
        let is_single = at.equal(0) | (at * 2).equal(len);
        Ok(is_single.select(single, paired).into_dtype(cotangent.dtype().real()))
    };
    Ok(match fourier {
        Fourier::Forward | Fourier::Inverse => {
            cotangent.conj().transform(fourier, len, axis)?.conj()
        }
        Fourier::RealForward => {
            (cotangent * shares(count / 2.0, count)?).transform(Fourier::RealInverse, len, axis)?
        }
        Fourier::RealInverse => {
            cotangent.transform(Fourier::RealForward, len, axis)?
                * shares(2.0 / count, 1.0 / count)?
        }
    })
}

/// The adjoint of a recurrence runs backwards, with the conjugate coefficients.
fn feedback(site: &Site, order: usize, by_input: bool) -> Result<Array> {
    let of_input = recurrence(&site.cotangent.flip(-1)?, &site.input(1).conj()).flip(-1)?;
    if by_input {
        return Ok(of_input);
    }
    let results = site.result();
    let of_lag = |earlier: Array| (&of_input * earlier.conj()).sum(Keep(-1));
    let of_lags = delayed(&results, order)?.skip(1).map(of_lag).collect::<Result<Vec<_>>>()?;
    Ok(-Array::concat(&of_lags, -1)?)
}

fn scatter(site: &Site, op: ScatterOp, by_values: bool) -> Result<Array> {
    let (cotangent, indices) = (&site.cotangent, site.input(2).flatten());
    match (op, by_values) {
        (ScatterOp::Add, false) => Ok(cotangent.clone()),
        (ScatterOp::Add, true) => cotangent.gather(&indices, LINE_AXIS),
        (ScatterOp::Replace, false) => cotangent.scatter(&indices, 0, LINE_AXIS),
        (ScatterOp::Replace, true) => {
            let stays =
                sparse::are_last(site, &indices, cotangent.shape()[LINE_AXIS])?.unsqueeze(1)?;
            Ok(stays.select(cotangent.gather(&indices, LINE_AXIS)?, 0))
        }
        (ScatterOp::Place, _) => unreachable!("only positions are placed"),
    }
}
