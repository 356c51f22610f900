//! Carries out one step with the library.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

use arrayfuse::{
    Array, Axes, BinaryOp, Complex32, Complex64, DType, Element, Error, Keep, Result, Rng, bf16,
    einsum, eval, f16,
};

use super::{
    grid::Grid,
    number::Number,
    script::{Along, Fold, Op, Refusal},
};

/// An argument, with any handle looked up.
pub enum Operand<'a> {
    Array(Array),
    Scalar(&'a Grid),
}

/// An element type, and its exact conversions.
trait Plain: Element {
    fn of(number: Number) -> Self;
    fn number(self) -> Number;
}

macro_rules! plain_types {
    ($($($ty:ty),+: |$number:ident| $of:expr, |$x:ident| $back:expr;)*) => {$($(
        impl Plain for $ty {
            fn of($number: Number) -> Self {
                $of
            }

            fn number(self) -> Number {
                let $x = self;
                $back
            }
        }
    )+)*};
}

plain_types! {
    bool: |n| n.is_true(), |x| Number::truth(x);
    i8, i16, i32, i64, u8, u16, u32, u64: |n| n.int() as Self, |x| Number::Int(x.into());
    f16, bf16: |n| Self::from_f32(n.complex().re as f32), |x| Number::real(x.into());
    f32: |n| n.complex().re as f32, |x| Number::real(x.into());
    f64: |n| n.complex().re, |x| Number::real(x);
    Complex32: |n| Self::new(n.complex().re as f32, n.complex().im as f32),
        |z| Number::Float(Complex64::new(z.re.into(), z.im.into()));
    Complex64: |n| n.complex(), |z| Number::Float(z);
}

/// Evaluates `$body` with `$T` as the Rust type of `$dtype`, which is among those listed.
macro_rules! with_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_type!($dtype, $T => $body; Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16,
            U32 u32, U64 u64, F16 f16, BF16 bf16, F32 f32, F64 f64, C32 Complex32, C64 Complex64)
    };
    ($dtype:expr, $T:ident => $body:expr; $($variant:ident $ty:ty),*) => {
        match $dtype {
            $(DType::$variant => {
                type $T = $ty;
                $body
            })*
            other => unreachable!("{other} is not drawn here"),
        }
    };
}

/// The scalars that an operator takes on its left.
pub const LEFT_SCALARS: [DType; 5] = [DType::Bool, DType::I32, DType::F64, DType::C32, DType::C64];

/// As `with_type`, for an operand. Calls with two operands take only `LEFT_SCALARS`, which saves
/// compiling each pair of types.
macro_rules! with_operand {
    (few $operand:expr, $x:ident => $body:expr) => {
        with_operand!($operand, $x => $body; Bool bool, I32 i32, F64 f64, C32 Complex32, C64 Complex64)
    };
    ($operand:expr, $x:ident => $body:expr $(; $($types:tt)*)?) => {
        match $operand {
            Operand::Array($x) => $body,
            Operand::Scalar(scalar) => with_type!(scalar.dtype, T => {
                let $x = T::of(scalar.items[0]);
                $body
            } $(; $($types)*)?),
        }
    };
}

macro_rules! operators {
    ($($op:ident $symbol:tt $assigning:tt,)*) => {
        /// The operations that have an operator, and its symbol.
        pub const OPERATORS: &[(BinaryOp, &str)] = &[$((BinaryOp::$op, stringify!($symbol))),*];

        fn reflected(op: BinaryOp, left: Operand, right: Array) -> Array {
            match op {
                $(BinaryOp::$op => with_operand!(few left, left => left $symbol right),)*
                _ => unreachable!("{op:?} has no operator"),
            }
        }

        fn updated(op: BinaryOp, mut target: Array, operand: Operand) -> Array {
            match op {
                $(BinaryOp::$op => with_operand!(few operand, operand => target $assigning operand),)*
                _ => unreachable!("{op:?} has no operator"),
            }
            target
        }
    };
}

operators! {
    Add + +=, Sub - -=, Mul * *=, Div / /=, Rem % %=,
    BitAnd & &=, BitOr | |=, BitXor ^ ^=, Shl << <<=, Shr >> >>=,
}

