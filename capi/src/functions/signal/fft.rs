//! Fourier transforms along the first one, two or three dims. None is normalised, but by its `scale`.

use crate::{
    functions::prelude::*,
    rules::convolution::sections::{leading_axes, section},
};

export! {
    fn af_fft(input: Array, scale: f64, len0: dim_t) -> (out: Array) {
        Transform::Forward.apply(input, scale, &[len0])
    }

    fn af_fft2(input: Array, scale: f64, len0: dim_t, len1: dim_t) -> (out: Array) {
        Transform::Forward.apply(input, scale, &[len0, len1])
    }

    fn af_fft3(input: Array, scale: f64, len0: dim_t, len1: dim_t, len2: dim_t) -> (out: Array) {
        Transform::Forward.apply(input, scale, &[len0, len1, len2])
    }

    fn af_ifft(input: Array, scale: f64, len0: dim_t) -> (out: Array) {
        Transform::Inverse.apply(input, scale, &[len0])
    }

    fn af_ifft2(input: Array, scale: f64, len0: dim_t, len1: dim_t) -> (out: Array) {
        Transform::Inverse.apply(input, scale, &[len0, len1])
    }

    fn af_ifft3(input: Array, scale: f64, len0: dim_t, len1: dim_t, len2: dim_t) -> (out: Array) {
        Transform::Inverse.apply(input, scale, &[len0, len1, len2])
    }

    fn af_fft_inplace(target: Held, scale: f64) {
        Transform::Forward.apply_in_place(target, scale, 1)
    }

    fn af_fft2_inplace(target: Held, scale: f64) {
        Transform::Forward.apply_in_place(target, scale, 2)
    }

    fn af_fft3_inplace(target: Held, scale: f64) {
        Transform::Forward.apply_in_place(target, scale, 3)
    }

    fn af_ifft_inplace(target: Held, scale: f64) {
        Transform::Inverse.apply_in_place(target, scale, 1)
    }

    fn af_ifft2_inplace(target: Held, scale: f64) {
        Transform::Inverse.apply_in_place(target, scale, 2)
    }

    fn af_ifft3_inplace(target: Held, scale: f64) {
        Transform::Inverse.apply_in_place(target, scale, 3)
    }

    fn af_fft_r2c(input: Array, scale: f64, len0: dim_t) -> (out: Array) {
        Transform::FromReal.apply(input, scale, &[len0])
    }

    fn af_fft2_r2c(input: Array, scale: f64, len0: dim_t, len1: dim_t) -> (out: Array) {
        Transform::FromReal.apply(input, scale, &[len0, len1])
    }

    fn af_fft3_r2c(input: Array, scale: f64, len0: dim_t, len1: dim_t, len2: dim_t) -> (out: Array) {
        Transform::FromReal.apply(input, scale, &[len0, len1, len2])
    }

    fn af_fft_c2r(input: Array, scale: f64, is_odd: bool) -> (out: Array) {
        Transform::ToReal { is_odd }.apply(input, scale, &[0])
    }

    fn af_fft2_c2r(input: Array, scale: f64, is_odd: bool) -> (out: Array) {
        Transform::ToReal { is_odd }.apply(input, scale, &[0; 2])
    }

    fn af_fft3_c2r(input: Array, scale: f64, is_odd: bool) -> (out: Array) {
        Transform::ToReal { is_odd }.apply(input, scale, &[0; 3])
    }

    /// It has no effect, as on ArrayFire's CPU back end.
    fn af_set_fft_plan_cache_size(_size: usize) {
        Ok(())
    }
}

const REAL: [DType; 2] = [DType::F32, DType::F64];
const COMPLEX: [DType; 2] = [DType::C32, DType::C64];

#[derive(Clone, Copy)]
enum Transform {
    Forward,
    Inverse,
    FromReal,
    ToReal { is_odd: bool },
}

impl Transform {
    /// There is one of `lengths` for each transformed dim. They count only if all are positive.
    fn apply(self, mut input: Array, scale: f64, lengths: &[dim_t]) -> Result<Array> {
        if input.is_empty() {
            return Ok(input);
        }
        let (rank, axes) = (lengths.len(), leading_axes(lengths.len()));
        require_dims(input.dims(), rank)?;
        match self {
            Self::Forward | Self::Inverse => dtypes::allow(&input, [REAL, COMPLEX].as_flattened()),
            Self::FromReal => dtypes::allow(&input, &REAL),
            Self::ToReal { .. } => dtypes::allow(&input, &COMPLEX),
        }?;
        if lengths.iter().all(|&len| len > 0) {
            input = section(&input, lengths.iter().map(|&len| 0..len.into()))?;
        }
        let (output, is_normalised) = match self {
            Self::Forward => (input.fft(axes)?, false),
            Self::Inverse => (input.ifft(axes)?, true),
            Self::FromReal => (input.rfft(axes)?, false),
            Self::ToReal { is_odd } => match 2 * (input.dims().0[0] - 1) + usize::from(is_odd) {
                0 => return section(&input.real(), Some(0..0)),
                len => (input.irfft(len, axes)?, true),
            },
        };
        let divisor =
            if is_normalised { output.dims().0[..rank].iter().product() } else { 1usize } as f64;
        Ok(if scale == divisor.recip() { output } else { output * (scale * divisor) })
    }

    fn apply_in_place(self, target: Held, scale: f64, rank: usize) -> Result<()> {
        let input = target.operand()?;
        if input.is_empty() {
            return Ok(());
        }
        require_dims(input.dims(), rank)?;
        dtypes::allow(&input, &COMPLEX)?;
        target.store(self.apply(input, scale, &[0; 3][..rank])?.into())
    }
}

fn require_dims(dims: Dims, rank: usize) -> Result<()> {
    ensure!(dims.ndims() >= rank, AF_ERR_SIZE, "{dims} has fewer than {rank} dims");
    Ok(())
}
