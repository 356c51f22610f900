//! The ways to run a script: fused, step by step, untracked, in checkpoints, and as a compiled `Program`.

use arrayfuse::{Array, Device, Dim, Program, autodiff::checkpoint, raw};

use super::{
    grid::Grid,
    library::{Operand, apply, attempt, download, upload},
    number::Number,
    script::{Arg, Op, Refusal, Script, Step},
};

pub type Handle = Result<Array, Refusal>;

/// All that can be seen of an array.
#[derive(Clone)]
pub struct Seen {
    /// Zeros if it is spoiled.
    pub grid: Grid,
    pub strides: Vec<isize>,
    /// Whether reading it gives `Error::Index`.
    pub is_spoiled: bool,
}

pub type Outcome = Result<Seen, Refusal>;

pub fn read(handle: &Handle) -> Outcome {
    let array = handle.as_ref().map_err(Refusal::clone)?;
    let (dtype, strides) = (array.dtype(), array.strides().to_vec());
    // Gathers check no index that is in this range, so it must be right before anything is evaluated.
    let known = dtype.is_integer().then(|| raw::known_range(array));
    let is_known = |item: &Number| known.as_ref().is_none_or(|it| it.contains(&item.int()));
    match attempt(|| download(array)) {
        Ok(grid) if !grid.items.iter().all(is_known) => {
            Err(Refusal::Unexpected(format!("an element is outside {known:?}")))
        }
        Ok(grid) => Ok(Seen { grid, strides, is_spoiled: false }),
        Err(Refusal::Index) => {
            let grid = Grid::from_fn(dtype, array.shape(), |_| Number::zero(dtype));
            Ok(Seen { grid, strides, is_spoiled: true })
        }
        Err(Refusal::Linalg) => Err(Refusal::Linalg),
        Err(other) => Err(Refusal::Unexpected(format!("when read: {other:?}"))),
    }
}

pub fn operands(
    step: &Step,
    handle: impl Fn(usize) -> Handle,
) -> Result<Vec<Operand<'_>>, Refusal> {
    let operands = step.args.iter().map(|arg| match arg {
        Arg::Array(input) => handle(*input).map(Operand::Array).map_err(|_| Refusal::Skipped),
        Arg::Scalar(value) => Ok(Operand::Scalar(value)),
    });
    operands.collect()
}

pub fn carry_out(step: &Step, handles: &[Handle]) -> Handle {
    let operands = operands(step, |input| handles[input].clone())?;
    attempt(|| apply(&step.op, operands))
}

/// Evaluates each result as soon as it is made, and keeps every handle.
pub fn step_by_step(script: &Script) -> Vec<Handle> {
    let mut handles = Vec::new();
    for step in &script.steps {
        let handle = carry_out(step, &handles).and_then(|array| match attempt(|| array.eval()) {
            Ok(()) | Err(Refusal::Index) => Ok(array),
            Err(other) => Err(Refusal::Unexpected(format!("when evaluated: {other:?}"))),
        });
        handles.push(handle);
    }
    handles
}

/// The outputs' handles, with all others dropped as early as can be. `given` may stand in for a step.
fn lazily(script: &Script, given: impl Fn(usize, &[Handle]) -> Option<Handle>) -> Vec<Handle> {
    let mut handles: Vec<Handle> = Vec::new();
    for (now, (step, drops)) in script.steps.iter().zip(script.drops()).enumerate() {
        let (given, operands) =
            (given(now, &handles), operands(step, |input| handles[input].clone()));
        drops.into_iter().for_each(|unneeded| handles[unneeded] = Err(Refusal::Skipped));
        handles.push(
            given.unwrap_or_else(|| operands.and_then(|all| attempt(|| apply(&step.op, all)))),
        );
    }
    script.outputs().map(|output| handles[output].clone()).collect()
}

pub fn fused(script: &Script) -> Vec<Outcome> {
    lazily(script, |_, _| None).iter().map(read).collect()
}

/// As `fused`, with each leaf detached as soon as it is made.
pub fn untracked(script: &Script) -> Vec<Outcome> {
    let detached = |now: usize, handles: &[Handle]| {
        let step = &script.steps[now];
        matches!(step.op, Op::RequireGrad).then(|| Ok(carry_out(step, handles)?.detach()))
    };
    lazily(script, detached).iter().map(read).collect()
}

/// The outputs, with each few steps between the leaves and the derivatives in a checkpoint. No step may be refused.
pub fn checkpointed(script: &Script) -> Result<Vec<Outcome>, Refusal> {
    let is_plain = |step: &Step| !matches!(step.op, Op::RequireGrad | Op::Grad);
    let runs = script.steps.chunk_by(|a, b| is_plain(a) && is_plain(b));
    let mut arrays: Vec<Array> = Vec::new();
    for steps in runs.flat_map(|run| run.chunks(3 + run.len() / 8)) {
        let (is_checkpoint, steps) = (is_plain(&steps[0]), steps.to_vec());
        let run = move |earlier: &[Array]| {
            let mut handles = Vec::from_iter(earlier.iter().cloned().map(Ok));
            steps.iter().for_each(|step| handles.push(carry_out(step, &handles)));
            Ok(handles.drain(earlier.len()..).map(|it| it.expect("no step is refused")).collect())
        };
        let results =
            attempt(|| if is_checkpoint { checkpoint(run, &arrays) } else { run(&arrays) });
        arrays.extend(results?);
    }
    Ok(script.outputs().map(|output| read(&Ok(arrays[output].clone()))).collect())
}

/// The outputs of the second run of a `Program` whose parameters are the script's data. No step may
/// be refused, or need values.
pub fn replayed(script: &Script) -> Result<Vec<Outcome>, Refusal> {
    let data = script.steps.iter().enumerate().filter_map(|(now, step)| match &step.op {
        Op::FromVec(grid) => Some((now.to_string(), grid)),
        _ => None,
    });
    let data: Vec<(String, &Grid)> = data.collect();
    let builder = data.iter().fold(Program::builder(), |builder, (name, grid)| {
        builder.parameter(name, grid.dtype, grid.shape.iter().map(|&len| Dim::fixed(len)))
    });
    let script = script.clone();
    let outputs = attempt(|| {
        let program = builder.build(move |parameters| {
            let outputs = lazily(&script, |now, handles| match script.steps[now].op {
                Op::FromVec(_) => Some(Ok(parameters[&*now.to_string()].clone())),
                Op::Eval => script.steps[now].inputs().next().map(|first| handles[first].clone()),
                _ => None,
            });
            Ok(outputs.into_iter().map(|output| output.expect("no step is refused")).collect())
        })?;
        let compiled = program.compile(&Device::current())?;
        let arrays =
            data.iter().map(|(_, grid)| upload(grid)).collect::<arrayfuse::Result<Vec<_>>>()?;
        let arguments: Vec<(&str, &Array)> =
            data.iter().map(|(name, _)| &**name).zip(&arrays).collect();
        compiled.eval(&arguments).and_then(|_| compiled.eval(&arguments))
    })?;
    Ok(outputs.into_iter().map(|output| read(&Ok(output))).collect())
}
