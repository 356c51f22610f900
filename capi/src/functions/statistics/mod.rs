//! `af/statistics.h`: moments, and statistics of rank.

mod moments;
mod ranks;
mod sample;

pub use moments::*;
pub use ranks::*;
