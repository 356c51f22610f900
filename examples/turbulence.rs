//! Decaying turbulence in two dimensions: `cargo run --release --example turbulence [-- SIDE]`.
//!
//! The method is pseudo-spectral. The state is the spectrum of the vorticity, where derivatives are products. Only the
//! advection is computed on the grid. Each product with a wavenumber runs inside the transform next to it.

mod common;

use std::{f64::consts::TAU, process::ExitCode};

use arrayfuse::{Array, Complex32, DType, Result, Rng};

/// The wavenumbers of a periodic square whose side is 2π.
struct Flow {
    side: usize,
    kx: Array,
    ky: Array,
    /// The square of each wavenumber's length, and its reciprocal but for the mean flow.
    k2: Array,
    over_k2: Array,
    /// Only the lower two thirds are kept, so that no product of two aliases onto them.
    is_kept: Array,
    viscosity: f64,
}

impl Flow {
    fn new(side: usize) -> Result<Self> {
        let spacing = (side as f64).recip();
        let kx = Array::rfftfreq(side, spacing, DType::F32)?;
        let ky = Array::fftfreq(side, spacing, DType::F32)?.unsqueeze(1)?;
        let k2 = kx.square() + ky.square();
        let (over_k2, is_kept) =
            (k2.equal(0).select(0, k2.recip()), k2.less((side as f64 / 3.0).powi(2)));
        Ok(Self { side, kx, ky, k2, over_k2, is_kept, viscosity: 12.0 * spacing * spacing })
    }

    /// The derivative along a wavenumber's axis, on the grid.
    fn slope(&self, spectrum: &Array, k: &Array) -> Result<Array> {
        (spectrum * k * Complex32::I).irfft(self.side, ..)
    }

    /// How fast the vorticity changes.
    fn rate(&self, vorticity: &Array) -> Result<Array> {
        let stream = vorticity * &self.over_k2;
        let advection = self.slope(&stream, &self.ky)? * self.slope(vorticity, &self.kx)?
            - self.slope(&stream, &self.kx)? * self.slope(vorticity, &self.ky)?;
        Ok(self.is_kept.select(-advection.rfft(..)?, 0) - self.viscosity * &self.k2 * vorticity)
    }

    /// One step of the classical Runge-Kutta method.
    fn step(&self, vorticity: &Array, dt: f64) -> Result<Array> {
        let a = self.rate(vorticity)?;
        let b = self.rate(&(vorticity + dt / 2.0 * &a))?;
        let c = self.rate(&(vorticity + dt / 2.0 * &b))?;
        let d = self.rate(&(vorticity + dt * &c))?;
        Ok(vorticity + dt / 6.0 * (a + 2.0 * (b + c) + d))
    }

    /// The mean kinetic energy, and the enstrophy, which is half the mean square of the vorticity.
    fn invariants(&self, vorticity: &Array) -> Result<[f64; 2]> {
        let [stream, field] =
            [vorticity * &self.over_k2, vorticity.clone()].map(|it| it.irfft(self.side, ..));
        let field = field?;
        let half_mean = |product: Array| {
            Ok::<_, arrayfuse::Error>(f64::from(product.mean(..)?.item::<f32>()?) / 2.0)
        };
        Ok([half_mean(stream? * &field)?, half_mean(field.square())?])
    }
}

fn turbulence() -> common::Outcome {
    let side = common::size("the side of the grid", 384)?;
    if side < 16 {
        return Err(format!("a grid of side {side} is too small to hold an eddy").into());
    }
    let flow = Flow::new(side)?;

    // Random eddies of about sixteen cells, at a mean speed of 1.
    let band = (-(flow.k2.sqrt() - side as f64 / 16.0).square() / 8.0).exp() * flow.k2.greater(0);
    let noise = Rng::new(1).normal([side, side], DType::F32)?.rfft(..)?;
    let mut vorticity = flow.is_kept.select(noise * band, 0);
    vorticity /= (2.0 * flow.invariants(&vorticity)?[0]).sqrt();

    let (first, dt) = (flow.invariants(&vorticity)?, 0.3 * TAU / side as f64);
    let (mut last, mut dissipated) = (first, 0.0);
    for _ in common::progress(2 * side) {
        vorticity = flow.step(&vorticity, dt)?;
        let next = flow.invariants(&vorticity)?;
        dissipated += dt * flow.viscosity * (last[1] + next[1]);
        last = next;
    }

    let spin = (vorticity.irfft(side, ..)? / (3.0 * last[1].sqrt())).tanh().unsqueeze(2)?;
    let [red, blue, paper] =
        [[180f32, 30., 40.], [20., 70., 150.], [250., 245., 235.]].map(Array::from);
    let ink = spin.greater(0).select(red, blue);
    common::save_png("turbulence.png", &(&paper + spin.abs() * (ink - &paper)).cast(DType::U8))?;
    let lost = first[0] - last[0];
    common::check(
        (lost / dissipated - 1.0).abs() < 0.01,
        "viscosity accounts for the lost energy, to 1%",
    )?;
    common::check(last[0] / last[1] > first[0] / first[1], "the eddies have grown")
}

fn main() -> ExitCode {
    common::run(turbulence)
}
