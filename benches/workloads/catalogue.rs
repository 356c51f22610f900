//! The workloads, written as a user would write them, in named groups.

use arrayfuse::{Array, Result};

use crate::{everyday, fused, inputs::Scale};

pub struct Workload {
    pub work: Work,
    /// Builds fresh results from inputs that are already evaluated.
    pub run: Box<dyn Fn() -> Result<Vec<Array>>>,
}

/// The least that one run must do.
pub enum Work {
    Bytes(usize),
    Flops(usize),
}

pub type Maker = fn(Scale) -> Result<Workload>;

/// The first group is the default.
const GROUPS: [(&str, &[(&str, Maker)]); 2] =
    [("fused", fused::WORKLOADS), ("everyday", everyday::WORKLOADS)];

pub const DEFAULT: &[(&str, Maker)] = GROUPS[0].1;

/// The group with this name, or the workload.
pub fn find(name: &str) -> Result<&'static [(&'static str, Maker)], String> {
    let singles = GROUPS.iter().flat_map(|(_, group)| group.chunks(1)).map(|one| (one[0].0, one));
    let choices: Vec<_> = GROUPS.into_iter().chain(singles).collect();
    choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or_else(|| {
        format!("{name} is none of {:?}", choices.iter().map(|choice| choice.0).collect::<Vec<_>>())
    })
}

pub fn moving(bytes: usize, run: impl Fn() -> Result<Vec<Array>> + 'static) -> Result<Workload> {
    Ok(Workload { work: Work::Bytes(bytes), run: Box::new(run) })
}
