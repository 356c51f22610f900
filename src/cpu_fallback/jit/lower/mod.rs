//! Translating an expression's instructions to ops on vectors.
//!
//! A number of 4 or 8 bytes has a lane of its own size, and a shorter integer one of 4 bytes. So
//! where a vector has four lanes, numbers of 4 bytes fill only the lower half of a register. A
//! complex number is two real ones. A `Bool` is a mask, whose lanes fill the register.

mod arithmetic;
mod cast;

use rustc_hash::FxHashMap;

use super::{
    Segment, Spacing, Target,
    ops::{Body, Id, Op, Part, Uniform},
    x86::{self, Opcode, Ymm},
};
use crate::{
    dtype::DType,
    kernel::{Expr, Instr, Value},
};

/// Whether a generated loop can compute a value from its operands.
pub(in crate::cpu_fallback) fn supports(expr: &Expr, value: Value) -> bool {
    let (instr, dtype) = expr.instrs[value.index()];
    let is_computed = |dtype: DType| dtype == DType::Bool || dtype.size() >= 4;
    let takes = |a| is_computed(expr.dtype(a));
    match instr {
        Instr::Cast(a) => is_computed(dtype) && cast::supports(expr.dtype(a), dtype),
        Instr::Unary(op, a) => takes(a) && arithmetic::supports_unary(op, expr.dtype(a)),
        Instr::Binary(op, a, _) => takes(a) && arithmetic::supports_binary(op, expr.dtype(a)),
        Instr::Select(..) => is_computed(dtype),
        _ => false,
    }
}

pub(super) fn lower(segment: &Segment<'_>, target: Target) -> Body {
    let Segment { expr, values, inputs, outputs, .. } = *segment;
    let instr = |value: Value| expr.instrs[value.index()].0;
    let mut all = values.iter().flat_map(|&value| instr(value).operands().chain([value]));
    let lanes = if all.any(|value| expr.dtype(value).real().size() == 8) { 4 } else { 8 };
    let mut vectors = Vectors { ops: Vec::new(), known: FxHashMap::default(), lanes, target };
    let mut numbers = FxHashMap::<Value, Number>::default();
    for &value in values {
        let (instr, dtype) = expr.instrs[value.index()];
        // An input is read when it is first used, so that it takes no register before.
        let mut get = |operand: Value| {
            *numbers.entry(operand).or_insert_with(|| vectors.input(segment, operand))
        };
        let mut operands = [Number::real(Id(0)); 3];
        operands.iter_mut().zip(instr.operands()).for_each(|(number, it)| *number = get(it));
        let [a, b, c] = operands;
        let number = match instr {
            Instr::Cast(from) => vectors.cast(a, expr.dtype(from), dtype),
            Instr::Unary(op, from) => vectors.unary(op, expr.dtype(from), a),
            Instr::Binary(op, from, _) => vectors.binary(op, expr.dtype(from), a, b),
            _ => {
                let mask = vectors.mask_for(dtype, a.re);
                let mut select = |b, c| vectors.push(Op::Select(mask, b, c));
                Number { re: select(b.re, c.re), im: select(b.im, c.im) }
            }
        };
        numbers.insert(value, number);
        if let Some(output) = outputs.iter().position(|&(output, _)| output == value) {
            vectors.store(inputs.len() + output, outputs[output].1, dtype, number);
        }
    }
    Body::new(vectors.ops, lanes, inputs.len() + outputs.len())
}

/// The vectors of a value. Unless it is complex, the two are the same.
#[derive(Clone, Copy)]
struct Number {
    re: Id,
    im: Id,
}

impl Number {
    fn real(re: Id) -> Self {
        Self { re, im: re }
    }
}

/// The ops so far, of which no two are alike.
struct Vectors {
    ops: Vec<Op>,
    known: FxHashMap<Op, Id>,
    lanes: usize,
    target: Target,
}

impl Vectors {
    fn push(&mut self, op: Op) -> Id {
        *self.known.entry(op).or_insert_with(|| {
            self.ops.push(op);
            Id(self.ops.len() as u32 - 1)
        })
    }

    fn op1(&mut self, opcode: Opcode, a: Id) -> Id {
        self.push(Op::Unary(opcode, a, None))
    }

    fn op2(&mut self, opcode: Opcode, a: Id, b: Id) -> Id {
        self.push(Op::Binary(opcode, a, b, None))
    }

    fn op2_with(&mut self, opcode: Opcode, a: Id, b: Id, immediate: u8) -> Id {
        self.push(Op::Binary(opcode, a, b, Some(immediate)))
    }

    /// The low `size` bytes of `bits`, in each lane of that size.
    fn bits(&mut self, size: usize, bits: u64) -> Id {
        self.push(Op::Constant(if size == 8 { bits } else { (bits & 0xffff_ffff) * 0x1_0000_0001 }))
    }

    fn float(&mut self, size: usize, value: f64) -> Id {
        self.bits(size, if size == 8 { value.to_bits() } else { (value as f32).to_bits().into() })
    }

    /// Applies `opcode` to `a` and a constant.
    fn op_bits(&mut self, opcode: Opcode, size: usize, a: Id, bits: u64) -> Id {
        let b = self.bits(size, bits);
        self.op2(opcode, a, b)
    }

