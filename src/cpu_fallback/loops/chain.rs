//! Several steps of cheap arithmetic in one loop.
//!
//! A loop for each step spends its time storing values and loading them again. A chain keeps its
//! running value in the processor's registers instead, a strip of vectors at a time, which is
//! enough work to hide the choosing of each link. Every step still rounds.

use std::{mem::MaybeUninit, ops::Range};

use super::float::Float;
use super::isa::Isa;
use super::stream::stream_vector;
use crate::cpu_fallback::copy::LINE;

/// The most operands in a chain.
pub(in crate::cpu_fallback) const MAX_FEEDS: usize = 12;

/// The vectors in a strip: half of the registers that AVX2 has.
const STRIP: usize = 8;

/// A step from the running value `x`, which takes the next operands as `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cpu_fallback) enum Link {
    /// `x + a`
    Add,
    /// `x - a`
    Sub,
    /// `a - x`
    SubFrom,
    /// `x * a`
    Mul,
    /// `x + a * b`
    AddProduct,
    /// `x - a * b`
    SubProduct,
    /// As `Mul`, `AddProduct` and `SubProduct`, with fewer loads since `a` is uniform.
    Scale,
    AddScaled,
    SubScaled,
    Square,
    Neg,
    Abs,
}

/// An operand: an element for each position, or one for them all.
#[derive(Clone, Copy)]
pub(in crate::cpu_fallback) struct Feed {
    pub data: *const u8,
    pub is_uniform: bool,
}

/// One run of a chain. The first feed starts the running value, and the links take all the others.
pub(in crate::cpu_fallback) struct Chain<'a> {
    pub links: &'a [Link],
    pub feeds: &'a [Feed],
    /// Has room for `len` elements, and overlaps no feed.
    pub out: *mut u8,
    pub len: usize,
    /// Whether to write as [`stream`](super::stream()) does.
    pub streams: bool,
}

