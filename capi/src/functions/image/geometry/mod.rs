//! Resizing, rotating and other maps of an image's plane.

mod matrix;
mod resample;

use matrix::Matrix;
use resample::{SLACK, resized, warped};

use crate::{
    abi::{param::InOut, stored::carrier},
    functions::prelude::*,
    rules::interpolation::Method,
};

export! {
    fn af_resize(input: Stored, dim0: dim_t, dim1: dim_t, method: af_interp_type) -> (out: Stored) {
        let (method, old) = (Method::for_images(method)?, input.array.dims());
        ensure!(dim0 > 0 && dim1 > 0, AF_ERR_SIZE, "the lengths {dim0} and {dim1} are not both positive");
        ensure!(old.elements() > 0, AF_ERR_SIZE, "the array is empty");
        match method {
            Method::Nearest | Method::Lower | Method::Linear => {
                resized(input, with_lengths(old, [dim0, dim1])?, method)
            }
            _ => scaled(input, [0.0; 2], [dim0, dim1], method),
        }
    }

    fn af_transform(
        input: Stored,
        matrices: Array,
        dim0: dim_t,
        dim1: dim_t,
        method: af_interp_type,
        is_inverse: bool,
    ) -> (out: Stored) {
        let (matrix, dims, method) = checked(&input, &matrices, [dim0, dim1], method, is_inverse)?;
        warped(input, &matrix, dims, method, SLACK)
    }

    /// An array in `*out` is written over, and its own first two lengths count.
    fn af_transform_v2(
        out: InOut,
        input: Stored,
        matrices: Array,
        dim0: dim_t,
        dim1: dim_t,
        method: af_interp_type,
        is_inverse: bool,
    ) {
        let (matrix, dims, method) = checked(&input, &matrices, [dim0, dim1], method, is_inverse)?;
        let Some(out) = out.held("out")? else {
            out.set(warped(input, &matrix, dims, method, SLACK)?);
            return Ok(());
        };
        let room = out.dims();
        ensure!(dims.0[2..] == room.0[2..], AF_ERR_SIZE, "the result is {dims}, but out is {room}");
        dtypes::require_same(input.dtype(), out.dtype(), AF_ERR_DIFF_TYPE)?;
        out.store_output(warped(input, &matrix, room, method, SLACK)?)
    }

    fn af_transform_coordinates(matrix: Array, height: f32, width: f32) -> (out: Array) {
        let (dims, dtype) = (matrix.dims(), matrix.dtype());
        ensure!(dims == Dims([3, 3, 1, 1]), AF_ERR_ARG, "the matrix is {dims}, not 3 by 3");
        dtypes::allow(&matrix, &[DType::F32, DType::F64])?;
        let corners = |coordinates: [f32; 4]| Array::from(coordinates).cast(dtype).as_column();
        let (x, y) = (corners([0.0, 0.0, width, width])?, corners([0.0, height, height, 0.0])?);
        Ok(Array::concat(&Matrix::of_array(&matrix)?.apply(&x, &y, dtype), Dim(1).axis())?)
    }

    /// A `b8` image gives `u8`, as in ArrayFire.
    fn af_rotate(input: Stored, angle: f32, crop: bool, method: af_interp_type) -> (out: Stored) {
        let (method, old) = (Method::for_images(method)?, input.array.dims());
        if old.elements() == 0 {
            return Ok(input);
        }
        ensure!(crop || angle.is_finite(), AF_ERR_ARG, "an angle of {angle} gives no size");
        let span = |along: usize, across: usize| {
            (old.0[along] as f32 * angle.cos().abs() + old.0[across] as f32 * angle.sin().abs()) as dim_t
        };
        let dims = if crop { old } else { with_lengths(old, [span(0, 1), span(1, 0)])? };
        let input = input.array.cast(carrier(input.dtype())).into();
        warped(input, &Matrix::rotation(angle, dims, old), dims, method, 0.5)
    }

    fn af_translate(
        input: Stored,
        shift0: f32,
        shift1: f32,
        dim0: dim_t,
        dim1: dim_t,
        method: af_interp_type,
    ) -> (out: Stored) {
        let rows = [[1.0, 0.0, shift0], [0.0, 1.0, shift1]];
        affine(input, rows, [dim0, dim1], Method::for_images(method)?)
    }

    fn af_scale(
        input: Stored,
        scale0: f32,
        scale1: f32,
        dim0: dim_t,
        dim1: dim_t,
        method: af_interp_type,
    ) -> (out: Stored) {
        let has_size = (dim0 != 0 && dim1 != 0) || (scale0 != 0.0 && scale1 != 0.0);
        ensure!(has_size, AF_ERR_SIZE, "neither both scales nor both lengths are given");
        scaled(input, [scale0, scale1], [dim0, dim1], Method::for_images(method)?)
    }

    fn af_skew(
        input: Stored,
        angle0: f32,
        angle1: f32,
        dim0: dim_t,
        dim1: dim_t,
        method: af_interp_type,
        is_inverse: bool,
    ) -> (out: Stored) {
        let (slope0, slope1) = (angle0.tan(), angle1.tan());
        // What ArrayFire calls the inverse is another skew, and its default.
        let [scale, x_by_y, y_by_x] = match is_inverse {
            false => [1.0, slope1, slope0],
            true if slope0 == 0.0 || slope1 == 0.0 => [1.0, slope0, slope1],
            true => [1.0, slope1, slope0].map(|entry| entry * (1.0 - slope0 * slope1).recip()),
        };
        let rows = [[scale, x_by_y, 0.0], [y_by_x, scale, 0.0]];
        affine(input, rows, [dim0, dim1], Method::for_images(method)?)
    }
}

