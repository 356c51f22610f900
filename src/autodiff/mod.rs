//! Automatic differentiation.
//!
//! [`Array::require_grad`] starts tracking, and every array made from a tracked one is tracked.
//! Derivatives are ordinary lazy arrays: they fuse, run on any device, and through [`vjp`] can be
//! differentiated again. [`jvp`] is the derivative along a direction, and [`checkpoint`] saves memory.
//!
//! ```
//! use arrayfuse::Array;
//!
//! let w = Array::from([1.0f32, 2.0]).require_grad();
//! let loss = (&w * 3.0).square().sum(..)?;
//! let grads = loss.backward()?;
//! assert_eq!(w.grad(&grads), Some(Array::from([18.0f32, 36.0])));
//! # Ok::<(), arrayfuse::Error>(())
//! ```

mod checkpoint;
mod digamma;
mod elementwise;
mod folds;
mod joint;
mod recompute;
mod rules;
mod site;
mod slopes;
mod sparse;
mod sweep;
mod total;
mod unview;
mod window;

use std::{collections::BTreeMap, fmt, sync::Arc};

pub use checkpoint::checkpoint;
pub(crate) use joint::{Pullback, with_rule, with_spectral_rule};
use sweep::{Goal, sweep};

use crate::{
    array::{Array, Input},
    error::{Error, Result},
    layout::Layout,
    origin,
    trace::Trace,
};

/// The derivatives that [`Array::backward`] found. [`Array::grad`] picks one out.
#[derive(Clone)]
pub struct Gradients {
    /// By trace id, each with the shape of its whole node.
    of_leaves: BTreeMap<u64, Array>,
}

impl fmt::Debug for Gradients {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gradients").field("leaves", &self.of_leaves.len()).finish()
    }
}

/// # Automatic differentiation
/// See [`autodiff`](crate::autodiff).
impl Array {
    /// The same values as a new leaf, with respect to which results can be differentiated. Any
    /// history is forgotten. Only float and complex arrays can be tracked; others stay as they are.
    ///
    /// A tracked array keeps what its derivative needs alive until it is dropped or detached.
    #[track_caller]
    pub fn require_grad(&self) -> Self {
        let _origin = origin::enter();
        let (untracked, layout) = (self.detach(), self.dense_layout());
        // A leaf is all of its node, and not a constant, which would be folded away.
        let is_constant = self.node().constant.is_some();
        if is_constant { untracked.copied_to(layout) } else { untracked.whole_in(layout) }
            .into_leaf()
    }

    /// The same values with no history.
    pub fn detach(&self) -> Self {
        Self::from_parts(self.node().clone(), *self.layout(), None)
    }

    /// Whether this array is a leaf or was made from one.
    pub fn is_tracked(&self) -> bool {
        self.trace().is_some()
    }

    /// The derivatives of the sum of this array's elements by every leaf that it was made from.
    ///
    /// They are lazy, and not tracked. For a complex leaf they are PyTorch's: `z - rate * dz`
    /// descends. The history stays, so this can be called again.
    ///
    /// # Errors
    /// [`Error::Autodiff`] if this array is not tracked, and any error from the second call of a [`checkpoint`].
    #[track_caller]
    pub fn backward(&self) -> Result<Gradients> {
        let _origin = origin::enter();
        require_tracked("backward", "the array", self)?;
        Ok(Gradients { of_leaves: sweep([(self, self.ones_like())], &Goal::Leaves)? })
    }

    /// This leaf's derivative, with its shape and dtype. `None` if the result does not depend on
    /// it, or if it is neither a leaf nor a view of one; [`vjp`] differentiates by intermediates.
    #[track_caller]
    pub fn grad(&self, gradients: &Gradients) -> Option<Self> {
        let _origin = origin::enter();
        let (trace, view) = self.viewed_history()?;
        Some(gradients.of_leaves.get(&trace.id)?.seen_as(trace.layout, view))
    }
}

