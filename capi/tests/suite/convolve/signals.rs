use std::array;

use af::*;
use arrayfuse::{Complex32, profile};

use super::{Grid, places};
use crate::{
    alone::alone,
    support::{Af, make},
};

fn convolved(signal: &Grid, filter: &Grid, rank: usize, mode: af_conv_mode) -> Grid {
    let (n, k) = (signal.dims, filter.dims);
    let dims = array::from_fn(|dim| match mode {
        _ if dim >= rank => n[dim].max(k[dim]),
        AF_CONV_EXPAND => n[dim] + k[dim] - 1,
        _ => n[dim],
    });
    let first = |dim: usize| if mode == AF_CONV_EXPAND { 0 } else { k[dim] / 2 };
    Grid::from_fn(dims, |at| {
        let term = |tap: [dim_t; 4]| {
            let ours =
                |dim| if dim < rank { at[dim] + first(dim) - tap[dim] } else { at[dim] % n[dim] };
            let theirs = |dim| if dim < rank { tap[dim] } else { at[dim] % k[dim] };
            signal.at(array::from_fn(ours)) * filter.at(array::from_fn(theirs))
        };
        places(array::from_fn(|dim| if dim < rank { k[dim] } else { 1 })).map(term).sum()
    })
}

fn convolve1(signal: &Af, filter: &Af, domain: af_conv_domain) -> Result<Af, af_err> {
    make!(af_convolve1(signal.0, filter.0, AF_CONV_DEFAULT, domain))
}

#[test]
fn convolutions_have_arrayfires_centre_and_batches() {
    for (rank, mode, signal, filter) in [
        (1, AF_CONV_DEFAULT, [5, 2, 1, 1], [3, 1, 1, 1]),
        (1, AF_CONV_DEFAULT, [2, 1, 1, 1], [6, 1, 1, 1]),
        (2, AF_CONV_DEFAULT, [4, 3, 1, 1], [2, 3, 1, 1]),
        (3, AF_CONV_EXPAND, [3, 2, 2, 2], [2, 1, 2, 1]),
        (1, AF_CONV_EXPAND, [4, 1, 1, 1], [2, 3, 1, 1]),
        (2, AF_CONV_DEFAULT, [3, 3, 2, 1], [2, 2, 1, 3]),
        (1, AF_CONV_DEFAULT, [9, 2, 1, 1], [130, 2, 1, 1]),
    ] {
        let (signal, filter) = (Grid::varied(signal), Grid::varied(filter));
        let (x, h) = (signal.handle(), filter.handle());
        let (x, h, auto) = (x.0, h.0, AF_CONV_AUTO);
        let results = match rank {
            1 => [make!(af_convolve1(x, h, mode, auto)), make!(af_fft_convolve1(x, h, mode))],
            2 => [make!(af_convolve2(x, h, mode, auto)), make!(af_fft_convolve2(x, h, mode))],
            _ => [make!(af_convolve3(x, h, mode, auto)), make!(af_fft_convolve3(x, h, mode))],
        };
        let expected = convolved(&signal, &filter, rank, mode);
        results.into_iter().for_each(|actual| expected.assert_is(&actual.unwrap()));
    }
}

#[test]
fn a_separable_filter_is_the_product_of_its_vectors() {
    let (signal, down, across) = (Grid::varied([3, 4, 2, 1]), [1.0, 2.0], [3.0, 0.0, -1.0]);
    let filter = Grid::from_fn([2, 3, 1, 1], |[i, j, ..]| down[i as usize] * across[j as usize]);
    let (down, across, x) = (Af::new(&down, &[1, 2]), Af::column(&across), signal.handle());
    let actual = make!(af_convolve2_sep(down.0, across.0, x.0, AF_CONV_DEFAULT)).unwrap();
    convolved(&signal, &filter, 2, AF_CONV_DEFAULT).assert_is(&actual);

    let two = Af::column(&[2.0f64]);
    let scaled = make!(af_convolve2_sep(two.0, two.0, x.0, AF_CONV_EXPAND)).unwrap();
    Grid::from_fn(signal.dims, |at| 4.0 * signal.at(at)).assert_is(&scaled);
    assert_eq!(
        make!(af_convolve2_sep(two.0, across.0, x.0, AF_CONV_EXPAND)).unwrap_err(),
        AF_ERR_ARG
    );
}

#[test]
fn a_fir_filter_is_causal_and_one_launch() {
    alone(&[], || {
        // A short sum fuses only if it has at least 256 results.
        let x = Af::column(&[1.0f32, 2.0, 3.0].repeat(100));
        let taps = Af::column(&[1.0f32, 10.0]);
        let y = make!(af_fir(taps.0, x.0)).unwrap();
        let (items, counts) = profile(|| Ok(y.items::<f32>())).unwrap();
        assert_eq!(items[..4], [1.0, 12.0, 23.0, 31.0]);
        assert_eq!((items.len(), counts.launches), (300, 1));
    });
}

