//! The typedefs and structs of the C headers.

use std::ffi::{c_longlong, c_void};

/// A length, a stride or a position.
pub type dim_t = c_longlong;

/// An array's handle. It is a ticket, never an address.
pub type af_array = *mut c_void;

/// A random engine's handle.
pub type af_random_engine = *mut c_void;

/// An event's handle.
pub type af_event = *mut c_void;

/// The handle of a list of features.
pub type af_features = *mut c_void;

/// Evenly spaced positions along an axis. Negative ones count from its end.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct af_seq {
    /// The first position.
    pub begin: f64,
    /// The last position, which is included.
    pub end: f64,
    /// The distance between positions.
    pub step: f64,
}

/// The sequence that stands for a whole axis.
pub const af_span: af_seq = af_seq { begin: 1.0, end: 1.0, step: 0.0 };

/// Either way of giving positions.
#[derive(Clone, Copy)]
#[repr(C)]
pub union af_index_idx {
    /// An array of them.
    pub arr: af_array,
    /// A sequence.
    pub seq: af_seq,
}

/// The positions to take along one axis.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct af_index_t {
    /// The positions.
    pub idx: af_index_idx,
    /// Whether `idx` holds a sequence.
    pub isSeq: bool,
    /// Whether the sequence is a `gfor` loop's.
    pub isBatch: bool,
}
