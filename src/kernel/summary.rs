//! A kernel or a launch in one line, as `explain` and profiles show it.

use std::fmt;

use super::{Instr, Kernel, Linalg, Skeleton};
use crate::dtype::DType;

/// A one-line summary, such as `gradient F32 [344, 403], 7 operations`.
impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (operation, dtype, _) = self.key();
        let name = match &self.skeleton {
            Skeleton::Reduce(_) => {
                Vec::from_iter(self.expr.folds().map(|(_, op, _)| op.name())).join(", ")
            }
            Skeleton::Transform(_) => {
                Vec::from_iter(self.transforms().map(|(fourier, _)| fourier.name())).join(", ")
            }
            Skeleton::Linalg(Linalg { solver, on_host, .. }) => {
                format!("{}{}", solver.name(), if *on_host { " on the host," } else { "" })
            }
            _ => operation.name().to_owned(),
        };
        write!(f, "{name} {dtype} {:?}", self.shape)?;
        let computes = |(instr, _): &&(Instr, DType)| {
            instr.operands().next().is_some()
                && !matches!(instr, Instr::Fold(..) | Instr::Transform(..))
        };
        match self.expr.instrs.iter().filter(computes).count() {
            0 => Ok(()),
            1 => write!(f, ", 1 operation"),
            count => write!(f, ", {count} operations"),
        }
    }
}

/// A launch in one line: its largest kernel, and how many others it has.
pub(crate) struct Summary<'a>(pub &'a [Kernel]);

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Skeleton::Stage(last)) = self.0.last().map(|kernel| &kernel.skeleton) {
            let axes = || last.blocking.axes.iter();
            let grid = Vec::from_iter(axes().map(|axis| axis.len));
            let tile = Vec::from_iter(axes().map(|axis| axis.room));
            let (dtype, stages) = (self.0[0].expr.result_dtype(), last.number + 1);
            return write!(f, "stencil {dtype} {grid:?}, {stages} stages on tiles of {tile:?}");
        }
        let largest =
            self.0.iter().rev().max_by_key(|kernel| kernel.shape.iter().product::<usize>());
        largest.into_iter().try_for_each(|kernel| kernel.fmt(f))?;
        match self.0.len() {
            ..=1 => Ok(()),
            pieces => write!(f, ", among {pieces} pieces"),
        }
    }
}
