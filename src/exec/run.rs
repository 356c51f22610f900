//! The executor: runs a plan's commands on the buffers and scalars of one evaluation.
//!
//! An output that the plan publishes is given to its nodes as soon as it is complete. They then let go of their inputs, so
//! memory is freed along the way, and after an error the graph is still whole.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{batch::Batch, compiled::Compiled, interrupt};
use crate::{
    device::{Buffer, Device},
    dtype::Scalar,
    error::{Error, Result},
    graph::{Bindings, Bounds, Donation, Node},
    kernel::Address,
    origin::Origin,
    plan::{Check, Command, Launch, Output, Place, ScalarSource, Start},
};

struct Run<'a> {
    compiled: &'a Compiled,
    slots: &'a mut [Option<Buffer>],
    /// For each entry, the nodes that it stands for, if the plan needs them.
    nodes: &'a mut [SmallVec<[Arc<Node>; 1]>],
    arguments: &'a [Scalar],
    /// For each entry, unless no profile will ask.
    origins: Option<&'a [Origin]>,
}

impl Compiled {
    /// The bindings' buffers serve as the slots. Afterwards those of the targets are filled.
    pub(super) fn run(&self, bindings: &mut Bindings) -> Result<()> {
        if let Some(fallback) = self.fallback()? {
            return fallback.run(bindings);
        }
        if Device::is_profiled() {
            bindings.note_origins();
        }
        let Bindings { nodes, buffers: slots, arguments, origins, .. } = bindings;
        for (nodes, _) in
            nodes.iter_mut().zip(&self.plan.needs_nodes).filter(|(_, is_needed)| !**is_needed)
        {
            nodes.clear();
        }
        slots.resize(self.plan.slots, None);
        let mut run = Run { compiled: self, slots, nodes, arguments, origins: origins.as_deref() };
        let (commands, mut next) = (&self.plan.commands, 0);
        for batch in self.batches_for_run() {
            run.one_by_one(&commands[next..batch.commands.start])?;
            run.together(batch)?;
            next = batch.commands.end;
        }
        run.one_by_one(&commands[next..])
    }
}

