//! `af/image.h`: image files, filters, geometry and colour.

mod colour;
mod confidence;
mod deconvolution;
mod edges;
mod files;
mod geometry;
mod gradient;
mod histogram;
mod morphology;
mod regions;
mod smoothing;
mod statistics;
mod windows;

pub use colour::*;
pub use confidence::*;
pub use deconvolution::*;
pub use edges::*;
pub use files::*;
pub use geometry::*;
pub use gradient::*;
pub use histogram::*;
pub use morphology::*;
pub use regions::*;
pub use smoothing::*;
pub use statistics::*;
pub use windows::*;
