//! A pass of a transform: a struct for each of its phases, and one that holds them all for the skeleton.

use std::fmt::{Formatter, Result};

use bytemuck::Pod;

use super::{Call, Pass, Piece, Variant, Walk, print::Type};
use crate::{
    cuda::{launch::Grid, parameters::Parameters, source::Source},
    kernel::Expr,
};

/// The most instructions in a phase that is unrolled over all of a thread's points.
const MOST_UNROLLED: usize = 40;

/// Whether `phases.cuh` evaluates this in a loop.
pub(in crate::cuda) fn is_looped(expr: &Expr) -> bool {
    expr.instrs.len() > MOST_UNROLLED
}

impl<P: Pod> Call<'_, P> {
    /// Puts the phases inside the skeleton, each with its own walk. They differ in shape only along `axis`.
    pub(in crate::cuda) fn around_phases(self, phases: &[(&Source, Walk)], axis: usize) -> Pass {
        let Self { template, constants, params, walk, blocks, threads, resident_blocks } = self;
        let mut parameters = Parameters::new(&phases[0].0.kernel.shape, walk.index, &params);
        let piece = |&(source, walk): &(&Source, Walk)| {
            let mut own = Parameters::default();
            own.push(&(source.kernel.shape[axis] as i64));
            let piece = Piece::new(template, constants, walk, &source.kernel, &mut own);
            source.bind(&mut own);
            parameters.append(&own, 0);
            (piece, 1)
        };
        let pieces = phases.iter().map(piece).collect();
        let parameter_bytes = parameters.bytes();
        Pass {
            variant: Variant { pieces, schedule: None, threads, resident_blocks, parameter_bytes },
            grid: Grid { blocks, threads, shared_bytes: 0, parameters },
        }
    }
}

impl Variant {
    pub(super) fn write_phases(&self, f: &mut Formatter<'_>) -> Result {
        for (i, (piece, _)) in self.pieces.iter().enumerate() {
            writeln!(f, "struct Phase{i} {{\n    using W = {};", piece.walk)?;
            writeln!(f, "    static constexpr bool IS_LOOPED = {};", is_looped(&piece.expr))?;
            writeln!(f, "    i64 len;")?;
            piece.write_contents(f)?;
            writeln!(f, "}};\n")?;
        }
        let (first, count) = (&self.pieces[0].0, self.pieces.len());
        writeln!(f, "struct Phases {{\n    using Index = {};", Type(first.walk.index.dtype()))?;
        writeln!(f, "    static constexpr int COUNT = {count};")?;
        (0..count).try_for_each(|i| writeln!(f, "    Phase{i} phase{i};"))?;
        writeln!(f, "}};\n")?;
        self.write_signature(f, &format!("Params<{}, Phases>", first.template.params))?;
        writeln!(f, "    {}\n}}", first.call(self.threads, "p"))
    }
}
