//! Compiled programs with dynamic shapes.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use arrayfuse::{Array, DType, Device, Dim, Parameters, Program, Result, Rng, s};

use crate::{
    gather::worked_cases,
    support::{Dice, assert_error, assert_values, counts, floats, isolated},
};

fn counting(shape: [usize; 2]) -> Array {
    Array::from_vec((0..(shape[0] * shape[1]) as i32).collect(), shape).unwrap()
}

fn gather_program(data: [Dim; 2], indices: [Dim; 2], axis: i32) -> Result<Program> {
    Program::builder()
        .parameter("x", DType::I32, data)
        .parameter("indices", DType::I32, indices)
        .build(move |p| Ok(vec![p["x"].gather(&p["indices"], axis)?]))
}

/// A program of one `F32` vector, `x`, of 1 to 8 elements.
fn of_a_vector(
    body: impl Fn(&Parameters) -> Result<Array> + Send + Sync + 'static,
) -> Result<Program> {
    Program::builder()
        .parameter("x", DType::F32, [Dim::range(1, 8)])
        .build(move |p| Ok(vec![body(p)?]))
}

#[test]
fn worked_results() -> Result<()> {
    let program =
        gather_program([Dim::range(2, 5), Dim::fixed(3)], [Dim::fixed(1), Dim::fixed(2)], 1)?;
    assert_eq!(program.output_shapes(), [[Dim::range(2, 5), Dim::fixed(1), Dim::fixed(2)]]);
    let outputs = program
        .compile(&Device::current())?
        .eval(&[("x", &counting([2, 3])), ("indices", &Array::from([[1, 2]]))])?;
    assert_eq!(outputs, [Array::from([[[1, 2]], [[4, 5]]])]);

    let indices = [Dim::range(1, 8).optimals([7]), Dim::range(2, 3).optimals([3])];
    let program = gather_program([Dim::range(2, 5), Dim::fixed(4)], indices.clone(), 0)?;
    assert_eq!(program.output_shapes(), [[&indices[..], &[Dim::fixed(4)]].concat()]);
    let outputs = program
        .compile(&Device::current())?
        .eval(&[("indices", &Array::from([[2, 0]])), ("x", &counting([3, 4]))])?;
    assert_eq!(outputs, [Array::from([[[8, 9, 10, 11], [0, 1, 2, 3]]])]);
    Ok(())
}

#[test]
fn a_program_over_captured_arrays_runs_each_worked_gather() -> Result<()> {
    for (data, indices, axis, shape, values) in worked_cases()? {
        let program = Program::builder().build(move |_| Ok(vec![data.gather(&indices, axis)?]))?;
        let output = program.compile(&Device::current())?.eval(&[])?.remove(0);
        assert_eq!(output.shape(), shape);
        assert_values(output, &values);
    }
    Ok(())
}

#[test]
fn output_dims_are_inherited_or_get_the_range_seen() -> Result<()> {
    let (n, m) = (Dim::range(2, 6).named("n"), Dim::range(2, 6).optimals([4]));
    let program = Program::builder()
        .parameter("a", DType::F32, [n.clone()])
        .parameter("b", DType::F32, [m.clone(), n.clone()])
        .build(|p| {
            Ok(vec![(&p["b"] + &p["a"]).t(), p["b"].flatten(), p["a"].diff(0)?, p["a"].sum(..)?])
        })?;
    assert_eq!(
        program.output_shapes(),
        [vec![n, m], vec![Dim::range(4, 36)], vec![Dim::range(1, 5)], vec![]]
    );

    let evens = Program::builder()
        .parameter("x", DType::F32, [Dim::range(2, 8).named("n")])
        .build(|p| Ok(vec![p["x"].slice(s![..p["x"].len() / 2 * 2])?]))?;
    assert_eq!(evens.output_shapes(), [[Dim::range(2, 8)]]);

    let uneven = of_a_vector(|p| p["x"].slice(s![..if p["x"].len() == 4 { 2 } else { 1 }]))?;
    assert_eq!(uneven.output_shapes(), [[Dim::fixed(1)]]);
    let outputs = uneven.compile(&Device::current())?.eval(&[("x", &floats([1., 2., 3., 4.]))])?;
    assert_eq!(outputs, [floats([1., 2.])]);
    Ok(())
}

