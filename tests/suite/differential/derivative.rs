//! Holds a script's derivative to differences of its values.
//!
//! The script's own data is full of ties and special values, where differences say nothing. So the
//! leaf gets new values, in double precision, and whatever is not tracked keeps those that it had.

use arrayfuse::{Array, BinaryOp, Complex64, DType, SliceItem, autodiff::jvp};

use super::{
    grid::Grid,
    library::{attempt, download, upload},
    number::Number,
    run::{Handle, carry_out},
    script::{Arg, Op, Script, Step},
};
use crate::support::Dice;

/// How far the leaf is moved.
const NUDGE: f64 = 1e-7;

/// Of the sum of the slopes' magnitudes.
const TOLERANCE: f64 = 1e-4;

/// A larger value could swallow the nudge.
const LARGEST: f64 = 1e3;

/// The rate at which a weighted sum of the output changes along one direction, found in three ways.
#[derive(Debug)]
pub struct Slopes {
    pub by_rules: f64,
    /// `None` if a zero has met an infinite factor, which the two directions do in different places.
    pub by_jvp: Option<f64>,
    pub by_differences: f64,
    pub slack: f64,
}

impl Slopes {
    pub fn agree(&self) -> bool {
        let is_near = |slope: f64| (slope - self.by_differences).abs() <= self.slack;
        is_near(self.by_rules) && self.by_jvp.is_none_or(is_near)
    }
}

/// For the `Grad` step `now`. `None` where differences cannot be trusted: at a kink or a jump,
/// through a narrow dtype, or among values that are huge or not finite.
pub fn slopes(script: &Script, handles: &[Handle], now: usize) -> Option<Slopes> {
    let [output, leaf] = Vec::from_iter(script.steps[now].inputs())[..] else { return None };
    let path = Path::new(script, handles, leaf, output)?;
    let (mut dice, original) = (Dice(now as u64), handles[leaf].as_ref().ok()?);
    let [start, direction] = [(); 2].map(|()| random_like(&mut dice, original));
    let moved = |distance: f64| {
        let mut values = original.detach().cast(start.dtype());
        let everything: &[SliceItem] = &[];
        attempt(|| values.assign(everything, &start + &direction * distance)).ok().map(|()| values)
    };

    let tracked = moved(0.0)?.require_grad();
    let result = path.follow(tracked.clone())?;
    let weights = random_like(&mut dice, &result);
    let weighed = |result: Array| values(&(result * &weights));
    let derivative = tracked.grad(&attempt(|| (&result * &weights).backward()).ok()?);
    let derivative = derivative.unwrap_or(tracked.zeros_like());
    let by_rules = real_sum(values(&(derivative.conj() * &direction))?);

    let [before, after] = [-NUDGE, NUDGE].map(|distance| weighed(path.follow(moved(distance)?)?));
    let (mut by_differences, mut slack, mut bend) = (0.0, 0.0, 0.0);
    for ((before, at), after) in before?.iter().zip(weighed(result.detach())?).zip(after?) {
        let (left, right) = ((at - before) / NUDGE, (after - at) / NUDGE);
        by_differences += (left + right).re / 2.0;
        slack += TOLERANCE * left.norm() + 8.0 * LARGEST * f64::EPSILON / NUDGE;
        bend += (left - right).norm();
    }
    (by_rules.is_finite() && 4.0 * bend < slack).then(|| {
        let change = jvp(&result, &[&tracked], &[direction.cast(tracked.dtype())]);
        let by_jvp = weighed(change.expect("the result has a derivative")).map(real_sum);
        Slopes { by_rules, by_jvp: by_jvp.filter(|it| it.is_finite()), by_differences, slack }
    })
}

fn real_sum(values: Vec<Complex64>) -> f64 {
    values.iter().map(|value| value.re).sum()
}

/// The steps through which a leaf reaches an output.
struct Path<'a> {
    script: &'a Script,
    handles: &'a [Handle],
    leaf: usize,
    /// In order, after the leaf and up to the output.
    steps: Vec<usize>,
}

impl<'a> Path<'a> {
    fn new(script: &'a Script, handles: &'a [Handle], leaf: usize, output: usize) -> Option<Self> {
        let inputs = |step: usize| script.steps[step].inputs();
        let mut reached = vec![leaf];
        for (step, handle) in handles[..=output].iter().enumerate().skip(leaf + 1) {
            let has_history = handle.as_ref().is_ok_and(Array::is_tracked)
                && !matches!(script.steps[step].op, Op::RequireGrad);
            if has_history && inputs(step).any(|input| reached.contains(&input)) {
                reached.push(step);
            }
        }
        let mut steps = Vec::new();
        for &step in reached[1..].iter().rev() {
            if step == output || steps.iter().any(|&user| inputs(user).any(|input| input == step)) {
                steps.insert(0, step);
            }
        }
        let is_leaf = matches!(script.steps[leaf].op, Op::RequireGrad);
        (is_leaf && !steps.is_empty()).then_some(Self { script, handles, leaf, steps })
    }

    /// The output, with `leaf` in place of the script's.
    fn follow(&self, leaf: Array) -> Option<Array> {
        let mut handles = self.handles.to_vec();
        handles[self.leaf] = Ok(leaf);
        for &step in &self.steps {
            handles[step] = carry_out(&self.script.steps[step], &handles);
        }
        let is_judgeable = |&step: &usize| {
            handles[step].as_ref().is_ok_and(is_tame)
                && !is_fine_sawtooth(&self.script.steps[step], &handles)
        };
        let output = handles[*self.steps.last()?].clone().ok()?;
        self.steps.iter().all(is_judgeable).then_some(output)
    }
}

fn is_tame(array: &Array) -> bool {
    array.dtype() == widest(array)
        && values(array).is_some_and(|values| values.iter().all(|value| value.norm() <= LARGEST))
}

/// A remainder that jumps many times within one nudge looks flat, and its quotient smooth.
fn is_fine_sawtooth(step: &Step, handles: &[Handle]) -> bool {
    let (Op::Binary(op) | Op::Reflected(op) | Op::Update(op)) = step.op else { return false };
    let sizes = |arg: &Arg| {
        let values = match arg {
            Arg::Scalar(value) => Some(vec![value.items[0].complex()]),
            Arg::Array(step) => handles[*step].as_ref().ok().and_then(values),
        };
        values.into_iter().flatten().map(Complex64::norm)
    };
    matches!(op, BinaryOp::Rem | BinaryOp::RemEuclid | BinaryOp::RemFloor | BinaryOp::FloorDiv)
        && (sizes(&step.args[0]).any(|dividend| dividend > LARGEST)
            || sizes(&step.args[1]).any(|divisor| divisor < 10.0 * NUDGE))
}

fn widest(array: &Array) -> DType {
    if array.dtype().is_complex() { DType::C64 } else { DType::F64 }
}

fn random_like(dice: &mut Dice, array: &Array) -> Array {
    let dtype = widest(array);
    let item = |_: &[usize]| Number::Float(Complex64::new(dice.real(), dice.real())).cast(dtype);
    upload(&Grid::from_fn(dtype, array.shape(), item)).expect("it is as large as another array")
}

fn values(array: &Array) -> Option<Vec<Complex64>> {
    Some(attempt(|| download(array)).ok()?.items.into_iter().map(Number::complex).collect())
}
