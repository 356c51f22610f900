//! Encoding the few x86-64 instructions that generated loops use.

/// A general register, by its number in the encoding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Gpr(u8);

pub(super) const RAX: Gpr = Gpr(0);
pub(super) const RCX: Gpr = Gpr(1);
pub(super) const RDX: Gpr = Gpr(2);
pub(super) const RSI: Gpr = Gpr(6);
pub(super) const RDI: Gpr = Gpr(7);
pub(super) const R8: Gpr = Gpr(8);
pub(super) const R9: Gpr = Gpr(9);
pub(super) const R10: Gpr = Gpr(10);
pub(super) const R11: Gpr = Gpr(11);
/// Those that a function must give back as it found them: `rbx`, `rbp`, and `r12` to `r15`.
pub(super) const CALLEE_SAVED: [Gpr; 6] = [Gpr(3), Gpr(5), Gpr(12), Gpr(13), Gpr(14), Gpr(15)];

/// A vector register, or its lower half.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Ymm(pub u8);

impl Ymm {
    pub(super) const COUNT: u8 = 16;
    pub(super) const BYTES: usize = 32;
    /// What an instruction with one source has in place of the other.
    pub(super) const UNUSED: Self = Self(0);
}

/// The operand that may be in memory.
#[derive(Clone, Copy)]
pub(super) enum Operand {
    Register(u8),
    /// At `base + index * scale + offset`.
    Memory {
        base: Gpr,
        index: Option<(Gpr, usize)>,
        offset: usize,
    },
    /// At this position in the code. The instruction must have no immediate.
    Code(usize),
}

impl Operand {
    pub(super) fn at(base: Gpr, offset: usize) -> Self {
        Self::Memory { base, index: None, offset }
    }

    pub(super) fn indexed(base: Gpr, index: Gpr, scale: usize, offset: usize) -> Self {
        Self::Memory { base, index: Some((index, scale)), offset }
    }

    /// The fourth bits of the index and of the base, which a prefix holds.
    fn high_bits(self) -> u8 {
        match self {
            Self::Register(number) => number >> 3,
            Self::Memory { base, index, .. } => {
                index.map_or(0, |(index, _)| index.0 >> 3 << 1) | base.0 >> 3
            }
            Self::Code(_) => 0,
        }
    }
}

impl From<Ymm> for Operand {
    fn from(register: Ymm) -> Self {
        Self::Register(register.0)
    }
}

impl From<Gpr> for Operand {
    fn from(register: Gpr) -> Self {
        Self::Register(register.0)
    }
}

/// A vector instruction, by the fields of its VEX encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Opcode {
    /// Stands for no prefix, `66`, `F3` or `F2`.
    prefix: u8,
    /// Stands for `0F`, `0F38` or `0F3A`, from 1.
    map: u8,
    byte: u8,
    w: bool,
    is_256: bool,
    /// Whether it is of AVX-512, and so has an EVEX encoding in place of that.
    is_evex: bool,
}

impl Opcode {
    const fn new(prefix: u8, map: u8, byte: u8) -> Self {
        Self { prefix, map, byte, w: false, is_256: true, is_evex: false }
    }

    const fn with_w(self) -> Self {
        Self { w: true, ..self }
    }

    const fn evex(self) -> Self {
        Self { is_evex: true, ..self }
    }

    /// The form for 128 bits, which clears the upper half of a register that it writes.
    pub(super) const fn xmm(self) -> Self {
        Self { is_256: false, ..self }
    }
}

/// An instruction's forms for lanes of 4 bytes and of 8.
#[derive(Clone, Copy)]
pub(super) struct Forms(Opcode, Opcode);

impl Forms {
    const fn floats(byte: u8) -> Self {
        Self(Opcode::new(0, 1, byte), Opcode::new(1, 1, byte))
    }

    pub(super) fn of(self, size: usize) -> Opcode {
        if size == 8 { self.1 } else { self.0 }
    }
}

