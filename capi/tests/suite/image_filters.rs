//! Smoothing and edge detectors, beside plain loops and values worked by hand.

use af::*;

use crate::support::{Af, make};

/// A grey image on the host.
#[derive(Clone)]
pub struct Image {
    pub rows: isize,
    pub cols: isize,
    pub pixels: Vec<f32>,
}

impl Image {
    pub fn new(rows: isize, cols: isize, pixel: impl Fn(isize, isize) -> f32) -> Self {
        let pixels = (0..rows * cols).map(|place| pixel(place % rows, place / rows)).collect();
        Self { rows, cols, pixels }
    }

    /// Whole numbers below 32, in no order.
    pub fn noise(rows: isize, cols: isize) -> Self {
        Self::new(rows, cols, |i, j| ((i * i * 7 + j * j * 13 + i * j * 5 + i * 3) % 32) as f32)
    }

    pub fn get(&self, i: isize, j: isize) -> Option<f32> {
        let is_inside = (0..self.rows).contains(&i) && (0..self.cols).contains(&j);
        is_inside.then(|| self.pixels[(j * self.rows + i) as usize])
    }

    /// The nearest pixel.
    pub fn at(&self, i: isize, j: isize) -> f32 {
        self.get(i.clamp(0, self.rows - 1), j.clamp(0, self.cols - 1)).unwrap()
    }

    pub fn map(&self, pixel: impl Fn(isize, isize) -> f32) -> Vec<f32> {
        Self::new(self.rows, self.cols, pixel).pixels
    }

    pub fn array(&self) -> Af {
        Af::new(&self.pixels, &[self.rows as dim_t, self.cols as dim_t])
    }
}

/// The steps to each pixel of a square window.
pub fn square(radius: isize) -> impl Iterator<Item = (isize, isize)> + Clone {
    (-radius..=radius).flat_map(move |j| (-radius..=radius).map(move |i| (i, j)))
}

#[track_caller]
pub fn assert_near(actual: &[f32], expected: &[f32], tolerance: f32) {
    let is_near = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near && actual.len() == expected.len(), "{actual:?} is not {expected:?}");
}

#[test]
fn a_gaussian_kernel_adds_up_to_one() {
    // A sigma of 0 is a quarter of the length. Two columns lie equally far from the centre.
    let kernel = make!(af_gaussian_kernel(3, 2, 0.0, 1e-3)).unwrap();
    let side = (-0.5 / 0.75f32.powi(2)).exp();
    let column = [side, 1.0, side].map(|height| height / (2.0 + 4.0 * side));
    assert_eq!(kernel.dims(), [3, 2, 1, 1]);
    assert_near(&kernel.items(), &column.repeat(2), 1e-7);
    assert_eq!(make!(af_gaussian_kernel(-3, 3, 1.0, 1.0)).unwrap_err(), AF_ERR_SIZE);
}

#[test]
fn the_bilateral_filter_weights_by_distance_and_likeness() {
    let image = Image::noise(5, 4);
    let array = image.array();
    // The second window has more taps than one kernel takes.
    for (sigma, radius) in [(1.0, 1), (2.0, 3)] {
        let expected = image.map(|i, j| {
            let weighted = square(radius).map(|(di, dj)| {
                let value = image.at(i + di, j + dj);
                let distance = (di * di + dj * dj) as f32 / (sigma * sigma);
                (value, (-0.5 * (distance + (value - image.at(i, j)).powi(2) / 81.0)).exp())
            });
            weighted.clone().map(|(value, weight)| value * weight).sum::<f32>()
                / weighted.map(|(_, weight)| weight).sum::<f32>()
        });
        let smooth = make!(af_bilateral(array.0, sigma, 9.0, false)).unwrap();
        assert_near(&smooth.items(), &expected, 1e-4);
    }
    let same = make!(af_bilateral(array.0, 1.0, 0.0, false)).unwrap();
    assert_near(&same.items(), &image.pixels, 1e-5);
}

