//! The cheap unary and binary operations, each as the library's loop computes it.

use std::array;

use super::{Id, Number, Op, Vectors, x86};
use crate::{
    cpu_fallback::loops,
    dtype::{DType, Kind},
    kernel::{
        BinaryOp::{self, *},
        UnaryOp::{self, *},
    },
};

/// The predicates of a float comparison. All but the last two are false if an operand is NaN.
pub(super) const EQUAL: u8 = 0x00;
pub(super) const LESS: u8 = 0x11;
pub(super) const LESS_EQUAL: u8 = 0x12;
pub(super) const ORDERED: u8 = 0x07;
pub(super) const UNORDERED: u8 = 0x03;
pub(super) const NOT_EQUAL: u8 = 0x04;

pub(super) fn supports_unary(op: UnaryOp, dtype: DType) -> bool {
    match dtype.kind() {
        Kind::Bool | Kind::Integer => matches!(op, Neg | Not | Abs | Square | Relu),
        Kind::Float => {
            matches!(op, Neg | Abs | Sign | Sqrt | Rsqrt | Square | Recip | Relu | SignBit)
                || matches!(op, Floor | Ceil | Round | Trunc | IsNan | IsInfinite | IsFinite)
        }
        Kind::Complex => matches!(op, Neg | Conj | Real | Imag | Square | Abs),
    }
}

pub(super) fn supports_binary(op: BinaryOp, dtype: DType) -> bool {
    let orders = matches!(op, Less | LessEqual | Greater | GreaterEqual);
    let is_bitwise = matches!(op, BitAnd | BitOr | BitXor);
    matches!(op, Add | Sub | Mul | Equal | NotEqual)
        || match dtype.kind() {
            Kind::Bool => is_bitwise || matches!(op, Minimum | Maximum),
            Kind::Integer => is_bitwise || orders || matches!(op, Minimum | Maximum | Shl | Shr),
            Kind::Float => orders || matches!(op, Minimum | Maximum | Div | Complex | Copysign),
            Kind::Complex => false,
        }
}

pub(super) fn sign_bit(size: usize) -> u64 {
    1 << (8 * size - 1)
}

fn is_signed(dtype: DType) -> bool {
    matches!(dtype, DType::I32 | DType::I64)
}

