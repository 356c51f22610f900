//! Lists of features, corner detectors, matching and homographies.

use std::ptr;

use af::*;

use crate::{
    image_filters::{Image, assert_near, bytes_as_b8, square},
    support::{Af, call, get, make},
};

/// The x, y and score of each feature. The list is released.
fn listed(features: Result<af_features, af_err>) -> Vec<[f32; 3]> {
    let features = features.unwrap();
    let read = |lent: Result<af_array, af_err>| {
        make!(af_retain_array(lent.unwrap())).unwrap().items::<f32>()
    };
    let count = get!(af_get_features_num(features)).unwrap() as usize;
    let x = read(get!(af_get_features_xpos(features)));
    let y = read(get!(af_get_features_ypos(features)));
    let score = read(get!(af_get_features_score(features)));
    assert_eq!(read(get!(af_get_features_orientation(features))), vec![0.0; count]);
    assert_eq!(read(get!(af_get_features_size(features))), vec![1.0; count]);
    call!(af_release_features(features)).unwrap();
    (0..count).map(|it| [x[it], y[it], score[it]]).collect()
}

#[test]
fn a_list_of_features_owns_its_arrays() {
    let features = get!(af_create_features(3)).unwrap();
    let retained = get!(af_retain_features(features)).unwrap();
    let lent = get!(af_get_features_xpos(features)).unwrap();
    assert_eq!(get!(af_get_features_xpos(features)), Ok(lent));
    call!(af_release_features(features)).unwrap();

    assert_eq!(get!(af_get_elements(lent)), Err(AF_ERR_INVALID_ARRAY));
    assert_eq!(get!(af_get_features_num(features)), Err(AF_ERR_ARG));
    assert_eq!(call!(af_release_features(features)), Err(AF_ERR_ARG));
    let sizes = get!(af_get_features_size(retained)).unwrap();
    assert_eq!(get!(af_get_elements(sizes)), Ok(3));
    call!(af_release_features(retained)).unwrap();
    assert_eq!(get!(af_retain_features(ptr::null_mut())), Err(AF_ERR_ARG));
    assert_eq!(get!(af_create_features(-1)), Err(AF_ERR_SIZE));
}

/// A black image of 14 rows and 30 columns, but for some pixels: each a row, a column and a value.
fn dots(dots: &[(isize, isize, f32)]) -> Af {
    let value = |i, j| dots.iter().find(|dot| (dot.0, dot.1) == (i, j)).map_or(0.0, |dot| dot.2);
    Image::new(14, 30, value).array()
}

#[test]
fn fast_lists_pixels_that_stand_out_from_an_arc() {
    // All 16 pixels around a dot differ from it, and each scores what exceeds the threshold.
    let image = dots(&[(8, 6, 50.0), (8, 7, 40.0), (5, 22, -30.0), (6, 14, 20.0)]);
    let fast = |non_max, ratio| listed(get!(af_fast(image.0, 20.0, 9, non_max, ratio, 3)));
    let all = [[22.0, 5.0, 160.0], [6.0, 8.0, 480.0], [7.0, 8.0, 320.0]];
    assert_eq!(fast(false, 1.0), all);
    assert_eq!(fast(true, 1.0), all[..2]);
    assert_eq!(fast(true, 0.001), all[..1]);

    // Two pixels of the circle are as bright as its centre, which leaves an arc of 11 across its start.
    let image = dots(&[(7, 9, 50.0), (7, 12, 50.0), (10, 9, 50.0)]);
    let has_centre = |length| {
        listed(get!(af_fast(image.0, 20.0, length, false, 1.0, 3))).contains(&[9.0, 7.0, 420.0])
    };
    assert!(has_centre(11) && !has_centre(12));
    assert_eq!(get!(af_fast(image.0, 20.0, 8, true, 1.0, 3)), Err(AF_ERR_ARG));
}

#[test]
fn a_single_row_has_no_corners() {
    let row = Image::noise(1, 12).array();
    assert!(listed(get!(af_fast(row.0, 1.0, 9, true, 1.0, 0))).is_empty());
    assert!(listed(get!(af_harris(row.0, 5, 0.0, 1.0, 0, 0.04))).is_empty());
    assert!(listed(get!(af_susan(row.0, 2, 1.0, 9.0, 1.0, 2))).is_empty());
}

