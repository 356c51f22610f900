//! A compiled expression: a list of steps over a few registers.

use super::signature::Folding;
use crate::cpu_fallback::{
    block::Axes,
    folds::Fold,
    jit::{Code, Entry, Spacing},
    loops::{Loop, PhiloxLoop},
    threads::Cost,
};

/// The spare registers that any step may use while it runs.
pub(super) const SPARES: usize = 4;

pub(in crate::cpu_fallback) struct Program {
    pub(super) steps: Vec<Step>,
    pub(super) variables: Vec<Variable>,
    pub(super) results: Vec<Var>,
    pub(super) code: Code,
    /// How many registers there are, each with room for a block. The last few are spares.
    pub(super) registers: usize,
    pub(super) first_spare: usize,
    /// The bytes that a register needs for each position.
    pub(super) register_size: usize,
    /// The most operands of any generated loop.
    pub(super) most_operands: usize,
    /// Whether any step [is hoisted](Step::is_hoisted).
    pub(super) hoists: bool,
    /// Whether no value waits in a register for a later step, so that blocks need not fit the cache.
    pub is_one_pass: bool,
    /// The size of the largest element.
    pub widest: usize,
    /// A rough cost for each position.
    pub cost: Cost,
}

impl Program {
    /// Whether blocks of twice the usual size would still fit the nearest cache.
    pub(crate) fn has_few_registers(&self) -> bool {
        self.first_spare <= 3
    }

    /// Whether it takes folds, and each of them takes groups of `len` as lines.
    pub(crate) fn folds_lines_of(&self, len: usize) -> bool {
        let takes_lines = self.steps.iter().filter_map(|step| match &step.action {
            Action::Fold { fold, folding, .. } => {
                Some(folding.is_by_lines && fold.takes_lines_of(len))
            }
            _ => None,
        });
        takes_lines.reduce(|all, one| all && one).unwrap_or(false)
    }

    /// The bytes that a machine takes for each position of a block.
    pub(crate) fn position_bytes(&self) -> usize {
        self.registers * self.register_size
    }
}

/// The number of a [`Variable`].
pub(super) type Var = usize;

/// A value that a step leaves in memory, packed over the block's axes along which it varies.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub axes: Axes,
    /// The size of an element.
    pub size: usize,
    /// Where it goes, unless it can be left elsewhere. One that never varies has a cell instead.
    pub register: Option<usize>,
    /// A result whose target varies as it does, and so may take the register's place.
    pub target: Option<usize>,
    pub is_result: bool,
    /// Whether that target is all that wants it.
    pub is_only_stored: bool,
}

pub(super) struct Step {
    pub action: Action,
    /// What it makes, or the first of those. Its register differs from the operands'.
    pub output: Var,
    /// The axes along which a block's origin has a bearing on the outputs.
    pub depends: Axes,
    /// Whether its outputs last until a block comes for which they differ.
    pub is_hoisted: bool,
    /// Whether every input has been read by the time that it writes.
    pub follows_reads: bool,
}

pub(super) enum Action {
    Load(usize),
    Gather(usize, Var),
    Position(usize),
    Scalar(usize),
    Head(usize),
    /// Repeats the operand along more axes.
    Spread(Var),
    Unary(Loop, Var),
    /// A unary loop that takes long enough for the next block to be fetched meanwhile.
    Costly(Loop, Var),
    /// The loops for when neither operand, the left or the right is a single element.
    Binary([Loop; 3], [Var; 2]),
    /// The loops for when neither choice, the first, the second or both are single elements.
    Select([Loop; 4], [Var; 3]),
    Philox {
        /// For any operands, and for when the last two are single elements.
        loops: [PhiloxLoop; 2],
        operands: [Var; 3],
        half: u8,
        /// Takes the other half of each block, if that is wanted too.
        other: Option<Var>,
    },
    /// Folds the values, or their products with the factors.
    Fold {
        fold: Box<Fold>,
        folding: Folding,
        values: Var,
        factors: Option<Var>,
    },
    Fused(Fused),
}

/// A generated loop.
pub(super) struct Fused {
    /// One for each of its cursors.
    pub operands: Vec<(Place, Spacing)>,
    pub entry: Entry,
    /// The same loop, writing past the cache.
    pub streaming_entry: Option<Entry>,
    /// Whether its rows are short, so that all it reads and writes must be packed.
    pub is_flat: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    /// Read where it lies, as elements of this size.
    Access(usize, usize),
    Input(Var),
    Output(Var),
}

impl Step {
    pub(super) fn inputs(&self) -> Vec<Var> {
        match &self.action {
            Action::Load(_) | Action::Position(_) | Action::Scalar(_) | Action::Head(_) => vec![],
            &(Action::Gather(_, a)
            | Action::Spread(a)
            | Action::Unary(_, a)
            | Action::Costly(_, a)) => {
                vec![a]
            }
            Action::Binary(_, operands) => operands.to_vec(),
            Action::Select(_, operands) | Action::Philox { operands, .. } => operands.to_vec(),
            &Action::Fold { values, factors, .. } => [values].into_iter().chain(factors).collect(),
            Action::Fused(fused) => fused.variables(|place| matches!(place, Place::Input(_))),
        }
    }

    pub(super) fn outputs(&self) -> Vec<Var> {
        match &self.action {
            &Action::Philox { other: Some(other), .. } => vec![self.output, other],
            Action::Fused(fused) => fused.variables(|place| matches!(place, Place::Output(_))),
            _ => vec![self.output],
        }
    }
}

impl Fused {
    fn variables(&self, keep: fn(&Place) -> bool) -> Vec<Var> {
        let variable = |place| match place {
            Place::Access(..) => None,
            Place::Input(var) | Place::Output(var) => Some(var),
        };
        self.operands.iter().map(|&(place, _)| place).filter(keep).filter_map(variable).collect()
    }
}