pub(super) const ADD: Forms = Forms::floats(0x58);
pub(super) const MUL: Forms = Forms::floats(0x59);
pub(super) const SUB: Forms = Forms::floats(0x5c);
pub(super) const MIN: Forms = Forms::floats(0x5d);
pub(super) const DIV: Forms = Forms::floats(0x5e);
pub(super) const MAX: Forms = Forms::floats(0x5f);
pub(super) const SQRT: Forms = Forms::floats(0x51);
pub(super) const CMP: Forms = Forms::floats(0xc2);
pub(super) const UNPCKL: Forms = Forms::floats(0x14);
pub(super) const UNPCKH: Forms = Forms::floats(0x15);
pub(super) const ROUND: Forms = Forms(Opcode::new(1, 3, 0x08), Opcode::new(1, 3, 0x09));
pub(super) const PADD: Forms = Forms(Opcode::new(1, 1, 0xfe), Opcode::new(1, 1, 0xd4));
pub(super) const PSUB: Forms = Forms(Opcode::new(1, 1, 0xfa), Opcode::new(1, 1, 0xfb));
pub(super) const PCMPEQ: Forms = Forms(Opcode::new(1, 1, 0x76), Opcode::new(1, 2, 0x29));
pub(super) const PCMPGT: Forms = Forms(Opcode::new(1, 1, 0x66), Opcode::new(1, 2, 0x37));
pub(super) const PSLLV: Forms = Forms(Opcode::new(1, 2, 0x47), Opcode::new(1, 2, 0x47).with_w());
pub(super) const PSRLV: Forms = Forms(Opcode::new(1, 2, 0x45), Opcode::new(1, 2, 0x45).with_w());
pub(super) const PMOVZXB: Forms = Forms(Opcode::new(1, 2, 0x31), Opcode::new(1, 2, 0x32));

pub(super) const ANDPS: Opcode = Opcode::new(0, 1, 0x54);
pub(super) const ANDNPS: Opcode = Opcode::new(0, 1, 0x55);
pub(super) const ORPS: Opcode = Opcode::new(0, 1, 0x56);
pub(super) const XORPS: Opcode = Opcode::new(0, 1, 0x57);
pub(super) const BLENDVPS: Opcode = Opcode::new(1, 3, 0x4a);
pub(super) const TESTPS: Opcode = Opcode::new(1, 2, 0x0e);
pub(super) const PMULLD: Opcode = Opcode::new(1, 2, 0x40);
pub(super) const PMULUDQ: Opcode = Opcode::new(1, 1, 0xf4);
pub(super) const PABSB: Opcode = Opcode::new(1, 2, 0x1c);

pub(super) const CVTPS2PD: Opcode = Opcode::new(0, 1, 0x5a);
pub(super) const CVTPD2PS: Opcode = Opcode::new(1, 1, 0x5a);
pub(super) const CVTDQ2PS: Opcode = Opcode::new(0, 1, 0x5b);
pub(super) const CVTDQ2PD: Opcode = Opcode::new(2, 1, 0xe6);
pub(super) const CVTTPS2DQ: Opcode = Opcode::new(2, 1, 0x5b);
pub(super) const CVTTPD2DQ: Opcode = Opcode::new(1, 1, 0xe6);
pub(super) const CVTTPD2QQ: Opcode = Opcode::new(1, 1, 0x7a).with_w().evex();
pub(super) const CVTQQ2PD: Opcode = Opcode::new(2, 1, 0xe6).with_w().evex();
pub(super) const CVTUQQ2PD: Opcode = Opcode::new(2, 1, 0x7a).with_w().evex();
pub(super) const PMOVSXBD: Opcode = Opcode::new(1, 2, 0x21);
pub(super) const PMOVSXWD: Opcode = Opcode::new(1, 2, 0x23);
pub(super) const PMOVSXDQ: Opcode = Opcode::new(1, 2, 0x25);
pub(super) const PMOVZXWD: Opcode = Opcode::new(1, 2, 0x33);
pub(super) const PMOVZXDQ: Opcode = Opcode::new(1, 2, 0x35);
pub(super) const PACKSSDW: Opcode = Opcode::new(1, 1, 0x6b);
pub(super) const PACKSSWB: Opcode = Opcode::new(1, 1, 0x63);

pub(super) const SHUFPS: Opcode = Opcode::new(0, 1, 0xc6);
pub(super) const PERM2F128: Opcode = Opcode::new(1, 3, 0x06);
pub(super) const INSERTF128: Opcode = Opcode::new(1, 3, 0x18);
pub(super) const EXTRACTF128: Opcode = Opcode::new(1, 3, 0x19);