#[test]
fn harris_lists_the_best_or_all_that_are_good_enough() {
    // Around a dot of 6h, each slope is 3h at two pixels. Their mean square over 3 by 3 is 2h².
    let image = dots(&[(5, 8, 6.0), (8, 15, 18.0), (6, 23, 12.0)]);
    let score = |h: f32| (2.0 * h * h).powi(2) * (1.0 - 4.0 * 0.04);
    let all = [[8.0, 5.0, score(1.0)], [15.0, 8.0, score(3.0)], [23.0, 6.0, score(2.0)]];
    let harris = |most, least| listed(get!(af_harris(image.0, most, least, 0.0, 3, 0.04))).concat();
    assert_near(&harris(500, 1e5), &all.concat(), 1e-3);
    assert_near(&harris(1, 1e5), &all[1], 1e-3);
    assert_near(&harris(0, 10.0), &all[1..].concat(), 1e-3);
    // The weakest scores 3.36.
    assert_near(&harris(0, 3.5), &all[1..].concat(), 1e-3);
    assert_eq!(harris(0, 1e5), []);
    assert_eq!(get!(af_harris(image.0, 1, 1.0, 0.0, 0, 0.04)), Err(AF_ERR_ARG));
}

#[test]
fn susan_finds_the_corners_of_a_rectangle() {
    // Within a radius of 2 lie 9 pixels. At a corner, 4 of them are like the centre.
    let is_lit = |i, j| (4..9).contains(&i) && (5..21).contains(&j);
    let image = Image::new(14, 30, |i, j| if is_lit(i, j) { 200.0 } else { 0.0 }).array();
    let found = listed(get!(af_susan(image.0, 2, 32.0, 5.5, 0.05, 2)));
    assert_eq!(found, [[4.0, 5.0, 1.5], [8.0, 5.0, 1.5], [4.0, 20.0, 1.5], [8.0, 20.0, 1.5]]);
    assert_eq!(get!(af_susan(image.0, 3, 32.0, 5.5, 0.05, 2)), Err(AF_ERR_ARG));
}

#[test]
fn dog_subtracts_two_blurs() {
    let image = Image::noise(5, 4);
    let blurred = |i, j, radius: isize| {
        let sigma = (2 * radius + 1) as f32 / 4.0;
        let weight = |(di, dj)| (-((di * di + dj * dj) as f32) / (2.0 * sigma * sigma)).exp();
        let term = |(di, dj)| weight((di, dj)) * image.get(i + di, j + dj).unwrap_or(0.0);
        square(radius).map(term).sum::<f32>() / square(radius).map(weight).sum::<f32>()
    };
    let array = image.array();
    let expected = image.map(|i, j| blurred(i, j, 1) - blurred(i, j, 2));
    assert_near(&make!(af_dog(array.0, 1, 2)).unwrap().items(), &expected, 1e-4);
    assert_eq!(make!(af_dog(array.0, 1, -1)).unwrap_err(), AF_ERR_SIZE);
}

#[test]
fn a_blur_may_be_far_wider_than_the_image() {
    // The wide blur spreads each pixel so thinly that nothing is left of it.
    let image = Image::noise(5, 4);
    let array = image.array();
    assert_near(&make!(af_dog(array.0, 0, 1 << 20)).unwrap().items(), &image.pixels, 1e-6);
    assert_eq!(make!(af_dog(array.0, 0, (1 << 20) + 1)).unwrap_err(), AF_ERR_SIZE);
}

#[test]
fn a_template_is_compared_with_the_window_that_starts_at_each_pixel() {
    let (image, template) = (Image::noise(5, 4), [3f32, 9.0, 1.0, 20.0, 7.0, 8.0]);
    let batch = Af::new(&[vec![0.0; 20], image.pixels.clone()].concat(), &[5, 4, 1, 2]);
    let array = Af::new(&template, &[2, 3]);
    for kind in AF_SAD..=AF_LSSD {
        let expected = image.map(|i, j| {
            let window = (0..6).map(|tap| image.get(i + tap % 2, j + tap / 2).unwrap_or(0.0));
            let mean = window.clone().sum::<f32>() / 6.0;
            let differences = window.zip(template).map(|(pixel, wanted)| match kind {
                AF_ZSAD | AF_ZSSD => (pixel - mean) - (wanted - 8.0),
                AF_LSAD | AF_LSSD => pixel - wanted * mean / 8.0,
                _ => pixel - wanted,
            });
            differences.map(|it| if kind < AF_SSD { it.abs() } else { it * it }).sum()
        });
        let distances = make!(af_match_template(batch.0, array.0, kind)).unwrap();
        assert_eq!(distances.dims(), [5, 4, 1, 2]);
        assert_near(&distances.items()[20..], &expected, 2e-3);
    }
    assert_eq!(make!(af_match_template(batch.0, array.0, AF_NCC)).unwrap_err(), AF_ERR_ARG);
}

