//! Operations with several outputs and one closed-form derivative, however their values are computed.

use std::sync::Arc;

use super::{
    sweep::{Entering, Goal, Sweep},
    total::Share,
    window,
};
use crate::{
    array::Array,
    error::Result,
    graph::Node,
    layout::Layout,
    trace::{Cause, Role, Trace},
};

type Function = dyn Fn(&Pullback<'_>) -> Result<Vec<Array>> + Send + Sync;

/// What the history keeps of such an operation, beside its inputs.
struct Rule {
    function: Box<Function>,
    /// Their traces lead to the joint one, which therefore cannot hold them. They are made again when needed.
    outputs: Vec<(Arc<Node>, Role)>,
}

/// What a rule has to work with. Its arrays are tracked if the derivative is to be differentiated again.
pub(crate) struct Pullback<'a> {
    joint: &'a Arc<Trace>,
    rule: &'a Rule,
    cotangents: Vec<Option<Array>>,
    /// The shares that have entered the joint's [`window`].
    entering: Entering,
    keeps_history: bool,
}

/// Gives the untracked `outputs` a history, in which `rule` finds the cotangent of each of `inputs`.
pub(crate) fn with_rule<const N: usize>(
    inputs: &[&Array],
    outputs: [Array; N],
    rule: impl Fn(&Pullback<'_>) -> Result<Vec<Array>> + Send + Sync + 'static,
) -> [Array; N] {
    record(inputs, outputs.map(|output| (output, Role::Plain)), Box::new(rule))
}

/// As [`with_rule`], for eigenvalues or singular values, followed by their vectors. The rule may ask for
/// [`slopes`](Pullback::slopes).
pub(crate) fn with_spectral_rule<const N: usize>(
    input: &Array,
    outputs: [Array; N],
    rule: impl Fn(&Pullback<'_>) -> Result<Vec<Array>> + Send + Sync + 'static,
) -> [Array; N] {
    let mut roles = [Role::Values].into_iter();
    let outputs = outputs.map(|output| (output, roles.next().unwrap_or(Role::Vectors)));
    record(&[input], outputs, Box::new(rule))
}

fn record<const N: usize>(
    inputs: &[&Array],
    outputs: [(Array, Role); N],
    function: Box<Function>,
) -> [Array; N] {
    if !inputs.iter().any(|input| input.is_tracked()) {
        return outputs.map(|(output, _)| output);
    }
    let outputs = outputs.map(|(output, role)| {
        // A trace stands for all of a node, and not for a constant, which would be folded away.
        let is_whole =
            *output.layout() == *output.node().layout && output.node().constant.is_none();
        let dense = Layout::row_major(output.layout().shape);
        let node = if is_whole { output } else { output.copied_to(dense) }.node().clone();
        node.note_saved();
        (node, role)
    });
    let rule = Arc::new(Rule { function, outputs: outputs.to_vec() });
    let operands = inputs.iter().map(|input| input.as_saved_operand());
    let joint = Trace::of_rule(rule.clone(), operands, &rule.outputs);
    std::array::from_fn(|position| rule.output(&joint, position))
}

impl Rule {
    fn output(&self, joint: &Arc<Trace>, position: usize) -> Array {
        let (node, role) = &self.outputs[position];
        Array::from_parts(node.clone(), *node.layout, Some(joint.output(position, node, *role)))
    }
}

/// Visits all the outputs of the operation whose trace is `joint`. They are the latest that are pending.
pub(super) fn pull_back(sweep: &mut Sweep<'_>, joint: &Arc<Trace>) -> Result<()> {
    let Cause::Rule(rule) = &joint.cause else { unreachable!("the caller has looked") };
    let rule: &Rule = rule.downcast_ref().expect("no other type is put there");
    let mut cotangents = vec![None; rule.outputs.len()];
    for (id, total) in sweep.pending.split_off(&joint.output_id(0)) {
        let (trace, cotangent) = total.finish()?;
        sweep.note(&trace, &cotangent);
        cotangents[(id - joint.output_id(0)) as usize] = Some(cotangent);
    }
    let entering = sweep.windows.as_mut().and_then(|all| all.remove(&joint.id)).unwrap_or_default();

    let follows = sweep.follows;
    let followed =
        |position: usize| joint.operands[position].trace.as_ref().filter(|it| follows(it));
    let is_empty = joint.operands.iter().all(|operand| operand.layout.is_empty())
        || cotangents.iter().flatten().all(Array::is_empty);
    if (0..joint.operands.len()).all(|position| followed(position).is_none()) {
        return Ok(());
    }
    let keeps_history = matches!(sweep.goal, Goal::Inputs(_));
    let pullback = Pullback { joint, rule, cotangents, entering, keeps_history };
    let shares = match is_empty {
        true => (0..joint.operands.len()).map(|at| pullback.input(at).zeros_like()).collect(),
        false => (rule.function)(&pullback)?,
    };
    for (position, share) in shares.into_iter().enumerate() {
        if let Some(source) = followed(position) {
            // A complex cotangent of a real input loses its imaginary part here.
            let share = share.into_dtype(source.dtype).failing_with(&rule.outputs[0].0);
            sweep.send(
                Some(joint),
                source,
                Share::Viewed(joint.operands[position].layout, share),
            )?;
        }
    }
    Ok(())
}

impl Pullback<'_> {
    pub(crate) fn input(&self, position: usize) -> Array {
        self.as_seen(Array::of_saved_operand(&self.joint.operands[position]))
    }

    pub(crate) fn output(&self, position: usize) -> Array {
        self.as_seen(self.rule.output(self.joint, position))
    }

    /// That of an output, or `None` if nothing depends on it.
    pub(crate) fn cotangent(&self, position: usize) -> Option<&Array> {
        self.cotangents[position].as_ref()
    }

    pub(crate) fn cotangent_or_zeros(&self, position: usize) -> Array {
        self.cotangent(position).cloned().unwrap_or_else(|| self.output(position).zeros_like())
    }

    /// How fast the cotangent of each array of vectors would change if the values moved along `direction`, and the
    /// vectors stayed. If the derivative is to be differentiated again, the slopes of those slopes follow. The list ends
    /// early where nothing depends on the values.
    pub(crate) fn slopes(&self, direction: &Array) -> Result<Vec<Vec<Array>>> {
        let outputs = (0..self.cotangents.len()).map(|at| self.rule.output(self.joint, at));
        let (outputs, count) = (Vec::from_iter(outputs), 1 + usize::from(self.keeps_history));
        let slopes = window::slopes(self.joint.id, &outputs, &self.entering, direction, count)?;
        Ok(slopes
            .into_iter()
            .map(|all| all.into_iter().map(|it| self.as_seen(it)).collect())
            .collect())
    }

    fn as_seen(&self, array: Array) -> Array {
        if self.keeps_history { array } else { array.detach() }
    }
}
