//! Convolutions and their kin, against sums that follow the definitions.

mod deconvolution;
mod patches;
mod signals;

use af::dim_t;

use crate::support::Af;

/// Column-major numbers on the host.
struct Grid {
    dims: [dim_t; 4],
    items: Vec<f64>,
}

impl Grid {
    fn from_fn(dims: [dim_t; 4], item: impl FnMut([dim_t; 4]) -> f64) -> Self {
        Self { dims, items: places(dims).map(item).collect() }
    }

    /// Small whole numbers with no symmetry.
    fn varied(dims: [dim_t; 4]) -> Self {
        Self::from_fn(dims, |[i, j, k, l]| {
            ((i * i + 3 * i * j + 2 * j + 5 * k + 3 * l + 1) % 11) as f64
        })
    }

    /// 0 outside the grid.
    fn at(&self, place: [dim_t; 4]) -> f64 {
        let is_inside = (0..4).all(|dim| (0..self.dims[dim]).contains(&place[dim]));
        let offset = (0..4).rev().fold(0, |offset, dim| offset * self.dims[dim] + place[dim]);
        if is_inside { self.items[offset as usize] } else { 0.0 }
    }

    fn handle(&self) -> Af {
        Af::new(&self.items, &self.dims)
    }

    #[track_caller]
    fn assert_is(&self, actual: &Af) {
        assert_eq!(actual.dims(), self.dims);
        assert_near(&actual.items(), &self.items, 1e-9);
    }
}

fn places([d0, d1, d2, d3]: [dim_t; 4]) -> impl Iterator<Item = [dim_t; 4]> {
    (0..d0 * d1 * d2 * d3)
        .map(move |n| [n % d0, n / d0 % d1, n / (d0 * d1) % d2, n / (d0 * d1 * d2)])
}

#[track_caller]
fn assert_near(actual: &[f64], expected: &[f64], tolerance: f64) {
    let is_near = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near && actual.len() == expected.len(), "{actual:?} is not {expected:?}");
}