#[test]
fn the_domain_decides_how_integers_are_rounded() {
    let (x, h) = (Af::column(&[10u8, 21, 200]), Af::column(&[1.5f32, 0.25]));
    // The sums are 34, 305.25 and 50. In the frequency domain the filter is 1 and 0.
    assert_eq!(convolve1(&x, &h, AF_CONV_SPATIAL).unwrap().items::<u8>(), [34, 49, 50]);
    assert_eq!(convolve1(&x, &h, AF_CONV_FREQ).unwrap().items::<u8>(), [21, 200, 0]);

    let truths = Af::column(&[true, true, false]);
    let counts = convolve1(&truths, &Af::column(&[1.0f32, 1.0]), AF_CONV_AUTO).unwrap();
    assert_eq!((counts.dtype(), counts.bytes()), (b8, vec![2, 1, 0]));
}

#[test]
fn a_negative_sum_wraps_in_every_unsigned_dtype() {
    let difference = Af::column(&[1.0f32, -1.0]);
    let steps = |x: Af| convolve1(&x, &difference, AF_CONV_SPATIAL).unwrap();
    assert_eq!(steps(Af::column(&[1u16, 3])).items::<u16>(), [2, u16::MAX - 2]);
    assert_eq!(steps(Af::column(&[1u32, 3])).items::<u32>(), [2, u32::MAX - 2]);
    assert_eq!(steps(Af::column(&[0u64, 3 << 62, 0, 3])).items::<u64>()[0], 3 << 62);
    assert_eq!(steps(Af::column(&[1u64, 3])).items::<u64>(), [2, u64::MAX - 2]);
}

#[test]
fn iir_without_feedback_is_fir() {
    let (b, a) = (Af::column(&[true, true]), Af::column(&[true]));
    let counts = make!(af_iir(b.0, a.0, Af::column(&[true, true, false]).0)).unwrap();
    assert_eq!((counts.dtype(), counts.bytes()), (b8, vec![1, 2, 1]));

    let (b, a) = (Af::new(&[2.0, 4.0, 3.0, 0.0], &[2, 2]), Af::new(&[2.0, -1.0], &[1, 2]));
    let y = make!(af_iir(b.0, a.0, Af::column(&[1.0, 10.0]).0)).unwrap();
    assert_eq!((y.dims(), y.items::<f64>()), ([2, 2, 1, 1], vec![1.0, 12.0, -3.0, -30.0]));
}

#[test]
fn a_long_filter_leaves_whole_numbers_whole() {
    let (signal, filter) = (Grid::varied([9, 2, 1, 1]), Grid::varied([130, 2, 1, 1]));
    let integers = |grid: &Grid| Vec::from_iter(grid.items.iter().map(|&item| item as i32));
    let [x, h] = [&signal, &filter].map(|grid| Af::new(&integers(grid), &grid.dims));
    let expected = integers(&convolved(&signal, &filter, 1, AF_CONV_DEFAULT));
    assert_eq!(convolve1(&x, &h, AF_CONV_SPATIAL).unwrap().items::<i32>(), expected);
}

#[test]
fn a_complex_filter_gives_a_real_signal_its_magnitude() {
    let (real, complex) = (Af::column(&[2.0f32]), Af::column(&[Complex32::new(3.0, 4.0)]));
    assert_eq!(convolve1(&real, &complex, AF_CONV_AUTO).unwrap().items::<f32>(), [10.0]);
    let product = convolve1(&complex, &complex, AF_CONV_AUTO).unwrap();
    assert_eq!(product.items::<Complex32>(), [Complex32::new(-7.0, 24.0)]);
}

#[test]
fn misfits_are_refused() {
    let grid = |dims| Grid::varied(dims).handle();
    let (column, matrix, none) = (grid([3, 1, 1, 1]), grid([3, 2, 1, 1]), grid([0, 1, 1, 1]));
    assert_eq!(convolve1(&matrix, &none, AF_CONV_AUTO).unwrap().dims(), [3, 2, 1, 1]);
    assert_eq!(
        make!(af_convolve3(matrix.0, column.0, AF_CONV_EXPAND, AF_CONV_AUTO)).unwrap().dims(),
        [5, 2, 1, 1]
    );
    for refused in [
        convolve1(&matrix, &none, AF_CONV_FREQ),
        convolve1(&matrix, &grid([3, 3, 1, 1]), AF_CONV_AUTO),
        convolve1(&matrix, &grid([3, 1, 2, 1]), AF_CONV_SPATIAL),
        convolve1(&matrix, &column, 3),
        make!(af_fft_convolve1(matrix.0, column.0, 2)),
        make!(af_fft_convolve2(matrix.0, column.0, AF_CONV_DEFAULT)),
        make!(af_convolve2_sep(column.0, column.0, column.0, AF_CONV_DEFAULT)),
        make!(af_fir(column.0, none.0)),
    ] {
        assert_eq!(refused.unwrap_err(), AF_ERR_ARG);
    }
    let halves = Af::column(&[arrayfuse::f16::ONE]);
    assert_eq!(convolve1(&halves, &column, AF_CONV_AUTO).unwrap_err(), AF_ERR_TYPE);
}