#[test]
fn every_declared_length_evaluates() -> Result<()> {
    let tail = |x: &Array| x.slice(s![x.len() / 6 * 6..]);
    let compiled = of_a_vector(move |p| tail(&p["x"]))?.compile(&Device::current())?;
    for len in 1..=8 {
        let x = Array::arange(len, DType::F32)?;
        assert_eq!(compiled.eval(&[("x", &x)])?, [tail(&x)?]);
    }
    let folded = of_a_vector(|p| if p["x"].len() == 4 { p["x"].sum(0) } else { Ok(-&p["x"]) })?;
    let outputs = folded.compile(&Device::current())?.eval(&[("x", &floats([1.; 4]))]);
    assert_error!(outputs, Program, "ranks must not vary");
    Ok(())
}

#[test]
fn a_generator_that_outlives_the_closure_is_refused() -> Result<()> {
    let noise = |rng: &mut Rng| rng.uniform([2], DType::F32);
    let shared = || Mutex::new(Rng::new(1));
    let rng = shared();
    assert_error!(of_a_vector(move |_| noise(&mut rng.lock().unwrap())), Program, "Rng::keyed");
    let rng = shared();
    let hidden = of_a_vector(move |p| Ok(noise(&mut rng.lock().unwrap()).unwrap_or(-&p["x"])));
    assert_error!(hidden, Program, "Rng::keyed");
    let rng = shared();
    let written_back = of_a_vector(move |_| {
        let mut copy = rng.lock().unwrap().clone();
        let sample = noise(&mut copy);
        *rng.lock().unwrap() = copy;
        sample
    });
    assert_error!(written_back, Program, "Rng::keyed");
    let slot = Mutex::new(None);
    let kept = of_a_vector(move |_| noise(slot.lock().unwrap().get_or_insert(Rng::new(1))));
    assert_error!(kept, Program, "Rng::keyed");

    let mut advanced = Rng::new(1);
    let (first, captured) = (noise(&mut advanced)?, advanced.clone());
    let program = Program::builder()
        .build(move |_| Ok(vec![noise(&mut Rng::new(1))?, noise(&mut captured.clone())?]))?;
    assert_eq!(program.compile(&Device::current())?.eval(&[])?, [first, noise(&mut advanced)?]);
    Ok(())
}

#[test]
fn a_replay_matches_the_closure_and_does_not_call_it() -> Result<()> {
    fn body(x: &Array, order: &Array) -> Result<Vec<Array>> {
        let mut updated = x * 2.0;
        updated.assign(s![0], x.sum(0)?)?;
        let long_chain = (0..600).fold(x.gather(order, 0)?, |x, _| 1.0 - x);
        let joined = Array::concat(
            &[updated.scatter_add(order, x, 0)?, x.scatter(order, 7, 0)?.sort(0)?],
            0,
        )?;
        Ok(vec![
            x.t(),
            joined,
            updated,
            long_chain,
            x.matmul(&x.t())?.relu(),
            x.zeros_like(),
            x.clone(),
        ])
    }
    let (calls, rows) = (Arc::new(AtomicUsize::new(0)), Dim::range(1, 9).named("rows"));
    let counter = calls.clone();
    let program = Program::builder()
        .parameter("x", DType::F32, [rows.clone(), Dim::fixed(3)])
        .parameter("order", DType::I64, [rows])
        .build(move |p| {
            counter.fetch_add(1, Relaxed);
            body(&p["x"], &p["order"])
        })?;
    let (compiled, mut dice) = (program.compile(&Device::current())?, Dice(31));
    let traced = calls.load(Relaxed);
    for rows in [4, 9, 4, 1, 4] {
        let x = dice.model(&[3, rows], DType::F32).to_array(DType::F32).t();
        let order = (0..rows).map(|_| dice.below(rows)).collect::<Array>();
        assert_eq!(compiled.eval(&[("x", &x), ("order", &order)])?, body(&x, &order)?);
    }
    assert_eq!(calls.load(Relaxed), traced + 1);

    let (x, bad) = (Array::ones([2, 3], DType::F32)?, Array::from([0i64, -3]));
    assert_error!(compiled.eval(&[("x", &x), ("order", &bad)]), Index, "-3", "length 2");
    Ok(())
}