impl Vectors {
    pub(super) fn unary(&mut self, op: UnaryOp, dtype: DType, a: Number) -> Number {
        match dtype.kind() {
            _ if op == Square => self.binary(Mul, dtype, a, a),
            Kind::Bool | Kind::Integer => Number::real(self.integer_unary(op, dtype, a.re)),
            Kind::Float => self.float_unary(op, dtype.size(), a.re),
            Kind::Complex => self.complex_unary(op, dtype.real().size(), a),
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, dtype: DType, a: Number, b: Number) -> Number {
        match (op, dtype.kind()) {
            (Greater, _) => self.binary(Less, dtype, b, a),
            (GreaterEqual, _) => self.binary(LessEqual, dtype, b, a),
            (_, Kind::Bool) => Number::real(self.logic(op, a.re, b.re)),
            (_, Kind::Integer) => self.integer_binary(op, dtype, a.re, b.re),
            (_, Kind::Float) => self.float_binary(op, dtype.size(), a.re, b.re),
            (_, Kind::Complex) => self.complex_binary(op, dtype.real().size(), a, b),
        }
    }

    fn logic(&mut self, op: BinaryOp, a: Id, b: Id) -> Id {
        match op {
            BitAnd | Minimum => self.op2(x86::ANDPS, a, b),
            BitOr | Maximum => self.op2(x86::ORPS, a, b),
            BitXor | NotEqual => self.op2(x86::XORPS, a, b),
            Equal => self.op2(x86::PCMPEQ.of(4), a, b),
            _ => unreachable!("no code for {}", op.name()),
        }
    }

    pub(super) fn compare(&mut self, size: usize, predicate: u8, a: Id, b: Id) -> Id {
        self.op2_with(x86::CMP.of(size), a, b, predicate)
    }

    pub(super) fn round(&mut self, op: UnaryOp, size: usize, a: Id) -> Id {
        let modes = [Round, Floor, Ceil, Trunc];
        let mode = modes.into_iter().take_while(|&other| other != op).count() as u8;
        // The fourth bit keeps an inexact result from being flagged.
        self.push(Op::Unary(x86::ROUND.of(size), a, Some(8 | mode)))
    }

    /// The operands are put in order, so that `a * b` and `b * a` are found to be one op.
    fn product(&mut self, size: usize, a: Id, b: Id) -> Id {
        self.op2(x86::MUL.of(size), a.min(b), a.max(b))
    }

    fn negated(&mut self, size: usize, a: Id) -> Id {
        self.op_bits(x86::XORPS, size, a, sign_bit(size))
    }

    fn float_unary(&mut self, op: UnaryOp, size: usize, a: Id) -> Number {
        let [zero, one, infinity] = [0.0, 1.0, f64::INFINITY].map(|it| self.float(size, it));
        let magnitude = |vectors: &mut Self| vectors.op_bits(x86::ANDPS, size, a, !sign_bit(size));
        Number::real(match op {
            Neg => self.negated(size, a),
            Abs => magnitude(self),
            Sqrt => self.op1(x86::SQRT.of(size), a),
            Recip => self.op2(x86::DIV.of(size), one, a),
            Rsqrt => {
                let root = self.op1(x86::SQRT.of(size), a);
                self.op2(x86::DIV.of(size), one, root)
            }
            Floor | Ceil | Round | Trunc => self.round(op, size, a),
            Relu => {
                let is_cut = self.compare(size, LESS_EQUAL, a, zero);
                self.op2(x86::ANDNPS, is_cut, a)
            }
            Sign => {
                let (minus_one, magnitude) = (self.float(size, -1.0), magnitude(self));
                let is_positive = self.compare(size, LESS, zero, a);
                let unless_negative = self.push(Op::Select(is_positive, one, magnitude));
                let is_negative = self.compare(size, LESS, a, zero);
                self.push(Op::Select(is_negative, minus_one, unless_negative))
            }
            SignBit => {
                let is_negative = self.op2(x86::PCMPGT.of(size), zero, a);
                return self.truth(size, is_negative);
            }
            IsNan | IsInfinite | IsFinite => {
                let mask = if op == IsNan {
                    self.compare(size, UNORDERED, a, a)
                } else {
                    let magnitude = magnitude(self);
                    self.compare(
                        size,
                        if op == IsFinite { LESS } else { EQUAL },
                        magnitude,
                        infinity,
                    )
                };
                return self.truth(size, mask);
            }
            _ => unreachable!("no code for {}", op.name()),
        })
    }

    fn float_binary(&mut self, op: BinaryOp, size: usize, a: Id, b: Id) -> Number {
        let mut both_ways =
            |forms: x86::Forms| (self.op2(forms.of(size), a, b), self.op2(forms.of(size), b, a));
        Number::real(match op {
            Minimum => {
                let (first, second) = both_ways(x86::MIN);
                self.op2(x86::ORPS, first, second)
            }
            Maximum => {
                let (first, second) = both_ways(x86::MAX);
                let common = self.op2(x86::ANDPS, first, second);
                let has_nan = self.compare(size, UNORDERED, a, b);
                self.op2(x86::ORPS, common, has_nan)
            }
            Add => self.op2(x86::ADD.of(size), a, b),
            Sub => self.op2(x86::SUB.of(size), a, b),
            Mul => self.product(size, a, b),
            Div => self.op2(x86::DIV.of(size), a, b),
            Complex => return Number { re: a, im: b },
            Copysign => {
                let magnitude = self.op_bits(x86::ANDPS, size, a, !sign_bit(size));
                let sign = self.op_bits(x86::ANDPS, size, b, sign_bit(size));
                self.op2(x86::ORPS, magnitude, sign)
            }
            _ => {
                let predicate = match op {
                    Equal => EQUAL,
                    NotEqual => NOT_EQUAL,
                    Less => LESS,
                    LessEqual => LESS_EQUAL,
                    _ => unreachable!("no code for {}", op.name()),
                };
                let mask = self.compare(size, predicate, a, b);
                return self.truth(size, mask);
            }
        })
    }

    fn complex_unary(&mut self, op: UnaryOp, size: usize, Number { re, im }: Number) -> Number {
        match op {
            Neg => Number { re: self.negated(size, re), im: self.negated(size, im) },
            Conj => Number { re, im: self.negated(size, im) },
            Real => Number::real(re),
            Imag => Number::real(im),
            Abs => Number::real(self.magnitude(size, re, im)),
            _ => unreachable!("no code for {}", op.name()),
        }
    }

    /// The root of the sum of the squares. Where those leave their range, the library's loop is called.
    fn magnitude(&mut self, size: usize, re: Id, im: Id) -> Id {
        let (limits, function): (_, unsafe extern "C" fn(*mut u8)) = match size {
            4 => ([0.0, 2e-36, 1e38], magnitudes::<f32, 8>),
            _ => ([0.0, 2e-306, 1e307], magnitudes::<f64, 4>),
        };
        let [zero, least, most] = limits.map(|limit| self.float(size, limit));
        let squares = [re, im].map(|part| self.product(size, part, part));
        let sum = self.op2(x86::ADD.of(size), squares[0], squares[1]);
        let root = self.op1(x86::SQRT.of(size), sum);

        let either = self.op2(x86::ORPS, re, im);
        let is_not_zero = self.compare(size, NOT_EQUAL, either, zero);
        let is_small = self.compare(size, LESS, sum, least);
        let mut is_rare = self.op2(x86::ANDPS, is_not_zero, is_small);
        for square in squares {
            let is_large = self.compare(size, LESS, most, square);
            is_rare = self.op2(x86::ORPS, is_rare, is_large);
        }
        self.push(Op::Fallback([is_rare, root, re, im], function as usize))
    }

    fn complex_binary(&mut self, op: BinaryOp, size: usize, a: Number, b: Number) -> Number {
        if op == Mul {
            let (first, second) = (self.product(size, a.re, b.re), self.product(size, a.im, b.im));
            let re = self.op2(x86::SUB.of(size), first, second);
            let (first, second) = (self.product(size, a.re, b.im), self.product(size, a.im, b.re));
            return Number { re, im: self.op2(x86::ADD.of(size), first, second) };
        }
        let re = self.float_binary(op, size, a.re, b.re).re;
        let im = self.float_binary(op, size, a.im, b.im).re;
        match op {
            Equal => Number::real(self.logic(BitAnd, re, im)),
            NotEqual => Number::real(self.logic(BitOr, re, im)),
            _ => Number { re, im },
        }
    }

    /// A mask with the operands' own lanes.
    fn integer_less(&mut self, dtype: DType, a: Id, b: Id) -> Id {
        let size = dtype.size();
        let signed = |it| if is_signed(dtype) { it } else { self.negated(size, it) };
        let [a, b] = [a, b].map(signed);
        self.op2(x86::PCMPGT.of(size), b, a)
    }

    fn integer_unary(&mut self, op: UnaryOp, dtype: DType, a: Id) -> Id {
        let (size, zero) = (dtype.size(), self.bits(8, 0));
        match op {
            Not => self.not(a),
            Neg => self.op2(x86::PSUB.of(size), zero, a),
            Relu => self.integer_binary(Maximum, dtype, a, zero).re,
            Abs => {
                let is_negative = self.integer_less(dtype, a, zero);
                let flipped = self.op2(x86::XORPS, a, is_negative);
                self.op2(x86::PSUB.of(size), flipped, is_negative)
            }
            _ => unreachable!("no code for {}", op.name()),
        }
    }

    fn integer_binary(&mut self, op: BinaryOp, dtype: DType, a: Id, b: Id) -> Number {
        let size = dtype.size();
        Number::real(match op {
            Add => self.op2(x86::PADD.of(size), a, b),
            Sub => self.op2(x86::PSUB.of(size), a, b),
            Mul if size == 4 => self.op2(x86::PMULLD, a, b),
            Mul => self.long_product(a, b),
            BitAnd | BitOr | BitXor => self.logic(op, a, b),
            // A count that is not below the width gives 0, as the operation asks.
            Shl => self.op2(x86::PSLLV.of(size), a, b),
            Shr if !is_signed(dtype) => self.op2(x86::PSRLV.of(size), a, b),
            Shr => {
                let zero = self.bits(8, 0);
                let sign = self.integer_less(dtype, a, zero);
                let flipped = self.op2(x86::XORPS, a, sign);
                let shifted = self.op2(x86::PSRLV.of(size), flipped, b);
                self.op2(x86::XORPS, shifted, sign)
            }
            Minimum | Maximum => {
                let is_less = self.integer_less(dtype, a, b);
                let (if_less, otherwise) = if op == Minimum { (a, b) } else { (b, a) };
                self.push(Op::Select(is_less, if_less, otherwise))
            }
            _ => {
                let mask = match op {
                    Equal | NotEqual => self.op2(x86::PCMPEQ.of(size), a, b),
                    Less => self.integer_less(dtype, a, b),
                    LessEqual => self.integer_less(dtype, b, a),
                    _ => unreachable!("no code for {}", op.name()),
                };
                let mask = if matches!(op, NotEqual | LessEqual) { self.not(mask) } else { mask };
                return self.truth(size, mask);
            }
        })
    }

    /// The low 64 bits of a product, from the products of halves.
    fn long_product(&mut self, a: Id, b: Id) -> Id {
        let [a_high, b_high] = [a, b].map(|it| self.op_bits(x86::PSRLV.of(8), 8, it, 32));
        let (first, second) =
            (self.op2(x86::PMULUDQ, a_high, b), self.op2(x86::PMULUDQ, a, b_high));
        let crossed = self.op2(x86::PADD.of(8), first, second);
        let high = self.op_bits(x86::PSLLV.of(8), 8, crossed, 32);
        let low = self.op2(x86::PMULUDQ, a, b);
        self.op2(x86::PADD.of(8), low, high)
    }
}

/// Replaces a vector of real parts, which the imaginary ones follow, by the magnitudes.
unsafe extern "C" fn magnitudes<T: Copy, const LANES: usize>(parts: *mut u8) {
    let dtype = if size_of::<T>() == 4 { DType::C32 } else { DType::C64 };
    // SAFETY: the generated loop has stored two vectors here, which are aligned for `T`.
    unsafe {
        let [re, im] = parts.cast::<[[T; LANES]; 2]>().read();
        let numbers: [[T; 2]; LANES] = array::from_fn(|lane| [re[lane], im[lane]]);
        loops::unary(Abs, dtype)(parts, [numbers.as_ptr().cast(); 3], LANES);
    }
}
