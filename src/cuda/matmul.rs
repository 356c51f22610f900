//! The matrix product.

use super::{Machine, launch::Plan};
use crate::{
    error::{Error, Result},
    kernel::Kernel,
};

pub(super) fn plan(_: &Kernel, _: &Machine) -> Result<Plan> {
    Err(Error::device("matmul", "the CUDA back end has no kernel for this"))
}