    fn not(&mut self, a: Id) -> Id {
        self.op_bits(x86::XORPS, 8, a, u64::MAX)
    }

    fn upper_half(&mut self, a: Id) -> Id {
        self.op2_with(x86::PERM2F128, a, a, 0x81)
    }

    /// The low four bytes of each lane of eight.
    fn narrow(&mut self, a: Id) -> Id {
        let upper = self.upper_half(a);
        self.op2_with(x86::SHUFPS.xmm(), a, upper, 0x88)
    }

    /// The size of a mask's lanes.
    fn mask_size(&self) -> usize {
        Ymm::BYTES / self.lanes
    }

    /// The `Bool` that a comparison of lanes of `size` bytes gave.
    fn truth(&mut self, size: usize, mask: Id) -> Number {
        Number::real(if size < self.mask_size() { self.op1(x86::PMOVSXDQ, mask) } else { mask })
    }

    /// A `Bool` as a mask with the lanes of `dtype`.
    fn mask_for(&mut self, dtype: DType, mask: Id) -> Id {
        let is_narrower = dtype != DType::Bool && dtype.real().size() < self.mask_size();
        if is_narrower { self.narrow(mask) } else { mask }
    }

    fn input(&mut self, segment: &Segment<'_>, value: Value) -> Number {
        let (instr, dtype) = segment.expr.instrs[value.index()];
        let cursor = segment.inputs.iter().position(|&(input, _)| input == value);
        let number = match (cursor.map(|cursor| (cursor, segment.inputs[cursor].1)), instr) {
            (Some((cursor, Spacing::Uniform)), _) => self.broadcast(Uniform::Cursor(cursor), dtype),
            (Some((cursor, spacing)), _) => self.load(cursor, spacing, dtype),
            (None, Instr::Scalar(index)) => self.broadcast(Uniform::Scalar(index.into()), dtype),
            (None, _) => unreachable!("{value} is no input of the segment"),
        };
        let opcode = match dtype {
            DType::Bool => x86::PMOVZXB.of(self.mask_size()),
            DType::U8 => x86::PMOVZXB.of(4),
            DType::I8 => x86::PMOVSXBD,
            DType::U16 => x86::PMOVZXWD,
            DType::I16 => x86::PMOVSXWD,
            _ => return number,
        };
        let extended = self.op1(opcode, number.re);
        Number::real(match dtype {
            DType::Bool => self.op_bits(x86::PCMPGT.of(self.mask_size()), 8, extended, 0),
            _ => extended,
        })
    }

    fn broadcast(&mut self, from: Uniform, dtype: DType) -> Number {
        let size = dtype.real().size();
        let mut part = |offset| self.push(Op::Broadcast { from, offset, size });
        Number { re: part(0), im: part(dtype.size() - size) }
    }

    /// The registers that hold a vector as it lies in memory. Complex numbers take two, and are
    /// dealt to them so that a shuffle within each half parts the real from the imaginary.
    fn parts(cursor: usize, spacing: Spacing, dtype: DType) -> [Part; 2] {
        let (size, is_strided) = (dtype.size(), spacing == Spacing::Strided);
        let count = Ymm::BYTES / 2 / size;
        let firsts =
            if dtype.is_complex() { [[0, 2 * count], [count, 3 * count]] } else { [[0, count]; 2] };
        firsts.map(|firsts| Part { cursor, is_strided, size, firsts })
    }

    fn load(&mut self, cursor: usize, spacing: Spacing, dtype: DType) -> Number {
        let [a, b] = Self::parts(cursor, spacing, dtype).map(|part| self.push(Op::Load(part)));
        match dtype {
            DType::C32 => Number {
                re: self.op2_with(x86::SHUFPS, a, b, 0x88),
                im: self.op2_with(x86::SHUFPS, a, b, 0xdd),
            },
            DType::C64 => Number {
                re: self.op2(x86::UNPCKL.of(8), a, b),
                im: self.op2(x86::UNPCKH.of(8), a, b),
            },
            _ => Number::real(a),
        }
    }

    fn store(&mut self, cursor: usize, spacing: Spacing, dtype: DType, Number { re, im }: Number) {
        let vectors = match dtype {
            DType::C32 | DType::C64 => [x86::UNPCKL, x86::UNPCKH]
                .map(|unpack| self.op2(unpack.of(dtype.real().size()), re, im)),
            DType::Bool => [self.bytes_of_mask(re); 2],
            _ => [re; 2],
        };
        for (part, vector) in Self::parts(cursor, spacing, dtype).into_iter().zip(vectors) {
            self.push(Op::Store(part, vector));
        }
    }

    /// A byte of 0 or 1 for each lane.
    fn bytes_of_mask(&mut self, mask: Id) -> Id {
        let upper = self.upper_half(mask);
        let mut words = self.op2(x86::PACKSSDW.xmm(), mask, upper);
        if self.lanes == 4 {
            words = self.op2(x86::PACKSSDW.xmm(), words, words);
        }
        let bytes = self.op2(x86::PACKSSWB.xmm(), words, words);
        self.op1(x86::PABSB.xmm(), bytes)
    }
}