pub(in crate::cpu_fallback) type ChainLoop = unsafe fn(&Chain<'_>);

pub(super) fn chain<I: Isa, T: Float>() -> ChainLoop {
    // SAFETY: the caller's chain is as `Chain` describes, and the machine has `I`.
    |chain| unsafe {
        I::run(
            #[inline(always)]
            || run::<T, I::Vector>(chain),
        )
    }
}

/// A feed that is read without a branch, at `start + (offset & mask)`.
#[derive(Clone, Copy)]
struct Cursor {
    start: *const u8,
    mask: usize,
}

/// # Safety
/// The chain is as [`Chain`] describes, and `V` is the bits of a whole number of `T`s.
#[inline(always)]
unsafe fn run<T: Float, V: Copy>(chain: &Chain<'_>) {
    let &Chain { links, feeds, out, len, streams } = chain;
    let mut copies = [MaybeUninit::<[V; STRIP]>::uninit(); MAX_FEEDS];
    let mut cursors = [MaybeUninit::<Cursor>::uninit(); MAX_FEEDS];
    let (end, strip_bytes) = (len * size_of::<T>(), size_of::<[V; STRIP]>());
    // SAFETY: a cursor is made for each feed, and every offset below ends within `len` elements.
    unsafe {
        for ((feed, cursor), copies) in feeds.iter().zip(&mut cursors).zip(&mut copies) {
            cursor.write(if feed.is_uniform {
                let value = feed.data.cast::<T>().read();
                let vector = lanewise::<T, V, 0>([], |[]| value);
                Cursor { start: copies.write([vector; STRIP]).as_ptr().cast(), mask: 0 }
            } else {
                Cursor { start: feed.data, mask: usize::MAX }
            });
        }
        let cursors = cursors.as_ptr().cast::<Cursor>();

        let first = if streams { out.align_offset(LINE).min(end) } else { 0 };
        let last = end - (end - first) % strip_bytes;
        for offset in (first..last).step_by(strip_bytes) {
            let (values, to) = (follow::<T, V, STRIP>(links, cursors, offset), out.add(offset));
            for (index, vector) in values.into_iter().enumerate() {
                let to = to.cast::<V>().add(index);
                if streams { stream_vector(to, vector) } else { to.write_unaligned(vector) }
            }
        }
        for ragged in [0..first, last..end] {
            if ragged.len() >= size_of::<V>() {
                singly::<T, V>(links, cursors, out, ragged);
            } else {
                singly::<T, T>(links, cursors, out, ragged);
            }
        }
    }
}

/// Covers no bytes, or at least a vector of them, a vector at a time. The last may overlap.
#[inline(always)]
unsafe fn singly<T: Float, V: Copy>(
    links: &[Link],
    cursors: *const Cursor,
    out: *mut u8,
    bytes: Range<usize>,
) {
    for offset in bytes.clone().step_by(size_of::<V>()) {
        let offset = offset.min(bytes.end - size_of::<V>());
        // SAFETY: the vector lies within the caller's bytes.
        unsafe {
            out.add(offset)
                .cast::<[V; 1]>()
                .write_unaligned(follow::<T, V, 1>(links, cursors, offset))
        };
    }
}

/// The chain's value for `N` vectors, `offset` bytes in.
#[inline(always)]
unsafe fn follow<T: Float, V: Copy, const N: usize>(
    links: &[Link],
    mut cursors: *const Cursor,
    offset: usize,
) -> [V; N] {
    // SAFETY: there are as many cursors as the links take, and each has these vectors.
    unsafe {
        let mut next = || {
            let Cursor { start, mask } = cursors.read();
            cursors = cursors.add(1);
            let start = start.add(offset & mask).cast::<V>();
            move |index: usize| start.add(index).read_unaligned()
        };
        let mut values: [V; N] = std::array::from_fn(next());
        macro_rules! update {
            (|$x:ident $(; $uniform:ident)? $(, $operand:ident)*| $value:expr) => {{
                $(let $uniform = next()(0);)?
                $(let $operand = next();)*
                for index in 0..N {
                    let operands = [values[index] $(, $uniform)? $(, $operand(index))*];
                    let step = |[$x $(, $uniform)? $(, $operand)*]: [T; _]| $value;
                    values[index] = lanewise(operands, step);
                }
            }};
        }
        for link in links {
            match link {
                Link::Add => update!(|x, a| x + a),
                Link::Sub => update!(|x, a| x - a),
                Link::SubFrom => update!(|x, a| a - x),
                Link::Mul => update!(|x, a| x * a),
                Link::AddProduct => update!(|x, a, b| x + a * b),
                Link::SubProduct => update!(|x, a, b| x - a * b),
                Link::Scale => update!(|x; a| x * a),
                Link::AddScaled => update!(|x; a, b| x + a * b),
                Link::SubScaled => update!(|x; a, b| x - a * b),
                Link::Square => update!(|x| x * x),
                Link::Neg => update!(|x| -x),
                Link::Abs => update!(|x| x.abs()),
            }
        }
        values
    }
}

/// Applies `f` in each lane. `V` is the bits of a whole number of `T`s.
#[inline(always)]
unsafe fn lanewise<T: Copy, V: Copy, const N: usize>(
    vectors: [V; N],
    f: impl Fn([T; N]) -> T,
) -> V {
    let mut result = MaybeUninit::<V>::uninit();
    // SAFETY: each lane lies inside its vector, and all are written.
    unsafe {
        for lane in 0..size_of::<V>() / size_of::<T>() {
            let element = |index| vectors.as_ptr().add(index).cast::<T>().add(lane).read();
            result.as_mut_ptr().cast::<T>().add(lane).write(f(std::array::from_fn(element)));
        }
        result.assume_init()
    }
}

#[cfg(test)]
mod tests {
    use super::{
        super::{Level, finish_streaming},
        Link::*,
        *,
    };
    use crate::dtype::DType;

    /// Each level's loop, and the AVX-512 one's source as AVX2 can run it.
    fn loops<T: Float>(dtype: DType) -> Vec<ChainLoop> {
        let mut loops: Vec<_> = Level::available().map(|level| level.chain(dtype)).collect();
        #[cfg(target_arch = "x86_64")]
        if Level::best() != Level::Baseline {
            use super::super::isa::{Avx2, Avx512};
            // SAFETY: the machine has AVX2, which is all that the widest vectors ask for.
            loops.push(|chain| unsafe { Avx2::run(|| run::<T, <Avx512 as Isa>::Vector>(chain)) });
        }
        loops
    }

    fn check<T: Float + std::fmt::Debug>(dtype: DType) {
        type Meaning<T> = fn([T; 9]) -> T;
        let plain: Meaning<T> = |[a, b, c, d, e, f, g, h, i]| {
            let root = (-(e - (a + b * c) * d) - f * g).abs() - h;
            root * root + i
        };
        let links = [AddProduct, Mul, SubFrom, Neg, SubProduct, Abs, Sub, Square, Add];
        check_links(dtype, &links, &[], plain);
        let scaled: Meaning<T> =
            |[a, b, c, d, e, f, g, h, i]| ((a + b * c) * d - e * f) + g * h + i;
        check_links(dtype, &[AddScaled, Scale, SubScaled, AddScaled, Add], &[1, 3, 4, 6], scaled);
    }

    fn check_links<T: Float + std::fmt::Debug>(
        dtype: DType,
        links: &[Link],
        uniform: &[usize],
        meaning: fn([T; 9]) -> T,
    ) {
        let operand = |feed| (0..330).map(|at| T::of(f64::from(feed + 11 * at).sin())).collect();
        let operands: [Vec<T>; 9] = [0, 1, 2, 3, 4, 5, 6, 7, 8].map(operand);
        for (run, len) in
            loops::<T>(dtype).into_iter().flat_map(|run| (1..330usize).map(move |len| (run, len)))
        {
            let (skipped, streams) = (len % 17, len % 5 < 2);
            let is_uniform =
                |feed: usize| uniform.contains(&feed) || (len + feed).is_multiple_of(4);
            let feeds: [Feed; 9] = std::array::from_fn(|feed| Feed {
                data: operands[feed].as_ptr().cast(),
                is_uniform: is_uniform(feed),
            });
            let mut expected = vec![T::ONE; skipped + len + 16];
            let mut found = expected.clone();
            for (at, result) in expected[skipped..][..len].iter_mut().enumerate() {
                *result = meaning(std::array::from_fn(|feed| {
                    operands[feed][if is_uniform(feed) { 0 } else { at }]
                }));
            }
            let out = found[skipped..].as_mut_ptr().cast();
            // SAFETY: the links take all the feeds, and each buffer is long enough.
            unsafe { run(&Chain { links, feeds: &feeds, out, len, streams }) };
            finish_streaming();
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn every_link_rounds_at_any_length_and_alignment() {
        check::<f32>(DType::F32);
        check::<f64>(DType::F64);
    }
}
