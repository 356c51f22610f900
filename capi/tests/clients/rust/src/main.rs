//! Programs for the `arrayfire` crate, which finds libaf through `AF_PATH`.

use std::{env, f64::consts::PI};

use arrayfire::{self as af, Array, BorderType, MatProp, dim4};

fn to_vec(array: &Array<f64>) -> Vec<f64> {
    let mut values = vec![0.0; array.elements()];
    array.host(&mut values);
    values
}

fn dot(a: &Array<f64>, b: &Array<f64>) -> f64 {
    to_vec(&af::dot(a, b, MatProp::NONE, MatProp::NONE))[0]
}

fn monte_carlo_pi() {
    let points = 200_000;
    af::set_seed(1);
    let [x, y] = [(); 2].map(|()| af::randu::<f32>(dim4!(points)));
    let (inside, _) = af::sum_all(&af::lt(&(&x * &x + &y * &y), &1f32, false));
    let estimate = 4.0 * f64::from(inside) / points as f64;
    println!("pi is about {estimate:.4}");
    let standard_error = (PI * (4.0 - PI) / points as f64).sqrt();
    assert!((estimate - PI).abs() < 4.0 * standard_error);
}

fn conjugate_gradient() {
    let n = 64;
    let noise = af::randu::<f64>(dim4!(n, n)) - 0.5f64;
    let a = af::matmul(&noise, &noise, MatProp::TRANS, MatProp::NONE)
        + af::identity::<f64>(dim4!(n, n));
    let solution: Vec<f64> = (0..n).map(|i| (i as f64).sin()).collect();
    // The right-hand side is made on the host, so a wrong product cannot cancel itself out.
    // `a` is symmetric, so its columns serve as its rows.
    let products: Vec<f64> = to_vec(&a)
        .chunks(solution.len())
        .map(|row| row.iter().zip(&solution).map(|(v, s)| v * s).sum())
        .collect();

    let mut x = af::constant(0f64, dim4!(n));
    let mut residual = Array::new(&products, dim4!(n));
    let mut direction = residual.clone();
    let mut energy = dot(&residual, &residual);
    let mut steps = 0;
    while energy > 1e-22 && steps < 2 * n {
        let image = af::matmul(&a, &direction, MatProp::NONE, MatProp::NONE);
        let length = energy / dot(&direction, &image);
        x += &direction * length;
        residual -= image * length;
        let previous = std::mem::replace(&mut energy, dot(&residual, &residual));
        direction = &residual + direction * (energy / previous);
        steps += 1;
    }

    let errors: Vec<f64> = to_vec(&x).iter().zip(&solution).map(|(x, s)| (x - s).abs()).collect();
    let worst = errors.iter().copied().fold(0.0, f64::max);
    println!("conjugate gradient: {steps} steps, error {worst:.1e}");
    assert!(errors.len() == solution.len() && errors.iter().all(|&error| error < 1e-10));
}

fn assert_near(actual: &Array<f64>, expected: &[f64]) {
    let actual = to_vec(actual);
    assert_eq!(actual.len(), expected.len());
    assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "{actual:?}");
}

fn spectrum_of_a_tone() {
    let (n, pitch) = (48, 5);
    let tone = Vec::from_iter((0..n).map(|i| (2.0 * PI * (pitch * i) as f64 / n as f64).cos()));
    let heights = af::abs(&af::fft(&Array::new(&tone, dim4!(n)), 1.0, 0));
    let expected = (0..n).map(|i| if i == pitch || i == n - pitch { n as f64 / 2.0 } else { 0.0 });
    assert_near(&heights, &Vec::from_iter(expected));
}

fn direct_solve() {
    // The columns of the matrix follow one another.
    let a = Array::new(&[0.0, 1.0, 2.0, 3.0, 1.0, 0.0, 1.0, 1.0, 4.0], dim4!(3, 3));
    let b = Array::new(&[9.0, 6.0, 14.0], dim4!(3));
    assert_near(&af::solve(&a, &b, MatProp::NONE), &[1.0, 2.0, 3.0]);
}

fn speck_removal() {
    let mut pixels = [7.0; 25];
    pixels[12] = 255.0;
    let clean = af::medfilt(&Array::new(&pixels, dim4!(5, 5)), 3, 3, BorderType::SYMMETRIC);
    assert_near(&clean, &[7.0; 25]);
}

fn main() {
    assert!(af::info_string(false).contains("arrayfuse"), "another libaf was loaded");
    let backend = format!("{:?}", af::get_active_backend()).to_lowercase();
    assert_eq!(Ok(backend), env::var("ARRAYFUSE_DEVICE"));
    monte_carlo_pi();
    conjugate_gradient();
    spectrum_of_a_tone();
    direct_solve();
    speck_removal();
}
