//! `checkpoint` changes the memory that a derivative needs, and none of its bits.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use arrayfuse::{
    Array, DType, Device, Dim, Program, Result, Rng,
    autodiff::{checkpoint, jvp, vjp},
    eval, profile, raw, s,
};

use crate::support::{assert_error, assert_values, counts, sized};

/// A function of arrays, called through a checkpoint or not.
fn call(
    saves: bool,
    function: impl Fn(&[Array]) -> Result<Vec<Array>> + Send + Sync + 'static,
    inputs: &[Array],
) -> Result<Vec<Array>> {
    if saves { checkpoint(function, inputs) } else { function(inputs) }
}

fn bits(arrays: &[Array]) -> Result<Vec<Vec<u8>>> {
    eval(arrays)?;
    arrays.iter().map(raw::to_bytes).collect()
}

#[track_caller]
fn assert_same_bits(work: impl Fn(bool) -> Result<Vec<Array>>) {
    let [plain, saving] = [false, true].map(|saves| bits(&work(saves).unwrap()).unwrap());
    assert!(plain.iter().flatten().any(|&byte| byte != 0));
    assert_eq!(plain, saving);
}

fn gradients(loss: &Array, leaves: &[Array]) -> Result<Vec<Array>> {
    let found = loss.backward()?;
    Ok(leaves.iter().map(|leaf| leaf.grad(&found).expect("the loss depends on it")).collect())
}

fn noise<const N: usize>(len: usize, dtype: DType) -> [Array; N] {
    let fraction = |i: usize| (i * i * 7919 % 1009) as f64 / 1009.0;
    let values = |number: usize| Vec::from_iter((number * len..).take(len).map(fraction));
    let arrays = std::array::from_fn(|number| Array::from(&values(number)[..]).cast(dtype));
    eval(&arrays).unwrap();
    arrays
}

/// For what is decided before any kernel is made, so that it compiles nothing for a GPU.
fn on_the_cpu(test: impl FnOnce() -> Result<()>) -> Result<()> {
    Device::cpu().scope(test)
}

/// The state after 1,000 steps that each use the parameter, in groups of 30.
fn simulate(saves: bool, [state, parameter]: &[Array; 2]) -> Result<Array> {
    let mut state = state.clone();
    for start in (0..1000).step_by(30) {
        let group = move |x: &[Array]| {
            let step = |u: Array, _| &u + 0.01 * (&u * &x[1]).sin();
            Ok(vec![(start..1000).take(30).fold(x[0].clone(), step)])
        };
        state = call(saves, group, &[state, parameter.clone()])?.remove(0);
    }
    Ok(state)
}

#[track_caller]
fn assert_a_tenth(work: impl Fn(bool, &[Array; 2]) -> Result<Vec<Array>>) {
    let inputs = noise(sized(512, 1 << 15), DType::F32);
    let [(plain, without), (saving, with)] =
        [false, true].map(|saves| profile(|| bits(&work(saves, &inputs)?)).unwrap());
    let [without, with] = [without, with].map(|it| it.peak_bytes / (4 * inputs[0].len()));
    println!("{with} states, and {without} without");
    assert!(with * 10 < without, "{with} states, and {without} without");
    assert!(plain == saving, "the bits differ");
}

fn by_backward(saves: bool, inputs: &[Array; 2]) -> Result<Vec<Array>> {
    let leaves = inputs.each_ref().map(Array::require_grad);
    gradients(&simulate(saves, &leaves)?, &leaves)
}

#[test]
fn a_thousand_steps_take_a_tenth_of_the_memory() {
    assert_a_tenth(by_backward);
}

#[test]
fn so_they_do_with_tracked_derivatives() -> Result<()> {
    on_the_cpu(|| {
        assert_a_tenth(|saves, inputs| {
            let leaves = inputs.each_ref().map(Array::require_grad);
            vjp(&simulate(saves, &leaves)?, &inputs[1], &leaves)
        });
        assert_a_tenth(|saves, inputs| {
            let leaves = inputs.each_ref().map(Array::require_grad);
            Ok(vec![jvp(&simulate(saves, &leaves)?, &leaves, inputs)?])
        });
        Ok(())
    })
}

/// All of a program is one graph, in which the second run of each group equals the first.
#[test]
fn so_they_do_in_a_program() -> Result<()> {
    on_the_cpu(|| {
        assert_a_tenth(|saves, [state, parameter]| {
            let dims = [Dim::fixed(state.len())];
            Program::builder()
                .parameter("state", DType::F32, dims.clone())
                .parameter("parameter", DType::F32, dims)
                .build(move |p| by_backward(saves, &[p["state"].clone(), p["parameter"].clone()]))?
                .compile(&Device::current())?
                .eval(&[("state", state), ("parameter", parameter)])
        });
        Ok(())
    })
}

