//! Connected regions.

use arrayfuse::Connectivity;

use crate::functions::prelude::*;

export! {
    fn af_regions(input: Array, connectivity: af_connectivity, dtype: af_dtype) -> (out: Array) {
        use DType::*;
        let connectivity = match connectivity {
            AF_CONNECTIVITY_4 => Connectivity::Four,
            AF_CONNECTIVITY_8 => Connectivity::Eight,
            _ => fail!(AF_ERR_ARG, "{connectivity} is no af_connectivity"),
        };
        ensure!(input.dims().ndims() == 2, AF_ERR_SIZE, "{} does not have 2 dims", input.dims());
        dtypes::allow(&input, &[Bool])?;
        let dtype = dtypes::from_code(dtype)?;
        let most_labels = match dtype {
            I16 => i16::MAX.into(),
            U16 => u16::MAX.into(),
            F32 => 1 << f32::MANTISSA_DIGITS,
            I32 | U32 | F64 => i32::MAX,
            _ => return Err(dtypes::unsupported(dtype)),
        };
        let labels = input.label(connectivity)?;
        // No image has more regions than a chessboard has white squares, so most need no count.
        if input.len().div_ceil(2) > most_labels as usize {
            let (count, name) = (labels.max(..)?.item::<i32>()?, dtypes::name(dtype));
            ensure!(count <= most_labels, AF_ERR_TYPE, "{name} cannot number {count} regions; use s32");
        }
        Ok(labels.cast(dtype))
    }
}

/// The regions of `mask` that hold a pixel of `seeds`. Corners connect too. All three are `Bool`
/// with the same dims, and dims 2 and 3 are a batch. A seed outside the mask is ignored.
pub(super) fn seeded_regions(mask: &Array, seeds: &Array) -> Result<Array> {
    let Dims([rows, columns, depth, count]) = mask.dims();
    // Each image has a flag for every label that it could have.
    let (images, flags) = (depth * count, rows * columns + 1);
    let first = Array::arange(images, DType::I64)?.with_dims(Dims([1, 1, depth, count]))? * flags;
    let places = (first + mask.label(Connectivity::Eight)?).flatten();
    let is_seeded =
        Array::zeros([images * flags], DType::Bool)?.scatter_add(&places, seeds.flatten(), 0)?;
    Ok(mask & is_seeded.gather(&places, 0)?.with_dims(mask.dims())?)
}
