//! The C functions, called as C would call them, on the device that `ARRAYFUSE_DEVICE` names.

mod support;

mod array;