#[test]
fn inputs_and_outputs_may_be_of_any_kind() {
    let [x, w, fixed] = noise(6, DType::F32);
    assert_same_bits(|saves| {
        let leaves = [&x, &w].map(Array::require_grad);
        let captured = fixed.clone();
        let function = move |inputs: &[Array]| {
            let [x, flipped, w, fixed, picks] = inputs else { unreachable!() };
            let y = x * flipped * w + &captured;
            let z = y.gather(picks, 0)?.square();
            Ok(vec![z, y.flip(0)?, y, w.flip(0)?, fixed * 2, picks + 1, x.exp()])
        };
        let [x, w] = leaves.clone();
        let inputs = [x.clone(), x.flip(0)?, w, fixed.clone(), Array::from([1, 1, 4, 0, 5, 2])];
        let mut outputs = call(saves, function, &inputs)?;
        let tracked = Vec::from_iter(outputs.iter().map(Array::is_tracked));
        assert_eq!(tracked, [true, true, true, true, false, false, true]);
        // The last output has no cotangent.
        let loss = (&outputs[0] + &outputs[1]) * &outputs[2] * &outputs[3] * x;
        outputs.extend(gradients(&loss, &leaves)?);
        Ok(outputs)
    });
}

/// Slivers wait for a larger share, and halves are rounded only when all their shares are in.
#[test]
fn shares_are_added_in_the_same_order() -> Result<()> {
    on_the_cpu(|| {
        for (dtype, is_tracked) in [(DType::F32, false), (DType::F16, false), (DType::F32, true)] {
            assert_same_bits(|saves| {
                let leaves = noise::<2>(64, dtype).map(|x| x.require_grad());
                let (mut state, mut probes) = (leaves[0].clone(), Vec::new());
                for _ in 0..4 {
                    let step = |x: &[Array]| {
                        let gain = x[1].slice(s![..3])?.sin().sum(..)? * x[1].slice(s![1])?;
                        Ok(vec![(&x[0] * gain).sin() * &x[0] + x[0].roll(1, 0)? * 0.3])
                    };
                    state = call(saves, step, &[state, leaves[1].clone()])?.remove(0);
                    probes.push(state.slice(s![2..5])?.exp().sum(..)?);
                    probes.push(state.gather(&Array::from([3, 4, 3]), 0)?.cos().sum(..)?);
                }
                let loss = probes.iter().sum::<Array>() + (state * &leaves[1]).sum(..)?;
                if is_tracked { vjp(&loss, &loss, &leaves) } else { gradients(&loss, &leaves) }
            });
        }
        Ok(())
    })
}

fn nested(saves: bool, depth: usize, inputs: &[Array]) -> Result<Vec<Array>> {
    if depth == 0 {
        return Ok(vec![(&inputs[0] * &inputs[1]).sin() + &inputs[0], inputs[1].clone()]);
    }
    let twice = move |x: &[Array]| nested(saves, depth - 1, &nested(saves, depth - 1, x)?);
    call(saves, twice, inputs)
}

#[test]
fn checkpoints_nest_and_have_higher_derivatives() -> Result<()> {
    on_the_cpu(|| {
        let leaves = noise::<2>(5, DType::F64).map(|x| x.require_grad());
        assert_same_bits(|saves| gradients(&nested(saves, 3, &leaves)?[0], &leaves));
        let derivatives = |saves| {
            let mut all = vec![nested(saves, 2, &leaves)?.remove(0)];
            for order in 0..3 {
                let last = &all[order];
                all.push(vjp(last, &last.cos(), &leaves)?.into_iter().sum());
            }
            all.push(jvp(&all[1], &leaves, &leaves)?);
            all.extend(gradients(&all[4], &leaves)?);
            Ok::<_, arrayfuse::Error>(all)
        };
        for (plain, saving) in derivatives(false)?.iter().zip(derivatives(true)?) {
            assert!(saving.allclose(plain, 1e-11, 1e-11)?, "{saving}, not {plain}");
        }
        Ok(())
    })
}

#[test]
fn an_output_has_its_whole_derivative() -> Result<()> {
    on_the_cpu(|| {
        let [x] = noise(5, DType::F64).map(|x| x.require_grad());
        assert_same_bits(|saves| {
            let function = |x: &[Array]| {
                let y = x[0].sin();
                Ok(vec![y.exp(), y])
            };
            let outputs = call(saves, function, &[x.square()])?;
            let by_the_second = vjp(&outputs[0], &x, &outputs[1..])?;
            Ok([by_the_second, vjp(&(&outputs[0] * &outputs[1]), &x, &outputs)?].concat())
        });
        Ok(())
    })
}

#[test]
fn the_closure_may_take_derivatives() -> Result<()> {
    on_the_cpu(|| {
        let leaves = noise::<1>(5, DType::F64).map(|x| x.require_grad());
        assert_same_bits(|saves| {
            let kick = |x: &[Array]| Ok(vec![&x[0] - &vjp(&x[0].cos(), &x[0].ones_like(), x)?[0]]);
            gradients(&call(saves, kick, &call(saves, kick, &leaves)?)?[0], &leaves)
        });
        Ok(())
    })
}

