//! Packing a kernel's one argument, the `Params` of `walk.cuh`, into 8-byte words.

use std::{iter, mem::offset_of};

use bytemuck::{Pod, Zeroable};
use smallvec::SmallVec;

use super::bindings::{Divisor, Space};
use crate::{
    dtype::{DType, Scalar},
    kernel::{Address, Arguments, Kernel},
};

/// The most that a kernel's parameters may take.
pub(super) const MAX_BYTES: usize = 4096;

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
    /// The pipeline's [`Table`](super::tables::Table).
    Table,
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

/// Where a pass finds one of its expression's scalars.
#[derive(Clone, Copy, Debug)]
pub(super) enum Operand {
    /// Among those that come with each run.
    Passed(usize),
    Fixed(Scalar),
}

/// The words of a launch, and which of them change from run to run.
#[derive(Clone, Debug, Default)]
pub(super) struct Parameters {
    words: Words,
    /// The words that are offsets into a buffer.
    pointers: SmallVec<[(u16, Buffer); 8]>,
    /// The word at which each scalar starts.
    scalars: Vec<(u16, Operand)>,
    /// The words that are a [`Space::first_block`].
    first_blocks: SmallVec<[u16; 4]>,
}

impl Parameters {
    /// Starts with the iteration space and the skeleton's own struct.
    pub(super) fn new(shape: &[usize], index: Index, skeleton: &impl Pod) -> Self {
        let mut space = Space { len: shape.iter().product::<usize>() as i64, ..Space::zeroed() };
        for (divisor, &len) in space.shape.iter_mut().zip(shape) {
            *divisor = index.divisor(len);
        }
        let mut parameters = Self::default();
        parameters.first_blocks.push((offset_of!(Space, first_block) / 8) as u16);
        parameters.push(&space);
        parameters.push(skeleton);
        parameters
    }

    pub(super) fn push(&mut self, value: &impl Pod) {
        self.push_bytes(bytemuck::bytes_of(value));
    }

    /// Pads to a whole word.
    pub(super) fn push_bytes(&mut self, bytes: &[u8]) {
        let start = self.words.len();
        self.words.resize(start + bytes.len().div_ceil(8), 0);
        write(&mut self.words[start..], bytes);
    }

    pub(super) fn push_pointer(&mut self, buffer: Buffer, byte_offset: isize) {
        self.pointers.push((self.words.len() as u16, buffer));
        self.words.push(byte_offset as u64);
    }

    pub(super) fn push_scalar(&mut self, number: usize, dtype: DType) {
        self.scalars.push((self.words.len() as u16, Operand::Passed(number)));
        self.words.extend(iter::repeat_n(0, dtype.size().div_ceil(8)));
    }

    /// Sets the address, if there is one, that the skeleton's struct holds at `field`, an `offset_of!`.
    pub(super) fn set(&mut self, field: usize, pointer: impl Into<Option<Pointer>>) {
        if let Some(Pointer { buffer, offset }) = pointer.into() {
            let word = (size_of::<Space>() + field) / 8;
            self.words[word] = offset as u64;
            self.pointers.push((word as u16, buffer));
        }
    }

    /// Replaces the buffer of each access, and each scalar that is passed, by its number.
    pub(super) fn rebind(
        &mut self,
        buffer_of: impl Fn(usize) -> Buffer,
        operand_of: impl Fn(usize) -> Operand,
    ) {
        for (_, buffer) in &mut self.pointers {
            if let Buffer::Access(access) = *buffer {
                *buffer = buffer_of(access);
            }
        }
        for (_, operand) in &mut self.scalars {
            if let Operand::Passed(scalar) = *operand {
                *operand = operand_of(scalar);
            }
        }
    }

    /// Appends the words of a map whose blocks come after `earlier_blocks` of the launch's.
    pub(super) fn append(&mut self, map: &Self, earlier_blocks: usize) {
        let start = self.words.len() as u16;
        self.words.extend_from_slice(&map.words);
        self.pointers.extend(map.pointers.iter().map(|&(word, buffer)| (start + word, buffer)));
        self.scalars.extend(map.scalars.iter().map(|&(word, operand)| (start + word, operand)));
        for word in map.first_blocks.iter().map(|word| start + word) {
            self.words[usize::from(word)] = earlier_blocks.wrapping_neg() as u64;
            self.first_blocks.push(word);
        }
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(self.words.as_slice())
    }

    /// The words for one run, and for its grid that comes after `earlier_blocks`.
    pub(super) fn resolve(
        &self,
        arguments: Arguments<'_>,
        table: Address,
        earlier_blocks: usize,
    ) -> Words {
        let mut words = Words::from_slice(&self.words);
        let mut add = |word: u16, amount: usize| {
            let word = &mut words[usize::from(word)];
            *word = word.wrapping_add(amount as u64);
        };
        for &(word, buffer) in &self.pointers {
            let Address(base) = match buffer {
                Buffer::Access(access) => arguments.addresses[access],
                Buffer::Scratch => arguments.scratch,
                Buffer::Table => table,
            };
            add(word, base);
        }
        self.first_blocks.iter().for_each(|&word| add(word, earlier_blocks));
        for (word, operand) in &self.scalars {
            let scalar = match operand {
                Operand::Passed(number) => &arguments.scalars[*number],
                Operand::Fixed(scalar) => scalar,
            };
            write(&mut words[usize::from(*word)..], scalar.bytes());
        }
        words
    }
}

fn write(words: &mut [u64], bytes: &[u8]) {
    bytemuck::cast_slice_mut(words)[..bytes.len()].copy_from_slice(bytes);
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
