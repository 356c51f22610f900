//! Values between those of an evenly spaced grid.

use crate::{
    abi::param::InOut,
    functions::prelude::*,
    rules::interpolation::{Method, Taps, precision},
};

/// Where values are wanted along one dim, whose elements lie at `start`, `start + step` and so on.
struct Along {
    at: Array,
    dim: c_int,
    start: f64,
    step: f64,
}

impl Along {
    fn in_elements(at: Array, dim: c_int) -> Self {
        Self { at, dim, start: 0.0, step: 1.0 }
    }
}

export! {
    fn af_approx1(input: Array, at: Array, method: af_interp_type, off_grid: f32) -> (out: Array) {
        approx(&input, &[Along::in_elements(at, 0)], method, off_grid)
    }

    fn af_approx1_v2(out: InOut, input: Array, at: Array, method: af_interp_type, off_grid: f32) {
        store(out, approx(&input, &[Along::in_elements(at, 0)], method, off_grid)?)
    }

    fn af_approx1_uniform(
        input: Array,
        at: Array, dim: c_int, start: f64, step: f64,
        method: af_interp_type,
        off_grid: f32,
    ) -> (out: Array) {
        approx(&input, &[Along { at, dim, start, step }], method, off_grid)
    }

    fn af_approx1_uniform_v2(
        out: InOut,
        input: Array,
        at: Array, dim: c_int, start: f64, step: f64,
        method: af_interp_type,
        off_grid: f32,
    ) {
        store(out, approx(&input, &[Along { at, dim, start, step }], method, off_grid)?)
    }

    fn af_approx2(input: Array, x: Array, y: Array, method: af_interp_type, off_grid: f32) -> (out: Array) {
        approx(&input, &[Along::in_elements(x, 0), Along::in_elements(y, 1)], method, off_grid)
    }

    fn af_approx2_v2(out: InOut, input: Array, x: Array, y: Array, method: af_interp_type, off_grid: f32) {
        let along = [Along::in_elements(x, 0), Along::in_elements(y, 1)];
        store(out, approx(&input, &along, method, off_grid)?)
    }

    fn af_approx2_uniform(
        input: Array,
        x: Array, x_dim: c_int, x_start: f64, x_step: f64,
        y: Array, y_dim: c_int, y_start: f64, y_step: f64,
        method: af_interp_type,
        off_grid: f32,
    ) -> (out: Array) {
        let x = Along { at: x, dim: x_dim, start: x_start, step: x_step };
        let y = Along { at: y, dim: y_dim, start: y_start, step: y_step };
        approx(&input, &[x, y], method, off_grid)
    }

    fn af_approx2_uniform_v2(
        out: InOut,
        input: Array,
        x: Array, x_dim: c_int, x_start: f64, x_step: f64,
        y: Array, y_dim: c_int, y_start: f64, y_step: f64,
        method: af_interp_type,
        off_grid: f32,
    ) {
        let x = Along { at: x, dim: x_dim, start: x_start, step: x_step };
        let y = Along { at: y, dim: y_dim, start: y_start, step: y_step };
        store(out, approx(&input, &[x, y], method, off_grid)?)
    }
}

/// Writes over the array that `out` holds, if there is one. An empty result is always a new array.
fn store(out: InOut, result: Array) -> Result<()> {
    let held = if result.is_empty() { None } else { out.held("out")? };
    let Some(out) = held else {
        out.set(result.into());
        return Ok(());
    };
    let dims = result.dims();
    ensure!(dims == out.dims(), AF_ERR_SIZE, "the result is {dims}, but out is {}", out.dims());
    dtypes::require_same(result.dtype(), out.dtype(), AF_ERR_DIFF_TYPE)?;
    out.store_output(result.into())
}

fn approx(input: &Array, along: &[Along], method: af_interp_type, off_grid: f32) -> Result<Array> {
    let dims = checked_dims(input, along)?;
    let method = match along.len() {
        1 => Method::for_lines(method),
        _ => Method::for_lines(method).or_else(|_| Method::for_images(method)),
    }?;
    if input.is_empty() || along[0].at.is_empty() {
        return empty(input.dtype());
    }
    dtypes::refuse(input, &[DType::F16])?;
    let mut lengths = input.dims();
    dims.iter().for_each(|&dim| lengths[dim] = along[0].at.dims()[dim]);
    Dims::limited(lengths.0)?;

    let in_elements = |along: &Along| (&along.at - along.start) / along.step;
    let places = Vec::from_iter(along.iter().map(in_elements));
    let places = Vec::from_iter(dims.into_iter().zip(&places));
    let is_on_grid = |&(dim, at): &(Dim, &Array)| {
        at.greater_equal(0) & (at + 1).less_equal(input.dims()[dim] as f64)
    };
    let on_grid = places.iter().map(is_on_grid).reduce(|x, y| x & y).expect("there is a dim");
    Ok(on_grid.select(Taps::new(input, &places, method)?.values_within()?, off_grid))
}

/// The dim of each of `along`, once all its parts are known to suit the input.
fn checked_dims(input: &Array, along: &[Along]) -> Result<Vec<Dim>> {
    let (dtype, wanted) = (input.dtype(), along[0].at.dims());
    ensure!(
        dtypes::is_inexact(dtype),
        AF_ERR_ARG,
        "{} is not a floating dtype",
        dtypes::name(dtype)
    );
    let real = if dtype.is_complex() { precision(dtype) } else { dtype };
    for Along { at, .. } in along {
        let [given, real] = [at.dtype(), real].map(dtypes::name);
        ensure!(given == real, AF_ERR_ARG, "the positions must be {real}, not {given}");
    }
    for Along { at, .. } in along {
        ensure!(
            at.dims() == wanted,
            AF_ERR_SIZE,
            "the positions {wanted} and {} differ",
            at.dims()
        );
    }
    let dims = along.iter().map(|along| Dim::new(along.dim)).collect::<Result<Vec<_>>>()?;
    let check_steps = || {
        ensure!(along.iter().all(|along| along.step != 0.0), AF_ERR_ARG, "the step is 0");
        Ok(())
    };
    // Of two faults, ArrayFire reports the step's first only for two dims.
    if let [x, y] = dims[..] {
        ensure!(x != y, AF_ERR_ARG, "both positions are along dim {}", x.0);
        check_steps()?;
    }
    let is_shared = dims.iter().map(|&dim| wanted[dim]).product::<usize>() == wanted.elements();
    let matches = |dim: &Dim| dims.contains(dim) || wanted[*dim] == input.dims()[*dim];
    ensure!(
        is_shared || Dim::ALL.iter().all(matches),
        AF_ERR_SIZE,
        "the positions {wanted} are a batch, but not that of the input {}",
        input.dims()
    );
    check_steps().map(|()| dims)
}
