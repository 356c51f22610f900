//! Runs a script in every way, and finds the first disagreement.
//!
//! Each step is judged from the inputs that the step-by-step run gave it, so errors never add up and
//! an exact step is held to its bits even after an inexact one.

use arrayfuse::{BinaryOp, Device, UnaryOp};

use super::{
    claim::Claim,
    derivative::slopes,
    grid::Grid,
    library::{apply, attempt},
    plain_call,
    reference::{Expected, Input, expect},
    routine::Routine,
    run::{self, Handle, Outcome},
    script::{Arg, Op, Refusal, Script, Step},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    StepWithReference,
    GpuWithCpu,
    DerivativeWithDifferences,
    FusedWithSteps,
    UntrackedWithSteps,
    CheckpointsWithSteps,
    ProgramWithSteps,
}

#[derive(Debug)]
pub struct Disagreement {
    pub comparison: Comparison,
    pub step: usize,
    pub detail: String,
}

type Expectation = Result<Expected, Refusal>;

pub fn judge(script: &Script) -> Result<(), Disagreement> {
    let at = |comparison, step| move |detail| Disagreement { comparison, step, detail };
    let handles = run::step_by_step(script);
    let stepped: Vec<Outcome> = handles.iter().map(run::read).collect();
    for (now, step) in script.steps.iter().enumerate() {
        let expected = expectation(step, &stepped);
        if meets_an_unsuitable_matrix(step, &stepped, now, &expected) {
            continue;
        }
        meets(&stepped[now], &expected).map_err(at(Comparison::StepWithReference, now))?;
        if let Ok(expected @ Expected { is_spoiled: false, .. }) = expected
            && Device::current().is_cuda()
        {
            agrees_with_cpu(step, &handles, &stepped[now], expected)
                .map_err(at(Comparison::GpuWithCpu, now))?;
        }
        if matches!(step.op, Op::Grad)
            && let Some(slopes) = slopes(script, &handles, now).filter(|slopes| !slopes.agree())
        {
            return Err(at(Comparison::DerivativeWithDifferences, now)(format!("{slopes:?}")));
        }
    }
    drop(handles);
    if script.steps.iter().any(|step| reads_the_sign_of_a_nan(step, &stepped)) {
        return Ok(());
    }
    for (output, fused) in script.outputs().zip(run::fused(script)) {
        let [strides, expected] =
            [&fused, &stepped[output]].map(|seen| seen.as_ref().ok().map(|seen| &seen.strides));
        meets(&fused, &the_same(&stepped[output]))
            .and_then(|()| equal("strides", strides, expected))
            .map_err(at(Comparison::FusedWithSteps, output))?;
    }
    let is_tracked = script.steps.iter().any(|step| matches!(step.op, Op::RequireGrad));
    if is_tracked {
        let first_derivative = script.steps.iter().position(|step| matches!(step.op, Op::Grad));
        let is_forward = |output| first_derivative.is_none_or(|first| output < first);
        for (output, untracked) in script.outputs().zip(run::untracked(script)) {
            if is_forward(output) {
                meets(&untracked, &the_same(&stepped[output]))
                    .map_err(at(Comparison::UntrackedWithSteps, output))?;
            }
        }
    }
    let all_are_read =
        stepped.iter().all(|outcome| outcome.as_ref().is_ok_and(|seen| !seen.is_spoiled));
    if script.is_replayed && all_are_read && is_tracked {
        let outcomes = run::checkpointed(script).unwrap_or_else(|refusal| vec![Err(refusal)]);
        for (output, outcome) in script.outputs().zip(outcomes) {
            meets(&outcome, &the_same(&stepped[output]))
                .map_err(at(Comparison::CheckpointsWithSteps, output))?;
        }
    }
    if script.is_replayed && all_are_read && !script.steps.iter().any(|step| step.op.reads_values())
    {
        let replayed = run::replayed(script).unwrap_or_else(|refusal| vec![Err(refusal)]);
        for (output, replayed) in script.outputs().zip(replayed) {
            meets(&replayed, &the_same(&stepped[output]))
                .map_err(at(Comparison::ProgramWithSteps, output))?;
        }
    }
    Ok(())
}