#[test]
fn a_training_step_is_one_program_that_threads_share() -> Result<()> {
    let batch = Dim::range(1, 64).named("batch");
    let step = Program::builder()
        .parameter("x", DType::F32, [batch.clone(), Dim::fixed(2)])
        .parameter("y", DType::F32, [batch])
        .parameter("w", DType::F32, [Dim::fixed(2)])
        .parameter("rate", DType::F32, [])
        .build(|p| {
            let w = p["w"].require_grad();
            let loss = (p["x"].matmul(&w)? - &p["y"]).square().mean(..)?;
            Ok(vec![&p["w"] - &p["rate"] * w.grad(&loss.backward()?).unwrap(), loss])
        })?
        .compile(&Device::current())?;
    let fit = |target: f32, batch: usize| -> Result<()> {
        let x = Array::eye(2, DType::F32)?.tile([batch, 1])?;
        let (y, mut w) = (x.matmul(&floats([target, 1.0]))?, Array::zeros([2], DType::F32)?);
        for _ in 0..30 {
            w = step
                .eval(&[("x", &x), ("y", &y), ("w", &w), ("rate", &Array::scalar(0.5f32))])?
                .remove(0);
        }
        assert!(w.allclose(floats([target, 1.0]), 1e-5, 0.0)? && !w.is_tracked());
        Ok(())
    };
    thread::scope(|scope| {
        (1..=6).for_each(|n| _ = scope.spawn(move || fit(n as f32, n / 2 + 1).unwrap()))
    });
    Ok(())
}

#[test]
fn optimal_lengths_are_compiled_ahead_and_the_rest_add_few_variants() {
    type Body = fn(&Array, &Array) -> Result<Array>;
    let bodies: [Body; 7] = [
        |x, _| Ok(x.sin() * x.slice(s![0])? + 1.0),
        |x, _| x.square().sum(0),
        |x, _| Ok(x.gradient(0)? + x.gradient(1)?),
        |x, indices| x.gather(indices, 0),
        |x, indices| x.scatter_add(indices, 1.0, 0),
        |x, _| x.t().matmul(x),
        |x, _| x.matmul(&x.t()),
    ];
    isolated(|| {
        for (case, body) in bodies.into_iter().enumerate() {
            let rows = Dim::range(1, 70).optimals([16, 33]).named("rows");
            let builder = Program::builder()
                .parameter("x", DType::F32, [rows.clone(), Dim::fixed(12)])
                .parameter("indices", DType::I32, [rows]);
            let program = builder.build(move |p| Ok(vec![body(&p["x"], &p["indices"])?])).unwrap();
            let (compiled, ahead) =
                arrayfuse::profile(|| program.compile(&Device::current())).unwrap();
            let run = |rows: usize| {
                // Made from bytes, the indices have no known bounds, and so must be checked.
                let indices = arrayfuse::raw::from_bytes(&vec![0; 4 * rows], [rows], DType::I32)?;
                compiled.eval(&[
                    ("x", &Array::from_vec(vec![1f32; 12 * rows], [rows, 12])?),
                    ("indices", &indices),
                ])
            };
            let optimal = counts(|| run(16).and(run(33)));
            assert_eq!((ahead.launches, optimal.compiles), (0, 0), "case {case}");
            let sweep = counts(|| (1..=70).try_for_each(|rows| run(rows).map(drop)));
            assert!(sweep.compiles <= 3, "case {case}: {sweep}");
        }
    });
}

#[test]
fn bad_arguments_name_the_parameter() -> Result<()> {
    let batch = Dim::range(1, 4).named("batch");
    let builder = Program::builder()
        .parameter("x", DType::I32, [batch.clone(), Dim::fixed(3)])
        .parameter("y", DType::I32, [batch]);
    let compiled =
        builder.build(|p| Ok(vec![p["x"].sum(1)? + &p["y"]]))?.compile(&Device::current())?;
    let (x, y) = (counting([2, 3]), Array::from([1, 2]));
    assert_error!(compiled.eval(&[("x", &x)]), Program, "\"y\" is missing");
    assert_error!(
        compiled.eval(&[("x", &x), ("y", &y), ("z", &y)]),
        Program,
        "\"z\"",
        "[\"x\", \"y\"]"
    );
    assert_error!(
        compiled.eval(&[("x", &x), ("y", &y), ("x", &x)]),
        Program,
        "\"x\" is given twice"
    );
    assert_error!(
        compiled.eval(&[("x", &x.cast(DType::F32)), ("y", &y)]),
        Program,
        "\"x\" must be I32, not F32"
    );
    assert_error!(
        compiled.eval(&[("x", &y), ("y", &y)]),
        Program,
        "\"x\" must have rank 2",
        "not rank 1"
    );
    assert_error!(
        compiled.eval(&[("x", &counting([5, 3])), ("y", &y)]),
        Program,
        "dim 0",
        "\"x\"",
        "1..=4, not 5"
    );
    assert_error!(
        compiled.eval(&[("x", &counting([3, 3])), ("y", &y)]),
        Program,
        "dim 0",
        "\"y\"",
        "batch",
        "length 2",
        "\"x\"",
        "length 3"
    );
    assert_values(&compiled.eval(&[("x", &x), ("y", &y)])?[0], &[4i64, 14]);
    Ok(())
}

