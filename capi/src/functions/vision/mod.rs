//! `af/vision.h`: finding features in images, and matching them.

mod blobs;
mod corners;
mod homography;
mod matching;

pub use blobs::*;
pub use corners::*;
pub use homography::*;
pub use matching::*;
