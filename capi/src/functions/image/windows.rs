//! Laying the patches of an image out as a matrix, and adding them up again.

use crate::{
    abi::{param::InOut, stored::carrier},
    functions::prelude::*,
    rules::convolution::patches::{Patches, Slide},
};

export! {
    fn af_unwrap(
        input: Stored,
        wx: dim_t,
        wy: dim_t,
        sx: dim_t,
        sy: dim_t,
        px: dim_t,
        py: dim_t,
        is_column: bool,
    ) -> (out: Stored) {
        let (dims, slides) = (input.array.dims(), slides([wx, wy], [sx, sy], [px, py])?);
        for (len, Slide { window, padding, .. }) in dims.0.into_iter().zip(slides) {
            ensure!((0..window as i64).contains(&padding), AF_ERR_ARG, "a padding of {padding} is negative, or fills a window of {window}");
            let fits = window.saturating_sub(2 * padding as usize) <= len;
            ensure!(fits, AF_ERR_ARG, "a window of {window} is larger than {dims} with its padding");
        }
        dtypes::refuse(&input.array, &[DType::F16])?;
        input.map(|images| Patches::new(dims, slides)?.unwrap(&images, is_column.into()))
    }

    fn af_wrap(
        input: Stored,
        ox: dim_t,
        oy: dim_t,
        wx: dim_t,
        wy: dim_t,
        sx: dim_t,
        sy: dim_t,
        px: dim_t,
        py: dim_t,
        is_column: bool,
    ) -> (out: Stored) {
        wrapped(input, [ox, oy], slides([wx, wy], [sx, sy], [px, py])?, is_column)
    }

    /// If `*out` holds a handle, the result is added to it, and any array that it is a part of is updated.
    fn af_wrap_v2(
        out: InOut,
        input: Stored,
        ox: dim_t,
        oy: dim_t,
        wx: dim_t,
        wy: dim_t,
        sx: dim_t,
        sy: dim_t,
        px: dim_t,
        py: dim_t,
        is_column: bool,
    ) {
        let images = wrapped(input, [ox, oy], slides([wx, wy], [sx, sy], [px, py])?, is_column)?;
        let Some(out) = out.held("out")? else {
            out.set(images);
            return Ok(());
        };
        let dims = images.array.dims();
        ensure!(dims == out.dims(), AF_ERR_SIZE, "the result is {dims}, but out is {}", out.dims());
        dtypes::require_same(images.dtype(), out.dtype(), AF_ERR_DIFF_TYPE)?;
        let sum = images.map(|images| Ok(out.output_operand()? + images))?;
        out.store_output(sum)
    }
}

fn slides(window: [dim_t; 2], strides: [dim_t; 2], padding: [dim_t; 2]) -> Result<[Slide; 2]> {
    ensure!(window.iter().all(|&len| len > 0), AF_ERR_ARG, "the window {window:?} is not positive");
    ensure!(
        strides.iter().all(|&len| len > 0),
        AF_ERR_ARG,
        "the strides {strides:?} are not positive"
    );
    Ok([0, 1].map(|dim| Slide {
        window: window[dim] as usize,
        stride: strides[dim] as usize,
        padding: padding[dim],
        dilation: 1,
    }))
}

/// The bytes of a `b8` array are added as numbers.
fn wrapped(
    matrices: Stored,
    [ox, oy]: [dim_t; 2],
    slides: [Slide; 2],
    is_column: bool,
) -> Result<Stored> {
    let (given, lines) = (matrices.array.dims(), is_column.into());
    let patches =
        Patches::new(Dims::checked(&[ox, oy, given.0[2] as dim_t, given.0[3] as dim_t])?, slides)?;
    ensure!(
        given == patches.dims(lines),
        AF_ERR_SIZE,
        "the patches are {given}, but must be {}",
        patches.dims(lines)
    );
    dtypes::refuse(&matrices.array, &[DType::F16])?;
    let dtype = carrier(matrices.dtype());
    matrices.map(|matrices| patches.wrap(&matrices.cast(dtype), lines))
}