/// The product of `cotangent` with the Jacobian of `output` by each of `inputs`.
///
/// The results are tracked, so they can be differentiated in turn. An input on which `output` does
/// not depend gets zeros. An input stands for the elements that it shows, by whichever view
/// `output` reached them.
///
/// ```
/// use arrayfuse::{Array, autodiff::vjp};
///
/// let x = Array::from([2.0f64]).require_grad();
/// let slope = vjp(&x.pow(3), &x.ones_like(), &[&x])?.remove(0);
/// let curvature = vjp(&slope, &x.ones_like(), &[&x])?.remove(0);
/// assert_eq!((slope.item::<f64>()?, curvature.item::<f64>()?), (12.0, 12.0));
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::Autodiff`] if an input is not tracked or is a broadcast view, or the output is not of a float or complex dtype;
/// [`Error::Shape`], [`Error::DType`] or [`Error::Device`] if the cotangent does not fit the output.
#[track_caller]
pub fn vjp(output: &Array, cotangent: &Array, inputs: &[impl AsRef<Array>]) -> Result<Vec<Array>> {
    let _origin = origin::enter();
    const OP: &str = "vjp";
    let inputs = Inputs::new(OP, inputs)?;
    require_inexact(OP, output)?;
    inputs.derivatives([(output, fitted(OP, cotangent, output)?)])
}

/// The derivative of `output` along a direction: the product of its Jacobian with `tangents`, which has
/// an array for each of `inputs`.
///
/// The result has the output's shape and dtype. It is tracked, so it can be differentiated in turn. As in
/// [`vjp`], an input stands for the elements that it shows, and one on which `output` does not depend adds nothing.
///
/// ```
/// use arrayfuse::{Array, autodiff::jvp};
///
/// let x = Array::from([1.0f64, 2.0, 3.0]).require_grad();
/// let change = jvp(&x.square().cumsum(0)?, &[&x], &[Array::from([1.0, 0.0, -1.0])])?;
/// assert_eq!(change.to_vec::<f64>()?, [2.0, 2.0, -4.0]);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::Autodiff`] as for [`vjp`]; [`Error::Shape`] unless there is a tangent for each input; and that,
/// [`Error::DType`] or [`Error::Device`] if a tangent does not fit its input.
#[track_caller]
pub fn jvp(
    output: &Array,
    inputs: &[impl AsRef<Array>],
    tangents: &[impl AsRef<Array>],
) -> Result<Array> {
    let _origin = origin::enter();
    const OP: &str = "jvp";
    let inputs = Inputs::new(OP, inputs)?;
    require_inexact(OP, output)?;
    if tangents.len() != inputs.0.len() {
        let (tangents, inputs) = (tangents.len(), inputs.0.len());
        let reason = format!("each input needs one tangent, but there are {tangents} for {inputs}");
        return Err(Error::shape(OP, reason));
    }
    let pairs = tangents.iter().zip(&inputs.0);
    let tangents = pairs.map(|(tangent, input)| fitted(OP, tangent.as_ref(), input.array));
    let tangents: Vec<Array> = tangents.collect::<Result<_>>()?;
    // The backward pass is linear in its cotangent, so its own derivative by that is its transpose, which is the
    // forward pass. No factor of that is made from the dummy. It is not zero, which `cumprod`'s rule would let
    // absorb an infinite factor.
    let dummy = [output.ones_like().require_grad()];
    let transposed = inputs.derivatives([(output, dummy[0].clone())])?;
    Ok(Inputs::new(OP, &dummy)?.derivatives(transposed.iter().zip(tangents))?.remove(0))
}

/// The arrays by which to differentiate.
struct Inputs<'a>(Vec<TrackedInput<'a>>);

struct TrackedInput<'a> {
    array: &'a Array,
    /// The history of the node that it is this view of.
    trace: &'a Arc<Trace>,
    view: Layout,
}

impl<'a> Inputs<'a> {
    fn new(op: &'static str, arrays: &'a [impl AsRef<Array>]) -> Result<Self> {
        let mut inputs = Vec::with_capacity(arrays.len());
        for (position, array) in arrays.iter().map(AsRef::as_ref).enumerate() {
            let (trace, view) = require_tracked(op, &format!("input {position}"), array)?;
            if unview::may_overlap(&view) {
                let reason = format!(
                    "input {position} is a view that repeats elements; use `1 * &view` in its place throughout"
                );
                return Err(Error::Autodiff { op, reason });
            }
            inputs.push(TrackedInput { array, trace, view });
        }
        Ok(Self(inputs))
    }

    /// The tracked cotangent of each input, from some outputs and the cotangent of each.
    fn derivatives<'b>(
        &self,
        seeds: impl IntoIterator<Item = (&'b Array, Array)>,
    ) -> Result<Vec<Array>> {
        let goal = Goal::Inputs(self.0.iter().map(|input| input.trace.id).collect());
        let found = sweep(seeds, &goal)?;
        let derivative = |&TrackedInput { array, trace, view }: &TrackedInput<'_>| {
            let derivative = found
                .get(&trace.id)
                .map_or_else(|| array.zeros_like(), |whole| whole.seen_as(trace.layout, view));
            // A derivative that is constant has no history, but must still take `backward`.
            if derivative.is_tracked() { derivative } else { derivative.require_grad() }
        };
        Ok(self.0.iter().map(derivative).collect())
    }
}

/// A tangent or a cotangent, with the shape, dtype and device of its `array`.
fn fitted(op: &'static str, values: &Array, array: &Array) -> Result<Array> {
    let shape = array.layout().shape;
    Ok(array.accept_values(op, Input::of(values), shape)?.stretched(&shape))
}

/// An output need not be tracked, but must be of a dtype that could be.
fn require_inexact(op: &'static str, output: &Array) -> Result<()> {
    if output.dtype() != output.dtype().inexact() {
        require_tracked(op, "the output", output)?;
    }
    Ok(())
}

fn require_tracked<'a>(
    op: &'static str,
    what: &str,
    array: &'a Array,
) -> Result<(&'a Arc<Trace>, Layout)> {
    array.viewed_history().ok_or_else(|| {
        let reason = match array.dtype() {
            dtype if dtype != dtype.inexact() => {
                format!("{what} is {dtype}, and only float and complex arrays have derivatives")
            }
            _ => format!(
                "{what} is not tracked; call `require_grad` on an array that it is made from"
            ),
        };
        Error::Autodiff { op, reason }
    })
}
