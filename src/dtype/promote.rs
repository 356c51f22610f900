//! The dtype in which two operands meet.

use super::{DType, Kind};

impl DType {
    /// The common dtype of two arrays. `U64` and a signed integer have none.
    pub(crate) fn promote(self, other: Self) -> Option<Self> {
        if self == other {
            return Some(self);
        }
        let rank = |dtype: Self| (dtype.kind(), dtype.size());
        let (low, high) = if rank(self) <= rank(other) { (self, other) } else { (other, self) };
        match (low, high) {
            (Self::F64, Self::C32) => Some(Self::C64),
            _ if low.is_half() && high.is_half() => Some(Self::F32),
            _ if high.is_integer()
                && low.is_integer()
                && low.is_unsigned() != high.is_unsigned() =>
            {
                let signed_size = |dtype: Self| dtype.size() << usize::from(dtype.is_unsigned());
                let needed = signed_size(low).max(signed_size(high));
                [Self::I16, Self::I32, Self::I64].into_iter().find(|dtype| dtype.size() >= needed)
            }
            _ => Some(high),
        }
    }

    /// The common dtype of an array of this dtype and a Rust scalar of dtype `scalar`.
    pub(crate) fn promote_with_scalar(self, scalar: Self) -> Self {
        match (self.kind(), scalar.kind()) {
            (array, scalar) if scalar <= array => self,
            (Kind::Float, _) => self.complex(),
            (Kind::Bool, Kind::Integer) => Self::I64,
            _ => scalar,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::DType::{self, *};

    #[test]
    fn arrays_promote_by_kind_then_size() {
        let cases = [
            (Bool, U8, U8),
            (I8, I32, I32),
            (U8, I8, I16),
            (U16, I64, I64),
            (U32, I8, I64),
            (I64, F16, F16),
            (I64, F32, F32),
            (F16, BF16, F32),
            (BF16, F64, F64),
            (F32, C32, C32),
            (F64, C32, C64),
            (U64, C32, C32),
        ];
        for (a, b, common) in cases {
            assert_eq!(a.promote(b), Some(common), "{a} with {b}");
        }
        assert_eq!(U64.promote(I8), None);
    }

    #[test]
    fn promotion_is_symmetric() {
        for &a in DType::ALL {
            for &b in DType::ALL {
                assert_eq!(a.promote(b), b.promote(a), "{a} with {b}");
            }
        }
    }

    #[test]
    fn scalars_raise_the_kind_but_not_the_precision() {
        let cases = [
            (F16, F64, F16),
            (U8, I64, U8),
            (F32, C64, C32),
            (F64, C32, C64),
            (I8, F32, F32),
            (I8, F64, F64),
            (Bool, I32, I64),
            (Bool, Bool, Bool),
        ];
        for (array, scalar, common) in cases {
            assert_eq!(array.promote_with_scalar(scalar), common, "{array} with {scalar}");
        }
    }
}
