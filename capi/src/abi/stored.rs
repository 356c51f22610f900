//! Elements as C stores them.
//!
//! A `b8` element is a byte: any but 0 is true, and it keeps its value while it is only moved about.
//! arrayfuse's `Bool` is 0 or 1, so bytes that came from C are held as `U8`.

use arrayfuse::{Array, DType};

use super::failure::Result;

#[derive(Clone)]
pub struct Stored {
    /// The elements, to be moved or read. What is computed with comes from [`Self::into_operand`].
    pub array: Array,
    dtype: DType,
}

/// The dtype that holds whatever C may put in an element of `dtype`.
pub fn carrier(dtype: DType) -> DType {
    if dtype == DType::Bool { DType::U8 } else { dtype }
}

impl Stored {
    /// Elements of `dtype` from C, which `make` gives in the dtype that it is asked for.
    pub fn from_c(dtype: DType, make: impl FnOnce(DType) -> Result<Array>) -> Result<Self> {
        Ok(Self { array: make(carrier(dtype))?, dtype })
    }

    /// The dtype that C sees.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The elements as numbers, or as true and false.
    pub fn into_operand(self) -> Array {
        if self.holds_bytes() { self.array.cast(self.dtype) } else { self.array }
    }

    /// The elements converted to `dtype`. If they have it already, they keep their bytes.
    pub fn cast(self, dtype: DType) -> Self {
        if dtype == self.dtype { self } else { self.into_operand().cast(dtype).into() }
    }

    /// `array`, which has elements that were taken from this one's.
    pub fn with(&self, array: Array) -> Self {
        Self { array, dtype: self.dtype }
    }

    /// The result of a function that only moves elements, or adds zeros and ones.
    pub fn map(self, moved: impl FnOnce(Array) -> Result<Array>) -> Result<Self> {
        Ok(Self { array: moved(self.array)?, dtype: self.dtype })
    }

    /// As [`map`](Self::map), for the elements of this array and another of the same dtype.
    pub fn zip(
        self,
        other: Self,
        moved: impl FnOnce(Array, Array) -> Result<Array>,
    ) -> Result<Self> {
        let mut both = [self, other];
        Self::align(&mut both);
        let [first, second] = both;
        first.map(|first| moved(first, second.array))
    }

    /// Holds arrays of one dtype in one way, so that their elements can be mixed.
    pub fn align(arrays: &mut [Self]) {
        if arrays.iter().any(Self::holds_bytes) {
            arrays.iter_mut().for_each(|each| each.array = each.array.cast(carrier(each.dtype)));
        }
    }

    fn holds_bytes(&self) -> bool {
        self.array.dtype() != self.dtype
    }
}

impl From<Array> for Stored {
    fn from(array: Array) -> Self {
        Self { dtype: array.dtype(), array }
    }
}