pub(super) const MOVUPS_LOAD: Opcode = Opcode::new(0, 1, 0x10);
pub(super) const MOVUPS_STORE: Opcode = Opcode::new(0, 1, 0x11);
pub(super) const MOVNTPS: Opcode = Opcode::new(0, 1, 0x2b);
pub(super) const MOVSS_LOAD: Opcode = Opcode::new(2, 1, 0x10).xmm();
pub(super) const MOVSS_STORE: Opcode = Opcode::new(2, 1, 0x11).xmm();
pub(super) const MOVSD_LOAD: Opcode = Opcode::new(3, 1, 0x10).xmm();
pub(super) const MOVSD_STORE: Opcode = Opcode::new(3, 1, 0x11).xmm();
pub(super) const MOVHPS_LOAD: Opcode = Opcode::new(0, 1, 0x16).xmm();
pub(super) const MOVHPS_STORE: Opcode = Opcode::new(0, 1, 0x17).xmm();
pub(super) const PINSRB: Opcode = Opcode::new(1, 3, 0x20).xmm();
pub(super) const PINSRW: Opcode = Opcode::new(1, 1, 0xc4).xmm();
pub(super) const INSERTPS: Opcode = Opcode::new(1, 3, 0x21).xmm();
pub(super) const PEXTRB: Opcode = Opcode::new(1, 3, 0x14).xmm();
pub(super) const PEXTRW: Opcode = Opcode::new(1, 3, 0x15).xmm();
pub(super) const EXTRACTPS: Opcode = Opcode::new(1, 3, 0x17).xmm();

/// The loads that fill a register with one element of 1, 2, 4 or 8 bytes.
pub(super) const BROADCASTS: [Opcode; 4] = [
    Opcode::new(1, 2, 0x78),
    Opcode::new(1, 2, 0x79),
    Opcode::new(1, 2, 0x18),
    Opcode::new(1, 2, 0x19),
];

