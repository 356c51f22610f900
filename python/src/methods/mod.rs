//! The methods of arrays that are called too often to be in Python.

mod attributes;
mod numbers;
mod operators;
