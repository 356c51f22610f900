//! Other crates' types and traits, each behind the feature of its name.

#[cfg(feature = "approx")]
mod approx;
#[cfg(feature = "ndarray")]
mod ndarray;
