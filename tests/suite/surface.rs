//! The released names, signatures and traits, most of them checked by the compiler. Programs
//! depend on each line here, so a change to one is a break, which the changelog must explain.
#![expect(clippy::type_complexity, reason = "signatures are spelled out")]

use std::{
    collections::BTreeMap,
    ffi::c_void,
    fmt::{Debug, Display},
    hash::Hash,
    ops::{Range, RangeInclusive},
    panic::{RefUnwindSafe, UnwindSafe},
    path::PathBuf,
    time::Duration,
};

use arrayfuse::{
    Array as A, Axes, Axis, BinaryOp, CompiledProgram, Complex32, Complex64, Connectivity, DType,
    Device, Dim, Element, Ellipsis, Error, Explanation, INFER, Info, IntoShape, Keep, KernelInfo,
    MAX_LEN, MAX_RANK, Memory, Mode, NewAxis, Operand, Order, Pad, Parameters, Profile, Program,
    ProgramBuilder, Replacement, Result, Rng, Side, SliceItem, SliceRange, Target, UnaryOp,
    autodiff::{self, Gradients},
    bf16, f16,
    linalg::{self, Lu, Triangle},
    npy,
    raw::{self, Flush, ForkSafeGuard, ForkSafeMutex, Lock, Placement, Profiler, Storage},
    s,
    sparse::{self, Csr},
};

use crate::support::assert_values;

/// Each function can be called with these arguments, and gives this result.
macro_rules! signatures {
    ($($signature:ty: $($function:expr),+;)*) => { $($(const _: $signature = $function;)+)* };
}

type Shape = [usize; 2];
type Made = Result<A>;

