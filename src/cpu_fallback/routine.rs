//! What a skeleton makes of a kernel, and what it is given each time that it runs.

use super::pointer;
use crate::{
    dtype::Scalar,
    error::Result,
    kernel::{Address, Arguments, Executable, Kernel},
};

/// A skeleton that has been fitted to one kernel's lengths and strides.
pub(super) trait Routine: Send + Sync {
    /// What a run takes from Rust's allocator, if that grows with the kernel's lengths.
    fn heap_bytes(&self) -> usize {
        0
    }

    /// # Safety
    /// The invocation is of the kernel that this was made for, and the scratch is as
    /// [`Executable::run`] describes.
    unsafe fn run(&self, invocation: Invocation<'_>, scratch: Address) -> Result<()>;
}

/// A launch of one kernel.
impl Executable for Box<dyn Routine> {
    fn heap_bytes(&self) -> usize {
        Routine::heap_bytes(&**self)
    }

    unsafe fn run(&self, launch: &[Kernel], arguments: Arguments<'_>) -> Result<()> {
        let Arguments { addresses, scalars, scratch } = arguments;
        // SAFETY: these are the arguments of `run`, and all belong to the only kernel.
        unsafe { Routine::run(&**self, Invocation::new(&launch[0], addresses, scalars), scratch) }
    }
}

/// A kernel with the buffers and scalars of one run. It stands for the promises made to
/// [`Executable::run`]: every access stays inside its buffer.
#[derive(Clone, Copy)]
pub(super) struct Invocation<'a> {
    pub kernel: &'a Kernel,
    pub scalars: &'a [Scalar],
    pub addresses: &'a [Address],
}

impl<'a> Invocation<'a> {
    /// # Safety
    /// These are the kernel's share of the arguments of `Executable::run`, which has not returned.
    pub(super) unsafe fn new(
        kernel: &'a Kernel,
        addresses: &'a [Address],
        scalars: &'a [Scalar],
    ) -> Self {
        Self { kernel, scalars, addresses }
    }

    /// Where an access finds position zero. With an edge, that may be outside the buffer.
    #[inline]
    pub(super) fn start(self, access: usize, size: usize) -> *mut u8 {
        let offset = self.kernel.accesses[access].offset;
        pointer(self.addresses[access]).wrapping_offset(offset * size as isize)
    }

    /// Whether two of the accesses after the first `stores` read one buffer, as in a stencil.
    pub(super) fn rereads(self, stores: usize) -> bool {
        let inputs = &self.addresses[stores..];
        (1..inputs.len()).any(|later| inputs[..later].contains(&inputs[later]))
    }

    /// Whether a load reads a buffer that one of the first `stores` accesses writes.
    pub(super) fn is_in_place(self, stores: usize) -> bool {
        let (outputs, inputs) = self.addresses.split_at(stores);
        outputs.iter().any(|output| inputs.contains(output))
    }
}
