//! Derivatives: worked results, corners, and what tracking costs.

use std::thread;

use arrayfuse::{Array, Complex32, DType, Device, Pad, Result, Rng, autodiff::vjp, s};

use crate::support::{assert_error, assert_values, counts, floats, isolated, sized};

const NAN: f32 = f32::NAN;

/// The derivatives of the sum of `function` by each input.
fn derivatives<const N: usize>(
    inputs: [Array; N],
    function: impl Fn(&[Array; N]) -> Result<Array>,
) -> [Array; N] {
    let leaves = inputs.map(|input| input.require_grad());
    let grads = function(&leaves).unwrap().backward().unwrap();
    leaves.map(|leaf| leaf.grad(&grads).unwrap())
}

fn derivative(input: Array, function: impl Fn(&Array) -> Result<Array>) -> Array {
    let [derivative] = derivatives([input], |[x]| function(x));
    derivative
}

#[test]
fn worked_results() {
    let (t, i) = (Array::from([[0f32, 1., 2.], [3., 4., 5.]]), Array::from([1, 0]));
    assert_values(
        derivative(t.clone(), |t| t.matmul(&t.t())?.matmul(&t.gather(&i, 0)?)),
        &[109f32, 148., 187., 37., 58., 79.],
    );

    let [dt, dv] = derivatives([t.clone(), t + 1], |[t, v]| {
        t.matmul(&t.t())?.matmul(&t.scatter_add(&i, v, 0)?)
    });
    assert_values(dt, &[127f32, 199., 271., 172., 244., 316.]);
    assert_values(dv, &[64f32, 64., 64., 19., 19., 19.]);

    let ones = [[1, 1], [2, 1]].map(|shape| Array::ones(shape, DType::F32).unwrap());
    let [dx, dy] =
        derivatives(ones, |[x, y]| y.scatter_add(&Array::from([1]), x, 0)?.matmul(&y.t()));
    assert_eq!((dx, dy), (Array::from([[2f32]]), Array::from([[5f32], [5.]])));
}

#[test]
fn select_passes_nan_unless_the_input_is_guarded() {
    let x = floats([-1., 0., 4.]);
    assert_values(
        derivative(x.clone(), |x| Ok(x.greater(0).select(x.sqrt(), 0.0))),
        &[NAN, NAN, 0.25],
    );
    let guarded = |x: &Array| Ok(x.greater(0).select(x.greater(0).select(x, 1.0).sqrt(), 0.0));
    assert_values(derivative(x, guarded), &[0f32, 0., 0.25]);
}

#[test]
fn cotangents_are_summed() {
    let [da, db] =
        derivatives([Array::from([[1f32], [2.]]), floats([10., 20., 30.])], |[a, b]| Ok(a * b));
    assert_eq!((da, db), (Array::from([[60f32], [60.]]), floats([3., 3., 3.])));
    assert_values(
        derivative(floats([1., 2., 3.]), |x| x.gather(&Array::from([0, 0, -1]), 0)),
        &[2f32, 0., 1.],
    );
    let [dx, dv] = derivatives([floats([1., 2.]), floats([3., 4.])], |[x, v]| {
        Ok(x.scatter(&Array::from([0, 0]), v, 0)? * floats([10., 20.]))
    });
    assert_eq!((dx, dv), (floats([0., 20.]), floats([0., 10.])));
}

#[test]
fn kinks_and_tails() {
    let at = |x: f32, function: fn(&Array) -> Array| {
        derivative(floats([x]), |x| Ok(function(x))).item::<f32>().unwrap()
    };
    assert_eq!(
        [at(0., Array::relu), at(0., Array::sqrt), at(0., Array::abs)],
        [0., f32::INFINITY, 0.]
    );
    assert_eq!(
        [at(-200., Array::sigmoid), at(0., |x| x.maximum(0.0)), at(0., |x| x.hypot(x))],
        [0., 0.5, 0.]
    );
    for dtype in [DType::F32, DType::F64, DType::C32] {
        assert_eq!(derivative(floats([0., 0.]).cast(dtype), |x| x.norm(..)), floats([0., 0.]));
    }
}

#[test]
fn powers_at_zero_and_below() -> Result<()> {
    let [dx, dy] =
        derivatives([floats([0., 0., -2.]), floats([2., 1., 2.])], |[x, y]| Ok(x.pow(y)));
    assert_values(dx, &[0f32, 1., -4.]);
    assert_values(dy, &[0., 0., NAN]);
    assert_values(derivative(floats([0.]), |x| Ok(x.pow(0.0))), &[0f32]);
    let x = floats([0.]).require_grad();
    let third = (0..3).try_fold(x.pow(3.0), |y, _| {
        vjp(&y, &y.ones_like(), &[&x]).map(|mut found| found.remove(0))
    })?;
    assert_values(third, &[6f32]);
    Ok(())
}

