//! The array handle, and the conventions for passing things to it.

mod args;
mod operand;
mod slice_item;
mod sliver;

use std::{
    iter,
    panic::{RefUnwindSafe, UnwindSafe},
    sync::{Arc, OnceLock},
};

use smallvec::SmallVec;

pub use args::{Axes, Axis, INFER, IntoShape, Keep, MAX_LEN};
pub(crate) use args::{checked_shape, resolve_axes, resolve_axis};
pub use operand::Operand;
pub(crate) use operand::{Input, common_device, common_device_and_dtype};
pub use slice_item::{SliceItem, SliceRange};

use crate::{
    device::{Buffer, Device},
    dtype::{DType, Scalar},
    error::{Error, Result},
    exec::flush,
    graph::{Call, Node, Op, Primitive, Statuses, Subject, View},
    layout::{Layout, Shape},
    trace::{self, Cause, Trace},
};

/// An n-dimensional array of one [`DType`] on one [`Device`].
///
/// Operations are lazy. They check their arguments and return at once; when values are read, the
/// waiting operations run as a few fused kernels. Arrays are values: a clone shares memory, and no
/// write is ever seen through another handle.
///
/// ```
/// use arrayfuse::Array;
///
/// let x = Array::from([[1.0f32, 2.0], [3.0, 4.0]]);
/// let y = (&x * 10.0 + x.t()).sqrt().floor(); // nothing has run yet
/// assert_eq!(y.to_vec::<f32>()?, [3.0, 4.0, 5.0, 6.0]); // one kernel
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors and panics
/// Operators and elementwise methods return a plain `Array`, and panic if shapes, dtypes or
/// devices do not match; [`try_unary`](Self::try_unary), [`try_binary`](Self::try_binary) and
/// [`try_select`](Self::try_select) return the error instead. Everything else that can fail
/// returns a [`Result`]. A failure found while running, such as an index out of range, is returned
/// by whichever call evaluates or reads an affected array.
#[derive(Clone)]
#[must_use = "arrays are lazy values: an operation returns a new one and changes nothing"]
pub struct Array {
    view: View,
    /// The history of the view's node, if it is tracked.
    trace: Option<Arc<Trace>>,
}

