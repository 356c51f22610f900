//! A program on one device, with a plan for each set of lengths that it has met.

use std::{fmt, sync::Arc};

use rustc_hash::FxHashMap;

use super::{
    Program,
    inference::{MAX_OPTIMAL_POINTS, Point, optimal_points},
    signature::Parameter,
};
use crate::{
    array::{Array, Input},
    device::Device,
    dtype::DType,
    error::{Error, Result},
    exec::{Replay, recording},
    graph::{Node, Statuses, Subject},
    layout::Layout,
    ops::eval,
    origin,
    process::ForkSafeMutex,
    raw,
};

/// Past this many instances, the one that has gone unused the longest is dropped.
const MAX_INSTANCES: usize = 2 * MAX_OPTIMAL_POINTS;

/// A [`Program`] that is ready to run on one device. Any number of threads may evaluate it at once.
pub struct CompiledProgram {
    program: Program,
    device: Device,
    instances: ForkSafeMutex<Instances>,
}

#[derive(Default)]
struct Instances {
    /// Each instance, with the time of its last use.
    by_lengths: FxHashMap<Point, (Arc<Instance>, u64)>,
    clock: u64,
}

/// The program at one set of lengths.
struct Instance {
    replay: Replay,
    outputs: Vec<Output>,
    /// The layout and the subject of each status that the program computes. Their buffers follow the outputs'.
    statuses: Vec<(Layout, Subject)>,
}

/// How an output sees its buffer.
struct Output {
    dtype: DType,
    dense: Layout,
    view: Layout,
    /// The positions of its own among the instance's statuses.
    statuses: Vec<usize>,
    /// Those of the arrays that the closure captured.
    captured: Statuses,
}

impl CompiledProgram {
    pub(super) fn new(program: Program, device: Device) -> Result<Self> {
        device.backend()?;
        let compiled = Self { program, device, instances: ForkSafeMutex::default() };
        for point in optimal_points(&compiled.program.0.signature.variables) {
            compiled.instance(point)?;
        }
        Ok(compiled)
    }

    /// Runs the program on one array for each parameter, in any order.
    ///
    /// The outputs are evaluated, and not tracked. An argument that is not row-major, or is part of
    /// a larger array, is copied first.
    ///
    /// # Errors
    /// [`Error::Program`], naming the parameter, if one is missing, unknown or repeated, or does
    /// not have its dtype and dims. [`Error::Device`] if it is on another device. Any error of the
    /// closure at these lengths, and any failure found while running.
    #[track_caller]
    pub fn eval(&self, arguments: &[(&str, &Array)]) -> Result<Vec<Array>> {
        let _origin = origin::enter();
        if recording::is_active() {
            return Err(Error::program(
                "a program cannot be evaluated inside another; call its closure instead",
            ));
        }
        let signature = &self.program.0.signature;
        let (arrays, lengths) = signature.bind(arguments.iter().copied())?;
        let dense =
            |(array, parameter): (&Array, &Parameter)| self.dense_argument(&parameter.name, array);
        let arrays: Vec<Array> =
            arrays.into_iter().zip(&signature.parameters).map(dense).collect::<Result<_>>()?;
        let instance = self.instance(lengths)?;
        eval(&arrays)?;
        let nodes: Vec<_> = arrays.iter().map(|array| array.node().clone()).collect();
        let mut buffers = instance.replay.run(&nodes)?;

        let stored = |dtype, dense, buffer, statuses| {
            Node::stored(dtype, self.device.clone(), dense, buffer, statuses)
        };
        let status = |(buffer, &(dense, subject))| {
            Statuses::of(stored(DType::U8, dense, buffer, Statuses::default()), subject)
        };
        let own = buffers.drain(instance.outputs.len()..).zip(&instance.statuses).map(status);
        let own = Vec::from_iter(own);
        let given = nodes.iter().fold(Statuses::default(), |all, node| all.union(&node.statuses));
        let output = |(buffer, output): (_, &Output)| {
            let statuses = output.statuses.iter().map(|&position| &own[position]);
            let statuses = statuses.fold(given.clone().union(&output.captured), Statuses::union);
            Array::from_parts(
                stored(output.dtype, output.dense, buffer, statuses),
                output.view,
                None,
            )
        };
        Ok(buffers.into_iter().zip(&instance.outputs).map(output).collect())
    }