#[test]
fn bad_declarations_name_the_parameter() {
    let declare = |a: Dim, b: Dim| {
        Program::builder()
            .parameter("a", DType::F32, [a])
            .parameter("b", DType::F32, [b])
            .build(|p| Ok(vec![&p["a"] + &p["b"]]))
    };
    assert_error!(declare(Dim::fixed(2), Dim::range(3, 2)), Program, "dim 0", "\"b\"", "3..=2");
    assert_error!(
        declare(Dim::range(1, 4).optimals([5]), Dim::fixed(1)),
        Program,
        "\"a\"",
        "optimal 5"
    );
    assert_error!(
        declare(Dim::range(1, 2).named("n"), Dim::range(3, 4).named("n")),
        Program,
        "\"b\"",
        "n: 1..=2"
    );
    assert_error!(declare(Dim::range(1, usize::MAX), Dim::fixed(1)), Program, "\"a\"", "limit");
    assert_error!(declare(Dim::fixed(2), Dim::fixed(3)), Shape, "[2] and [3]");
    let twice = Program::builder().parameter("a", DType::F32, []).parameter("a", DType::I32, []);
    assert_error!(twice.build(|_| Ok(vec![])), Program, "\"a\" is declared twice");
    assert_error!(of_a_vector(|p| Ok(p["y"].sin())), Program, "\"y\"", "[\"x\"]");
}

#[test]
fn values_cannot_be_read_inside() -> Result<()> {
    assert_error!(
        of_a_vector(|p| Ok(&p["x"] / p["x"].sum(..)?.item::<f32>()?)),
        Program,
        "\"x\"",
        "read"
    );
    assert_error!(of_a_vector(|p| p["x"].filter(&p["x"].greater(0))), Program, "\"x\"", "filter");
    assert_error!(of_a_vector(|p| p["x"].unique()), Program, "\"x\"");
    assert_error!(of_a_vector(|p| Ok(&p["x"] * (p["x"] == p["x"].abs()))), Program, "\"x\"");

    let (sender, escaped) = std::sync::mpsc::channel();
    of_a_vector(move |p| {
        p["x"].sin().eval().map(|()| sender.send(p["x"].clone()).unwrap()).map(|()| p["x"].clone())
    })?;
    assert_error!(escaped.recv().unwrap().to_vec::<f32>(), Program, "\"x\"");
    assert_values(floats([1.0]) + 1, &[2f32]);
    Ok(())
}

#[test]
fn captured_arrays_are_computed_once_and_may_be_on_any_device() -> Result<()> {
    let cpu = Device::cpu();
    let captured = cpu.scope(|| floats([3., 1., 2.])).sort(0)?.sum(..)?;
    let compiled = of_a_vector(move |p| Ok(&p["x"] + &captured))?.compile(&cpu)?;
    let x = cpu.scope(|| floats([1.0]));
    assert_eq!(counts(|| compiled.eval(&[("x", &x)])).launches, 1);
    assert_values(&compiled.eval(&[("x", &x)])?[0], &[7f32]);
    Ok(())
}

#[test]
fn a_key_gives_new_numbers_at_each_evaluation() -> Result<()> {
    fn jitter(x: &Array, mut rng: Rng) -> Result<Array> {
        // Printing a generator does not read its key.
        assert!(format!("{rng:?}").contains("draws: 0"));
        Ok(x + rng.uniform(x.shape(), DType::F32)? - rng.uniform(x.shape(), DType::F32)?)
    }
    let compiled = Program::builder()
        .parameter("x", DType::F32, [Dim::fixed(3)])
        .parameter("key", DType::I64, [])
        .build(|p| Ok(vec![jitter(&p["x"], Rng::keyed(&p["key"])?)?]))?
        .compile(&Device::current())?;
    let x = floats([1., 2., 3.]);
    for key in [0i64, 1, 1 << 40] {
        let (outputs, profile) =
            arrayfuse::profile(|| compiled.eval(&[("x", &x), ("key", &Array::scalar(key))]))?;
        assert_eq!((profile.launches, profile.compiles), (1, 0));
        assert_eq!(outputs, [jitter(&x, Rng::new(key as u64))?]);
    }
    Ok(())
}