#[test]
fn the_second_run_has_the_same_draws() -> Result<()> {
    on_the_cpu(|| {
        assert_same_bits(|saves| {
            let leaves = noise::<1>(5, DType::F32).map(|x| x.require_grad());
            let (shared, cloned) = (Arc::new(Mutex::new(Rng::new(3))), Rng::new(4));
            let generator = shared.clone();
            let shake = move |x: &[Array]| {
                let (mut rng, draw) = (cloned.clone(), |it: &mut Rng| it.uniform([5], DType::F32));
                let factor =
                    draw(&mut rng)? - draw(&mut rng)? * draw(&mut generator.lock().unwrap())?;
                Ok(vec![(&x[0] * factor).sin()])
            };
            let twice = move |x: &[Array]| call(saves, shake.clone(), &shake(x)?);
            let loss = call(saves, twice, &leaves)?.remove(0);
            let mut results = [gradients(&loss, &leaves)?, vjp(&loss, &loss, &leaves)?].concat();
            // The backward passes have not moved the generator on.
            results.push(shared.lock().unwrap().uniform([5], DType::F32)?);
            Ok(results)
        });
        Ok(())
    })
}

/// On a GPU, the other thread's current device is not the one of the first run.
#[test]
fn the_second_run_has_the_same_device_on_any_thread() -> Result<()> {
    let (x, y) = Device::cpu().scope(|| {
        let x = Array::from([1.0f64, 1.0, 1.0]).require_grad();
        let y = checkpoint(|x| Ok(vec![&x[0] * Array::arange(3, DType::F64)?]), &[&x]);
        (x, y)
    });
    let y = y?.remove(0);
    let found = thread::spawn(move || y.backward()).join().unwrap()?;
    assert_values(x.grad(&found).unwrap(), &[0.0, 1.0, 2.0]);
    Ok(())
}

#[test]
fn a_long_chain_is_dropped_without_recursion() -> Result<()> {
    on_the_cpu(|| {
        let x = Array::from([2.0f32]).require_grad();
        let mut y = x.clone();
        for _ in 0..20_000 {
            y = checkpoint(|x| Ok(vec![-&x[0]]), &[y])?.remove(0);
        }
        assert_values(&gradients(&y, &[x])?[0], &[1.0f32]);
        Ok(())
    })
}

#[test]
fn misuse_is_an_error() -> Result<()> {
    let x = Array::from([1.0f32, 2.0]).require_grad();
    for captured in [x.clone(), x.exp(), x.require_grad()] {
        let result = checkpoint(move |x| Ok(vec![x[0].clone(), &x[0] * &captured]), &[&x]);
        assert_error!(result, Autodiff, "checkpoint: output 1", "F32 [2]", "pass it as an input");
    }
    assert_error!(checkpoint(|x| Ok(vec![x[0].sum(3)?]), &[&x]), Axis, "sum");
    assert!(checkpoint(|_| Ok(Vec::new()), &[&x])?.is_empty());

    let changing = |second: fn(&Array) -> Result<Vec<Array>>| {
        let calls = AtomicUsize::new(0);
        let function = move |x: &[Array]| match calls.fetch_add(1, Relaxed) {
            0 => Ok(vec![x[0].exp()]),
            _ => second(&x[0]),
        };
        checkpoint(function, &[&x])?[0].backward()
    };
    assert_error!(changing(|x| Ok(vec![x.sum(3)?])), Axis, "sum");
    assert_error!(changing(|x| Ok(vec![x.exp(), x.exp()])), Autodiff, "outputs was 1", "is 2");
    assert_error!(changing(|x| Ok(vec![x.sum(..)?])), Autodiff, "was F32 [2]", "is F32 []");
    assert_error!(changing(|x| Ok(vec![x.cast(DType::F64)])), Autodiff, "is F64 [2]");
    assert_error!(changing(|x| Ok(vec![x.detach()])), Autodiff, "another history");
    let draws = |x: &Array| Ok(vec![x * Rng::new(1).uniform([2], DType::F32)?]);
    assert_error!(changing(draws), Autodiff, "random draws was 0");
    Ok(())
}

#[test]
fn peak_bytes_count_what_is_held_at_once() {
    let block = || Array::from(&[0u8; 1000][..]);
    let earlier = block();
    let outer = counts(|| {
        let first = block();
        let inner = counts(|| {
            (0..5).for_each(|_| drop([block(), block()]));
            Ok(())
        });
        assert_eq!((inner.allocated_bytes, inner.peak_bytes), (10_000, 2000));
        Ok(first)
    });
    assert_eq!((outer.allocated_bytes, outer.peak_bytes), (11_000, 3000));
    let replacing = counts(|| {
        drop(earlier);
        Ok(block())
    });
    assert_eq!((replacing.allocated_bytes, replacing.peak_bytes), (1000, 0));
}