/// A batch of as many images as `batch`, of these lengths.
fn with_lengths(batch: Dims, [dim0, dim1]: [dim_t; 2]) -> Result<Dims> {
    Dims::checked(&[dim0, dim1, batch.0[2] as dim_t, batch.0[3] as dim_t])
}

/// The dims of a transformed image. If either length is 0, it keeps its own.
fn transformed_dims(image: &Stored, lengths: [dim_t; 2]) -> Result<Dims> {
    let dims = image.array.dims();
    ensure!(dims.ndims() >= 2, AF_ERR_SIZE, "{dims} is no image");
    if lengths.contains(&0) { Ok(dims) } else { with_lengths(dims, lengths) }
}

/// The map from new pixels to old ones, the result's dims and the method of an `af_transform`.
fn checked(
    image: &Stored,
    matrices: &Array,
    lengths: [dim_t; 2],
    method: af_interp_type,
    is_inverse: bool,
) -> Result<(Matrix, Dims, Method)> {
    let (given, dtype) = (matrices.dims(), matrices.dtype());
    ensure!(dtype == DType::F32, AF_ERR_ARG, "the matrix must be f32, not {}", dtypes::name(dtype));
    let (method, old) = (Method::for_images(method)?, transformed_dims(image, [0; 2])?);
    let is_matrix = matches!(given.0, [3, 2 | 3, ..]) && !matrices.is_empty();
    ensure!(is_matrix, AF_ERR_SIZE, "the matrix is {given}, not 3 by 2 or 3 by 3");
    let has_lengths = given.ndims() == 2 || lengths.iter().all(|&len| len > 0);
    ensure!(has_lengths, AF_ERR_ARG, "a batch of matrices needs the lengths of the result");
    let mut dims = transformed_dims(image, lengths)?;
    for dim in [Dim(2), Dim(3)] {
        let fits = old[dim] == given[dim] || old[dim].min(given[dim]) == 1;
        ensure!(fits, AF_ERR_SIZE, "the batches of {old} and {given} do not broadcast");
        dims[dim] = old[dim].max(given[dim]);
    }
    let matrix = Matrix::of_array(matrices)?;
    Ok((if is_inverse { matrix } else { matrix.inverse() }, Dims::limited(dims.0)?, method))
}

fn affine(
    image: Stored,
    rows: [[f32; 3]; 2],
    lengths: [dim_t; 2],
    method: Method,
) -> Result<Stored> {
    let dims = transformed_dims(&image, lengths)?;
    warped(image, &Matrix::affine(rows), dims, method, SLACK)
}

/// If either scale or either length is 0, that pair follows from the other.
fn scaled(image: Stored, scales: [f32; 2], lengths: [dim_t; 2], method: Method) -> Result<Stored> {
    let old = |dim: usize| image.array.dims().0[dim] as f32;
    let steps = match scales.contains(&0.0) {
        true => [0, 1].map(|dim| old(dim) / lengths[dim] as f32),
        false => scales.map(f32::recip),
    };
    let lengths = match lengths.contains(&0) {
        true => [0, 1].map(|dim| (old(dim) / steps[dim]) as dim_t),
        false => lengths,
    };
    affine(image, [[steps[0], 0.0, 0.0], [0.0, steps[1], 0.0]], lengths, method)
}