    /// The argument as all of a row-major node on the program's device.
    fn dense_argument(&self, name: &str, array: &Array) -> Result<Array> {
        let follows = array.ndim() == 0 && array.node().constant.is_some();
        if array.device() != self.device && !follows {
            let reason = format!(
                "parameter {name:?} is on {}, but the program is on {}; move it with `to`",
                array.device(),
                self.device
            );
            return Err(Error::device("program", reason));
        }
        let array = Input::of(array.detach()).into_array("program", array.dtype(), &self.device)?;
        // Uploading one value takes no kernel, where evaluating a constant would.
        if let Some(value) = array.node().constant.filter(|_| follows) {
            return self.device.scope(|| raw::from_bytes(value.bytes(), [], value.dtype()));
        }
        Ok(array.whole_in(Layout::row_major(array.layout().shape)))
    }

    fn instance(&self, lengths: Point) -> Result<Arc<Instance>> {
        if let Some(instance) = self.instances.lock().find(&lengths) {
            return Ok(instance);
        }
        // The lock is not held meanwhile, so other threads go on with the instances that exist.
        let instance = Arc::new(self.record(&lengths)?);
        self.instances.lock().insert(lengths, instance.clone());
        Ok(instance)
    }

    fn record(&self, lengths: &[usize]) -> Result<Instance> {
        let first_id = Node::next_id();
        let (parameters, outputs) = self.program.0.record(&self.device, lengths)?;
        let expected = self.program.output_shapes();
        // Lengths that were not tried may give other output lengths, and those are no fault.
        if !outputs.iter().map(Array::ndim).eq(expected.iter().map(Vec::len)) {
            let shapes: Vec<_> = outputs.iter().map(Array::shape).collect();
            return Err(Error::program(format!(
                "the outputs have shapes {shapes:?} at these lengths and {expected:?} at others; their number and ranks must not vary"
            )));
        }
        let placeholders: Vec<_> =
            parameters.placeholders.iter().map(|(_, array)| array.node().clone()).collect();
        let mut targets: Vec<_> = outputs.iter().map(|output| output.node().clone()).collect();
        let (mut statuses, mut positions) = (Vec::new(), FxHashMap::default());
        let describe = |output: &Array| {
            let (own, captured) = output.node().statuses.split_at(first_id);
            let position = |(node, subject): (Arc<Node>, Subject)| {
                *positions.entry(node.id).or_insert_with(|| {
                    statuses.push((*node.layout, subject));
                    targets.push(node);
                    statuses.len() - 1
                })
            };
            let (dtype, dense, view) = (output.dtype(), *output.node().layout, *output.layout());
            Output {
                dtype,
                dense,
                view,
                statuses: own.into_iter().map(position).collect(),
                captured,
            }
        };
        let outputs = outputs.iter().map(describe).collect();
        let replay = Replay::new(&self.device, &placeholders, &targets, first_id)?;
        Ok(Instance { replay, outputs, statuses })
    }
}

impl Instances {
    fn find(&mut self, lengths: &Point) -> Option<Arc<Instance>> {
        let (instance, last_use) = self.by_lengths.get_mut(lengths)?;
        self.clock += 1;
        *last_use = self.clock;
        Some(instance.clone())
    }

    fn insert(&mut self, lengths: Point, instance: Arc<Instance>) {
        if self.by_lengths.len() >= MAX_INSTANCES {
            let stalest = self.by_lengths.values().map(|&(_, last_use)| last_use).min();
            self.by_lengths.retain(|_, &mut (_, last_use)| Some(last_use) != stalest);
        }
        self.clock += 1;
        self.by_lengths.insert(lengths, (instance, self.clock));
    }
}

impl fmt::Debug for CompiledProgram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompiledProgram")
            .field("program", &self.program)
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}