#[test]
fn a_b8_pixel_is_its_byte() {
    let (row, template) = (bytes_as_b8(&[-4, 7, 90], [1, 3]), bytes_as_b8(&[7, 90], [1, 2]));
    let distances = make!(af_match_template(row.0, template.0, AF_SAD)).unwrap();
    assert_eq!(distances.items::<f32>(), [94.0, 0.0, 173.0]);
    let detail = make!(af_dog(row.0, 0, 1 << 20)).unwrap();
    assert_near(&detail.items(), &[-4.0, 7.0, 90.0], 1e-5);

    let dot = Vec::from_iter((0..14 * 30).map(|place| if place == 6 * 14 + 8 { 50 } else { 0 }));
    let image = bytes_as_b8(&dot, [14, 30]);
    assert_eq!(listed(get!(af_fast(image.0, 20.0, 9, true, 1.0, 3))), [[6.0, 8.0, 480.0]]);
    assert_eq!(listed(get!(af_susan(image.0, 2, 8.0, 5.5, 0.05, 2))), [[8.0, 6.0, 4.0]]);
}

#[test]
fn the_nearest_descriptors_come_first() {
    // Each row is a descriptor. The queries are (10, 10) and (250, 0).
    let query = Af::new(&[10u8, 250, 10, 0], &[2, 2]);
    let train = Af::new(&[13u8, 5, 255, 13, 10, 0], &[3, 2]);
    let nearest = |count, kind| {
        let found = make!(2, af_nearest_neighbour(query.0, train.0, 1, count, kind));
        found.map(|(indices, distances)| (indices.items::<u32>(), distances.items::<u32>()))
    };
    assert_eq!(nearest(2, AF_SAD), Ok((vec![1, 0, 2, 0], vec![5, 6, 5, 250])));
    assert_eq!(nearest(1, AF_SSD), Ok((vec![0, 2], vec![18, 25])));
    assert_eq!(nearest(4, AF_SSD), Err(AF_ERR_SIZE));
    assert_eq!(nearest(1, AF_ZSAD), Err(AF_ERR_ARG));
}

#[test]
fn the_hamming_distance_counts_all_64_bits() {
    let query = Af::column(&[u64::MAX, 0]);
    let train = Af::new(&[0, u64::MAX, u64::MAX >> 3, 0b101, 0xFF, 0], &[2, 3]);
    let (indices, distances) = make!(2, af_hamming_matcher(query.0, train.0, 0, 3)).unwrap();
    assert_eq!(indices.items::<u32>(), [1, 2, 0]);
    assert_eq!(distances.items::<u32>(), [5, 56, 128]);
    let floats = Af::column(&[1f32, 2.0]);
    let refusal = make!(2, af_hamming_matcher(floats.0, floats.0, 0, 1));
    assert_eq!(refusal.unwrap_err(), AF_ERR_DIFF_TYPE);
}

#[test]
fn a_homography_ignores_wrong_pairs() {
    // Each point is divided by a power of two, so its partner is exact. Many lie on one line.
    let map = [1.5f32, 0.25, 10.0, -0.5, 2.0, 4.0, 0.125, 0.0, 1.0];
    let from =
        Vec::from_iter((0..20).map(|it| [((8 << (it % 5)) - 8) as f32, (it * it * 7 % 89) as f32]));
    let to = Vec::from_iter(from.iter().enumerate().map(|(it, [x, y])| {
        let row = |start: usize| map[start] * x + map[start + 1] * y + map[start + 2];
        let error = if it % 7 == 0 { 40.0 + it as f32 } else { 0.0 };
        [row(0) / row(6) + error, row(3) / row(6)]
    }));
    let fit = |count: usize, method| {
        let [a, b, c, d] = [(&from, 0), (&from, 1), (&to, 0), (&to, 1)].map(|(points, axis)| {
            Af::column(&Vec::from_iter(points[..count].iter().map(|point| point[axis])))
        });
        let (found, inliers) =
            get!(2, af_homography(a.0, b.0, c.0, d.0, method, 0.5, 100, f32)).unwrap();
        (Af(found).items::<f32>(), inliers)
    };
    call!(af_set_seed(1)).unwrap();
    for method in [AF_HOMOGRAPHY_RANSAC, AF_HOMOGRAPHY_LMEDS] {
        let (found, inliers) = fit(20, method);
        assert_near(&found, &map, 1e-5);
        assert_eq!(inliers, 17);
    }
    assert_eq!(fit(3, AF_HOMOGRAPHY_RANSAC), (vec![0.0; 9], 0));
}