/// Whether a matrix is singular may turn on a rounding, or on values that a bad index has spoiled. So of such a step,
/// and of one whose input cannot be read for that reason, it is only asked that every run gives the same.
fn meets_an_unsuitable_matrix(
    step: &Step,
    outcomes: &[Outcome],
    now: usize,
    expected: &Expectation,
) -> bool {
    let has_failed = |step: usize| matches!(outcomes[step], Err(Refusal::Linalg));
    let is_in_doubt = |expected: &Expected| {
        expected.is_spoiled || expected.claims.items.iter().all(|it| matches!(it, Claim::Open))
    };
    let is_unexpected = matches!(outcomes[now], Err(Refusal::Unexpected(_)));
    !is_unexpected
        && (step.inputs().any(has_failed)
            || matches!(step.op, Op::Routine(Routine::Solver(_)))
                && match expected {
                    Ok(expected) => has_failed(now) && is_in_doubt(expected),
                    Err(refusal) => *refusal == Refusal::Linalg,
                })
}

/// Arithmetic may give a NaN either sign, so two runs of such a step need not agree.
fn reads_the_sign_of_a_nan(step: &Step, outcomes: &[Outcome]) -> bool {
    let (Op::Unary(UnaryOp::SignBit) | Op::Binary(BinaryOp::Copysign)) = step.op else {
        return false;
    };
    let Some(&Arg::Array(source)) = step.args.last() else { return false };
    outcomes[source].as_ref().is_ok_and(|seen| seen.grid.items.iter().any(|item| item.is_nan()))
}

pub fn expectation(step: &Step, earlier: &[Outcome]) -> Expectation {
    let inputs = step.args.iter().map(|arg| match arg {
        Arg::Scalar(value) => Ok(Input { is_scalar: true, ..Input::array(value) }),
        Arg::Array(input) => match &earlier[*input] {
            Ok(seen) => Ok(Input { is_spoiled: seen.is_spoiled, ..Input::array(&seen.grid) }),
            Err(_) => Err(Refusal::Skipped),
        },
    });
    let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
    match &step.op {
        Op::Routine(routine) => plain_call::expect(routine, &inputs),
        op => expect(op, &inputs),
    }
}

fn the_same(outcome: &Outcome) -> Expectation {
    let seen = outcome.as_ref().map_err(Refusal::clone)?;
    Ok(Expected {
        claims: seen.grid.map(seen.grid.dtype, Claim::Exact),
        is_spoiled: seen.is_spoiled,
    })
}

/// Repeats the step on the CPU from the GPU's inputs. Both must meet the reference's claims, so they
/// have the same bits where those are exact, and are at most twice the slack apart elsewhere.
fn agrees_with_cpu(
    step: &Step,
    handles: &[Handle],
    on_gpu: &Outcome,
    expected: Expected,
) -> Result<(), String> {
    let cpu = Device::cpu();
    let moved = |input: usize| handles[input].clone().and_then(|array| attempt(|| array.to(&cpu)));
    // A spoiled input cannot be moved, and has no say in a result that is not spoiled.
    let Ok(operands) = run::operands(step, moved) else { return Ok(()) };
    let on_cpu = cpu.scope(|| run::read(&attempt(|| apply(&step.op, operands))));
    let mut expected = Ok(expected);
    meets(&on_cpu, &expected).map_err(|detail| format!("on the CPU, {detail}"))?;
    if let (Ok(Expected { claims, .. }), Ok(on_cpu)) = (&mut expected, on_cpu) {
        for (claim, value) in claims.items.iter_mut().zip(on_cpu.grid.items) {
            *claim = claim.beside(value, claims.dtype);
        }
    }
    meets(on_gpu, &expected)
}

pub fn meets(outcome: &Outcome, expected: &Expectation) -> Result<(), String> {
    let (Ok(seen), Ok(expected)) = (outcome, expected) else {
        return equal("the refusal", outcome.as_ref().err(), expected.as_ref().err());
    };
    let Grid { dtype, shape, items } = &seen.grid;
    equal("the dtype and shape", (dtype, shape), (&expected.claims.dtype, &expected.claims.shape))?;
    equal("an index error on reading", seen.is_spoiled, expected.is_spoiled)?;
    let mut pairs = items.iter().zip(&expected.claims.items).enumerate();
    match pairs.find(|(_, (value, claim))| !seen.is_spoiled && !claim.admits(**value, *dtype)) {
        Some((at, (value, claim))) => {
            Err(format!("element {at}: got {value:?}, expected {claim:?}"))
        }
        None => Ok(()),
    }
}

fn equal<T: PartialEq + std::fmt::Debug>(what: &str, got: T, expected: T) -> Result<(), String> {
    if got == expected {
        Ok(())
    } else {
        Err(format!("{what}: got {got:?}, expected {expected:?}"))
    }
}
