//! Single functions that NumPy or SciPy has under a name of its own.

use arrayfuse::{Array, DType, DType::*, Result, s};

use crate::{
    inputs::{Scale, uniform},
    workload::{Work::Bytes, Workload, bytes},
};

/// Its operands are square, and of one dtype.
#[derive(Clone, Copy)]
pub enum Function {
    Unary(fn(&Array) -> Result<Array>),
    Binary(fn(&Array, &Array) -> Array),
}

use Function::{Binary, Unary};

const FLOATS: &[DType] = &[F32, F64];
const NUMBERS: &[DType] = &[I16, I32, I64, F32, F64];

pub const FUNCTIONS: &[(&str, &[DType], Function)] = &[
    ("floor_div", NUMBERS, Binary(|x, y| x.floor_div(y))),
    ("floor_div_by_7", NUMBERS, Unary(|x| Ok(x.floor_div(7)))),
    ("rem_floor", NUMBERS, Binary(|x, y| x.rem_floor(y))),
    ("rem_floor_by_7", NUMBERS, Unary(|x| Ok(x.rem_floor(7)))),
    ("logaddexp", FLOATS, Binary(|x, y| x.logaddexp(y))),
    ("copysign", FLOATS, Binary(|x, y| x.copysign(y))),
    ("next_after", FLOATS, Binary(|x, y| x.next_after(y))),
    ("softplus", FLOATS, Unary(|x| Ok(x.softplus()))),
    ("sign_bit", FLOATS, Unary(|x| Ok(x.sign_bit()))),
    ("softmax_0", FLOATS, Unary(|x| x.softmax(0))),
    ("softmax_1", FLOATS, Unary(|x| x.softmax(1))),
    ("logsumexp_0", FLOATS, Unary(|x| x.logsumexp(0))),
    ("logsumexp_1", FLOATS, Unary(|x| x.logsumexp(1))),
    ("logsumexp_all", FLOATS, Unary(|x| x.logsumexp(..))),
    ("repeat_0", FLOATS, Unary(|x| x.repeat(3, 0))),
    ("repeat_1", FLOATS, Unary(|x| x.repeat(3, 1))),
    ("argmax_all", FLOATS, Unary(|x| x.argmax(..))),
    ("update", FLOATS, Unary(with_raised_interior)),
];

/// The input must last for the next run, so it is a copy that is updated.
fn with_raised_interior(x: &Array) -> Result<Array> {
    let mut x = x.clone();
    x.update(s![1..-1, 1..-1], |part| part + 1)?;
    Ok(x)
}

impl Function {
    pub fn workload(self, scale: Scale, dtype: DType) -> Result<Workload> {
        // Floats lie in -16..16, and integers in -1024..1024.
        let input = |stream| {
            let width = if dtype.is_integer() { 2048 } else { 32 };
            let x = ((uniform(stream, &[scale.side(2048); 2], F32)? - 0.5) * width).cast(dtype);
            x.eval().map(|()| x)
        };
        let x = input(1)?;
        Ok(match self {
            Self::Unary(function) => {
                let work = Bytes(bytes(&[x.clone(), function(&x)?]));
                Workload::new(work, [x], move |[x]| Ok(vec![function(x)?]))
            }
            Self::Binary(function) => {
                let work = Bytes(3 * bytes(std::slice::from_ref(&x)));
                Workload::new(work, [x, input(2)?], move |[x, y]| Ok(vec![function(x, y)]))
            }
        })
    }
}
