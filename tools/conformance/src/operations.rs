//! Every operation by name. Arguments come in the order of the Rust call, the receiver first.

use arrayfuse::{Array, BinaryOp, DType, Keep, Result, Side, UnaryOp, einsum, npy};

use crate::{
    arguments::{Arguments, with_operand, with_type},
    elementwise, linalg, sparse,
};

pub(crate) fn apply(name: &str, a: &Arguments) -> Result<Array> {
    if let Some(result) = elementwise::apply(name, a)? {
        return Ok(result);
    }
    if let Some(name) = name.strip_prefix("linalg_") {
        return linalg::apply(name, a);
    }
    if let Some(name) = name.strip_prefix("sparse_") {
        return sparse::apply(name, a);
    }
    match name {
        "zeros" => Array::zeros(a.shape(0), a.dtype(1)),
        "ones" => Array::ones(a.shape(0), a.dtype(1)),
        "full" => {
            let value = a.array(1)?;
            with_type!(value.dtype(), |T| Array::full(a.shape(0), value.item::<T>()?))
        }
        "arange" => Array::arange(a.length(0), a.dtype(1)),
        "linspace" => Array::linspace(a.float(0), a.float(1), a.length(2), a.dtype(3)),
        "eye" => Array::eye(a.length(0), a.dtype(1)),
        "fftfreq" => Array::fftfreq(a.length(0), a.float(1), a.dtype(2)),
        "rfftfreq" => Array::rfftfreq(a.length(0), a.float(1), a.dtype(2)),
        "concat" => Array::concat(&a.arrays(0)?, a.integer(1)),
        "stack" => Array::stack(&a.arrays(0)?, a.integer(1)),
        "sum_of_arrays" => Ok(a.arrays(0)?.iter().sum()),
        "einsum" => einsum(a.text(0), &a.arrays(1)?),
        "load" => npy::load(a.text(0)),
        "load_npz" => Ok(npy::load_npz(a.text(0))?[a.text(1)].clone()),
        // NumPy reads these files itself, so the result here is only a placeholder.
        "save" => npy::save(a.text(0), &a.array(1)?).map(|()| Array::scalar(true)),
        "save_npz" => {
            let arrays = a.arrays(2)?;
            let members: Vec<_> = a.texts(1).into_iter().zip(&arrays).collect();
            npy::save_npz(a.text(0), &members).map(|()| Array::scalar(true))
        }
        "elementwise_count" => Ok(Array::scalar(UnaryOp::ALL.len() + BinaryOp::ALL.len())),
        _ => method(name, a.array(0)?, a),
    }
}