/// An instruction on 64-bit integers, between a register and an [`Operand`].
#[derive(Clone, Copy)]
pub(super) struct Integer(&'static [u8]);

pub(super) const MOV: Integer = Integer(&[0x8b]);
pub(super) const LEA: Integer = Integer(&[0x8d]);
pub(super) const ADD_FROM: Integer = Integer(&[0x03]);
/// Adds the register to the operand.
pub(super) const ADD_TO: Integer = Integer(&[0x01]);
pub(super) const IMUL: Integer = Integer(&[0x0f, 0xaf]);
pub(super) const XOR: Integer = Integer(&[0x33]);
pub(super) const COMPARE: Integer = Integer(&[0x3b]);

/// When a jump is taken. Comparisons are unsigned.
#[derive(Clone, Copy)]
pub(super) enum Condition {
    Zero = 4,
    NotZero = 5,
    BelowOrEqual = 6,
    Above = 7,
}

/// A jump whose target is still to come.
#[must_use]
pub(super) struct Forward(usize);

#[derive(Default)]
pub(super) struct Assembler(Vec<u8>);

impl Assembler {
    pub(super) fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    pub(super) fn position(&self) -> usize {
        self.0.len()
    }

    pub(super) fn data(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// Pads with instructions that trap.
    pub(super) fn align(&mut self, bytes: usize) {
        self.0.resize(self.0.len().next_multiple_of(bytes), 0xcc);
    }

    /// Writes `opcode register, source, operand`. A store moves `register` to `operand`.
    pub(super) fn vector(
        &mut self,
        opcode: Opcode,
        register: Ymm,
        source: Ymm,
        operand: impl Into<Operand>,
    ) {
        let operand = operand.into();
        let high_bits = register.0 >> 3 << 2 | operand.high_bits();
        let last = (!source.0 & 15) << 3 | u8::from(opcode.is_256) << 2 | opcode.prefix;
        let w = u8::from(opcode.w) << 7;
        if opcode.is_evex {
            assert!(matches!(operand, Operand::Register(_)), "EVEX scales a displacement");
            // The fixed bits say that there is no mask, and that all registers are among the first 16.
            let length = u8::from(opcode.is_256) << 5 | 0x08;
            self.data(&[
                0x62,
                !high_bits << 5 | 0x10 | opcode.map,
                w | last | 4,
                length,
                opcode.byte,
            ]);
        } else if high_bits & 3 == 0 && opcode.map == 1 && !opcode.w {
            self.data(&[0xc5, !high_bits >> 2 << 7 | last, opcode.byte]);
        } else {
            self.data(&[0xc4, !high_bits << 5 | opcode.map, w | last, opcode.byte]);
        }
        self.operands(register.0, operand);
    }

    /// As [`vector`](Self::vector), for an instruction with one source.
    pub(super) fn mov(&mut self, opcode: Opcode, register: Ymm, operand: impl Into<Operand>) {
        self.vector(opcode, register, Ymm::UNUSED, operand);
    }

    /// Ends the last instruction.
    pub(super) fn immediate(&mut self, byte: u8) {
        self.0.push(byte);
    }

    pub(super) fn integer(&mut self, opcode: Integer, register: Gpr, operand: impl Into<Operand>) {
        let operand = operand.into();
        self.0.push(0x48 | register.0 >> 3 << 2 | operand.high_bits());
        self.data(opcode.0);
        self.operands(register.0, operand);
    }

    /// Writes the ModRM byte, and any SIB byte and displacement.
    fn operands(&mut self, register: u8, operand: Operand) {
        let mut modrm = |mode: u8, rm: u8| self.0.push(mode << 6 | (register & 7) << 3 | rm & 7);
        match operand {
            Operand::Register(number) => modrm(3, number),
            Operand::Code(target) => {
                modrm(0, 5);
                self.distance_to(target);
            }
            // `r12` would need a special form as a base with no index, but is never used so.
            Operand::Memory { base, index, offset } => {
                let (mode, len) = match offset {
                    // With no displacement, the number of `rbp` and `r13` stands for no base.
                    0 if base.0 & 7 != 5 => (0, 0),
                    0..128 => (1, 1),
                    _ => (2, 4),
                };
                modrm(mode, if index.is_some() { 4 } else { base.0 });
                if let Some((index, scale)) = index {
                    self.0.push((scale.ilog2() as u8) << 6 | (index.0 & 7) << 3 | base.0 & 7);
                }
                self.data(&(offset as u32).to_le_bytes()[..len]);
            }
        }
    }

    /// Ends an instruction with the distance from its end.
    fn distance_to(&mut self, target: usize) {
        self.data(&(target.wrapping_sub(self.position() + 4) as u32).to_le_bytes());
    }

    pub(super) fn jump(&mut self, condition: Condition, target: usize) {
        self.data(&[0x0f, 0x80 | condition as u8]);
        self.distance_to(target);
    }

    pub(super) fn jump_forward(&mut self, condition: Condition) -> Forward {
        self.jump(condition, 0);
        Forward(self.position())
    }

    /// Makes a jump arrive here.
    pub(super) fn land(&mut self, Forward(from): Forward) {
        let distance = (self.position() - from) as u32;
        self.0[from - 4..from].copy_from_slice(&distance.to_le_bytes());
    }

    pub(super) fn call(&mut self, target: usize) {
        self.0.push(0xe8);
        self.distance_to(target);
    }

    pub(super) fn call_rax(&mut self) {
        self.data(&[0xff, 0xd0]);
    }

    pub(super) fn set_rax(&mut self, value: u64) {
        self.data(&[0x48, 0xb8]);
        self.data(&value.to_le_bytes());
    }

    pub(super) fn decrement(&mut self, register: Gpr) {
        self.data(&[0x48 | register.0 >> 3, 0xff, 0xc8 | register.0 & 7]);
    }

    pub(super) fn push(&mut self, register: Gpr) {
        self.data(&[0x40 | register.0 >> 3, 0x50 | register.0 & 7]);
    }

    pub(super) fn pop(&mut self, register: Gpr) {
        self.data(&[0x40 | register.0 >> 3, 0x58 | register.0 & 7]);
    }

    /// Marks the target of an indirect call, for processors that check.
    pub(super) fn endbr64(&mut self) {
        self.data(&[0xf3, 0x0f, 0x1e, 0xfa]);
    }

    pub(super) fn vzeroupper(&mut self) {
        self.data(&[0xc5, 0xf8, 0x77]);
    }

    pub(super) fn ret(&mut self) {
        self.0.push(0xc3);
    }
}
