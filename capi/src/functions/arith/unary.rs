//! Elementwise functions of one array.

use arrayfuse::BinaryOp;

use super::binary::arithmetic;
use crate::{
    abi::sparse::{AnyHeld, Sparse},
    functions::prelude::*,
    rules::operands::constant,
};

/// Which inputs a function of floats takes.
#[derive(PartialEq)]
enum Domain {
    Real,
    Complex,
}

macro_rules! float_functions {
    ($($domain:ident { $($name:ident: $function:expr,)* })*) => {export! {$($(
        fn $name(input: Array) -> (out: Entry) {
            on_floats(input, Domain::$domain, $function).map(Entry::lazy)
        }
    )*)*}};
}

float_functions! {
    Complex {
        af_abs: Array::abs,
        af_sqrt: Array::sqrt,
        af_exp: Array::exp,
        af_log: Array::ln,
        af_sin: Array::sin,
        af_cos: Array::cos,
        af_tan: Array::tan,
        af_asin: Array::asin,
        af_acos: Array::acos,
        af_atan: Array::atan,
        af_sinh: Array::sinh,
        af_cosh: Array::cosh,
        af_tanh: Array::tanh,
        af_asinh: Array::asinh,
        af_acosh: Array::acosh,
        af_atanh: Array::atanh,
        af_isnan: Array::is_nan,
        af_isinf: Array::is_infinite,
        af_iszero: |x| x.equal(0),
    }
    Real {
        af_sign: sign_bit,
        af_round: round_half_away,
        af_trunc: Array::trunc,
        af_floor: Array::floor,
        af_ceil: Array::ceil,
        af_rsqrt: Array::rsqrt,
        af_cbrt: Array::cbrt,
        af_expm1: Array::expm1,
        af_log1p: Array::ln_1p,
        af_log2: Array::log2,
        af_log10: Array::log10,
        af_sigmoid: Array::sigmoid,
        af_erf: Array::erf,
        af_erfc: Array::erfc,
        af_tgamma: Array::gamma,
        af_lgamma: Array::ln_gamma,
        af_factorial: |x| (x + 1).gamma(),
    }
}

/// Functions that take every dtype.
macro_rules! total_functions {
    ($($name:ident: |$x:ident| $result:expr;)*) => {export! {$(
        fn $name($x: Array) -> (out: Entry) {
            Ok(Entry::lazy(if $x.is_empty() { $x } else { $result }))
        }
    )*}};
}

total_functions! {
    af_not: |input| !input.cast(DType::Bool);
    af_real: |input| input.real();
    af_imag: |input| input.imag();
    af_conjg: |input| input.conj();
    af_arg: |input| match dtypes::is_inexact(input.dtype()) {
        true => input.arg(),
        false => input.arg().cast(input.dtype()),
    };
    af_pow2: |input| match dtypes::is_inexact(input.dtype()) {
        true => input.exp2(),
        false => arithmetic(BinaryOp::Pow, &constant(2, Dims::SCALAR, input.dtype())?, &input),
    };
}

export! {
    fn af_bitnot(input: Array) -> (out: Entry) {
        match input.dtype() {
            dtype if input.is_empty() => empty(dtype),
            dtype if dtypes::is_inexact(dtype) => Err(dtypes::unsupported(dtype)),
            _ => Ok(!input),
        }
        .map(Entry::lazy)
    }

    fn af_cplx(real: Array) -> (out: Entry) {
        match real.dtype() {
            DType::C32 | DType::C64 => fail!(AF_ERR_ARG, "the array is complex already"),
            _ if real.is_empty() => Ok(real),
            DType::F32 => Ok(real.cast(DType::C32)),
            DType::F64 => Ok(real.cast(DType::C64)),
            dtype => Err(dtypes::unsupported(dtype)),
        }
        .map(Entry::lazy)
    }

    fn af_cast(input: AnyHeld, dtype: DType) -> (out: Entry) {
        ensure!(
            !(input.dtype().is_complex() && dtype.is_float()),
            AF_ERR_TYPE,
            "complex numbers cannot be cast to {}; use af_real, af_imag or af_abs",
            dtypes::name(dtype)
        );
        if let Some(sparse) = input.sparse() {
            if sparse.pattern.dims.elements() == 0 {
                return empty(dtype).map(Entry::lazy);
            }
            let Sparse { pattern, values } = sparse.local()?;
            let values = values.cast(dtype);
            dtypes::allow(&values, &[DType::F32, DType::F64, DType::C32, DType::C64])?;
            return Ok(Sparse { pattern, values }.into_lazy());
        }
        let input = input.local()?;
        Ok(match input.dtype() == dtype {
            _ if input.array.is_empty() => Entry::lazy(empty(dtype)?),
            true => Entry::lazy(input),
            false => Entry::lazy(dtypes::convert(&input.into_operand(), dtype)),
        })
    }
}

/// Integers become `f32`, however wide they are.
fn on_floats(input: Array, domain: Domain, function: fn(&Array) -> Array) -> Result<Array> {
    let dtype = input.dtype();
    ensure!(domain == Domain::Complex || !dtype.is_complex(), AF_ERR_ARG, "the array must be real");
    Ok(match dtypes::is_inexact(dtype) {
        _ if input.is_empty() => input,
        true => function(&input),
        false => function(&input.cast(DType::F32)),
    })
}

fn sign_bit(x: &Array) -> Array {
    // The reciprocal tells -0 from 0.
    (x.less(0) | x.recip().less(0)).cast(x.dtype())
}

fn round_half_away(x: &Array) -> Array {
    let whole = x.trunc();
    (x - &whole).abs().greater_equal(0.5).select(&whole + x.sign(), &whole)
}
