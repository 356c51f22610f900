//! A plan in words.

use std::{fmt, sync::Arc};

use super::{by_device, check_inputs, flush, snapshot};
use crate::{
    error::Result,
    graph::{Hold, Node, Purpose},
    kernel::Summary,
    plan::{self, Check, Command, Start},
};

/// The kernels that an evaluation would run, with their source. Print it.
#[derive(Clone, Debug)]
pub struct Explanation {
    paragraphs: Vec<String>,
}

pub(crate) fn explain<'a>(targets: impl IntoIterator<Item = &'a Arc<Node>>) -> Result<Explanation> {
    let mut plans = Vec::new();
    for requests in by_device(targets) {
        let companions = {
            let (snapshot, bindings) = snapshot(&requests, Purpose::Evaluate);
            flush::companions(&snapshot, &bindings)
        };
        let needed = companions.iter().map(|companion| (companion, Hold::Needed));
        let all = Vec::from_iter(requests.iter().copied().chain(needed));
        let (snapshot, bindings) = snapshot(&all, Purpose::Evaluate);
        check_inputs(&bindings)?;
        let device = &requests[0].0.device;
        plans.push((device, plan::plan(&snapshot, &device.hardware()?)));
    }
    let count: usize = plans.iter().map(|(_, plan)| plan.launches.len()).sum();
    let (mut paragraphs, mut numbers) = (Vec::new(), 1..);
    for (device, plan) in &plans {
        for command in &plan.commands {
            for (launch, number) in plan.launches[command.launches.clone()].iter().zip(&mut numbers)
            {
                let source = device.source(&launch.kernels)?;
                paragraphs.push(format!(
                    "kernel {number} of {count} on {device}: {}\n{}\n{}",
                    Summary(&launch.kernels),
                    outputs(command),
                    source.trim_end()
                ));
            }
            paragraphs.extend(command.check.iter().map(|&Check { name, len, wraps, .. }| {
                let low = if wraps { format!("-{len}") } else { "0".into() };
                format!("check that the indices of {name} are in {low}..{len}")
            }));
        }
    }
    Ok(Explanation { paragraphs })
}

/// The size of each output, where its memory comes from, and why it is stored.
fn outputs(command: &Command) -> String {
    let outputs = command.outputs.iter().map(|output| {
        let memory = match (output.donor, output.start) {
            (Some(_), _) if command.launches.len() <= 1 => "in place",
            (_, Start::As(_)) => "over a copy",
            (_, Start::Anything) => "in a new buffer",
        };
        format!("writes {} bytes of {} {memory}, as {}", output.bytes, output.dtype, output.reason)
    });
    Vec::from_iter(outputs).join("\n")
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.paragraphs.is_empty() {
            f.write_str("nothing to run")
        } else {
            f.write_str(&self.paragraphs.join("\n\n"))
        }
    }
}