impl Run<'_> {
    fn one_by_one(&mut self, commands: &[Command]) -> Result<()> {
        for command in commands {
            interrupt::check()?;
            let check = command.check.as_ref();
            if !check.is_some_and(|check| self.is_known_to_hold(check)) {
                self.fill(command)?;
                check.map_or(Ok(()), |check| self.check(check))?;
            }
            self.free_spent(command);
        }
        Ok(())
    }

    fn together(&mut self, batch: &Batch) -> Result<()> {
        interrupt::check()?;
        let Compiled { device, plan, .. } = self.compiled;
        let commands = &plan.commands[batch.commands.clone()];
        let outputs = || commands.iter().flat_map(|command| &command.outputs);
        let mut write = || {
            for output in outputs() {
                // SAFETY: the launches write every element before anything reads one.
                self.slots[output.slot] = Some(unsafe { Buffer::uninit(device, output.bytes)? });
            }
            let mut bound = Bound::default();
            for number in commands.iter().flat_map(|command| command.launches.clone()) {
                bound.add(&plan.launches[number], self.slots, self.arguments);
            }
            let Bound { addresses, scalars } = &bound;
            // SAFETY: as for each launch alone, and every output is new.
            unsafe { device.run(&[], &batch.joined, addresses, scalars, Origin::default()) }
        };
        match write() {
            // One by one, they can free their temporaries on the way.
            Err(Error::OutOfMemory { .. }) => {
                outputs().for_each(|output| self.slots[output.slot] = None);
                return self.one_by_one(commands);
            }
            outcome => outcome?,
        }
        for command in commands {
            publish(command, self.slots, self.nodes);
            self.free_spent(command);
        }
        Ok(())
    }

    fn free_spent(&mut self, command: &Command) {
        for &slot in &command.spent {
            self.slots[slot] = None;
            self.nodes.get_mut(slot).map(SmallVec::clear);
        }
    }

    /// Writes a command's outputs, and gives them to their nodes.
    fn fill(&mut self, command: &Command) -> Result<()> {
        let Self { compiled, slots, nodes, arguments, origins } = self;
        let origin = origins.zip(command.result).map(|(all, entry)| all[entry]).unwrap_or_default();
        let nodes_of = |slot: usize| nodes.get(slot).map_or(&[][..], |nodes| nodes);
        // After a failure the outputs are still lazy, and need their inputs as they were.
        let is_all_or_nothing = match &compiled.prepared[command.launches.clone()] {
            [prepared] => prepared.executable.is_all_or_nothing(),
            others => others.is_empty(),
        };
        let mut donations = SmallVec::<[(Donation<'_>, usize); 1]>::new();
        let mut write = || {
            for output in &command.outputs {
                let donor = output
                    .donor
                    .filter(|&donor| is_all_or_nothing && is_aligned(filled(slots, donor), output));
                let donation = donor.and_then(|donor| {
                    Some((Node::donate(nodes_of(donor), filled(slots, donor))?, donor))
                });
                slots[output.slot] = Some(match (&donation, output.start) {
                    (&Some((_, donor)), _) => filled(slots, donor).clone(),
                    (None, Start::As(base)) => {
                        filled(slots, base).copy_to(&compiled.device, 0..output.bytes)?
                    }
                    // SAFETY: the launches write every element before anything reads one.
                    (None, Start::Anything) => unsafe {
                        Buffer::uninit(&compiled.device, output.bytes)?
                    },
                });
                if let Some(donation) = donation {
                    donations.push(donation);
                }
            }
            command
                .launches
                .clone()
                .try_for_each(|number| launch(compiled, number, slots, arguments, origin))
        };
        if let Err(error) = write() {
            donations.iter_mut().for_each(|(donation, donor)| donation.undo(filled(slots, *donor)));
            return Err(error);
        }
        publish(command, slots, nodes);
        donations.iter_mut().for_each(|(donation, _)| donation.complete());
        Ok(())
    }

    /// The nodes that are the indices of `check`.
    fn indices(&self, check: &Check) -> &[Arc<Node>] {
        check.indices.map_or(&[], |entry| &self.nodes[entry])
    }

    fn is_known_to_hold(&self, check: &Check) -> bool {
        let valid = Bounds::of_indices(check.len, check.wraps);
        self.indices(check).iter().any(|node| valid.contains(node.bounds()))
    }

    fn check(&self, check: &Check) -> Result<()> {
        let size = check.dtype.size();
        let bytes = &mut [0; 16][..2 * size];
        filled(self.slots, check.range).read(0, bytes)?;
        let found = Bounds::from_bytes(check.dtype, bytes);
        self.indices(check).iter().for_each(|node| node.narrow_bounds(found));
        match Bounds::of_indices(check.len, check.wraps).farthest_outside(found) {
            Some(index) => Err(Error::Index { op: check.name, index, len: check.len }),
            None => Ok(()),
        }
    }
}

/// What launches are given for one run, each after the last.
#[derive(Default)]
struct Bound {
    addresses: SmallVec<[Address; 8]>,
    scalars: SmallVec<[Scalar; 4]>,
}

impl Bound {
    #[inline]
    fn add(&mut self, launch: &Launch, slots: &[Option<Buffer>], arguments: &[Scalar]) {
        let address = |place: &Option<Place>| {
            let Some(Place { slot, dynamic_offset }) = *place else { return Address::default() };
            let Address(start) = filled(slots, slot).address_for(&launch.kernels[0]);
            let offset =
                dynamic_offset.and_then(|argument| arguments[argument as usize].to_integer());
            Address(start + offset.unwrap_or(0) as usize)
        };
        launch.places.iter().for_each(|place| self.addresses.push(address(place)));
        let scalar = |&source: &ScalarSource| match source {
            ScalarSource::Argument(argument) => arguments[argument as usize],
            ScalarSource::Literal(scalar) => scalar,
        };
        launch.scalars.iter().for_each(|source| self.scalars.push(scalar(source)));
    }
}

fn launch(
    compiled: &Compiled,
    number: usize,
    slots: &[Option<Buffer>],
    arguments: &[Scalar],
    origin: Origin,
) -> Result<()> {
    let (launch, mut bound) = (&compiled.plan.launches[number], Bound::default());
    bound.add(launch, slots, arguments);
    let Bound { addresses, scalars } = &bound;
    // SAFETY: each slot holds a buffer like the one that its accesses were planned for. An output is new,
    // or has been donated, and then the planner saw to it that the launch reads it only as a map may.
    unsafe {
        compiled.device.run(&launch.kernels, &compiled.prepared[number], addresses, scalars, origin)
    }
}

/// Gives a command's outputs to their nodes.
#[inline]
fn publish(command: &Command, slots: &[Option<Buffer>], nodes: &[SmallVec<[Arc<Node>; 1]>]) {
    for output in &command.outputs {
        let nodes = nodes.get(output.slot).map_or(&[][..], |nodes| nodes);
        nodes.iter().for_each(|node| node.resolve(filled(slots, output.slot)));
    }
}

#[inline]
fn filled(slots: &[Option<Buffer>], slot: usize) -> &Buffer {
    slots[slot].as_ref().expect("a slot is filled before it is read")
}

/// A vector of complex numbers that an array took over is aligned only to their parts.
fn is_aligned(buffer: &Buffer, output: &Output) -> bool {
    buffer.address().0.is_multiple_of(output.dtype.real().size())
}
