//! Distances between a template and the windows of an image, and between descriptors.

use arrayfuse::{Keep, raw};

use crate::{
    functions::prelude::*,
    rules::{
        borders::padded,
        filters::{check_pixels, numbers, working_dtype},
        order::leading,
    },
};

/// ArrayFire's limit on the neighbours of a query.
const MAX_NEIGHBOURS: c_uint = 256;

export! {
    fn af_match_template(image: Stored, template: Stored, kind: af_match_type) -> (out: Array) {
        ensure!(kind <= AF_LSSD, AF_ERR_ARG, "{kind} is not an af_match_type from AF_SAD to AF_LSSD");
        let (dims, template_dims) = (image.array.dims(), template.array.dims());
        ensure!(dims.ndims() >= 2, AF_ERR_ARG, "an image has at least two dims, unlike {dims}");
        ensure!(template_dims.ndims() == 2, AF_ERR_ARG, "a template has two dims, unlike {template_dims}");
        dtypes::require_same(image.dtype(), template.dtype(), AF_ERR_ARG)?;
        let (image, template) = (numbers(&image), numbers(&template));
        check_pixels(&image)?;

        let dtype = working_dtype(&image);
        let (windows, template) = (windows(&image.cast(dtype), template_dims)?, template.cast(dtype));
        let means = || windows.mean(Keep([-2, -1]));
        let differences = match kind {
            AF_ZSAD | AF_ZSSD => &windows - means()? - &template + template.mean(..)?,
            AF_LSAD | AF_LSSD => &windows - means()? / template.mean(..)? * &template,
            _ => &windows - template,
        };
        let terms = if kind < AF_SSD { differences.abs() } else { differences.square() };
        terms.sum([-2, -1])?.with_dims(dims)
    }

    fn af_nearest_neighbour(query: Array, train: Array, dim: dim_t, count: c_uint, kind: af_match_type) -> (indices: Array, distances: Array) {
        nearest(&query, &train, dim, count, kind)
    }

    fn af_hamming_matcher(query: Array, train: Array, dim: dim_t, count: c_uint) -> (indices: Array, distances: Array) {
        nearest(&query, &train, dim, count, AF_SHD)
    }
}

/// A view with two more axes, along which lies the window that starts at each pixel. Zeros lie past
/// the edges. Dims 2 and 3 become one axis.
fn windows(image: &Array, Dims([size0, size1, ..]): Dims) -> Result<Array> {
    let [len0, len1, len2, len3] = image.dims().0;
    let padded = padded(image, [0; RANK], [size0 - 1, size1 - 1, 0, 0], AF_PAD_ZERO)?;
    let [pitch, height, ..] = padded.dims().0.map(|len| len as isize);
    let shape = [len2 * len3, len1, len0, size1, size0];
    Ok(raw::strided(&padded, shape, &[pitch * height, pitch, 1, pitch, 1], 0)?)
}

/// For each query, a column with the `count` nearest of `train`, and one with their distances. Each
/// descriptor lies along `dim`.
fn nearest(
    query: &Array,
    train: &Array,
    dim: dim_t,
    count: c_uint,
    kind: af_match_type,
) -> Result<(Array, Array)> {
    ensure!(matches!(dim, 0 | 1), AF_ERR_SIZE, "descriptors lie along dim 0 or 1, not {dim}");
    let as_columns = |descriptors: &Array| {
        let dims = descriptors.dims();
        ensure!(dims.0[2..] == [1, 1], AF_ERR_SIZE, "{dims} has more than two dims");
        Ok(if dim == 0 { descriptors.clone() } else { descriptors.t() })
    };
    let (query, train) = (as_columns(query)?, as_columns(train)?);
    let ([query_len, queries, ..], [len, trained, ..]) = (query.dims().0, train.dims().0);
    ensure!(query_len == len, AF_ERR_SIZE, "the descriptors have lengths of {query_len} and {len}");
    ensure!(
        (1..=trained).contains(&(count as usize)),
        AF_ERR_SIZE,
        "{count} neighbours cannot be taken from {trained} descriptors"
    );
    ensure!(count <= MAX_NEIGHBOURS, AF_ERR_ARG, "{count} neighbours are over {MAX_NEIGHBOURS}");
    ensure!(
        matches!(kind, AF_SAD | AF_SSD | AF_SHD),
        AF_ERR_ARG,
        "{kind} is not AF_SAD, AF_SSD or AF_SHD"
    );
    dtypes::require_same(query.dtype(), train.dtype(), AF_ERR_DIFF_TYPE)?;
    let dtype = distance_dtype(query.dtype(), kind)?;

    let pairs = [queries, trained, len];
    let query = query.reshape([queries, 1, len])?.broadcast_to(pairs)?;
    let train = train.reshape([trained, len])?;
    let (a, b) = (query.cast(dtype), train.cast(dtype));
    let terms = match kind {
        AF_SHD => count_ones(&(query ^ train)),
        AF_SAD if dtype.is_integer() => a.maximum(&b) - a.minimum(&b),
        AF_SAD => (a - b).abs(),
        _ => (a - b).square(),
    };
    let distances = terms.sum(-1)?.cast(dtype).with_dims(Dims([trained, queries, 1, 1]))?;
    let best = leading(&distances, count as usize, true)?;
    Ok((best.cast(DType::U32), distances.take_along_axis(&best, Dim(0).axis())?))
}

fn distance_dtype(given: DType, kind: af_match_type) -> Result<DType> {
    use DType::{F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
    match (given, kind) {
        (U8 | U16 | U32, _) | (U64, AF_SHD) => Ok(U32),
        (_, AF_SHD) => {
            fail!(AF_ERR_DIFF_TYPE, "{} is not an unsigned integer dtype", dtypes::name(given))
        }
        (I8 | I16, _) => Ok(I32),
        (I32 | I64 | U64 | F32 | F64, _) => Ok(given),
        _ => Err(dtypes::unsupported(given)),
    }
}

/// The number of set bits of unsigned integers, as `U32`.
fn count_ones(words: &Array) -> Array {
    let low = words.cast(DType::U32);
    if words.dtype() == DType::U64 {
        return count_ones(&low) + count_ones(&(words >> 32).cast(DType::U32));
    }
    let of_pairs = &low - ((&low >> 1) & 0x5555_5555);
    let of_nibbles = (&of_pairs & 0x3333_3333) + ((&of_pairs >> 2) & 0x3333_3333);
    let of_bytes = (&of_nibbles + (&of_nibbles >> 4)) & 0x0F0F_0F0F;
    (of_bytes * 0x0101_0101) >> 24
}