fn method(name: &str, mut x: Array, a: &Arguments) -> Result<Array> {
    macro_rules! reduce {
        ($([$first:expr])? $method:ident $(, $ddof:expr)?) => {
            match (a.axes(1), a.flag(2)) {
                (None, false) => x.$method($($first,)? .. $(, $ddof)?),
                (None, true) => x.$method($($first,)? Keep(..) $(, $ddof)?),
                (Some(axes), false) => x.$method($($first,)? axes $(, $ddof)?),
                (Some(axes), true) => x.$method($($first,)? Keep(axes) $(, $ddof)?),
            }
        };
    }
    macro_rules! transform {
        ($method:ident $(, $len:expr)?) => {
            match a.axes(1) {
                None => x.$method($($len,)? ..),
                Some(axes) => x.$method($($len,)? axes),
            }
        };
    }
    macro_rules! with_two_operands {
        (|$first:ident, $second:ident| $body:expr) => {
            with_operand!(a, 1, |$first| with_operand!(a, 2, |$second| $body, literals), literals)
        };
    }
    match name {
        "scalar" => with_type!(x.dtype(), |T| Ok(Array::scalar(x.item::<T>()?))),
        "from_vec" => with_type!(x.dtype(), |T| Array::from_vec(x.to_vec::<T>()?, a.shape(1))),
        "from_slice" => with_type!(x.dtype(), |T| Array::from_slice(&x.to_vec::<T>()?, a.shape(1))),
        "zeros_like" => Ok(x.zeros_like()),
        "ones_like" => Ok(x.ones_like()),

        "cast" => Ok(x.cast(a.dtype(1))),
        "select" => with_two_operands!(|if_true, if_false| x.try_select(if_true, if_false)),
        "clamp" => with_two_operands!(|low, high| Ok(x.clamp(low, high))),
        "allclose" => x.allclose(a.array(1)?, a.float(2), a.float(3)).map(Array::scalar),
        "eq" => Ok(Array::scalar(x == a.array(1)?)),

        "t" => Ok(x.t()),
        "adjoint" => Ok(x.adjoint()),
        "permute" => x.permute(a.axes(1).expect("a list of axes")),
        "reshape" => x.reshape(a.shape(1)),
        "flatten" => Ok(x.flatten()),
        "broadcast_to" => x.broadcast_to(a.shape(1)),
        "squeeze" => x.squeeze(a.integer(1)),
        "unsqueeze" => x.unsqueeze(a.integer(1)),
        "slice" => x.slice(a.slice(1)),
        "flip" => x.flip(a.integer(1)),
        "diagonal" => x.diagonal(),
        "to_order" => x.to_order(a.order(1)),
        "has_order" => Ok(Array::scalar(x.has_order(a.order(1)))),
        "stride_order" => Ok(Array::from(x.stride_order())),

        "tile" => x.tile(a.shape(1)),
        "repeat" => x.repeat(a.length(1), a.integer(2)),
        "roll" => x.roll(a.integer(1), a.integer(2)),
        "pad" => x.pad(&a.widths(1), a.pad(2)),
        "convolve" => x.convolve(a.array(1)?, a.mode(2)),
        "correlate" => x.correlate(a.array(1)?, a.mode(2)),
        "median_filter" => x.median_filter(a.shape(1), a.pad(2)),
        "rank_filter" => x.rank_filter(a.length(1), a.shape(2), a.pad(3)),
        "lfilter" => x.lfilter(a.array(1)?, a.array(2)?, a.integer(3)),
        "label" => x.label(a.connectivity(1)),
        "tril" => x.tril(a.integer(1)),
        "triu" => x.triu(a.integer(1)),

        "gather" => x.gather(&a.array(1)?, a.integer(2)),
        "take_along_axis" => x.take_along_axis(&a.array(1)?, a.integer(2)),
        "scatter" => with_operand!(a, 2, |y| x.scatter(&a.array(1)?, y, a.integer(3))),
        "scatter_add" => with_operand!(a, 2, |y| x.scatter_add(&a.array(1)?, y, a.integer(3))),
        "filter" => x.filter(&a.array(1)?),
        "nonzero" => x.nonzero(),
        "assign" => with_operand!(a, 2, |y| x.assign(a.slice(1), y)).map(|()| x),
        "update" => x.update(a.slice(1), |part| part.cast(DType::Bool)).map(|()| x),

        "sum" => reduce!(sum),
        "prod" => reduce!(prod),
        "mean" => reduce!(mean),
        "min" => reduce!(min),
        "max" => reduce!(max),
        "all" => reduce!(all),
        "any" => reduce!(any),
        "count_nonzero" => reduce!(count_nonzero),
        "norm" => reduce!(norm),
        "median" => reduce!(median),
        "var" => reduce!(var, a.length(3)),
        "std" => reduce!(std, a.length(3)),
        "argmin" => reduce!(argmin),
        "argmax" => reduce!(argmax),
        "logsumexp" => reduce!(logsumexp),
        "softmax" => x.softmax(a.integer(1)),

        "fft" => transform!(fft),
        "ifft" => transform!(ifft),
        "rfft" => transform!(rfft),
        "irfft" => transform!(irfft, a.length(2)),
        "fftshift" => transform!(fftshift),
        "ifftshift" => transform!(ifftshift),

        "cumsum" => x.cumsum(a.integer(1)),
        "cumprod" => x.cumprod(a.integer(1)),
        "cummin" => x.cummin(a.integer(1)),
        "cummax" => x.cummax(a.integer(1)),
        "sort" => x.sort(a.integer(1)),
        "argsort" => x.argsort(a.integer(1)),
        "unique" => x.unique(),

        "searchsorted" => {
            x.searchsorted(a.array(1)?, if a.flag(2) { Side::Right } else { Side::Left })
        }
        "interp" => x.interp(a.array(1)?, a.array(2)?),
        "bincount" => x.bincount(a.length(1)),
        "bincount_weighted" => x.bincount_weighted(a.array(1)?, a.length(2)),
        "histogram" => x.histogram(a.length(1), a.float(2)..a.float(3)),
        "histogram_weighted" => {
            x.histogram_weighted(a.array(1)?, a.length(2), a.float(3)..a.float(4))
        }
        "top_k" => Ok(x.top_k(a.length(1), a.integer(2))?.0),
        "top_k_positions" => Ok(x.top_k(a.length(1), a.integer(2))?.1),
        "quantile" => reduce!([a.float(3)] quantile),
        "quantiles" => reduce!([a.floats(3)] quantiles),

        "gradient" => x.gradient(a.integer(1)),
        "diff" => x.diff(a.integer(1)),
        "matmul" => x.matmul(&a.array(1)?),
        "dot" => x.dot(&a.array(1)?),
        _ => unreachable!("no operation is named {name}"),
    }
}