#[test]
fn ties_share_and_zeros_are_not_divided_by() {
    assert_values(derivative(floats([1., 3., 3.]), |x| x.max(..)), &[0f32, 0.5, 0.5]);
    assert_values(derivative(floats([3., 1., 3., 4.]), |x| x.cummax(0)), &[2.5f32, 0., 0.5, 1.]);
    assert_values(derivative(floats([2., 0., 3.]), |x| x.prod(..)), &[0f32, 6., 0.]);
    assert_values(derivative(floats([0., 0., 3.]), |x| x.prod(..)), &[0f32, 0., 0.]);
    assert_values(derivative(floats([2., 0., 3.]), |x| x.cumprod(0)), &[1f32, 8., 0.]);
}

#[test]
fn adjoints() {
    assert_eq!(
        derivative(Array::from([Complex32::new(3., 4.)]), |z| Ok(z.abs().square())),
        Array::from([Complex32::new(6., 8.)])
    );
    let weights = floats([1., 2., 3., 4.]);
    assert_values(
        derivative(weights.clone(), |x| Ok(x.gradient(0)? * &weights)),
        &[-2f32, -0.5, -3., 5.5],
    );
    assert_values(
        derivative(floats([1., 1.]), |x| Ok(x.cast(DType::F64) * Array::from([2f64, 3.]))),
        &[2f32, 3.],
    );
}

#[test]
fn leaves_may_be_constants_views_halves_or_empty() -> Result<()> {
    assert_values(derivative(Array::scalar(3f32), |x| Ok(x.cast(DType::F64).square())), &[6f32]);
    assert_values(
        derivative(floats([1., 2.]).broadcast_to([2, 2])?, |x| x.square().slice(s![0])),
        &[2f32, 4., 0., 0.],
    );
    let half = derivative(floats([1., 2.]).cast(DType::F16), |x| x.square().mean(..));
    assert_eq!((half.dtype(), half), (DType::F16, floats([1., 2.])));
    let empty = Array::zeros([0, 3], DType::F32)?;
    let composed =
        |x: &Array| Ok(x.cumprod(0)?.prod(0)? + x.cummax(0)?.sort(0)?.t().matmul(x)?.sum(0)?);
    assert_values(derivative(empty, composed), &[0f32; 0]);
    Ok(())
}

#[test]
fn what_has_no_derivative_says_so() -> Result<()> {
    let (x, unused) = (floats([1., 2.]).require_grad(), floats([5.]).require_grad());
    assert_error!(floats([1.]).backward(), Autodiff, "backward", "require_grad");
    assert_error!(Array::from([1]).require_grad().backward(), Autodiff, "I32");
    assert_error!(x.argmax(0)?.backward(), Autodiff, "I64");
    assert_error!(x.detach().sin().backward(), Autodiff);
    assert_error!(vjp(&x, &x, &[&x, &floats([1.])]), Autodiff, "input 1");
    assert_error!(vjp(&x, &floats([1., 2., 3.]), &[&x]), Shape, "vjp");

    let y = x.square();
    let grads = y.backward()?;
    assert!(unused.grad(&grads).is_none() && !x.grad(&grads).unwrap().is_tracked());
    assert!(x.grad(&y.require_grad().backward()?).is_none());
    assert_eq!(vjp(&(&y * 3), &y.ones_like(), &[&y, &unused])?, [floats([3., 3.]), floats([0.])]);
    Ok(())
}

#[test]
fn the_backward_pass_fuses() {
    let dx = derivative(floats([1., 2.]), |x| Ok((x.sin() * x.exp() + 1.0).ln()));
    assert_eq!(counts(|| dx.eval()).launches, 1);
}

#[test]
fn history_keeps_only_what_the_rules_need() {
    isolated(|| {
        let (device, n) = (Device::current(), 1000);
        let held = |step: fn(&Array) -> Array| {
            let mut x = Array::from(vec![1f32; n]).require_grad();
            for _ in 0..10 {
                x = step(&x);
                x.eval().unwrap();
            }
            device.memory().in_use / (4 * n)
        };
        assert_eq!(
            [held(|x| x * 2.0 + 1.0), held(Array::tanh), held(|x| x.tanh().detach())],
            [1, 10, 1]
        );
    });
}

