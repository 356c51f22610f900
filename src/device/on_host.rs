//! Solvers that a GPU leaves to the CPU. The inputs are copied to the host, and the outputs back.

use std::{mem::MaybeUninit, ptr, slice};

use super::{Buffer, Device};
use crate::{
    error::Result,
    kernel::{Address, Arguments, Backend, Executable, Kernel, Linalg, Prepared, Skeleton},
    layout::{Layout, Shape},
};

/// The launch's solver, if it is one for the host.
pub(super) fn solver_of(launch: &[Kernel]) -> Option<Linalg> {
    match launch.first()?.skeleton {
        Skeleton::Linalg(linalg) if linalg.on_host => Some(linalg),
        _ => None,
    }
}

pub(super) fn prepare(gpu: &'static dyn Backend, launch: &[Kernel]) -> Result<Prepared> {
    let on_cpu = Device::cpu().backend()?.prepare(&[launch])?.remove(0);
    Ok(Prepared { executable: Box::new(OnHost { gpu, on_cpu }), scratch_bytes: 0, compiles: 0 })
}

struct OnHost {
    gpu: &'static dyn Backend,
    on_cpu: Prepared,
}

impl Executable for OnHost {
    unsafe fn run(&self, launch: &[Kernel], arguments: Arguments<'_>) -> Result<()> {
        let (cpu, linalg) = (Device::cpu(), solver_of(launch).expect("it was prepared as one"));
        let Kernel { expr, shape, accesses, .. } = &launch[0];
        let (dtype, count, matrix) = (expr.result_dtype(), shape[0], [shape[1], shape[2]]);
        let pointer = |buffer: &Buffer| ptr::with_exposed_provenance_mut::<u8>(buffer.address().0);

        let (mut buffers, mut addresses) = (Vec::new(), Vec::new());
        for (dtype, [rows, columns]) in linalg.outputs(dtype, matrix) {
            // SAFETY: the solver writes all of each output.
            let buffer = unsafe { Buffer::uninit(&cpu, count * rows * columns * dtype.size())? };
            addresses.push(buffer.address());
            buffers.push(buffer);
        }
        let outputs = buffers.len();
        for (position, [rows, columns]) in (outputs..).zip(linalg.inputs(matrix)) {
            let (access, shape) = (&accesses[position], Shape::from_iter([count, rows, columns]));
            let layout = Layout { shape, strides: access.strides, offset: access.offset };
            let (low, high) = layout.range();
            // An address may already have been moved by an offset, so the access can reach back from it.
            let (skipped, bytes) =
                (low * dtype.size() as isize, (high - low + 1) as usize * dtype.size());
            let from = Address(arguments.addresses[position].0.wrapping_add_signed(skipped));
            // SAFETY: the download fills the buffer, from the part of the input's that the access spans.
            let buffer = unsafe {
                let buffer = Buffer::uninit(&cpu, bytes)?;
                let to =
                    slice::from_raw_parts_mut(pointer(&buffer).cast::<MaybeUninit<u8>>(), bytes);
                self.gpu.download(from, to)?;
                buffer
            };
            addresses.push(Address(buffer.address().0.wrapping_add_signed(-skipped)));
            buffers.push(buffer);
        }
        let room = cpu.scratch_for(&self.on_cpu)?;
        let scratch = room.as_ref().map(Buffer::address).unwrap_or_default();
        // SAFETY: each access finds in its copy what it would have found on the GPU. The outputs are then
        // written, and those on the GPU have their sizes.
        unsafe {
            self.on_cpu
                .executable
                .run(launch, Arguments { addresses: &addresses, scalars: &[], scratch })?;
            for (buffer, &to) in buffers[..outputs].iter().zip(arguments.addresses) {
                self.gpu.upload(slice::from_raw_parts(pointer(buffer), buffer.bytes()), to)?;
            }
        }
        Ok(())
    }
}
