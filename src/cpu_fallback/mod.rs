//! The CPU back end.

mod loops;