signatures! {
    fn(&[f32], Shape) -> Made: A::from_slice;
    fn(Vec<f32>, Shape) -> Made: A::from_vec;
    fn(f32) -> A: A::scalar;
    fn(Shape, f32) -> Made: A::full;
    fn(Shape, DType) -> Made: A::zeros, A::ones;
    fn(usize, DType) -> Made: A::arange, A::eye;
    fn(f64, i32, usize, DType) -> Made: A::linspace;
    fn(u64) -> Rng: Rng::new;
    fn(&A) -> Result<Rng>: Rng::keyed;
    fn(&mut Rng, Shape, DType) -> Made: Rng::uniform, Rng::normal;
    fn(&mut Rng, Range<usize>, Shape) -> Made: Rng::integers;

    fn(&A) -> &[usize]: A::shape;
    fn(&A) -> &[isize]: A::strides;
    fn(&A) -> usize: A::ndim, A::len;
    fn(&A) -> bool: A::is_empty, A::is_tracked;
    fn(&A) -> DType: A::dtype;
    fn(&A) -> Device: A::device;
    fn(&A) -> Result<Vec<f32>>: A::to_vec::<f32>;
    fn(&A) -> Result<f32>: A::item::<f32>;
    fn(&A, A, f64, f64) -> Result<bool>: A::allclose;

    fn(&A) -> A: A::abs, A::sign, A::sqrt, A::rsqrt, A::cbrt, A::square, A::recip, A::exp, A::exp2,
        A::expm1, A::ln, A::ln_1p, A::log2, A::log10, A::sin, A::cos, A::tan, A::asin, A::acos,
        A::atan, A::sinh, A::cosh, A::tanh, A::asinh, A::acosh, A::atanh, A::erf, A::erfc, A::gamma,
        A::ln_gamma, A::floor, A::ceil, A::round, A::trunc, A::relu, A::sigmoid, A::is_nan,
        A::is_infinite, A::is_finite, A::real, A::imag, A::conj, A::arg, A::softplus, A::sign_bit;
    fn(&A, A) -> A: A::pow, A::atan2, A::hypot, A::minimum, A::maximum, A::rem_euclid, A::equal,
        A::not_equal, A::less, A::less_equal, A::greater, A::greater_equal, A::floor_div, A::rem_floor,
        A::logaddexp, A::copysign, A::next_after;
    fn(&A, A, f32) -> A: A::clamp, A::select;
    fn(A, f32) -> A: A::complex;
    fn(&A, DType) -> A: A::cast;
    fn(&A, UnaryOp) -> Made: A::try_unary;
    fn(&A, BinaryOp, A) -> Made: A::try_binary;
    fn(&A, A, f32) -> Made: A::try_select;

    fn(&A) -> A: A::zeros_like, A::ones_like, A::t, A::adjoint, A::flatten, A::require_grad, A::detach;
    fn(&A) -> Made: A::diagonal, A::nonzero, A::unique;
    fn(&A, Shape) -> Made: A::reshape, A::broadcast_to, A::tile;
    fn(&A, i32) -> Made: A::squeeze, A::unsqueeze, A::flip, A::tril, A::triu, A::argmin, A::argmax,
        A::cumsum, A::cumprod, A::cummin, A::cummax, A::sort, A::argsort, A::gradient, A::diff,
        A::softmax;
    fn(&A, [i32; 2]) -> Made: A::permute, A::sum, A::prod, A::mean, A::min, A::max, A::all, A::any,
        A::count_nonzero, A::norm, A::median, A::argmin, A::argmax, A::logsumexp;
    fn(&A, [i32; 2], usize) -> Made: A::var, A::std;
    fn(&A, f64, [i32; 2]) -> Made: A::quantile;
    fn(&A, [f64; 3], [i32; 2]) -> Made: A::quantiles;
    fn(&A, usize, i32) -> Result<(A, A)>: A::top_k;
    fn(&A, A, Side) -> Made: A::searchsorted;
    fn(&A, A, A) -> Made: A::interp;
    fn(&A, [i32; 2]) -> Made: A::fft, A::ifft, A::rfft, A::fftshift, A::ifftshift;
    fn(&A, usize, [i32; 2]) -> Made: A::irfft;
    fn(usize, f64, DType) -> Made: A::fftfreq, A::rfftfreq;
    fn(&A, A, Mode) -> Made: A::convolve, A::correlate;
    fn(&A, [usize; 2], Pad) -> Made: A::median_filter;
    fn(&A, usize, [usize; 2], Pad) -> Made: A::rank_filter;
    fn(&A, A, A, i32) -> Made: A::lfilter;
    fn(&A, Connectivity) -> Made: A::label;
    fn(&A, usize) -> Made: A::bincount;
    fn(&A, A, usize) -> Made: A::bincount_weighted;
    fn(&A, usize, Range<f64>) -> Made: A::histogram;
    fn(&A, A, usize, Range<i32>) -> Made: A::histogram_weighted;
    fn(&A, Vec<SliceItem>) -> Made: A::slice;
    fn(&mut A, Vec<SliceItem>, A) -> Result<()>: A::assign;
    fn(&mut A, Vec<SliceItem>, fn(A) -> A) -> Result<()>: A::update;
    fn(&A, Order) -> Made: A::to_order;
    fn(&A, Order) -> bool: A::has_order;
    fn(&A) -> Vec<usize>: A::stride_order;
    fn(&[A], i32) -> Made: A::concat, A::stack;
    fn(&A, isize, usize) -> Made: A::roll;
    fn(&A, usize, i32) -> Made: A::repeat;
    fn(&A, &[(usize, usize)], Pad) -> Made: A::pad;
    fn(&A, &A, i32) -> Made: A::gather, A::take_along_axis;
    fn(&A, &A, A, i32) -> Made: A::scatter, A::scatter_add;
    fn(&A, &A) -> Made: A::filter, A::matmul, A::dot;
    fn(&str, &[A]) -> Made: arrayfuse::einsum;

    fn(&A) -> Result<()>: A::eval;
    fn(&[A]) -> Result<()>: arrayfuse::eval;
    fn(&[A]) -> Result<Explanation>: arrayfuse::explain;
    fn() -> Info: arrayfuse::info;
    fn(fn() -> Made) -> Result<(A, Profile)>: arrayfuse::profile;
    fn(&Profile) -> [usize; 5]: |p| [p.launches, p.plans, p.compiles, p.allocated_bytes, p.peak_bytes];
    fn(Profile) -> Profile: Profile::without_lines;
    fn(&Profile) -> Duration: Profile::kernel_time;

    fn() -> Device: Device::cpu, Device::current;
    fn(usize) -> Result<Device>: Device::cuda;
    fn() -> usize: Device::cuda_count;
    fn(&Device, fn() -> A) -> A: Device::scope;
    fn(&Device) -> bool: Device::is_cuda;
    fn(&Device) -> Option<usize>: Device::ordinal;
    fn(&Device) -> Option<(u32, u32)>: Device::compute_capability;
    fn(&Device) -> String: Device::description;
    fn(&Device) -> Result<()>: Device::sync;
    fn(&Device) -> Memory: Device::memory;
    fn(Memory) -> [usize; 4]: |m| [m.in_use, m.cached, m.peak, m.blocks];
    fn(&Device) -> (): Device::reset_peak, Device::release_cached;
    fn(&Device, &str) -> Vec<KernelInfo>: Device::kernels;
    fn(KernelInfo) -> (&'static str, DType, Option<DType>, Target):
        |k| (k.op, k.dtype, k.index_dtype, k.target);
    fn(&A, &Device) -> Made: A::to;

    fn(PathBuf) -> Made: npy::load;
    fn(PathBuf, &A) -> Result<()>: npy::save;
    fn(PathBuf) -> Result<BTreeMap<String, A>>: npy::load_npz;
    fn(PathBuf, &[(&str, &A)]) -> Result<()>: npy::save_npz;
    fn(PathBuf) -> Result<npy::Reader>: npy::Reader::open;
    fn(&npy::Reader) -> &[usize]: npy::Reader::shape;
    fn(&mut npy::Reader, &[Range<usize>]) -> Made: npy::Reader::read;
    fn(PathBuf, Shape, DType) -> Result<npy::Draft>: npy::Draft::create;
    fn(&npy::Draft) -> &std::path::Path: npy::Draft::path;
    fn(PathBuf, Shape, &[usize], &A) -> Result<()>: npy::Draft::write;
    fn(npy::Draft) -> Result<()>: npy::Draft::finish;
    fn(PathBuf, &[&[u8]]) -> Result<()>: arrayfuse::save_bytes;

    fn(A) -> Made: linalg::cholesky, linalg::det, linalg::eigvals, linalg::eigvalsh, linalg::inv;
    fn(A) -> Made: linalg::matrix_rank, linalg::pinv, linalg::svdvals, linalg::trace;
    fn(A, A) -> Made: linalg::cross, linalg::lstsq, linalg::outer, linalg::solve;
    fn(A) -> Result<(A, A)>: linalg::eig, linalg::eigh, linalg::qr, linalg::qr_full, linalg::slogdet;
    fn(A) -> Result<(A, A, A)>: linalg::svd, linalg::svd_full;
    fn(A, A, Triangle) -> Made: linalg::solve_triangular;
    fn(A, A, A, A) -> Made: linalg::solve_tridiagonal;
    fn(A, i32) -> Made: linalg::matrix_power;
    fn(A) -> Result<Lu>: linalg::lu;
    fn(&Lu) -> A: Lu::l, Lu::u;
    fn(&Lu) -> &A: Lu::permutation;
    fn(&Lu, A) -> Made: Lu::solve;

    fn(A, A, A, Shape) -> Result<Csr>: Csr::from_triplets, Csr::from_parts;
    fn(A) -> Result<Csr>: Csr::from_dense;
    fn(&Csr) -> Shape: Csr::shape;
    fn(&Csr) -> usize: Csr::nnz;
    fn(&Csr) -> DType: Csr::dtype;
    fn(&Csr) -> Device: Csr::device;
    fn(&Csr) -> A: Csr::offsets, Csr::columns, Csr::values;
    fn(&Csr, A) -> Result<Csr>: Csr::with_values;
    fn(&Csr) -> Result<Csr>: Csr::t;
    fn(&Csr) -> Made: Csr::to_dense;
    fn(&Csr, &Device) -> Result<Csr>: Csr::to;
    fn(&Csr, A) -> Made: Csr::matmul;
    fn(PathBuf) -> Result<Csr>: sparse::load;
    fn(PathBuf, &Csr) -> Result<()>: sparse::save;

    fn(&A) -> Result<Gradients>: A::backward;
    fn(&A, &Gradients) -> Option<A>: A::grad;
    fn(&A, &A, &[A]) -> Result<Vec<A>>: autodiff::vjp;
    fn(&A, &[A], &[A]) -> Made: autodiff::jvp;
    fn(fn(&[A]) -> Result<Vec<A>>, &[A]) -> Result<Vec<A>>: autodiff::checkpoint;

    fn() -> ProgramBuilder: Program::builder;
    fn(ProgramBuilder, String, DType, Vec<Dim>) -> ProgramBuilder: ProgramBuilder::parameter;
    fn(ProgramBuilder, fn(&Parameters) -> Result<Vec<A>>) -> Result<Program>: ProgramBuilder::build;
    fn(&Parameters) -> &A: |p| &p["x"];
    fn(&Program) -> &[Vec<Dim>]: Program::output_shapes;
    fn(&Program, &Device) -> Result<CompiledProgram>: Program::compile;
    fn(&CompiledProgram, &[(&str, &A)]) -> Result<Vec<A>>: CompiledProgram::eval;
    fn(usize) -> Dim: Dim::fixed;
    fn(usize, usize) -> Dim: Dim::range;
    fn(Dim, Shape) -> Dim: Dim::optimals;
    fn(Dim, String) -> Dim: Dim::named;
    fn(&Dim) -> RangeInclusive<usize>: Dim::lengths;
    fn(&Dim) -> &[usize]: Dim::optimal_lengths;
    fn(&Dim) -> Option<&str>: Dim::name;

    fn(&[u8], Shape, DType) -> Made: raw::from_bytes;
    fn(&A) -> Result<Vec<u8>>: raw::to_bytes;
    fn(&A, &mut [u8]) -> Result<()>: raw::read_bytes;
    fn(&A, Shape, &[isize], usize) -> Made: raw::strided;
    fn(&A, Vec<SliceItem>) -> Made: raw::slice;
    fn(&mut A, Shape, &[isize], usize, A) -> Result<()>: raw::assign_strided;
    fn(&A, &A) -> bool: raw::shares_memory;
    fn(&A, usize) -> Result<()>: raw::check_indices;
    fn(&A) -> std::ops::RangeInclusive<i128>: raw::known_range;
    unsafe fn(&Device, *const c_void, Shape, DType, fn()) -> Made: raw::from_foreign;
    fn(&mut A) -> Result<Lock<'_>>: raw::lock;
    fn(&Lock<'static>) -> *mut c_void: Lock::as_ptr;
    fn(&Device) -> Result<*mut c_void>: raw::stream;
    fn(&A, u64, u64) -> Result<[A; 2]>: raw::philox;
    fn() -> Option<PathBuf>: raw::cache_folder;
    fn(PathBuf) -> (): raw::set_cache_folder, raw::add_nvrtc_folder;
    fn() -> Profiler: Profiler::start;
    fn(Profiler) -> Result<Profile>: Profiler::finish;
    fn(fn() -> bool, fn() -> A) -> A: raw::interruptible;
    fn(fn() -> A) -> (A, Option<Flush>): raw::postpone_flush;
    fn(Flush) -> (): Flush::run;
    fn(&A) -> Placement: raw::placement;
    fn(Placement) -> [usize; 3]: |p| [p.offset, p.capacity, p.users];
    fn(&A) -> A: raw::reread;
    fn(&A) -> Result<(Storage, Range<usize>)>: raw::row_major;
    fn(usize, usize) -> Device: raw::share_host;
    fn(&Device, usize) -> Result<Storage>: Storage::allocate;
    fn(&Device, usize) -> Result<Storage>: Storage::allocate_pinned, Storage::allocate_unpooled;
    unsafe fn(&Storage, usize, &Storage, Range<usize>) -> Result<()>: Storage::copy_from;
    fn(u8) -> ForkSafeMutex<u8>: ForkSafeMutex::new;
    fn(&ForkSafeMutex<u8>) -> ForkSafeGuard<'_, u8>: ForkSafeMutex::lock;
    unsafe fn(&Device, *mut c_void, usize) -> Result<Storage>: Storage::adopt;
    fn(&A) -> Option<Storage>: Storage::of;
    fn(&Storage) -> *mut c_void: Storage::as_ptr;
    fn(&Storage) -> usize: Storage::bytes;
    fn(&Storage) -> Device: Storage::device;
    unsafe fn(&Storage, usize, &[u8]) -> Result<()>: Storage::write;
    unsafe fn(&Storage, Shape, DType) -> Made: Storage::to_array;

    fn(DType) -> usize: DType::size;
    fn(DType) -> bool: DType::is_integer, DType::is_float, DType::is_complex;
    fn(Range<i32>, isize) -> SliceItem: SliceItem::stepped;
    [usize; 3]: [INFER, MAX_RANK, MAX_LEN];
    Order: Order::RowMajor, Order::ColumnMajor, Order::ChannelsLast;
    Mode: Mode::Full, Mode::Same, Mode::Valid;
    Side: Side::Left, Side::Right;
    Connectivity: Connectivity::Four, Connectivity::Eight;
    Pad: Pad::Zero, Pad::Edge, Pad::Reflect, Pad::Wrap;
    Target: Target::Cpu, Target::Cuda;
    SliceItem: SliceItem::Index(0), SliceItem::Range { start: 0, end: None, step: 1 }, NewAxis, Ellipsis;
}

/// Each type has these traits.
macro_rules! implementations {
    ($([$($traits:tt)+]: $($ty:ty),+;)*) => {$(
        const _: () = {
            const fn check<T: $($traits)+>() {}
            $(check::<$ty>();)+
        };
    )*};
}

implementations! {
    [Debug + Send + Sync + Unpin + 'static]: A, BinaryOp, CompiledProgram, DType, Device, Dim, Error,
        Explanation, Gradients, Info, KernelInfo, Memory, Order, Pad, Parameters, Placement, Profile,
        Program, ProgramBuilder, Rng, SliceItem, Storage, Target, UnaryOp;
    [Clone]: A, Error, Explanation, Gradients, Info, Profile, Program, ProgramBuilder, Storage;
    [Clone + Debug + Send + Sync + Unpin + 'static]: Csr, Lu, Triangle;
    [Clone + Eq + Hash]: Device, Dim, Rng;
    [Copy + Eq + Hash]: BinaryOp, Connectivity, DType, Keep<i32>, KernelInfo, Order, Pad, Placement, Side, SliceItem, Target, UnaryOp;
    [Copy + Eq + Default]: Memory;
    [Display]: A, DType, Device, Dim, Explanation, Info, Profile;
    [UnwindSafe + RefUnwindSafe]: A, Device;
    [std::error::Error]: Error;
    [PartialEq + AsRef<A> + FromIterator<f32> + std::iter::Sum + std::iter::Sum<&'static A>]: A;
    [Into<A>]: [f32; 1], [[f32; 1]; 1], [[[f32; 1]; 1]; 1], Vec<f32>, &[f32];

    [Element + Operand]: bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f16, bf16, f32, f64,
        Complex32, Complex64;
    [Operand]: A, &A;
    [Replacement]: A, &A, f32, Made;
    [IntoShape]: usize, Shape, &Shape, &[usize], Vec<usize>, &Vec<usize>;
    [Axis + Axes + Into<SliceItem>]: i32, isize, usize;
    [Axes]: [i32; 2], &[isize; 2], &[usize], Vec<i32>, &Vec<usize>, Range<i32>, RangeInclusive<usize>,
        std::ops::RangeFull, Keep<i32>, Keep<std::ops::RangeFull>;
    [SliceRange + Into<SliceItem>]: Range<i32>, RangeInclusive<isize>, std::ops::RangeFrom<usize>,
        std::ops::RangeTo<i32>, std::ops::RangeToInclusive<i32>, std::ops::RangeFull;
}

/// A program may have cast a variant to an integer, so new ones go last.
#[test]
fn variants_keep_their_names_and_their_order() {
    fn assert_starts<T: Debug>(all: &[T], expected: &str) {
        let names: Vec<String> = all.iter().map(|variant| format!("{variant:?}")).collect();
        let expected: Vec<&str> = expected.split_whitespace().collect();
        assert_eq!(names[..expected.len()], expected);
    }
    assert_starts(DType::ALL, "Bool I8 I16 I32 I64 U8 U16 U32 U64 F16 BF16 F32 F64 C32 C64");
    assert_starts(
        UnaryOp::ALL,
        "Neg Not Abs Sign Sqrt Rsqrt Cbrt Square Recip Exp Exp2 Expm1 Ln Ln1p Log2 Log10 Sin Cos Tan
         Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Erf Erfc Gamma LnGamma Floor Ceil Round Trunc
         Relu Sigmoid IsNan IsInfinite IsFinite Real Imag Conj Arg Softplus SignBit",
    );
    assert_starts(
        BinaryOp::ALL,
        "Add Sub Mul Div Rem RemEuclid Pow Atan2 Hypot Minimum Maximum BitAnd BitOr BitXor Shl Shr
         Equal NotEqual Less LessEqual Greater GreaterEqual Complex FloorDiv RemFloor Logaddexp
         Copysign NextAfter",
    );
    assert_eq!((UnaryOp::Ln1p.name(), BinaryOp::NotEqual.name()), ("ln_1p", "not_equal"));
}

/// A second float or integer type on the left, or `Ord` or `Iterator` on `Array`, would stop this compiling.
#[test]
fn literals_are_inferred_and_methods_are_not_shadowed() -> Result<()> {
    let x = || A::from([1f32, 4.0]);
    assert_values((2.0 * &x()).slice(s![1])?, &[8f32]);
    assert_values((2 - x()).clamp(0, 9), &[1f32, 0.0]);
    assert_values(x().min(..)? + x().max(..)? + x().sum(..)?, &[10f32]);
    Ok(())
}

/// Saved seeds must give the same samples in every release.
#[test]
fn a_sample_is_the_philox_block_of_its_position_draw_and_seed() -> Result<()> {
    let (seed, positions) = (0x0123_4567_89ab_cdef, A::from([0u64, 1, 2]));
    let blocks = |draw: u64| -> Result<Vec<(u64, u64)>> {
        let [first, second] = raw::philox(&positions, draw, seed)?;
        Ok(first.to_vec()?.into_iter().zip(second.to_vec()?).collect())
    };
    let fraction = |bits: u64, digits: i32| (bits >> (64 - digits)) as f64 * 0.5f64.powi(digits);
    let mut rng = Rng::new(seed);

    let uniform: Vec<f32> = blocks(0)?.iter().map(|block| fraction(block.0, 24) as f32).collect();
    assert_values(rng.uniform([3], DType::F32)?, &uniform);
    let integers: Vec<i64> =
        blocks(1)?.iter().map(|block| 5 + ((u128::from(block.0) * 1000) >> 64) as i64).collect();
    assert_values(rng.integers(5..1005, [3])?, &integers);
    let normal = blocks(2)?.into_iter().map(|(reach, turns)| {
        (-2.0 * (1.0 - fraction(reach, 53)).ln()).sqrt()
            * (std::f64::consts::TAU * fraction(turns, 53)).cos()
    });
    assert!(rng.normal([3], DType::F64)?.allclose(A::from_iter(normal), 0.0, 1e-14)?);
    Ok(())
}