#[test]
fn a_million_tracked_steps_need_no_deep_stack() {
    let steps = sized(20_000, 1_000_000);
    let run = move || {
        let x = Array::from([0f64]).require_grad();
        let y = (0..steps).fold(x.clone(), |y, _| y + 1.0);
        assert_values(x.grad(&y.backward().unwrap()).unwrap(), &[1f64]);
        assert_values(y, &[f64::from(steps)]);
    };
    thread::Builder::new().stack_size(256 << 10).spawn(run).unwrap().join().unwrap();
}

#[test]
fn diamonds_differentiate_in_linear_time() {
    let mix = |x: &Array| {
        Ok((0..200).fold(x.clone(), |x, _| (&x + x.t()) * 0.5)
            * Array::from([[1f32, 2.], [4., 8.]]))
    };
    assert_values(derivative(Array::from([[1f32, 2.], [3., 4.]]), mix), &[1f32, 3., 3., 8.]);
}

#[test]
fn a_training_loop_settles_in_memory_and_kernels() {
    fn train() -> Result<()> {
        let (device, mut rng) = (Device::current(), Rng::new(6));
        let x = rng.normal([32, 4], DType::F32)?;
        let y = x.matmul(&floats([1., -2., 3., 0.5]))? + 0.25;
        let (mut w, mut b) = (Array::zeros([4], DType::F32)?, Array::scalar(0f32));
        let mut step = || -> Result<f32> {
            let (tracked_w, tracked_b) = (w.require_grad(), b.require_grad());
            let loss = (x.matmul(&tracked_w)? + &tracked_b - &y).square().mean(..)?;
            let grads = loss.backward()?;
            [w, b] = [tracked_w, tracked_b]
                .map(|leaf| (&leaf - 0.05 * leaf.grad(&grads).unwrap()).detach());
            loss.item()
        };
        (0..10).try_for_each(|_| step().map(drop))?;
        let (tenth, mut loss) = (device.memory(), f32::MAX);
        let profile = counts(|| (10..10_000).try_for_each(|_| step().map(|latest| loss = latest)));
        assert_eq!(
            (profile.compiles, device.memory().in_use, device.memory().peak),
            (0, tenth.in_use, tenth.peak)
        );
        assert!(loss < 1e-9, "{loss}");
        Ok(())
    }
    isolated(|| train().unwrap());
}

#[test]
fn zeros_absorb_what_overflows_in_a_scan() {
    let first_two = |x: &Array| x.cumprod(0)?.slice(s![..2]);
    assert_values(derivative(floats([1e-30, 1., 1e20, 1e20]), first_two), &[2f32, 1e-30, 0., 0.]);
    let twos = derivative(Array::from(vec![2f64; 3000]), first_two);
    assert_values(twos.slice(s![..3]).unwrap(), &[3f64, 2., 0.]);
    let weights = floats([1., 1., f32::INFINITY]);
    assert_values(
        derivative(floats([1., 2., 3.]), |x| Ok(x.cummax(0)? * &weights)),
        &[1., 1., f32::INFINITY],
    );
}

#[test]
fn half_cotangents_are_summed_in_f32() {
    let (x, expected) = (floats([1., 1.]).cast(DType::BF16), floats([1024., 1024.]));
    assert_eq!(derivative(x.clone(), |x| x.tile([1024])), expected);
    assert_eq!(derivative(x, |x| x.gather(&Array::from([0, 1].repeat(1024)), 0)), expected);
}

#[test]
fn a_loop_of_assignments_differentiates_in_linear_memory() {
    let n = 500;
    let fill = |a: &Array| {
        let mut y = Array::zeros([n], DType::F32)?;
        (0..n).try_for_each(|i| y.assign(s![i], a.slice(s![i])? * 2))?;
        Ok(y)
    };
    let profile = counts(|| {
        assert_values(derivative(Array::from(vec![1f32; n]), fill), &vec![2f32; n]);
        Ok(())
    });
    assert!(profile.allocated_bytes < 40 * 4 * n, "{profile}");
}

#[test]
fn odd_inputs_keep_their_history_and_their_errors() -> Result<()> {
    let empty = Array::zeros([0], DType::F32)?;
    assert_values(derivative(empty, |x| x.pad(&[(1, 1)], Pad::Zero)), &[0f32; 0]);
    let bad = Array::from([u64::MAX]);
    assert_error!(derivative(floats([1., 2.]), |x| x.scatter(&bad, 0, 0)).eval(), Index);
    let repeated = floats([1., 2.]).require_grad().broadcast_to([3, 2])?;
    assert_error!(vjp(&repeated, &repeated, &[&repeated]), Autodiff, "repeats");
    Ok(())
}
