//! Making generated loops of the instructions that wait.

use std::collections::BTreeSet;

use super::Scheduler;
use crate::{
    cpu_fallback::{
        block::Axes,
        evaluator::{
            program::{Action, Fused, Place},
            signature::{MIN_ROW, Stride},
        },
        jit::{Segment, Spacing},
    },
    kernel::{Instr, Value},
};

/// The fewest instructions that repay a loop of their own with vectors twice as long.
const MIN_NARROW_RUN: usize = 12;

impl Scheduler<'_> {
    /// Adds steps for the waiting instructions that vary along no axes but these.
    pub(super) fn flush(&mut self, within: Axes) {
        let varying = |value: &Value| self.axes[value.index()];
        let is_due = |value: &mut Value| varying(value).without(within) == Axes::NONE;
        let mut due: Vec<_> = self.waiting.extract_if(.., is_due).collect();
        // An operand varies along no more axes than its user, and so comes before it.
        due.sort_by_key(varying);
        let groups: Vec<_> = due.chunk_by(|a, b| varying(a) == varying(b)).collect();
        for group in groups {
            let operands = |&value: &Value| self.instr(value).operands().chain([value]);
            if group.iter().flat_map(operands).any(|value| self.expr.dtype(value).size() >= 4) {
                self.by_width(group).iter().for_each(|values| self.fuse(values));
            } else {
                // The library's loops take four times as many bytes at once.
                group.iter().for_each(|&value| _ = self.add_step(value));
            }
        }
    }

    /// Cuts a group into runs. One number of 8 bytes halves the lanes of its whole loop, so any long
    /// run that comes before all such numbers, or after them, has a loop of its own.
    fn by_width(&self, group: &[Value]) -> Vec<Vec<Value>> {
        let operands = |value: Value| self.instr(value).operands();
        let is_wide = |value: Value| {
            operands(value).chain([value]).any(|it| self.expr.dtype(it).real().size() == 8)
        };
        let (mut follows, mut precedes) =
            (vec![false; self.uses.len()], vec![false; self.uses.len()]);
        for &value in group {
            follows[value.index()] =
                is_wide(value) || operands(value).any(|it| follows[it.index()]);
        }
        for &value in group.iter().rev() {
            precedes[value.index()] |= is_wide(value);
            if precedes[value.index()] {
                operands(value).for_each(|it| precedes[it.index()] = true);
            }
        }
        let is_before = |value: &Value| precedes[value.index()] && !follows[value.index()];
        let is_after = |value: &Value| !precedes[value.index()];
        let count = |is_in: &dyn Fn(&Value) -> bool| group.iter().filter(|it| is_in(it)).count();
        let [has_before, has_after] =
            [count(&is_before), count(&is_after)].map(|it| it >= MIN_NARROW_RUN);
        let mut runs = vec![Vec::new(); 3];
        for value in group {
            let run = if has_before && is_before(value) {
                0
            } else {
                1 + usize::from(has_after && is_after(value))
            };
            runs[run].push(*value);
        }
        runs.retain(|run| !run.is_empty());
        runs
    }

    /// Adds the loop for values that vary along the same axes.
    fn fuse(&mut self, values: &[Value]) {
        let (expr, signature, axes) = (self.expr, self.signature, self.axes[values[0].index()]);
        let row = axes.last().map_or(Axes::NONE, Axes::just);
        let is_flat =
            axes != row && signature.short & row != Axes::NONE && self.packing_pays(values);

        let (mut inputs, mut operands) = (Vec::<(Value, Spacing)>::new(), Vec::new());
        let (mut own, mut spares) = (Axes::NONE, 0);
        for operand in values.iter().flat_map(|value| expr.instrs[value.index()].0.operands()) {
            let is_known = values.binary_search_by_key(&operand.0, |value| value.0).is_ok()
                || matches!(self.instr(operand), Instr::Scalar(_))
                || inputs.iter().any(|&(input, _)| input == operand);
            if !is_known {
                let (place, spacing) = self.input(operand, axes, is_flat);
                if let Place::Access(access, _) = place {
                    own = own | signature.accesses[access].axes;
                    spares += usize::from(signature.accesses[access].has_edges);
                }
                inputs.push((operand, spacing));
                operands.push((place, spacing));
            }
        }
        self.spares = self.spares.max(spares);
        for operand in values.iter().flat_map(|value| expr.instrs[value.index()].0.operands()) {
            self.uses[operand.index()] -= 1;
        }

        let (mut outputs, first, mut streams) =
            (Vec::new(), self.variables.len(), signature.streams);
        for &value in values {
            if self.uses[value.index()] > 0 {
                let var = self.define(value);
                let variable = self.variables[var];
                let class = variable.target.and_then(|result| signature.results[result].1);
                let is_strided = class.is_some_and(|class| class.stride != Stride::One);
                let spacing = match is_strided && variable.is_only_stored && !is_flat {
                    true => Spacing::Strided,
                    false => Spacing::Contiguous,
                };
                streams &= variable.is_only_stored && !is_strided;
                outputs.push((value, spacing));
                operands.push((Place::Output(var), spacing));
            }
        }
        self.most_operands = self.most_operands.max(operands.len());
        let max_columns = match axes.fastest_first().count() {
            0 => 1,
            1 if signature.short & row == row => MIN_ROW - 1,
            _ => usize::MAX,
        };
        let segment = Segment { expr, values, max_columns, inputs: &inputs, outputs: &outputs };
        let target = self.target.expect("instructions only wait for generated code");
        let entry = self.generator.add(&segment, target, false);
        let streaming_entry = streams.then(|| self.generator.add(&segment, target, true));
        self.push(Action::Fused(Fused { operands, entry, streaming_entry, is_flat }), first, own);
    }

    /// Whether short rows are better packed end to end. An input that does not vary along all their axes must then
    /// be spread first. A product of small matrices has so many of those that a loop over its rows as they lie is faster.
    fn packing_pays(&self, values: &[Value]) -> bool {
        /// The machine instructions for a spread element, for each cursor in a row, and for the row itself.
        const SPREAD: usize = 6;
        const CURSOR: usize = 6;
        const ROW: usize = 12;
        const USUAL_ROW: usize = 3;
        let axes = self.axes[values[0].index()];
        let is_input = |operand: &Value| {
            values.binary_search_by_key(&operand.0, |value| value.0).is_err()
                && !matches!(self.instr(*operand), Instr::Scalar(_))
        };
        let operands = values.iter().flat_map(|&value| self.instr(value).operands());
        let inputs = BTreeSet::from_iter(operands.filter(is_input).map(|input| input.index()));
        // One that varies along short axes alone is spread once, and serves every block.
        let is_spread = |&&input: &&usize| {
            self.axes[input] != axes && self.axes[input].without(self.signature.short) != Axes::NONE
        };
        let by_rows = values.len() + CURSOR * (inputs.len() + 1) + ROW;
        USUAL_ROW * SPREAD * inputs.iter().filter(is_spread).count() <= by_rows
    }

    /// Where a loop over `axes` reads a value.
    fn input(&mut self, value: Value, axes: Axes, is_flat: bool) -> (Place, Spacing) {
        let own = self.axes[value.index()];
        let is_uniform = if is_flat { own == Axes::NONE } else { own.last() != axes.last() };
        let spacing = if is_uniform { Spacing::Uniform } else { Spacing::Contiguous };
        if let Instr::Load(access) = self.instr(value)
            && (is_uniform || !is_flat)
        {
            let place = Place::Access(access.into(), self.expr.dtype(value).size());
            match self.signature.accesses[usize::from(access)].stride {
                _ if is_uniform => return (place, spacing),
                Stride::One => return (place, spacing),
                // One that several rows share is better packed once.
                Stride::Other if own == axes => return (place, Spacing::Strided),
                _ => {}
            }
        }
        let mut var = self.variable(value);
        if is_flat && !is_uniform && own != axes {
            let spread = self.add_variable(value, axes);
            self.push(Action::Spread(var), spread, Axes::NONE);
            var = spread;
        }
        (Place::Input(var), spacing)
    }
}
