//! Conversions between dtypes.

use super::{
    Id, Number, Op, Target, Vectors,
    arithmetic::{LESS_EQUAL, ORDERED, sign_bit},
    x86,
};
use crate::{
    dtype::{
        DType::{self, *},
        Kind,
    },
    kernel::{BinaryOp, UnaryOp},
};

const TWO_32: f64 = (1u64 << 32) as f64;
const TWO_52: f64 = (1u64 << 52) as f64;
const TWO_63: f64 = (1u64 << 63) as f64;

/// For a target that is `Bool` or has at least 4 bytes.
pub(super) fn supports(from: DType, to: DType) -> bool {
    !matches!(
        (from.real(), to.real()),
        (F16 | BF16, _) | (U32 | I64 | U64, F32) | (F32 | F64, U32 | U64)
    )
}

impl Vectors {
    pub(super) fn cast(&mut self, a: Number, from: DType, to: DType) -> Number {
        // A short integer was extended as it was loaded.
        let from = if from.is_integer() && from.size() < 4 { I32 } else { from };
        let zero = self.bits(8, 0);
        if to == Bool {
            return self.binary(BinaryOp::NotEqual, from, a, Number::real(zero));
        }
        let re = self.convert(a.re, from.real(), to.real());
        match (from.is_complex(), to.is_complex()) {
            (true, true) => Number { re, im: self.convert(a.im, from.real(), to.real()) },
            (false, true) => Number { re, im: zero },
            (_, false) => Number::real(re),
        }
    }

    fn convert(&mut self, a: Id, from: DType, to: DType) -> Id {
        match (from, to) {
            _ if from == to => a,
            (Bool, _) => {
                let (mask, size) = (self.mask_for(to, a), to.size());
                let one = if to.kind() == Kind::Float {
                    self.float(size, 1.0)
                } else {
                    self.bits(size, 1)
                };
                self.op2(x86::ANDPS, mask, one)
            }
            (I32 | U32, I32 | U32) | (I64 | U64, I64 | U64) => a,
            (I32, I64 | U64) => self.op1(x86::PMOVSXDQ, a),
            (U32, I64 | U64) => self.op1(x86::PMOVZXDQ, a),
            (I64 | U64, I32 | U32) => self.narrow(a),
            (I32, F32) => self.op1(x86::CVTDQ2PS, a),
            (I32, F64) => self.op1(x86::CVTDQ2PD, a),
            (I64, F64) if self.target == Target::Avx512 => self.op1(x86::CVTQQ2PD, a),
            (U64, F64) if self.target == Target::Avx512 => self.op1(x86::CVTUQQ2PD, a),
            (I64 | U64, F64) => self.long_to_double(a, from == I64),
            (F32, F64) => self.op1(x86::CVTPS2PD, a),
            (F64, F32) => self.op1(x86::CVTPD2PS, a),
            (F32 | F64, I32) => self.float_to_int(from.size(), a),
            (F64, I64) => self.double_to_long(a),
            (U32, F64) | (F32, I64) => {
                let between = if from == U32 { U64 } else { F64 };
                let exact = self.convert(a, from, between);
                self.convert(exact, between, to)
            }
            _ => unreachable!("no code for a cast from {from} to {to}"),
        }
    }

    fn nan_as_zero(&mut self, size: usize, a: Id) -> Id {
        let is_number = self.compare(size, ORDERED, a, a);
        self.op2(x86::ANDPS, a, is_number)
    }

    /// The processor's conversion gives the least integer for whatever is out of range.
    fn float_to_int(&mut self, size: usize, a: Id) -> Id {
        let (a, most) = (self.nan_as_zero(size, a), self.float(size, i32::MAX.into()));
        if size == 8 {
            let limited = self.op2(x86::MIN.of(8), a, most);
            return self.op1(x86::CVTTPD2DQ, limited);
        }
        let truncated = self.op1(x86::CVTTPS2DQ, a);
        let overflows = self.compare(4, LESS_EQUAL, most, a);
        self.op2(x86::XORPS, truncated, overflows)
    }

    /// Each half of the integer is made the fraction of a float, and only their sum rounds.
    fn long_to_double(&mut self, a: Id, is_signed: bool) -> Id {
        let (unsigned, bias) = if is_signed {
            (self.op_bits(x86::XORPS, 8, a, sign_bit(8)), TWO_63)
        } else {
            (a, 0.0)
        };
        let high = self.op_bits(x86::PSRLV.of(8), 8, unsigned, 32);
        let high = self.op_bits(x86::ORPS, 8, high, (TWO_52 * TWO_32).to_bits());
        let high =
            self.op_bits(x86::SUB.of(8), 8, high, (TWO_52 * TWO_32 + bias + TWO_52).to_bits());
        let low = self.op_bits(x86::ANDPS, 8, a, u32::MAX.into());
        let low = self.op_bits(x86::ORPS, 8, low, TWO_52.to_bits());
        self.op2(x86::ADD.of(8), high, low)
    }

    fn double_to_long(&mut self, a: Id) -> Id {
        let a = self.nan_as_zero(8, a);
        let truncated = match self.target {
            Target::Avx512 => self.op1(x86::CVTTPD2QQ, a),
            Target::Avx2 => self.truncated_by_halves(a),
        };
        let (limit, most) = (self.float(8, TWO_63), self.bits(8, i64::MAX as u64));
        let overflows = self.compare(8, LESS_EQUAL, limit, a);
        self.push(Op::Select(overflows, most, truncated))
    }

    /// The float is split exactly into two halves, which a large addend moves to the low bits.
    fn truncated_by_halves(&mut self, a: Id) -> Id {
        let limited = self.op_bits(x86::MAX.of(8), 8, a, (-TWO_63).to_bits());
        let whole = self.round(UnaryOp::Trunc, 8, limited);
        let scaled = self.op_bits(x86::MUL.of(8), 8, whole, TWO_32.recip().to_bits());
        let high = self.round(UnaryOp::Floor, 8, scaled);
        let unscaled = self.op_bits(x86::MUL.of(8), 8, high, TWO_32.to_bits());
        let low = self.op2(x86::SUB.of(8), whole, unscaled);
        let addend = (1.5 * TWO_52).to_bits();
        let [high, low] = [high, low].map(|half| self.op_bits(x86::ADD.of(8), 8, half, addend));
        let high = self.op_bits(x86::PSLLV.of(8), 8, high, 32);
        let low = self.op_bits(x86::ANDPS, 8, low, u32::MAX.into());
        self.op2(x86::ORPS, high, low)
    }
}
