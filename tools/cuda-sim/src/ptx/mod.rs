//! PTX as text: parsing it, and linking each kernel into one flat list of instructions.

mod lexer;
mod link;
mod parser;
mod rows;
mod syntax;

pub(crate) use link::{Linked, link};
pub(crate) use parser::parse;
pub(crate) use syntax::{Function, Instruction, Module, Operand};

use crate::error::{Error, Status};

/// The error for PTX that cannot be loaded.
pub(crate) fn invalid(line: u32, message: impl std::fmt::Display) -> Error {
    Status::INVALID_PTX.because(format!("PTX line {line}: {message}"))
}
