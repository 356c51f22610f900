//! The last pass: where each output's memory comes from, and when each buffer is freed. It then has
//! [`emit`] write each group's loops as kernels.
//!
//! An output may be written over an input that nothing will read again. That is called *donation*. It needs
//! all of these:
//!
//! | Condition | Checked by |
//! |---|---|
//! | No later command reads the input, and no array or lazy node will lead to it | [`Lifetimes::is_free_after`] |
//! | It is the output's base, or is large and of the same size | [`Allocator::output`] |
//! | The loops read it only where they write, or apart from that | [`can_overwrite`] |
//! | No other evaluation has its buffer, and the launch cannot fail halfway | The executor |

mod emit;
mod lifetimes;

use lifetimes::Lifetimes;

use super::{
    LARGE_BYTES,
    command::{Check, Command, Output, Plan, Start},
    dag::{Dag, Id, IndexCheck},
    group::{Group, can_overwrite},
    roots::Roots,
};
use crate::graph::{Hold, Snapshot};

struct Allocator<'a> {
    dag: &'a Dag,
    roots: &'a Roots,
    lifetimes: Lifetimes,
    plan: Plan,
}

pub(super) fn allocate(snapshot: &Snapshot, dag: &Dag, roots: &Roots, groups: Vec<Group>) -> Plan {
    let lifetimes = Lifetimes::of(snapshot, dag, &groups);
    let plan = Plan {
        commands: Vec::new(),
        launches: Vec::new(),
        slots: lifetimes.slot_count,
        needs_nodes: lifetimes.is_published.clone(),
    };
    let mut allocator = Allocator { dag, roots, lifetimes, plan };
    groups.into_iter().enumerate().for_each(|(number, group)| allocator.add(number, group));
    allocator.plan
}

impl Allocator<'_> {
    fn add(&mut self, number: usize, mut group: Group) {
        let (dag, inputs) = (self.dag, group.inputs(self.dag));
        let used = inputs.iter().copied().chain(group.outputs.iter().map(|output| output.array));
        let is_spent = |&array: &Id| {
            self.lifetimes.ends_at(array, number) && dag.nodes[array].hold != Hold::Target
        };
        let spent = used.filter(is_spent).map(|array| self.lifetimes.slot(array)).collect();

        let mut free = inputs;
        free.retain(|&input| self.lifetimes.is_free_after(input, number));
        let outputs = (0..group.outputs.len())
            .map(|output| self.output(&mut group, output, &mut free))
            .collect();

        let first = self.plan.launches.len();
        self.plan
            .launches
            .extend(emit::launches(dag, &group.bodies, &|array| self.lifetimes.slot(array)));
        let result = group.outputs.iter().filter_map(|output| dag.entry_served(output.array)).max();
        let command = Command {
            outputs,
            launches: first..self.plan.launches.len(),
            result,
            check: None,
            spent,
        };
        match group.check {
            Some(check) => self.add_check(&dag.checks[check], command),
            None => self.plan.commands.push(command),
        }
    }

    /// Finds memory for one of a group's outputs: one of the inputs that are `free`, or else its own.
    fn output(&mut self, group: &mut Group, position: usize, free: &mut Vec<Id>) -> Output {
        let bases: Vec<Id> = group.bases().collect();
        let (nodes, output) = (&self.dag.nodes, &mut group.outputs[position]);
        let node = &nodes[output.array];
        let fits = |input: Id| match output.base {
            Some(base) => input == base,
            None => {
                let is_alike =
                    nodes[input].len() == node.len() && nodes[input].bytes() == node.bytes();
                // Another output starts as its base, in place or by a copy.
                is_alike && node.bytes() >= LARGE_BYTES && !bases.contains(&input)
            }
        };
        let suits = |&input: &Id| {
            fits(input) && can_overwrite(self.dag, &group.bodies, input, output.array)
        };
        let donor = free.iter().position(suits).map(|found| free.swap_remove(found));
        match donor {
            Some(donor) if nodes[donor].is_input() => {
                self.plan.needs_nodes[self.lifetimes.slot(donor)] = true
            }
            None if output.copy_of_rest.is_some() => {
                output.base = None;
                group.bodies.extend(output.copy_of_rest.take().into_iter().flatten());
            }
            _ => {}
        }
        let slot = |array| self.lifetimes.slot(array);
        Output {
            slot: slot(output.array),
            dtype: node.dtype,
            bytes: node.bytes(),
            reason: self.roots.reason(output.array).expect("only roots are written"),
            start: output.base.map_or(Start::Anything, |base| Start::As(slot(base))),
            donor: donor.map(slot),
        }
    }

    /// If the command before a check only finds the range for it, the two are joined, so that both can be
    /// skipped where the answer is known.
    fn add_check(&mut self, check: &IndexCheck, command: Command) {
        let (node, range) = (&self.dag.nodes[check.indices.node], self.lifetimes.slot(check.range));
        let remembers = node.hold != Hold::None && check.indices.layout.covers(&node.layout);
        let indices = node.entry.filter(|_| remembers);
        indices.into_iter().for_each(|entry| self.plan.needs_nodes[entry] = true);
        let &IndexCheck { name, len, wraps, .. } = check;
        let check = Some(Check { name, len, wraps, dtype: node.dtype, range, indices });
        let only_serves = |last: &mut Command| {
            matches!(&last.outputs[..], [output] if output.slot == range)
                && last.check.is_none()
                && command.spent.contains(&range)
        };
        let command = match self.plan.commands.pop_if(only_serves) {
            Some(last) => Command { check, spent: [last.spent, command.spent].concat(), ..last },
            None => Command { check, ..command },
        };
        self.plan.commands.push(command);
    }
}
