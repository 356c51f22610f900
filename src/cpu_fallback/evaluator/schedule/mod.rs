//! Turning an expression into steps.
//!
//! Cheap instructions wait until a step needs one of them. All that wait then become
//! [generated loops](fuse), one for each set of axes along which they vary.

mod cost;
mod fuse;
mod registers;

use smallvec::SmallVec;

use super::{
    Program, Signature,
    program::{Action, Place, SPARES, Step, Var, Variable},
    signature::Stride,
};
use crate::{
    cpu_fallback::{
        block::Axes,
        folds::{Fold, Form, Operand},
        jit::{self, Generator},
        loops::{self, Uniform},
    },
    kernel::{Expr, Instr, Value},
};

/// The most values in registers that the waiting instructions keep there.
const MAX_HELD: usize = 6;

/// With no `target`, the program is made of the library's loops alone.
pub(super) fn compile(expr: &Expr, signature: &Signature, target: Option<jit::Target>) -> Program {
    let attempt = |target| Scheduler::new(expr, signature, target).schedule();
    (attempt(target).or_else(|| attempt(None)))
        .expect("a program with no code needs no executable memory")
}

struct Scheduler<'a> {
    expr: &'a Expr,
    signature: &'a Signature,
    /// For each value, the axes along which it varies.
    axes: Vec<Axes>,
    /// How often each value is a result, or an operand of an instruction that has no step yet.
    uses: Vec<usize>,
    made: Vec<Option<Var>>,
    /// The cheap instructions that have no step yet.
    waiting: Vec<Value>,
    steps: Vec<Step>,
    variables: Vec<Variable>,
    /// For each variable, the [`Step::depends`] of its step.
    depends: Vec<Axes>,
    target: Option<jit::Target>,
    generator: Generator,
    spares: usize,
    most_operands: usize,
}

impl<'a> Scheduler<'a> {
    fn new(expr: &'a Expr, signature: &'a Signature, target: Option<jit::Target>) -> Self {
        let len = expr.instrs.len();
        let mut scheduler = Self {
            expr,
            signature,
            axes: Vec::with_capacity(len),
            uses: vec![0; len],
            made: vec![None; len],
            waiting: Vec::new(),
            steps: Vec::new(),
            variables: Vec::new(),
            depends: Vec::new(),
            target,
            generator: Generator::default(),
            spares: SPARES,
            most_operands: 0,
        };
        for &(instr, _) in &expr.instrs {
            let operands = Axes::union(instr.operands().map(|it| scheduler.axes[it.index()]));
            scheduler.axes.push(match (instr, signature.folding) {
                (Instr::Load(access) | Instr::Position(access) | Instr::Gather(access, _), _) => {
                    operands | signature.accesses[usize::from(access)].axes
                }
                (Instr::Fold(..), Some(folding)) => signature.all.without(folding.axes),
                (Instr::Fold(..) | Instr::Head(_), _) => signature.all,
                _ => operands,
            });
        }
        signature.results.iter().for_each(|(value, _)| scheduler.uses[value.index()] += 1);
        for value in (0..len as u16).rev().map(Value) {
            if scheduler.uses[value.index()] > 0 {
                scheduler
                    .operands(value)
                    .into_iter()
                    .for_each(|it| scheduler.uses[it.index()] += 1);
            }
        }
        scheduler
    }

    /// Fails if there is no executable memory for the code.
    fn schedule(mut self) -> Option<Program> {
        let Self { expr, signature, .. } = self;
        let values = (0..expr.instrs.len() as u16).map(Value);
        let live: Vec<_> = values.filter(|value| self.uses[value.index()] > 0).collect();
        let mut held = 0;
        for &value in &live {
            // A load or a scalar gets a step only if another needs it in memory.
            if self.is_leaf(value) || self.made[value.index()].is_some() {
                continue;
            }
            let operands = self.operands(value);
            if self.target.is_some() && jit::supports(expr, value) {
                self.waiting.push(value);
                let is_held =
                    |it: &&Value| self.made[it.index()].is_some() && self.uses[it.index()] == 1;
                held += operands.iter().filter(is_held).count();
                if held > MAX_HELD {
                    self.flush(signature.all);
                }
            } else {
                let waits = |it: &&Value| self.waiting.contains(it);
                let needed = operands.iter().filter(waits).map(|it| self.axes[it.index()]);
                if let Some(axes) = needed.reduce(|all, axes| all | axes) {
                    self.flush(axes);
                }
                self.add_step(value);
            }
            if self.waiting.is_empty() {
                held = 0;
            }
        }
        self.flush(signature.all);
        let results: Vec<_> = signature.results.iter().map(|&(it, _)| self.variable(it)).collect();
        self.mark_reads();

        let is_one_pass = self.is_one_pass();
        let Self { steps, mut variables, generator, spares, most_operands, .. } = self;
        let first_spare = registers::assign(&steps, &mut variables);
        let widest = live.iter().map(|&value| expr.dtype(value).size()).max().unwrap_or(1);
        let stores = results.iter().map(|&result| 2 * variables[result].size);
        Some(Program {
            code: generator.finish()?,
            registers: first_spare + spares,
            first_spare,
            most_operands,
            // A gather keeps its offsets in a spare.
            register_size: if expr.gathers() { widest.max(size_of::<isize>()) } else { widest },
            hoists: steps.iter().any(|step| step.is_hoisted),
            is_one_pass,
            widest,
            cost: live.iter().map(|&value| cost::of(expr, value)).chain(stores).sum(),
            steps,
            variables,
            results,
        })
    }