#[test]
fn mean_shift_follows_each_pixel_until_it_rests() {
    let image = Image::noise(6, 5);
    let expected = image.map(|mut i, mut j| {
        let mut value = image.at(i, j);
        for _ in 0..3 {
            let near = square(1).filter_map(|(di, dj)| {
                Some([(i + di) as f32, (j + dj) as f32, image.get(i + di, j + dj)?])
            });
            let like = Vec::from_iter(near.filter(|pixel| (pixel[2] - value).abs() <= 12.0));
            let [new_i, new_j, new_value] = [0, 1, 2].map(|part| {
                (like.iter().map(|pixel| pixel[part]).sum::<f32>() * (like.len() as f32).recip())
                    .trunc()
            });
            let travel = (new_i - i as f32).abs() + (new_j - j as f32).abs();
            let rests = travel == 0.0 || travel + (new_value - value).powi(2) <= 1.0;
            (i, j, value) = (new_i as isize, new_j as isize, new_value);
            if rests {
                break;
            }
        }
        value
    });
    let batch = Af::new(&[vec![8.0; 30], image.pixels.clone()].concat(), &[6, 5, 2]);
    let shifted = make!(af_mean_shift(batch.0, 1.0, 12.0, 3, false)).unwrap();
    assert_eq!(shifted.items::<f32>()[30..], expected);
    assert_eq!(make!(af_mean_shift(batch.0, 1.0, 12.0, 3, true)).unwrap_err(), AF_ERR_SIZE);
}

#[test]
fn mean_shift_compares_whole_colours() {
    // Each row's pixels are alike. The rows differ only in blue.
    let channels = [[10u8, 10, 14, 14], [20, 20, 20, 20], [0, 90, 2, 92]];
    let image = Af::new(&channels.concat(), &[2, 2, 3]);
    let shifted = make!(af_mean_shift(image.0, 1e9, 5.0, 1, true)).unwrap();
    assert_eq!(shifted.items::<u8>(), [[12; 4], [20; 4], [1, 91, 1, 91]].concat());
}

/// One step of 0.125 with a conductance of 1, pixel after pixel and in place.
fn diffuse(image: &mut Image, flux: af_flux_function, equation: af_diffusion_eq) {
    let (rows, cols) = (image.rows, image.cols);
    let slopes = image.map(|i, j| {
        let span = |at: isize, len: isize| ((at + 1).min(len - 1) - (at - 1).max(0)) as f32;
        ((image.at(i + 1, j) - image.at(i - 1, j)) / span(i, rows)).powi(2)
            + ((image.at(i, j + 1) - image.at(i, j - 1)) / span(j, cols)).powi(2)
    });
    let edge = 2.0 * slopes.iter().sum::<f32>() / slopes.len() as f32;
    for (i, j) in (1..cols - 1).flat_map(|j| (1..rows - 1).map(move |i| (i, j))) {
        let sides = [(1, 0), (-1, 0), (0, 1), (0, -1)].map(|(di, dj)| {
            let rise = image.at(i + di, j + dj) - image.at(i, j);
            let across = |i, j| image.at(i + dj, j + di) - image.at(i - dj, j - di);
            let slope = rise.powi(2) + ((across(i, j) + across(i + di, j + dj)) / 4.0).powi(2);
            let inflow = match (equation, flux) {
                (AF_DIFFUSION_MCDE, _) => rise / (slope + 1e-10).sqrt() * (-slope / edge).exp(),
                (_, AF_FLUX_QUADRATIC) => rise / (1.0 + slope / edge),
                _ => rise * (-slope / edge).exp(),
            };
            (rise, inflow)
        });
        let mut rate: f32 = sides.iter().map(|side| side.1).sum();
        if equation == AF_DIFFUSION_MCDE {
            let upwind = sides.iter().filter(|side| side.0 * rate > 0.0);
            rate *= upwind.map(|side| side.0.powi(2)).sum::<f32>().sqrt();
        }
        image.pixels[(j * rows + i) as usize] += 0.125 * rate;
    }
}

#[test]
fn diffusion_updates_the_inner_pixels_in_turn() {
    for (flux, equation) in [
        (AF_FLUX_DEFAULT, AF_DIFFUSION_DEFAULT),
        (AF_FLUX_QUADRATIC, AF_DIFFUSION_GRAD),
        (AF_FLUX_QUADRATIC, AF_DIFFUSION_MCDE),
    ] {
        let mut image = Image::noise(9, 8);
        let array = image.array();
        let smooth = make!(af_anisotropic_diffusion(array.0, 0.125, 1.0, 2, flux, equation));
        (0..2).for_each(|_| diffuse(&mut image, flux, equation));
        assert_near(&smooth.unwrap().items(), &image.pixels, 1e-4);
    }
    let flat = Image::new(9, 8, |_, _| 3.0).array();
    let same = make!(af_anisotropic_diffusion(flat.0, 0.125, 1.0, 1, 0, 0)).unwrap();
    assert_eq!(same.items::<f32>(), [3.0; 72]);
    let refusal = make!(af_anisotropic_diffusion(flat.0, 0.125, 0.0, 1, 0, 0));
    assert_eq!(refusal.unwrap_err(), AF_ERR_ARG);
}

