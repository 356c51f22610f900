//! Running a closure so that its history is forgotten, and can be made again.
//!
//! The closure never sees its inputs' own traces. It is given *stand-ins*, which are leaves over the same nodes.
//! So all its history leads to those, and anything older that it leads to has been captured.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    array::Array,
    device::Device,
    dtype::DType,
    error::{Error, Result},
    graph::Rerun,
    layout::Layout,
    ops::Tape,
    origin,
    trace::Trace,
};

type Function = dyn Fn(&[Array]) -> Result<Vec<Array>> + Send + Sync;

/// Calls `function` on `inputs`, and keeps only those for a derivative. The backward pass calls it again.
///
/// That trades time for memory. A loop of `n` steps, with a checkpoint around each `√n` of them, keeps about `2√n`
/// states in place of `n`. The outputs and their first derivatives have the bits that they would have without it.
///
/// The second call has the same current device, and gets the same draws from any [`Rng`](crate::Rng) that it uses on
/// its own thread. Apart from those, `function` must do the same each time.
/// It may capture any array that is not tracked.
///
/// ```
/// use arrayfuse::{Array, autodiff::checkpoint};
///
/// let rate = Array::scalar(0.5f64).require_grad();
/// let mut state = Array::from([1.0f64, 2.0]);
/// for _ in 0..2 {
///     let two_steps = |x: &[Array]| Ok(vec![&x[0] * &x[1] * &x[1]]);
///     state = checkpoint(two_steps, &[&state, &rate])?.remove(0);
/// }
/// assert_eq!(rate.grad(&state.backward()?), Some(Array::scalar(1.5f64)));
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// Whatever `function` returns, and [`Error::Autodiff`] if an output is made from a tracked array that it captured.
/// The backward pass returns the same errors of the second call, and [`Error::Autodiff`] if the outputs of that
/// differ in number, shape or dtype.
pub fn checkpoint(
    function: impl Fn(&[Array]) -> Result<Vec<Array>> + Send + Sync + 'static,
    inputs: &[impl AsRef<Array>],
) -> Result<Vec<Array>> {
    let inputs: Vec<Array> = inputs.iter().map(|input| input.as_ref().clone()).collect();
    let function = move |inputs: &[Array]| {
        let _origin = origin::leave();
        Ok((function(inputs)?, ()))
    };
    Ok(record(function, &inputs, &inputs)?.0)
}

/// What the history keeps of a checkpoint, beside its inputs.
pub(super) struct Checkpoint {
    function: Box<Function>,
    device: Device,
    draws: Tape,
    outputs: Vec<Signature>,
    /// The length of [`Run::results`].
    pub results: usize,
}

/// What a second call must repeat of an output.
#[derive(PartialEq)]
struct Signature {
    dtype: DType,
    device: Device,
    view: Layout,
    dense: Layout,
    source: Source,
}

/// Which trace an output has.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Untracked,
    /// That of the input at this position.
    Input(usize),
    /// That at this position in [`Run::results`].
    Result(usize),
}

/// The history of one call.
pub(super) struct Run {
    /// The traces that the call made have this id or a greater.
    pub first_id: u64,
    /// Those of them that the outputs lead to, by id.
    pub history: BTreeMap<u64, Arc<Trace>>,
    /// Those that the outputs have themselves, each once, oldest first.
    pub results: Vec<Arc<Trace>>,
    outputs: Vec<Signature>,
}

/// Makes a checkpoint of a function that may return something beside its outputs. A second call is given `kept`,
/// which are the inputs, or have their layouts and traces.
pub(super) fn record<T>(
    function: impl Fn(&[Array]) -> Result<(Vec<Array>, T)> + Send + Sync + 'static,
    inputs: &[Array],
    kept: &[Array],
) -> Result<(Vec<Array>, T)> {
    let (stand_ins, first_id) = (stand_ins(inputs), Trace::next_id());
    let (outcome, draws) = Tape::record(|| function(&stand_ins));
    let (outputs, extra) = outcome?;
    let run = Run::new(&stand_ins, &outputs, first_id)?;

    let checkpoint = Arc::new(Checkpoint {
        function: Box::new(move |inputs| Ok(function(inputs)?.0)),
        device: Device::current(),
        draws,
        outputs: run.outputs,
        results: run.results.len(),
    });
    let operands = kept.iter().map(Array::as_saved_operand);
    let results = Trace::of_checkpoint(checkpoint.clone(), operands, &run.results);
    let outputs = outputs.iter().zip(&checkpoint.outputs).map(|(output, signature)| {
        let trace = match signature.source {
            Source::Untracked => None,
            Source::Input(position) => inputs[position].trace(),
            Source::Result(position) => Some(&results[position]),
        };
        with_trace(output, trace)
    });
    Ok((outputs.collect(), extra))
}

