//! Derivatives: worked results, corners, and what tracking costs.

use arrayfuse::{Array, DType, Device, Pad, Result, Rng, autodiff::vjp, s};

use crate::support::{
    assert_error, assert_values, counts, derivative, derivatives, floats, isolated, sized,
};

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
            [held(|x| x * 2.0 + 1.0), held(Array::sqrt), held(|x| x.tanh().detach())],
            [1, 10, 1]
        );
        // These keep their ten inputs, beside the last result.
        assert_eq!([held(Array::tanh), held(|x| x.pow(-1.5))], [11, 11]);
    });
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
fn a_saved_value_is_stored_only_for_a_use_after_its_derivative() -> Result<()> {
    let x = floats([1., 2.]).require_grad();
    let saved = &x + 1.0;
    let y = saved.sin();
    y.eval()?;
    let allocated = || counts(|| x.grad(&y.backward()?).unwrap().eval()).allocated_bytes;
    assert_eq!([allocated(), allocated()], [8, 16]);
    assert_eq!(counts(|| saved.eval()).launches, 0);
    Ok(())
}

#[test]
fn a_stencil_is_taken_back_with_one_array_a_step() -> Result<()> {
    let (len, steps) = (sized(64, 1 << 18), 30);
    let rate = Array::scalar(0.25f32).require_grad();
    let mut u = Array::from(vec![1f32; len]);
    for _ in 0..steps {
        u += &rate * (u.roll(1, 0)? + u.roll(-1, 0)? - 2.0 * &u);
    }
    let loss = u.square().sum(..)?;
    loss.eval()?;
    let profile = counts(|| rate.grad(&loss.backward()?).unwrap().eval());
    assert!(profile.allocated_bytes < (steps + 4) * 4 * len, "{profile}");
    Ok(())
}

#[test]
fn a_cotangents_layout_is_passed_on_whether_or_not_it_is_evaluated() -> Result<()> {
    let x = Array::ones([4, 3, 2], DType::F32)?.require_grad();
    let across = Array::from(vec![1f32; 12]).reshape([1, 3, 4])?.permute([2, 1, 0])?;
    let [lazy, stored] = [(); 2].map(|()| &across * Array::full([4, 3, 2], 3f32).unwrap());
    stored.eval()?;
    let pulled = |cotangent| vjp(&x.roll(1, 0)?, cotangent, &[&x]);
    assert_eq!(pulled(&lazy)?[0].strides(), pulled(&stored)?[0].strides());
    Ok(())
}

#[test]
fn one_derivative_of_all_pairs_stores_no_pair() -> Result<()> {
    let [a, b] = [(); 2].map(|()| Array::from(vec![1f64; 800]).require_grad());
    let loss = (a.unsqueeze(1)? - b).square().sum(..)?;
    let derivative = a.grad(&loss.backward()?).unwrap();
    assert!(counts(|| derivative.eval()).allocated_bytes < 800 * 800);
    Ok(())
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
