//! Every derivative rule against finite differences, to first and second order.

use std::sync::Arc;

use arrayfuse::{
    Array, BinaryOp, Complex64, DType, Device, Error, Keep, Mode, Order, Pad, Result, UnaryOp,
    autodiff::{checkpoint, jvp, vjp},
    einsum, raw, s,
};

use crate::support::{Dice, Model, counted, sampled};

/// Two `[3, 4]` arrays to one result.
pub type Function = Box<dyn Fn(&Array, &Array) -> Result<Array> + Send + Sync>;

const STEP: f64 = 1e-5;

fn elementwise() -> Vec<(String, Function)> {
    let unary = UnaryOp::ALL.iter().map(|&op| -> (String, Function) {
        // Each function gets arguments inside its domain; the gamma functions get both signs.
        let (scale, shift) = match op {
            UnaryOp::Acosh => (1.0, 1.5),
            UnaryOp::Gamma | UnaryOp::LnGamma | UnaryOp::Abs | UnaryOp::Relu | UnaryOp::Cbrt => {
                (5.0, -2.5)
            }
            _ => (1.0, 0.0),
        };
        (op.name().into(), Box::new(move |x, _| (x * scale + shift).try_unary(op)))
    });
    let binary = BinaryOp::ALL.iter().map(|&op| -> (String, Function) {
        (op.name().into(), Box::new(move |x, y| x.try_binary(op, y)))
    });
    unary.chain(binary).collect()
}

pub fn structural() -> Vec<(String, Function)> {
    fn picks() -> Array {
        Array::from([[2, 0], [-1, 2]])
    }
    fn assigned(x: &Array, y: &Array) -> Result<Array> {
        let mut z = x.t();
        z.assign(s![..;-2, 1..], y.slice(s![0, ..2])?)?;
        Ok(z)
    }
    fn updated(x: &Array, y: &Array) -> Result<Array> {
        let mut z = x.clone();
        z.update(s![1..], |part| Ok(part.sin() * y.slice(s![0])?))?;
        Ok(z)
    }
    macro_rules! cases {
        ($(|$x:pat_param, $y:pat_param| $body:expr;)*) => {
            vec![$((stringify!($body).into(), Box::new(|$x: &Array, $y: &Array| Ok($body)) as Function)),*]
        };
    }
    cases! {
        |x, y| x.real().less(0.5).select(x, y);
        |x, _| x.cast(DType::C64) * Complex64::I;
        |x, y| x.slice(s![..;-1, 1..;2])? * y.slice(s![1, ..2])?;
        |x, y| x.t().reshape([2, 6])?.flip(1)? + y.reshape([6, 2])?.t();
        |x, y| x.diagonal()?.unsqueeze(1)? * y.broadcast_to([2, 3, 4])? * x;
        |x, _| x.to_order(Order::ColumnMajor)?.flatten();
        |x, _| raw::strided(x, [5, 3], &[2, 1], 1)?;
        |x, y| (x.to(&Device::cpu())?.t() * 2).to(&y.device())? * y.t();
        |x, y| Array::concat(&[x, &y.slice(s![.., 1..])?, x], 1)?;
        |x, y| Array::stack(&[x.t(), y.t()], 1)?;
        |x, y| assigned(x, y)?;
        |x, _| x.roll(-3, 1)?.roll(1, 0)?;
        |x, _| x.pad(&[(1, 2), (0, 1)], Pad::Zero)?;
        |x, _| x.pad(&[(2, 0), (1, 3)], Pad::Edge)?;
        |x, _| x.pad(&[(5, 1), (0, 2)], Pad::Reflect)?;
        |x, _| x.pad(&[(1, 4), (2, 2)], Pad::Wrap)?;
        |x, _| x.tile([2, 1, 2])?.tril(1)?.diff(-1)?;
        |x, y| x.repeat(2, 0)?.reshape([3, 8])? * y.t().repeat(2, 0)?.t();
        |x, y| x.softmax(1)? * y.logsumexp(0)? + x.t().logsumexp(..)?;
        |x, y| updated(x, y)?;
        |x, _| x.gather(&picks(), 1)?;
        |x, _| x.take_along_axis(&Array::from([[1, 1, -1, 0]]), 0)?;
        |x, y| x.filter(&y.real().less(0.5))?;
        |x, y| x.scatter(&picks(), y.reshape([3, 2, 2])?, 1)?;
        |x, y| x.t().scatter_add(&picks(), y.slice(s![.., 0])?, 0)?;
        |x, _| x.gradient(0)? * x.gradient(1)? + x.slice(s![..2])?.gradient(0)?.sum(0)?;
        |x, _| x.t().sum(Keep(0))? * x.mean(..)?;
        |x, _| x.prod(0)? * x.reshape([3, 2, 2])?.prod([0, 2])?.sum(..)?;
        |x, _| x.min(1)? * x.max(..)?;
        |x, _| x.var(0, 1)? + x.std(.., 0)? + x.norm(0)? + x.median(0)?;
        |x, _| x.cumsum(0)? * x.t().cumsum(0)?.t();
        |x, _| x.cumprod(1)? + x.flatten().cumprod(0)?.reshape([3, 4])?;
        |x, _| x.cummin(1)? + x.flatten().cummax(0)?.reshape([3, 4])?;
        |x, _| x.sort(0)? + x.sort(1)? + x.unique()?.reshape([3, 4])?;
        |x, y| (x.fft(1)? * y).ifft(..)?.fftshift(..)?;
        |x, y| x.real().rfft(..)?.sum(0)? * y.imag().rfft([1, 0])?.sum(..)?;
        |x, y| x.irfft(4, ..)? * y.irfft(3, 0)?;
        |x, y| x.correlate(y.slice(s![1.., 1..])?, Mode::Same)?;
        |x, y| x.matmul(&y.adjoint())?;
        |x, y| x.reshape([2, 1, 2, 3])?.matmul(&y.reshape([2, 3, 2])?)?;
        |x, y| x.reshape([2, 2, 3])?.matmul(y)?.matmul(&x.slice(s![1])?)?;
        |x, y| einsum("ij,kj,k->i", &[x, y, &y.diagonal()?])? * x.flatten().dot(&y.flatten())?;
    }
}