    fn instr(&self, value: Value) -> Instr {
        self.expr.instrs[value.index()].0
    }

    fn is_leaf(&self, value: Value) -> bool {
        matches!(self.instr(value), Instr::Load(_) | Instr::Scalar(_))
    }

    /// What a fold that the program takes reads. Of two factors, the one that varies more is first.
    fn fold_operand(&self, value: Value) -> Option<Operand> {
        let (Instr::Fold(op, operand), Some(folding)) = (self.instr(value), self.signature.folding)
        else {
            return None;
        };
        let factors = Operand::factors(self.expr, op, operand).filter(|_| folding.is_by_lines);
        Some(factors.map_or(Operand::single(self.expr, op, operand), |mut factors| {
            factors.sort_by_key(|factor| self.axes[factor.index()] != self.signature.all);
            Operand { form: Form::Product, values: factors[0], factors: Some(factors[1]) }
        }))
    }

    /// The values that are read to compute `value`.
    fn operands(&self, value: Value) -> SmallVec<[Value; 3]> {
        match (self.instr(value), self.fold_operand(value)) {
            (_, Some(operand)) => [operand.values].into_iter().chain(operand.factors).collect(),
            (Instr::Fold(..), None) => SmallVec::new(),
            (instr, None) => instr.operands().collect(),
        }
    }

    /// The variable of a value that has had its step, or of a leaf.
    fn variable(&mut self, value: Value) -> Var {
        self.made[value.index()].unwrap_or_else(|| self.add_step(value))
    }

    fn add_variable(&mut self, value: Value, axes: Axes) -> Var {
        let size = self.expr.dtype(value).size();
        let (register, target, is_result, is_only_stored) = (None, None, false, false);
        self.variables.push(Variable { axes, size, register, target, is_result, is_only_stored });
        self.depends.push(Axes::NONE);
        self.variables.len() - 1
    }

    /// Gives a value the variable in which later steps and the skeleton find it.
    fn define(&mut self, value: Value) -> Var {
        let (axes, results) = (self.axes[value.index()], &self.signature.results);
        let var = self.add_variable(value, axes);
        let variable = &mut self.variables[var];
        variable.is_result = results.iter().any(|&(result, _)| result == value);
        variable.target = results.iter().position(|&(result, class)| {
            result == value && class.is_some_and(|class| class.axes == axes)
        });
        variable.is_only_stored = variable.target.is_some() && self.uses[value.index()] == 1;
        *self.made[value.index()].insert(var)
    }

    /// Adds a step that depends on its inputs, and on the origin along `own`.
    fn push(&mut self, action: Action, output: Var, own: Axes) {
        let mut step =
            Step { action, output, depends: own, is_hoisted: false, follows_reads: false };
        step.depends = own | Axes::union(step.inputs().into_iter().map(|var| self.depends[var]));
        step.is_hoisted = step.depends != self.signature.all;
        step.outputs().into_iter().for_each(|var| self.depends[var] = step.depends);
        self.steps.push(step);
    }