impl Array {
    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.view.layout().shape
    }

    /// The distance in memory between neighbours along each axis, in elements.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.view.layout().strides
    }

    /// The number of axes.
    #[inline]
    pub fn ndim(&self) -> usize {
        self.view.layout().rank()
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.view.layout().len()
    }

    /// Whether some axis has length 0.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.view.layout().is_empty()
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.view.dtype()
    }

    /// Where the elements live, or will once they are computed.
    #[inline]
    pub fn device(&self) -> Device {
        self.view.node.device.clone()
    }

    /// The one place where a primitive becomes an array. `layout` is dense.
    #[inline]
    pub(crate) fn from_primitive(
        primitive: Primitive,
        inputs: impl IntoIterator<Item = Self>,
        dtype: DType,
        layout: impl Into<Arc<Layout>>,
    ) -> Self {
        let mut op = Op::new(primitive, SmallVec::new());
        // As long as the last tracked input's position.
        let mut traces = Vec::new();
        for Self { view, trace } in inputs {
            if trace.is_some() {
                traces.resize(op.inputs.len(), None);
                traces.push(trace);
            }
            op.inputs.push(view);
        }
        let device = op.inputs[0].node.device.clone();
        // A kernel would follow another device's addresses.
        assert!(
            op.inputs.iter().all(|input| input.node.device == device),
            "operands share a device"
        );
        let history = (!traces.is_empty()).then(|| {
            traces.resize(op.inputs.len(), None);
            (op.primitive.clone(), op.inputs.clone())
        });
        let node = Node::lazy(dtype, device, layout.into(), op);
        let trace = history.and_then(|(primitive, inputs)| {
            Trace::new(
                &node,
                Cause::Primitive(primitive),
                inputs.iter().zip(traces.iter().map(Option::as_ref)),
            )
        });
        flush::keep_bounded(&node.device, Some(&node));
        Self { view: View::whole(node), trace }
    }

    /// The outputs of a call, each with the given dtype and dense layout, and with no history. Those that
    /// are still held when one is evaluated come from the same kernel, and the rest are never computed.
    pub(crate) fn from_call<const N: usize>(
        call: Call,
        inputs: &[&Self],
        outputs: [(DType, Layout); N],
    ) -> [Self; N] {
        let mut outputs = Self::from_call_with_status(call, inputs, &outputs, None).into_iter();
        std::array::from_fn(|_| outputs.next().expect("there is one for each"))
    }

    /// As [`from_call`](Self::from_call). If there is a `subject`, the first output is a status of the others.
    pub(crate) fn from_call_with_status(
        call: Call,
        inputs: &[&Self],
        outputs: &[(DType, Layout)],
        mut subject: Option<Subject>,
    ) -> SmallVec<[Self; 4]> {
        let (siblings, mut own) = (Arc::new(OnceLock::new()), Statuses::default());
        let mut nodes = SmallVec::<[Arc<Node>; 4]>::new();
        for (output, &(dtype, layout)) in (0..).zip(outputs) {
            let primitive = Primitive::Call { call, output };
            let inputs = inputs.iter().map(|input| input.view.clone()).collect();
            let op = Op { siblings: Some(siblings.clone()), ..Op::new(primitive, inputs) };
            let device = op.inputs[0].node.device.clone();
            // A status is only ever reached through a list, which has the earlier ones too.
            let statuses = if subject.is_some() { own.clone() } else { op.statuses().union(&own) };
            let node = Node::lazy_with(dtype, device, layout, op, statuses.clone());
            own = subject.take().map_or(statuses, |subject| Statuses::of(node.clone(), subject));
            nodes.push(node);
        }
        siblings.get_or_init(|| nodes.iter().map(Arc::downgrade).collect());
        nodes.iter().for_each(|node| flush::keep_bounded(&node.device, Some(node)));
        nodes.into_iter().map(|node| Self { view: View::whole(node), trace: None }).collect()
    }

    /// The same array, whose read also reports the failures that a read of `other` would.
    pub(crate) fn failing_with(self, other: &Node) -> Self {
        if other.statuses.is_empty() {
            return self;
        }
        let (own, layout) = (self.node(), *self.layout());
        let op = Op::new(Primitive::Copy, [View::whole(own.clone())].into_iter().collect());
        let statuses = op.statuses().union(&other.statuses);
        let node = Node::lazy_with(own.dtype, own.device.clone(), *own.layout, op, statuses);
        flush::keep_bounded(&node.device, Some(&node));
        Self::from_parts(node, layout, self.trace)
    }

    /// A view of `node`. The trace, if any, is of that node.
    pub(crate) fn from_parts(node: Arc<Node>, layout: Layout, trace: Option<Arc<Trace>>) -> Self {
        Self { view: View::new(node, layout), trace }
    }

    /// This array as an operand whose values a derivative will read.
    pub(crate) fn as_saved_operand(&self) -> trace::Operand {
        self.node().note_saved();
        let (trace, node) = (self.trace.clone(), Some(self.node().clone()));
        trace::Operand { layout: *self.layout(), trace, node }
    }

    /// The array that `operand` was [saved](Self::as_saved_operand) from.
    pub(crate) fn of_saved_operand(operand: &trace::Operand) -> Self {
        let node = operand.node.clone().expect("it was saved");
        Self::from_parts(node, operand.layout, operand.trace.clone())
    }

    /// This array with a new history that starts here.
    pub(crate) fn into_leaf(self) -> Self {
        Self { trace: Trace::new(self.node(), Cause::Leaf, iter::empty()), ..self }
    }

    /// This whole node, with the history of a copy of `original` from another device.
    pub(crate) fn into_transfer_of(self, original: &Self) -> Self {
        self.with_history(Cause::Transfer, &[original])
    }

    /// This whole node as the outcome of `cause`, whichever steps compute its values.
    pub(crate) fn with_history(self, cause: Cause, inputs: &[&Self]) -> Self {
        let operands = inputs.iter().map(|input| (&input.view, input.trace()));
        let is_tracked = inputs.iter().any(|input| input.trace.is_some());
        let trace = if is_tracked { Trace::new(self.node(), cause, operands) } else { None };
        Self { trace, ..self }
    }

    /// A primitive that has no inputs. `layout` is dense.
    pub(crate) fn from_source(
        primitive: Primitive,
        device: Device,
        dtype: DType,
        layout: impl Into<Arc<Layout>>,
    ) -> Self {
        let op = Op::new(primitive, SmallVec::new());
        Self { view: View::whole(Node::lazy(dtype, device, layout.into(), op)), trace: None }
    }

    pub(crate) fn constant(value: Scalar, device: Device, layout: impl Into<Arc<Layout>>) -> Self {
        Self::from_source(Primitive::Constant(value), device, value.dtype(), layout)
    }

    /// An array over the buffer that `make` returns. A device that cannot be used is reported at
    /// the first read, like any failure that is found while running.
    pub(crate) fn from_buffer<E>(
        device: Device,
        dtype: DType,
        layout: Layout,
        make: impl FnOnce(&Device) -> Result<Buffer, E>,
    ) -> Result<Self, E> {
        if let Err(error) = device.backend() {
            return Ok(Self::failed(error, device, dtype, layout));
        }
        let buffer = make(&device)?;
        flush::keep_bounded(&device, None);
        let node = Node::stored(dtype, device, layout, buffer, Statuses::default());
        Ok(Self { view: View::whole(node), trace: None })
    }

    /// An array that gives `error` when it is read.
    pub(crate) fn failed(error: Error, device: Device, dtype: DType, layout: Layout) -> Self {
        Self { view: View::whole(Node::failed(error, dtype, device, layout)), trace: None }
    }

    /// Another view of the same node.
    #[inline]
    pub(crate) fn with_layout(&self, layout: Layout) -> Self {
        Self { view: self.view.with_layout(layout), trace: self.trace.clone() }
    }

    /// This array stretched to `shape`, which it must broadcast to.
    #[inline]
    pub(crate) fn stretched(self, shape: &Shape) -> Self {
        if self.shape().iter().eq(shape) { self } else { self.broadcast(shape) }
    }

    fn broadcast(self, shape: &Shape) -> Self {
        let layout =
            self.layout().broadcast_to(*shape).expect("the shape was made by broadcasting");
        Self { view: View::new(self.view.node, layout), trace: self.trace }
    }

    /// The dense layout with this array's shape and stride order.
    pub(crate) fn dense_layout(&self) -> Layout {
        self.layout().compacted()
    }

    /// As [`dense_layout`](Self::dense_layout), for a result that can share its operand's.
    #[inline]
    pub(crate) fn shared_dense_layout(&self) -> Arc<Layout> {
        // The stride of an axis of length 1 could be anything.
        match self.view.is_whole() && self.shape().iter().all(|&len| len > 1) {
            true => self.node().layout.clone(),
            false => self.dense_layout().into(),
        }
    }

    #[inline]
    pub(crate) fn layout(&self) -> &Layout {
        self.view.layout()
    }

    pub(crate) fn trace(&self) -> Option<&Arc<Trace>> {
        self.trace.as_ref()
    }

    #[inline]
    pub(crate) fn node(&self) -> &Arc<Node> {
        &self.view.node
    }

    /// Whether the array is evaluated, and nothing but this handle can see its memory.
    pub(crate) fn is_sole_owner(&mut self) -> bool {
        // One handle to the buffer is the node's, and one is this function's own.
        Arc::strong_count(self.node()) == 1
            && self.node().buffer().is_some_and(|it| it.is_writable_by(2))
    }

    pub(crate) fn covers_node(&self) -> bool {
        self.view.covers_node()
    }
}

impl AsRef<Self> for Array {
    #[inline]
    fn as_ref(&self) -> &Self {
        self
    }
}

// An array's values never change, so a panic cannot leave one half updated.
impl UnwindSafe for Array {}
impl RefUnwindSafe for Array {}