fn random(dice: &mut Dice, shape: &[usize], dtype: DType) -> Array {
    Model::from_fn(shape, |_| Complex64::new(0.5 + 0.4 * dice.real(), dice.real())).to_array(dtype)
}

/// `Re Σ conj(a) b`: how much `b` changes a loss whose derivative is `a`.
fn inner(a: &Array, b: &Array) -> f64 {
    Model::of(a).values.iter().zip(Model::of(b).values).map(|(a, b)| (a.conj() * b).re).sum()
}

/// Checks `vjp` of `function` by each input, along a random direction.
fn check(
    name: &str,
    dice: &mut Dice,
    inputs: &[Array; 2],
    function: &dyn Fn(&[Array; 2]) -> Result<Array>,
) -> Result<()> {
    let tracked = inputs.each_ref().map(Array::require_grad);
    let output = function(&tracked)?;
    let cotangent = random(dice, output.shape(), output.dtype());
    for (position, derivative) in vjp(&output, &cotangent, &tracked)?.iter().enumerate() {
        assert_eq!(
            (derivative.shape(), derivative.dtype()),
            (inputs[position].shape(), inputs[position].dtype()),
            "{name}"
        );
        let direction = random(dice, derivative.shape(), derivative.dtype());
        let loss_at = |step: f64| {
            let mut moved = inputs.clone();
            moved[position] += &direction * step;
            moved[position].eval()?;
            Ok::<_, Error>(inner(
                &cotangent,
                &function(&moved.each_ref().map(Array::require_grad))?,
            ))
        };
        let (found, expected) =
            (inner(derivative, &direction), (loss_at(STEP)? - loss_at(-STEP)?) / (2.0 * STEP));
        assert!(
            (found - expected).abs() <= 1e-5 * (1.0 + expected.abs()),
            "{name}, by input {position}: {found}, not {expected}"
        );
    }
    Ok(())
}

/// Checks each element of `jvp` of `function`, along a random direction.
fn check_forward(
    name: &str,
    dice: &mut Dice,
    inputs: &[Array; 2],
    function: &dyn Fn(&[Array; 2]) -> Result<Array>,
) -> Result<()> {
    let tangents = inputs.each_ref().map(|input| random(dice, input.shape(), input.dtype()));
    let tracked = inputs.each_ref().map(Array::require_grad);
    let output = function(&tracked)?;
    let found = jvp(&output, &tracked, &tangents)?;
    assert_eq!((found.shape(), found.dtype()), (output.shape(), output.dtype()), "{name}");
    let values_at = |step: f64| {
        let moved = [0, 1].map(|position| &inputs[position] + &tangents[position] * step);
        arrayfuse::eval(&moved)?;
        Ok::<_, Error>(Model::of(&function(&moved.each_ref().map(Array::require_grad))?).values)
    };
    let differences = values_at(STEP)?.into_iter().zip(values_at(-STEP)?);
    for (found, (after, before)) in Model::of(&found).values.into_iter().zip(differences) {
        let expected = (after - before) / (2.0 * STEP);
        let is_close = (found - expected).norm() <= 1e-5 * (1.0 + expected.norm());
        assert!(is_close, "jvp of {name}: {found}, not {expected}");
    }
    Ok(())
}

