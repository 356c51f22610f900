//! Instruction sets: which ones the machine has, and how a loop is compiled for each.

use crate::process::ForkSafeLazy;

use super::Loop;

/// The source of a [`Loop`], with the same contract: a closure that captures no data.
pub(super) trait Body: Fn(*mut u8, [*const u8; 3], usize) + Copy {}

impl<F: Fn(*mut u8, [*const u8; 3], usize) + Copy> Body for F {}

/// An instruction set that code can be compiled for.
pub(super) trait Isa: 'static {
    const NAME: &'static str;
    /// Whether `mul_add` is one instruction.
    const FMA: bool;
    /// Whether it includes AVX2 and F16C.
    #[cfg(target_arch = "x86_64")]
    const AVX2: bool = Self::FMA;

    /// The bits of a vector register.
    type Vector: Copy;

    /// # Safety
    /// The machine has this instruction set.
    unsafe fn run<R>(body: impl FnOnce() -> R) -> R;

    /// # Safety
    /// As for [`Loop`] and [`run`](Self::run), and `B` has passed through [`compile`].
    unsafe fn enter<B: Body>(out: *mut u8, operands: [*const u8; 3], len: usize);
}

/// The machine code of `body` in the instruction set `I`.
#[inline(always)]
pub(super) fn compile<I: Isa, B: Body>(_body: B) -> Loop {
    I::enter::<B>
}

macro_rules! instruction_set {
    ($(#[$doc:meta])* $isa:ident, $name:expr, $vector:ty, fma: $fma:expr $(, $features:literal)?) => {
        $(#[$doc])*
        pub(super) struct $isa;

        impl Isa for $isa {
            const NAME: &'static str = $name;
            const FMA: bool = $fma;
            type Vector = $vector;

            $(#[target_feature(enable = $features)])?
            unsafe fn run<R>(body: impl FnOnce() -> R) -> R {
                body()
            }

            $(#[target_feature(enable = $features)])?
            #[inline(never)]
            unsafe fn enter<B: Body>(out: *mut u8, operands: [*const u8; 3], len: usize) {
                const { assert!(size_of::<B>() == 0, "a loop cannot capture data") };
                // SAFETY: `compile` was given a `B`, which is `Copy` and has no bytes, so this
                // is a copy of it.
                let body: B = unsafe { std::mem::zeroed() };
                body(out, operands, len)
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
type BaselineVector = std::arch::x86_64::__m128;
#[cfg(target_arch = "aarch64")]
type BaselineVector = std::arch::aarch64::float32x4_t;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
type BaselineVector = u128;

instruction_set! {
    /// What every machine of the target has.
    Baseline,
    if cfg!(target_arch = "aarch64") {
        "NEON"
    } else if cfg!(target_arch = "x86_64") {
        "SSE2"
    } else {
        "portable"
    },
    BaselineVector,
    fma: cfg!(target_arch = "aarch64")
}

#[cfg(target_arch = "x86_64")]
instruction_set! {
    /// Haswell, Zen and later.
    Avx2, "AVX2", std::arch::x86_64::__m256, fma: true, "avx2,fma,f16c"
}

#[cfg(target_arch = "x86_64")]
instruction_set! {
    /// Skylake servers, Zen 4 and later.
    Avx512, "AVX-512", std::arch::x86_64::__m512, fma: true, "avx512f,avx512bw,avx512dq,avx512vl,avx2,fma,f16c"
}

/// An [`Isa`] as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Level {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Level {
    /// The levels that this machine can run, best last.
    pub(super) fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let optional = {
            use std::arch::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("fma") && has!("f16c");
            let avx512 =
                has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
            [avx2.then_some(Self::Avx2), (avx2 && avx512).then_some(Self::Avx512)]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let optional = [None];
        [Self::Baseline].into_iter().chain(optional.into_iter().flatten())
    }

    #[inline]
    pub(super) fn best() -> Self {
        static BEST: ForkSafeLazy<Level> =
            ForkSafeLazy::new(|| Level::available().last().unwrap_or(Level::Baseline));
        *BEST.get()
    }
}

/// Evaluates an expression with a name bound to a level's [`Isa`].
macro_rules! at_level {
    ($level:expr, $isa:ident => $body:expr) => {
        match $level {
            Level::Baseline => {
                type $isa = isa::Baseline;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => {
                type $isa = isa::Avx2;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => {
                type $isa = isa::Avx512;
                $body
            }
        }
    };
}

pub(super) use at_level;