/// The arrays with new leaves for their traces. Those that share a trace share its leaf.
pub(super) fn stand_ins(arrays: &[Array]) -> Vec<Array> {
    let mut leaves = BTreeMap::new();
    let stand_in = |array: &Array| {
        let Some(trace) = array.trace() else { return array.clone() };
        let leaf = leaves.entry(trace.id).or_insert_with(|| array.detach().into_leaf());
        with_trace(array, leaf.trace())
    };
    arrays.iter().map(stand_in).collect()
}

fn with_trace(array: &Array, trace: Option<&Arc<Trace>>) -> Array {
    Array::from_parts(array.node().clone(), *array.layout(), trace.cloned())
}

impl Checkpoint {
    /// Calls the function again, on stand-ins for its inputs.
    pub(super) fn run_again(&self, stand_ins: &[Array]) -> Result<Run> {
        let first_id = Trace::next_id();
        let call = || Rerun::scope(|| self.device.scope(|| (self.function)(stand_ins)));
        let (outputs, draws) = self.draws.replay(call);
        let run = Run::new(stand_ins, &outputs?, first_id)?;
        match self.difference(&run.outputs, draws) {
            Some(difference) => {
                Err(refusal(format!("{difference}; the closure must do the same each time")))
            }
            None => Ok(run),
        }
    }

    /// How a second call, with these outputs and this many draws, differs from the first.
    fn difference(&self, outputs: &[Signature], draws: usize) -> Option<String> {
        let changed = |what: &str, first: String, second: String| {
            Some(format!("{what} was {first} at first, but is {second} in the backward pass"))
        };
        for (what, first, second) in [
            ("the number of outputs", self.outputs.len(), outputs.len()),
            ("the number of random draws", self.draws.len(), draws),
        ] {
            if first != second {
                return changed(what, first.to_string(), second.to_string());
            }
        }
        let position = self.outputs.iter().zip(outputs).position(|(a, b)| a != b)?;
        let [first, second] = [&self.outputs[position], &outputs[position]]
            .map(|output| format!("{} {:?} on {}", output.dtype, output.view.shape, output.device));
        if first != second {
            return changed(&format!("output {position}"), first, second);
        }
        Some(format!("output {position} has other strides or another history in the backward pass"))
    }
}

impl Run {
    fn new(stand_ins: &[Array], outputs: &[Array], first_id: u64) -> Result<Self> {
        // Of the inputs that share a trace, the first is entered last.
        let positions = stand_ins.iter().enumerate().rev();
        let inputs: BTreeMap<u64, usize> =
            positions.filter_map(|(position, input)| Some((input.trace()?.id, position))).collect();

        let mut history = BTreeMap::new();
        for (position, output) in outputs.iter().enumerate() {
            let mut unvisited = Vec::from_iter(output.trace());
            while let Some(trace) = unvisited.pop() {
                if trace.id < first_id && !inputs.contains_key(&trace.id) {
                    return Err(refusal(format!(
                        "output {position} is made from a tracked {} {:?} that the closure captured; pass it as an input, or `detach` it",
                        trace.dtype, trace.layout.shape
                    )));
                }
                if trace.id >= first_id && history.insert(trace.id, trace.clone()).is_none() {
                    unvisited.extend(trace.sources());
                }
            }
        }

        let traces = outputs.iter().filter_map(Array::trace);
        let mut results = Vec::from_iter(traces.filter(|trace| trace.id >= first_id).cloned());
        results.sort_unstable_by_key(|trace| trace.id);
        results.dedup_by_key(|trace| trace.id);
        let source = |trace: &Arc<Trace>| match results.binary_search_by_key(&trace.id, |it| it.id)
        {
            Ok(position) => Source::Result(position),
            Err(_) => Source::Input(inputs[&trace.id]),
        };
        let signature = |output: &Array| Signature {
            dtype: output.dtype(),
            device: output.device(),
            view: *output.layout(),
            dense: *output.node().layout,
            source: output.trace().map_or(Source::Untracked, source),
        };
        let outputs = outputs.iter().map(signature).collect();
        Ok(Self { first_id, history, results, outputs })
    }
}

fn refusal(reason: String) -> Error {
    Error::Autodiff { op: "checkpoint", reason }
}