/// Checks `jvp` to second order, and that a checkpoint changes no bit of it or of `vjp`.
fn check_jvp_and_checkpoint(
    name: &str,
    dice: &mut Dice,
    inputs: &[Array; 2],
    function: Function,
) -> Result<()> {
    let function = Arc::new(function);
    let plain = |[x, y]: &[Array; 2]| function(x, y);
    let saving = |inputs: &[Array; 2]| {
        let function = function.clone();
        Ok(checkpoint(move |x| Ok(vec![function(&x[0], &x[1])?]), inputs)?.remove(0))
    };
    check_forward(name, dice, inputs, &plain)?;
    let tangents = inputs.each_ref().map(|input| random(dice, input.shape(), input.dtype()));
    let slope = |inputs: &[Array; 2]| jvp(&saving(inputs)?, inputs, &tangents);
    check_forward(&format!("the jvp of {name}"), dice, inputs, &slope)?;

    let tracked = inputs.each_ref().map(Array::require_grad);
    let bits = |output: Array| {
        let mut derivatives = vjp(&output, &output, &tracked)?;
        derivatives.push(jvp(&output, &tracked, &tangents)?);
        derivatives.iter().map(raw::to_bytes).collect::<Result<Vec<_>>>()
    };
    assert_eq!(bits(plain(&tracked)?)?, bits(saving(&tracked)?)?, "{name}");
    Ok(())
}

/// Counts the cases that take `dtype` and have a derivative, and checks them, or a [sample](sampled) of them.
pub fn check_all(cases: Vec<(String, Function)>, dtype: DType) -> Result<usize> {
    let mut dice = Dice(30);
    let (inputs, mut suitable) = ([(); 2].map(|()| random(&mut dice, &[3, 4], dtype)), Vec::new());
    for (name, function) in cases {
        match function(&inputs[0], &inputs[1]) {
            Err(Error::DType { .. }) => {}
            Ok(sample) if sample.dtype() == DType::Bool => {}
            sample => suitable.push((name, function, sample?)),
        }
    }
    let count = suitable.len();
    for (name, function, sample) in sampled(suitable, usize::from(dtype.is_complex()), 4) {
        let dice = &mut Dice(dice.0);
        check(&format!("{name} in {dtype}"), dice, &inputs, &|[x, y]| function(x, y))?;

        // The sine makes the cotangent depend on the inputs, so linear rules are differentiated too.
        let weights = random(dice, sample.shape(), sample.dtype());
        let first_derivative = |inputs: &[Array; 2]| {
            let output = function(&inputs[0], &inputs[1])?;
            Array::stack(&vjp(&output, &(&weights * (0.1 * &output).sin()), inputs)?, 0)
        };
        check(&format!("the derivative of {name} in {dtype}"), dice, &inputs, &first_derivative)?;
        // These only put together the rules that have just been checked, and are not worth more kernels on a GPU.
        if counted(false, true) {
            check_jvp_and_checkpoint(&format!("{name} in {dtype}"), dice, &inputs, function)?;
        }
    }
    Ok(count)
}

/// The rows of 300 are long enough for a selection, and the others are sorted.
fn searches() -> Vec<(String, Function)> {
    fn long(x: &Array) -> Result<Array> {
        Ok(x.tile([1, 75])? + Array::linspace(0, 1, 300, DType::F64)?)
    }
    let cases: [(&str, Function); 4] = [
        ("interp", Box::new(|x, y| x.interp(y.slice(s![0])?.sort(0)?, y.slice(s![1])?))),
        (
            "weighted counts",
            Box::new(|x, y| {
                let picks = Array::from([2, 0, 2, 1]).broadcast_to([3, 4])?;
                Ok(x.histogram_weighted(y, 3, 0.2..0.8)? * picks.bincount_weighted(x, 3)?)
            }),
        ),
        ("top_k", Box::new(|x, y| Ok(x.top_k(2, 1)?.0 * long(y)?.top_k(2, 1)?.0))),
        (
            "quantiles",
            Box::new(|x, y| Ok(x.quantiles([0.2, 1.0], 1)? * long(y)?.quantile(0.7, 1)?)),
        ),
    ];
    cases.map(|(name, function)| (name.into(), function)).into()
}

#[test]
fn rules_of_searches() -> Result<()> {
    assert_eq!(check_all(searches(), DType::F64)?, searches().len());
    Ok(())
}

#[test]
fn real_elementwise_rules() -> Result<()> {
    assert_eq!(check_all(elementwise(), DType::F64)?, 59);
    Ok(())
}

#[test]
fn complex_elementwise_rules() -> Result<()> {
    assert_eq!(check_all(elementwise(), DType::C64)?, 38);
    Ok(())
}

#[test]
fn real_structural_rules() -> Result<()> {
    assert_eq!(check_all(structural(), DType::F64)?, structural().len());
    Ok(())
}

#[test]
fn complex_structural_rules() -> Result<()> {
    assert_eq!(check_all(structural(), DType::C64)?, structural().len());
    Ok(())
}
