//! Packing a kernel's one argument, the `Params` of `walk.cuh`, into 8-byte words.

use bytemuck::{Pod, Zeroable};
use smallvec::SmallVec;

use super::bindings::{Divisor, Space};
use crate::{
    dtype::DType,
    kernel::{Address, Kernel},
};

type Words = SmallVec<[u64; 48]>;

/// The integer type in which a kernel counts positions and offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Index {
    Narrow,
    Wide,
}

impl Index {
    pub(super) fn dtype(self) -> DType {
        match self {
            Self::Narrow => DType::I32,
            Self::Wide => DType::I64,
        }
    }

    /// A positive number, in the form that `divide` takes for this index type.
    pub(super) fn divisor(self, value: usize) -> Divisor {
        let high = match self {
            // Rounded up, it is exact for every dividend below 2³¹.
            Self::Narrow => (value.next_power_of_two() << 31).div_ceil(value),
            Self::Wide => value >> 32,
        };
        Divisor { low: value as u32, high: high as u32 }
    }
}

/// A buffer whose address is known only when the kernel runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Buffer {
    /// The one behind this access of the kernel.
    Access(usize),
    Scratch,
}

/// A place in a buffer, in bytes from its start.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pointer {
    pub buffer: Buffer,
    pub offset: isize,
}

impl Pointer {
    /// The first element of one of a kernel's accesses.
    pub(super) fn to(kernel: &Kernel, access: usize, dtype: DType) -> Self {
        let offset = kernel.accesses[access].offset * dtype.size() as isize;
        Self { buffer: Buffer::Access(access), offset }
    }
}

/// The words of a launch, and those among them that are offsets into a buffer.
#[derive(Clone, Debug)]
pub(super) struct Arguments {
    words: Words,
    pointers: SmallVec<[(u16, Buffer); 8]>,
}

impl Arguments {
    /// Starts with the iteration space and the skeleton's own struct.
    pub(super) fn new(shape: &[usize], index: Index, skeleton: &impl Pod) -> Self {
        let mut space = Space { len: shape.iter().product::<usize>() as i64, ..Space::zeroed() };
        for (divisor, &len) in space.shape.iter_mut().zip(shape) {
            *divisor = index.divisor(len);
        }
        let mut arguments = Self { words: Words::new(), pointers: SmallVec::new() };
        arguments.push(&space);
        arguments.push(skeleton);
        arguments
    }

    pub(super) fn push(&mut self, value: &impl Pod) {
        self.push_bytes(bytemuck::bytes_of(value));
    }

    /// Pads to a whole word.
    pub(super) fn push_bytes(&mut self, bytes: &[u8]) {
        let start = self.words.len();
        self.words.resize(start + bytes.len().div_ceil(8), 0);
        bytemuck::cast_slice_mut(&mut self.words[start..])[..bytes.len()].copy_from_slice(bytes);
    }

    pub(super) fn push_pointer(&mut self, buffer: Buffer, byte_offset: isize) {
        self.pointers.push((self.words.len() as u16, buffer));
        self.words.push(byte_offset as u64);
    }

    /// Makes an address of the byte offset that the skeleton's struct holds at `field`, an
    /// `offset_of!`.
    pub(super) fn point(&mut self, field: usize, buffer: Buffer) {
        self.pointers.push((((size_of::<Space>() + field) / 8) as u16, buffer));
    }

    /// Sets an address in the skeleton's struct, if there is one.
    pub(super) fn set(&mut self, field: usize, pointer: impl Into<Option<Pointer>>) {
        if let Some(Pointer { buffer, offset }) = pointer.into() {
            self.words[(size_of::<Space>() + field) / 8] = offset as u64;
            self.point(field, buffer);
        }
    }

    /// Makes the pointers into one buffer point into another.
    pub(super) fn redirect(&mut self, from: Buffer, to: Buffer) {
        self.pointers.iter_mut().filter(|(_, buffer)| *buffer == from).for_each(|it| it.1 = to);
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(self.words.as_slice())
    }

    pub(super) fn resolve(&self, addresses: &[Address], scratch: Address) -> Words {
        let mut words = Words::from_slice(&self.words);
        for &(word, buffer) in &self.pointers {
            let Address(base) = match buffer {
                Buffer::Access(access) => addresses[access],
                Buffer::Scratch => scratch,
            };
            let word = &mut words[usize::from(word)];
            *word = word.wrapping_add(base as u64);
        }
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn multiplying_and_shifting_divides_exactly() {
        let around_powers = (1..31).flat_map(|bit| [-1, 0, 1].map(|step| (1i64 << bit) + step));
        for value in around_powers.chain([7, 641, 65_537 * 3, 1_000_000_007]).map(|n| n as u32) {
            let Divisor { low, high } = Index::Narrow.divisor(value as usize);
            let last_multiple = i32::MAX as u32 / value * value;
            for n in [0, value - 1, value, last_multiple - 1, last_multiple, i32::MAX as u32] {
                let product = (u64::from(2 * n) * u64::from(high)) >> 32;
                let quotient = product >> (32 - (low - 1).leading_zeros());
                assert_eq!(quotient, u64::from(n / value), "{n} / {value}");
            }
        }
    }

    #[cfg(feature = "bindgen")]
    #[test]
    fn the_committed_bindings_match_the_header() {
        assert!(
            include_str!("bindings.rs") == include_str!(concat!(env!("OUT_DIR"), "/bindings.rs")),
            "params.h has changed: copy {}/bindings.rs to src/cuda",
            env!("OUT_DIR")
        );
    }
}