#[test]
fn sobel_mirrors_the_image_and_signs_integers() {
    let image = Af::new(&[9u8, 4, 1, 0, 0, 0, 2, 2, 7], &[3, 3]);
    let (along0, along1) = make!(2, af_sobel_operator(image.0, 3)).unwrap();
    assert_eq!(along0.items::<i32>(), [0, -16, 0, 0, -3, 0, 0, 10, 0]);
    assert_eq!(along1.items::<i32>(), [0, 0, 0, -18, -5, 8, 0, 0, 0]);
    assert_eq!(make!(2, af_sobel_operator(image.0, 5)).unwrap_err(), AF_ERR_ARG);

    let row = Af::new(&[1u8, 2, 4], &[1, 3]);
    let (along0, along1) = make!(2, af_sobel_operator(row.0, 3)).unwrap();
    assert_eq!((along0.items::<i32>(), along1.items::<i32>()), (vec![0; 3], vec![0, 12, 0]));
}

/// A `b8` matrix that holds these bytes.
pub fn bytes_as_b8(bytes: &[i8], dims: [dim_t; 2]) -> Af {
    assert_eq!(bytes.len() as dim_t, dims[0] * dims[1]);
    make!(af_create_array(bytes.as_ptr().cast(), 2, dims.as_ptr(), b8)).unwrap()
}

#[test]
fn a_b8_pixel_is_its_byte() {
    let row = bytes_as_b8(&[-4, -2, 90], [1, 3]);
    assert_eq!(make!(2, af_sobel_operator(row.0, 3)).unwrap().1.items::<i32>(), [0, 376, 0]);
    let same = make!(af_bilateral(row.0, 1.0, 0.0, false)).unwrap();
    assert_near(&same.items(), &[-4.0, -2.0, 90.0], 1e-4);
    let shifted = make!(af_mean_shift(row.0, 1.0, 5.0, 1, false)).unwrap();
    assert_eq!((shifted.dtype(), shifted.bytes()), (b8, vec![253, 253, 90]));
}

/// The columns in which `row` of a mask with 16 rows is true.
fn marked(mask: &Af, row: usize) -> Vec<usize> {
    let columns = mask.items::<bool>();
    columns.chunks(16).enumerate().filter(|(_, column)| column[row]).map(|(j, _)| j).collect()
}

#[test]
fn canny_keeps_the_weak_edges_that_join_strong_ones() {
    // A bright line has an edge two pixels to each side. The first line is faint. The second, at the
    // far end of a wide image, is as faint in row 12 but brightens towards row 4.
    let image = Image::new(16, 60, |i, j| match j {
        10 => 100.0,
        55 => 100.0 + 20.0 * (12 - i.clamp(4, 12)) as f32,
        _ => 0.0,
    })
    .array();
    let edges = |method, low, high| make!(af_canny(image.0, method, low, high, 3, false));
    assert_eq!(marked(&edges(AF_CANNY_THRESHOLD_MANUAL, 0.2, 0.8).unwrap(), 12), [53, 57]);
    assert_eq!(marked(&edges(AF_CANNY_THRESHOLD_MANUAL, 0.7, 0.8).unwrap(), 12), []);
    assert_eq!(marked(&edges(AF_CANNY_THRESHOLD_MANUAL, 0.2, 0.3).unwrap(), 12), [8, 12, 53, 57]);
    assert_eq!(edges(2, 0.2, 0.8).unwrap_err(), AF_ERR_ARG);
}

#[test]
fn a_threshold_of_zero_marks_only_ridges() {
    // With no noise, Otsu's method puts the threshold at 0.
    let image = Image::new(16, 60, |_, j| if j == 30 { 200.0 } else { 0.0 }).array();
    for (method, low, high) in [
        (AF_CANNY_THRESHOLD_AUTO_OTSU, 0.5, 0.0),
        (AF_CANNY_THRESHOLD_MANUAL, 0.0, 0.5),
        (AF_CANNY_THRESHOLD_MANUAL, 0.0, 0.0),
    ] {
        let edges = make!(af_canny(image.0, method, low, high, 3, false)).unwrap();
        assert_eq!((marked(&edges, 0), marked(&edges, 8)), (vec![], vec![28, 32]));
    }
}

#[test]
fn otsu_parts_edges_from_ripples_at_any_brightness() {
    for (brightness, expected) in [(200.0, &[28, 32][..]), (0.2, &[28, 32]), (0.0, &[])] {
        let lines = |_, j| match j {
            10 => 0.05 * brightness,
            30 => brightness,
            _ => 0.0,
        };
        let image = Image::new(16, 60, lines).array();
        let edges = make!(af_canny(image.0, AF_CANNY_THRESHOLD_AUTO_OTSU, 0.9, 0.0, 3, false));
        assert_eq!(marked(&edges.unwrap(), 8), expected, "{brightness}");
    }
}
