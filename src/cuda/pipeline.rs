//! The passes that make up a launch, before their variants are compiled.

use smallvec::{SmallVec, smallvec};

use super::{
    generate::Pass,
    parameters::{Buffer, Pointer},
    tables::{Section, Table},
};
use crate::dtype::DType;

/// How a launch runs: its passes, in order.
#[derive(Default)]
pub(super) struct Pipeline {
    pub passes: SmallVec<[Pass; 1]>,
    pub scratch_bytes: usize,
    pub table: Option<Table>,
}

impl Pipeline {
    /// Adds to the scratch, from the start of a cache line.
    pub(super) fn reserve(&mut self, bytes: usize) -> Pointer {
        let offset = self.scratch_bytes as isize;
        self.scratch_bytes += bytes.next_multiple_of(128);
        Pointer { buffer: Buffer::Scratch, offset }
    }

    /// Adds these sections to the table, one after another, unless it has them.
    pub(super) fn tabulate(&mut self, dtype: DType, sections: Vec<Section>) -> Pointer {
        let table = self.table.get_or_insert(Table { dtype, sections: Vec::new() });
        let found = table.sections.windows(sections.len()).position(|it| it == sections);
        let start = found.unwrap_or(table.sections.len());
        if found.is_none() {
            table.sections.extend(sections);
        }
        Pointer { buffer: Buffer::Table, offset: table.offset_of(start) as isize }
    }

    /// The generated code of each variant.
    pub(super) fn source(&self) -> String {
        let mut sources: Vec<_> = self.passes.iter().map(|pass| pass.variant.to_string()).collect();
        sources.dedup();
        sources.join("\n")
    }
}

impl From<Pass> for Pipeline {
    fn from(pass: Pass) -> Self {
        Self { passes: smallvec![pass], ..Self::default() }
    }
}