    /// Adds the step that computes one value alone.
    fn add_step(&mut self, value: Value) -> Var {
        let (expr, (instr, dtype)) = (self.expr, self.expr.instrs[value.index()]);
        let operands = self.operands(value);
        let vars: SmallVec<[Var; 3]> = operands.iter().map(|&it| self.variable(it)).collect();
        operands.iter().for_each(|operand| self.uses[operand.index()] -= 1);
        let output = self.define(value);
        if let Instr::Load(access) = instr {
            // A transposition is quick only where one side is in the nearest cache.
            self.variables[output].is_only_stored &=
                self.signature.accesses[usize::from(access)].stride != Stride::Turned;
        }
        let action = match instr {
            Instr::Load(access) => Action::Load(access.into()),
            Instr::Gather(access, _) => Action::Gather(access.into(), vars[0]),
            Instr::Position(access) => Action::Position(access.into()),
            Instr::Scalar(scalar) => Action::Scalar(scalar.into()),
            Instr::Transform(..) => unreachable!("a phase has a head in its place"),
            Instr::Head(head) => Action::Head(head.into()),
            Instr::Fold(op, from) => match self.fold_operand(value).zip(self.signature.folding) {
                Some((operand, folding)) => Action::Fold {
                    fold: Box::new(Fold::new(op, expr.dtype(from), operand.form)),
                    folding,
                    values: vars[0],
                    factors: vars.get(1).copied(),
                },
                None => Action::Head(expr.folds().take_while(|&(it, ..)| it != value).count()),
            },
            Instr::Cast(a) => Action::Unary(loops::cast(expr.dtype(a), dtype), vars[0]),
            Instr::Unary(op, a) if cost::of(expr, value) > expr.dtype(a).size() => {
                Action::Costly(loops::unary(op, expr.dtype(a)), vars[0])
            }
            Instr::Unary(op, a) => Action::Unary(loops::unary(op, expr.dtype(a)), vars[0]),
            Instr::Binary(op, a, _) => {
                let forms = [Uniform::Neither, Uniform::Left, Uniform::Right];
                let loops = forms.map(|uniform| loops::binary(op, expr.dtype(a), uniform));
                Action::Binary(loops, [vars[0], vars[1]])
            }
            Instr::Select(..) => Action::Select(loops::select(dtype), [vars[0], vars[1], vars[2]]),
            Instr::Philox(half, a, b, c) => {
                let other = self.define_early(Instr::Philox(1 - half, a, b, c));
                let loops = loops::philox(half == 1 || other.is_some());
                Action::Philox { loops, operands: [vars[0], vars[1], vars[2]], half, other }
            }
        };
        let own = match action {
            // Each block has other groups, so a fold is never worth keeping.
            Action::Fold { .. } => self.signature.all,
            _ => self.axes[value.index()],
        };
        self.push(action, output, own);
        output
    }

    /// The variable for the value of a later instruction, if there is one like this.
    fn define_early(&mut self, instr: Instr) -> Option<Var> {
        let is_wanted = |value: &Value| {
            self.uses[value.index()] > 0
                && self.made[value.index()].is_none()
                && self.instr(*value) == instr
        };
        let value = (0..self.uses.len() as u16).map(Value).find(is_wanted)?;
        instr.operands().for_each(|operand| self.uses[operand.index()] -= 1);
        Some(self.define(value))
    }

    /// Finds the steps that may write to an output which is also an input.
    fn mark_reads(&mut self) {
        // A load's variable is mostly left where it lies.
        let mut is_loaded = vec![false; self.variables.len()];
        let mut last = 0;
        for (position, step) in self.steps.iter().enumerate() {
            is_loaded[step.output] = matches!(step.action, Action::Load(_));
            let reads = match &step.action {
                Action::Fused(fused) => {
                    fused.operands.iter().any(|it| matches!(it.0, Place::Access(..)))
                }
                action => matches!(action, Action::Load(_) | Action::Head(_)),
            };
            if reads || step.inputs().into_iter().any(|var| is_loaded[var]) {
                last = position;
            }
        }
        for (position, step) in self.steps.iter_mut().enumerate().skip(last) {
            step.follows_reads = position > last || matches!(step.action, Action::Fused(_));
        }
    }

    fn is_one_pass(&self) -> bool {
        let is_whole = |var: &Var| self.variables[*var].axes == self.signature.all;
        self.steps.iter().filter(|step| is_whole(&step.output)).all(|step| match step.action {
            Action::Load(access) => self.signature.accesses[access].stride == Stride::One,
            Action::Fused(_) => {
                !step.inputs().iter().any(is_whole)
                    && step.outputs().into_iter().all(|var| self.variables[var].is_only_stored)
            }
            _ => false,
        })
    }
}

#[cfg(test)]
mod tests;
