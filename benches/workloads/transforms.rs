//! Fourier transforms: single lines, batches, planes and volumes, of smooth and of prime lengths.

use arrayfuse::{Array, DType, Result};

use crate::{
    inputs::{Scale, uniform},
    workload::{Work::Bytes, Workload, bytes},
};

#[derive(Clone, Copy)]
pub enum Kind {
    Fft,
    Rfft,
    /// The shape is that of the result.
    Irfft,
    /// Along the first axis alone.
    Columns,
    /// `ifft(fft(x) * h)`, with one `h` for all the lines.
    Filter,
}

/// The first axis of a shape is the batch, unless the kind says otherwise.
pub const TRANSFORMS: &[(&str, Kind, &[usize])] = &[
    ("fft_short", Kind::Fft, &[1, 4096]),
    ("fft_medium", Kind::Fft, &[1, 1 << 16]),
    ("fft_long", Kind::Fft, &[1, 1 << 22]),
    ("fft_million", Kind::Fft, &[1, 1_000_000]),
    ("fft_short_prime", Kind::Fft, &[1, 10_007]),
    ("fft_long_prime", Kind::Fft, &[1, 1_000_003]),
    ("rfft_long", Kind::Rfft, &[1, 1 << 22]),
    ("rfft_long_prime", Kind::Rfft, &[1, 500_009]),
    ("irfft_million", Kind::Irfft, &[1, 1_000_000]),
    ("fft_rows", Kind::Fft, &[4096, 1024]),
    ("fft_rows_360", Kind::Fft, &[10_000, 360]),
    ("fft_rows_prime", Kind::Fft, &[2000, 1009]),
    ("rfft_rows", Kind::Rfft, &[4096, 1024]),
    ("rfft_rows_prime", Kind::Rfft, &[4000, 509]),
    ("irfft_rows", Kind::Irfft, &[4000, 1000]),
    ("fft_columns", Kind::Columns, &[1024, 4096]),
    ("fft_plane", Kind::Fft, &[1, 2048, 2048]),
    ("fft_plane_prime", Kind::Fft, &[1, 1009, 1013]),
    ("rfft_plane", Kind::Rfft, &[1, 1080, 1920]),
    ("fft_volume", Kind::Fft, &[1, 128, 128, 128]),
    ("fft_volume_prime", Kind::Fft, &[1, 101, 103, 107]),
    ("irfft_volume", Kind::Irfft, &[1, 160, 150, 144]),
    ("filter_rows", Kind::Filter, &[4096, 1024]),
];

impl Kind {
    /// The scale applies to the batch, so that the transformed lengths stay what they are.
    pub fn workload(self, shape: &[usize], scale: Scale, real: DType) -> Result<Workload> {
        let (mut shape, axes) = (shape.to_vec(), 1..shape.len());
        let (last, len) = (shape.len() - 1, shape[shape.len() - 1]);
        let batch = &mut shape[usize::from(matches!(self, Self::Columns))];
        *batch = ((*batch as f64 * scale.0) as usize).max(1);
        if let Self::Irfft = self {
            shape[last] = len / 2 + 1;
        }
        let complex = if real == DType::F32 { DType::C32 } else { DType::C64 };
        let x = uniform(1, &shape, if let Self::Rfft = self { real } else { complex })?;
        let work = Bytes(2 * bytes(std::slice::from_ref(&x)));
        if let Self::Filter = self {
            let filter = |[x, h]: &[Array; 2]| Ok(vec![(x.fft(1)? * h).ifft(1)?]);
            return Ok(Workload::new(work, [x, uniform(2, &[len], complex)?], filter));
        }
        Ok(Workload::new(work, [x], move |[x]| {
            Ok(vec![match self {
                Self::Rfft => x.rfft(axes.clone())?,
                Self::Irfft => x.irfft(len, axes.clone())?,
                Self::Columns => x.fft(0)?,
                _ => x.fft(axes.clone())?,
            }])
        }))
    }
}
