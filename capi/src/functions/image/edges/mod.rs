//! Edge detectors.

mod canny;
mod sobel;

pub use canny::*;
pub use sobel::*;
