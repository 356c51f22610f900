//! `af/signal.h`: Fourier transforms, filters and interpolation.

mod approx;
mod convolve;
mod fft;
mod iir;
mod median;

pub use approx::*;
pub use convolve::*;
pub use fft::*;
pub use iir::*;
pub use median::*;
