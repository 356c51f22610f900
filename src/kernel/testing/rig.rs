//! Running kernels on a back end, in buffers that show any access outside them.

use std::{iter, mem::MaybeUninit, slice};

use num_complex::Complex64;

use super::{
    inputs::{Draw, buffer_len, encoded, inputs, scalars},
    reference::{Reference, key},
    values::{decode, element},
};
use crate::{
    dtype::{DType, Scalar},
    kernel::{Address, Arguments, Backend, Kernel, Prepared},
};

/// A back end under test. Wherever a method takes a buffer for each access, an output starts as its own, unless
/// that is empty.
pub(crate) trait Rig: Backend + Sized {
    /// The bytes on each side of a buffer, which a kernel must leave as they are. With none, an output is
    /// also left uninitialised, for a simulator or a sanitizer to watch.
    const GUARD_BYTES: usize;

    /// Makes the next allocation new memory, if that matters to whatever watches it.
    fn forget_freed_memory(&self) {}

    /// Asserts that the back end and the reference agree on made-up inputs.
    fn check(&'static self, kernel: &Kernel, draw: Draw) {
        self.check_on(kernel, &inputs(kernel, draw));
    }

    fn check_on(&'static self, kernel: &Kernel, values: &[Vec<Complex64>]) {
        let (buffers, scalars) = (&encoded(kernel, values), &scalars(slice::from_ref(kernel), 2));
        let expected = Reference { kernel, buffers, scalars }.outputs();
        self.assert_outputs(kernel, &self.run_on_bytes(kernel, buffers, scalars), &expected);
    }

    /// Asserts that the two agree in every bit, for a kernel with no scalars.
    fn check_bits(&'static self, kernel: &Kernel, buffers: &[Vec<u8>]) {
        let expected = Reference { kernel, buffers, scalars: &[] }.outputs();
        let found = self.run_on_bytes(kernel, buffers, &[]);
        for ((found, expected), dtype) in found.iter().zip(&expected).zip(kernel.output_dtypes()) {
            let wrong = iter::zip(found, expected).position(|(found, expected)| found != expected);
            assert_eq!(found.len(), expected.len());
            assert_eq!(wrong.map(|byte| byte / dtype.size()), None, "{kernel:?}");
        }
    }

    /// Runs a launch once for each list of scalars, on some `arrays` of one dtype, and checks what they become.
    /// `behind` says which array an access reaches, given the numbers of the kernel and the access.
    fn check_launch(
        &'static self,
        launch: &[Kernel],
        prepared: &Prepared,
        mut arrays: Vec<Vec<u8>>,
        behind: impl Fn(usize, usize) -> usize,
        rounds: &[Vec<Scalar>],
    ) {
        let arrays_of = |number: usize| {
            Vec::from_iter((0..launch[number].accesses.len()).map(|i| behind(number, i)))
        };
        let memory = Vec::from_iter(arrays.iter().map(|array| Memory::of(self, array)));
        let buffers = Vec::from_iter((0..launch.len()).flat_map(arrays_of).map(|it| &memory[it]));
        for scalars in rounds {
            self.submit(launch, prepared, &buffers, scalars);
            let (mut rest, before) = (&scalars[..], arrays.clone());
            for (number, kernel) in launch.iter().enumerate() {
                let buffers =
                    &Vec::from_iter(arrays_of(number).iter().map(|&it| before[it].clone()));
                let scalars = rest.split_off(..kernel.expr.scalars().count()).unwrap();
                let reference = Reference { kernel, buffers, scalars };
                for (i, values) in reference.results().iter().enumerate() {
                    reference.store(i, values, &mut arrays[behind(number, i)]);
                }
            }
            for (memory, expected) in memory.iter().zip(&arrays) {
                self.assert_same(launch, launch[0].expr.result_dtype(), &memory.bytes(), expected);
            }
        }
    }

    fn assert_outputs(&self, kernel: &Kernel, found: &[Vec<u8>], expected: &[Vec<u8>]) {
        for (i, dtype) in kernel.output_dtypes().enumerate() {
            self.assert_same(slice::from_ref(kernel), dtype, &found[i], &expected[i]);
        }
    }

    /// Compares the values of two arrays, among which all NaNs are the same, and so are the two zeros.
    fn assert_same(&self, launch: &[Kernel], dtype: DType, found: &[u8], expected: &[u8]) {
        assert_eq!(found.len(), expected.len(), "{launch:?}");
        if found == expected {
            return;
        }
        for at in 0..found.len() / dtype.size() {
            let [found, expected] = [found, expected].map(|it| element(it, at, dtype).to_number());
            if key(found) != key(expected) {
                let source = self.source(launch).unwrap();
                panic!("element {at} is {found:?}, not {expected:?}\n{source}\n{launch:?}");
            }
        }
    }