pub fn upload(grid: &Grid) -> Result<Array> {
    with_type!(grid.dtype, T => {
        Array::from_vec(grid.items.iter().map(|&item| T::of(item)).collect(), &grid.shape)
    })
}

pub fn download(array: &Array) -> Result<Grid> {
    let items =
        with_type!(array.dtype(), T => array.to_vec::<T>()?.into_iter().map(T::number).collect());
    Ok(Grid { dtype: array.dtype(), shape: array.shape().to_vec(), items })
}

/// Runs `body`, and turns its error or its panic into a refusal. The panic prints nothing.
pub fn attempt<T>(body: impl FnOnce() -> Result<T>) -> Result<T, Refusal> {
    thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_QUIET.get() {
                usual(info);
            }
        }));
    });
    let was_quiet = IS_QUIET.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(body));
    IS_QUIET.set(was_quiet);
    match result {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(Error::Shape { .. })) => Err(Refusal::Shape),
        Ok(Err(Error::Axis { .. })) => Err(Refusal::Axis),
        Ok(Err(Error::DType { .. })) => Err(Refusal::DType),
        Ok(Err(Error::Index { .. })) => Err(Refusal::Index),
        Ok(Err(Error::Linalg { .. })) => Err(Refusal::Linalg),
        Ok(Err(other)) => Err(Refusal::Unexpected(other.to_string())),
        Err(payload) => {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default();
            let is_mismatch =
                BinaryOp::ALL.iter().any(|op| text.starts_with(&format!("{}: ", op.name())));
            Err(if is_mismatch {
                Refusal::Mismatch
            } else {
                Refusal::Unexpected(format!("panic: {text}"))
            })
        }
    }
}

pub fn apply(op: &Op, operands: Vec<Operand>) -> Result<Array> {
    let mut operands = operands.into_iter();
    let mut next = || operands.next().expect("the step has this argument");
    match op {
        Op::FromVec(grid) => upload(grid),
        Op::Full(shape) => match next() {
            Operand::Scalar(value) => {
                with_type!(value.dtype, T => Array::full(shape, T::of(value.items[0])))
            }
            Operand::Array(_) => unreachable!("`full` takes a scalar"),
        },
        Op::Zeros(shape, dtype) => Array::zeros(shape, *dtype),
        Op::Ones(shape, dtype) => Array::ones(shape, *dtype),
        Op::Arange(len, dtype) => Array::arange(*len, *dtype),
        Op::Linspace(first, last, len, dtype) => Array::linspace(*first, *last, *len, *dtype),
        Op::Eye(len, dtype) => Array::eye(*len, *dtype),
        Op::Uniform(seed, shape, dtype) => Rng::new(*seed).uniform(shape, *dtype),
        Op::Normal(seed, shape, dtype) => Rng::new(*seed).normal(shape, *dtype),
        Op::Integers(seed, shape, range) => Rng::new(*seed).integers(range.clone(), shape),
        Op::Reflected(op) => Ok(reflected(*op, next(), array(next()))),
        Op::Total => Ok(operands.map(array).sum()),
        Op::Concat(axis) => Array::concat(&Vec::from_iter(operands.map(array)), *axis),
        Op::Stack(axis) => Array::stack(&Vec::from_iter(operands.map(array)), *axis),
        Op::Einsum(formula) => einsum(formula, &Vec::from_iter(operands.map(array))),
        Op::Routine(routine) => routine.call(&Vec::from_iter(operands.map(array))),
        Op::Eval => {
            let mut arrays = Vec::from_iter(operands.map(array));
            eval(&arrays).map(|()| arrays.swap_remove(0))
        }
        _ => method(op, array(next()), &mut next),
    }
}