    /// The values of each output.
    fn run(&'static self, kernel: &Kernel, values: &[Vec<Complex64>]) -> Vec<Vec<Complex64>> {
        let scalars = scalars(slice::from_ref(kernel), 2);
        let outputs = self.run_on_bytes(kernel, &encoded(kernel, values), &scalars);
        outputs.iter().zip(kernel.output_dtypes()).map(|(it, dtype)| decode(it, dtype)).collect()
    }

    /// The bytes of each output.
    fn run_on_bytes(
        &'static self,
        kernel: &Kernel,
        buffers: &[Vec<u8>],
        scalars: &[Scalar],
    ) -> Vec<Vec<u8>> {
        let mut memory = Vec::from_iter(buffers.iter().map(|bytes| Memory::of(self, bytes)));
        for (i, dtype) in kernel.output_dtypes().enumerate().filter(|&(i, _)| buffers[i].is_empty())
        {
            memory[i] = Memory::new(self, buffer_len(kernel, &kernel.accesses[i]) * dtype.size());
        }
        let launch = slice::from_ref(kernel);
        self.submit(launch, &self.prepare_launch(launch), &Vec::from_iter(&memory), scalars);
        memory[..kernel.output_dtypes().len()].iter().map(Memory::bytes).collect()
    }

    fn prepare_launch(&'static self, launch: &[Kernel]) -> Prepared {
        self.prepare(&[launch]).unwrap().remove(0)
    }

    /// Runs a launch with a buffer for each access, and waits for it.
    fn submit(
        &'static self,
        launch: &[Kernel],
        prepared: &Prepared,
        buffers: &[&Memory<Self>],
        scalars: &[Scalar],
    ) {
        let scratch = Memory::new(self, prepared.scratch_bytes);
        let addresses = &Vec::from_iter(buffers.iter().map(|buffer| buffer.address()));
        let arguments = Arguments { addresses, scalars, scratch: scratch.address() };
        // SAFETY: the tests give each access a buffer that holds all that it reaches.
        if let Err(error) = unsafe { prepared.executable.run(launch, arguments) }.and(self.sync()) {
            panic!("{error}\n{}\n{launch:?}", self.source(launch).unwrap());
        }
        let is_guarded = buffers.iter().chain([&&scratch]).all(|it| it.has_whole_guards());
        assert!(is_guarded, "it wrote outside a buffer: {launch:?}");
    }
}

/// A buffer on a back end, between its guards.
pub(crate) struct Memory<R: Rig> {
    rig: &'static R,
    start: Address,
    len: usize,
}

impl<R: Rig> Memory<R> {
    const FILLER: u8 = 0x55;

    /// The next kernel must fill it.
    fn new(rig: &'static R, len: usize) -> Self {
        rig.forget_freed_memory();
        let memory = Self { rig, start: rig.allocate(Self::room(len)).unwrap(), len };
        if R::GUARD_BYTES > 0 {
            // SAFETY: so many bytes have just been allocated.
            unsafe { rig.upload(&vec![Self::FILLER; Self::room(len)], memory.start) }.unwrap();
        }
        memory
    }

    pub(crate) fn of(rig: &'static R, bytes: &[u8]) -> Self {
        let memory = Self::new(rig, bytes.len());
        if !bytes.is_empty() {
            // SAFETY: the buffer is new, and as long as the bytes.
            unsafe { rig.upload(bytes, memory.address()) }.unwrap();
        }
        memory
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        self.read(R::GUARD_BYTES, self.len)
    }

    fn room(len: usize) -> usize {
        (len + 2 * R::GUARD_BYTES).max(1)
    }

    fn address(&self) -> Address {
        Address(self.start.0 + R::GUARD_BYTES)
    }

    fn has_whole_guards(&self) -> bool {
        let guards = [0, R::GUARD_BYTES + self.len].map(|at| self.read(at, R::GUARD_BYTES));
        guards.concat().iter().all(|&byte| byte == Self::FILLER)
    }

    fn read(&self, offset: usize, len: usize) -> Vec<u8> {
        if len == 0 {
            return Vec::new();
        }
        let mut bytes = vec![MaybeUninit::uninit(); len];
        // SAFETY: an upload or a kernel has filled that part of the buffer, and the download fills `bytes`.
        unsafe {
            self.rig.download(Address(self.start.0 + offset), &mut bytes).unwrap();
            bytes.assume_init_ref().to_vec()
        }
    }
}

impl<R: Rig> Drop for Memory<R> {
    fn drop(&mut self) {
        // SAFETY: `new` allocated so many bytes, and nothing uses them after this.
        unsafe { self.rig.free(self.start, Self::room(self.len)) }
    }
}