fn method<'a>(op: &Op, mut x: Array, next: &mut dyn FnMut() -> Operand<'a>) -> Result<Array> {
    match op {
        Op::ZerosLike => Ok(x.zeros_like()),
        Op::OnesLike => Ok(x.ones_like()),
        Op::Cast(dtype) => Ok(x.cast(*dtype)),
        Op::Unary(op) => x.try_unary(*op),
        Op::Binary(op) => with_operand!(next(), y => x.try_binary(*op, y)),
        Op::Update(op) => Ok(updated(*op, x, next())),
        Op::Select => {
            with_operand!(few next(), a => with_operand!(few next(), b => x.try_select(a, b)))
        }
        Op::Clamp => {
            with_operand!(few next(), a => with_operand!(few next(), b => Ok(x.clamp(a, b))))
        }
        Op::T => Ok(x.t()),
        Op::Adjoint => Ok(x.adjoint()),
        Op::Permute(axes) => x.permute(axes),
        Op::Reshape(shape) => x.reshape(shape),
        Op::Flatten => Ok(x.flatten()),
        Op::BroadcastTo(shape) => x.broadcast_to(shape),
        Op::Slice(items) => x.slice(items),
        Op::Diagonal => x.diagonal(),
        Op::ToOrder(order) => x.to_order(*order),
        Op::Tile(reps) => x.tile(reps),
        Op::Roll(shift, axis) => x.roll(*shift, *axis),
        Op::Pad(widths, mode) => x.pad(widths, *mode),
        Op::Tril(k) => x.tril(*k),
        Op::Triu(k) => x.triu(*k),
        Op::Gather(axis) => x.gather(&array(next()), *axis),
        Op::TakeAlongAxis(axis) => x.take_along_axis(&array(next()), *axis),
        Op::Scatter(axis) => {
            let indices = array(next());
            with_operand!(few next(), values => x.scatter(&indices, values, *axis))
        }
        Op::ScatterAdd(axis) => {
            let indices = array(next());
            with_operand!(few next(), values => x.scatter_add(&indices, values, *axis))
        }
        Op::Filter => x.filter(&array(next())),
        Op::Nonzero => x.nonzero(),
        Op::Assign(items) => {
            with_operand!(few next(), values => x.assign(items, values)).map(|()| x)
        }
        Op::Reduce { fold, axes, keeps: true } => reduce(&x, *fold, Keep(axes)),
        Op::Reduce { fold, axes, keeps: false } => reduce(&x, *fold, axes),
        Op::Along(method, axis) => along(&x, *method, *axis),
        Op::Unique => x.unique(),
        Op::Matmul => x.matmul(&array(next())),
        Op::Dot => x.dot(&array(next())),
        Op::RequireGrad => Ok(x.require_grad()),
        Op::Detach => Ok(x.detach()),
        Op::Grad => {
            let (leaf, gradients) =
                (array(next()), x.is_tracked().then(|| x.backward()).transpose()?);
            Ok(gradients.and_then(|gradients| leaf.grad(&gradients)).unwrap_or(leaf.zeros_like()))
        }
        Op::Equals => Ok(Array::scalar(x == array(next()))),
        Op::Allclose(rtol, atol) => x.allclose(array(next()), *rtol, *atol).map(Array::scalar),
        _ => unreachable!("{op:?} is no method"),
    }
}

fn array(operand: Operand) -> Array {
    match operand {
        Operand::Array(array) => array,
        Operand::Scalar(_) => unreachable!("this argument is an array"),
    }
}

fn reduce(x: &Array, fold: Fold, axes: impl Axes) -> Result<Array> {
    match fold {
        Fold::Sum => x.sum(axes),
        Fold::Prod => x.prod(axes),
        Fold::Mean => x.mean(axes),
        Fold::Min => x.min(axes),
        Fold::Max => x.max(axes),
        Fold::All => x.all(axes),
        Fold::Any => x.any(axes),
        Fold::CountNonzero => x.count_nonzero(axes),
        Fold::Norm => x.norm(axes),
        Fold::Median => x.median(axes),
        Fold::Var(ddof) => x.var(axes, ddof),
        Fold::Std(ddof) => x.std(axes, ddof),
    }
}

fn along(x: &Array, method: Along, axis: isize) -> Result<Array> {
    let method = match method {
        Along::Squeeze => Array::squeeze,
        Along::Unsqueeze => Array::unsqueeze,
        Along::Flip => Array::flip,
        Along::Argmin => Array::argmin,
        Along::Argmax => Array::argmax,
        Along::Cumsum => Array::cumsum,
        Along::Cumprod => Array::cumprod,
        Along::Cummin => Array::cummin,
        Along::Cummax => Array::cummax,
        Along::Sort => Array::sort,
        Along::Argsort => Array::argsort,
        Along::Gradient => Array::gradient,
        Along::Diff => Array::diff,
    };
    method(x, axis)
}
