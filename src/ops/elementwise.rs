//! How elementwise operations promote, broadcast and lay out their operands.

use std::sync::Arc;

use super::{formulas, power};
use crate::{
    array::{Array, Input, Operand, checked_shape, common_device},
    dtype::{DType, Kind, Scalar},
    error::{Error, Result},
    exec::recording,
    graph::Primitive,
    kernel::{BinaryOp, UnaryOp},
    layout::{Layout, Shape, broadcast_shapes},
    origin,
};

impl Array {
    /// Converts each element to `dtype`, rounding once.
    ///
    /// As with Rust's `as`, integers wrap, and floats truncate and saturate to integers with NaN
    /// as 0. Complex numbers lose their imaginary part. `Bool` is "not equal to zero".
    ///
    /// ```
    /// use arrayfuse::{Array, DType};
    ///
    /// let x = Array::from([-1.9f32, 300.7, f32::NAN]);
    /// assert_eq!(x.cast(DType::U8).to_vec::<u8>()?, [0, 255, 0]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    #[track_caller]
    pub fn cast(&self, dtype: DType) -> Self {
        let _origin = origin::enter();
        self.clone().into_dtype(dtype)
    }

    /// Applies `op` to each element.
    ///
    /// # Errors
    /// [`Error::DType`] if `op` has no meaning for this dtype.
    #[track_caller]
    pub fn try_unary(&self, op: UnaryOp) -> Result<Self> {
        let _origin = origin::enter();
        use UnaryOp::{Abs, Ceil, Conj, Floor, Imag, Neg, Real, Relu, Round, Sign, Trunc};
        let dtype = match (op, self.dtype()) {
            (_, dtype) if op.takes(dtype) => dtype,
            (_, dtype) if dtype.kind() > *op.kinds().end() => {
                return Err(refusal(op.name(), dtype));
            }
            (Neg | Sign, dtype) => return Err(refusal(op.name(), dtype)),
            (Round, DType::Bool) => DType::F64,
            (Abs | Relu | Floor | Ceil | Round | Trunc | Real | Conj, _) => return Ok(self.clone()),
            (Imag, dtype) => return Ok(self.replaced_by(Scalar::integer(0, dtype))),
            _ => lowest_dtype(*op.kinds().start()),
        };
        let layout = result_layout(op.name(), [&Input::of(self)])?;
        if op.is_composed() {
            return Ok(formulas::unary(op, &self.cast(dtype), *layout));
        }
        Ok(Self::from_primitive(
            Primitive::Unary(op),
            [self.cast(dtype)],
            op.result_dtype(dtype),
            layout,
        ))
    }

    /// Applies `op` to each pair of elements, with this array on the left.
    ///
    /// ```
    /// use arrayfuse::{Array, BinaryOp, Error};
    ///
    /// let (x, y) = (Array::from([1, 2]), Array::from([1, 2, 3]));
    /// assert!(matches!(x.try_binary(BinaryOp::Add, &y), Err(Error::Shape { .. })));
    /// ```
    ///
    /// # Errors
    /// [`Error::Shape`] if the shapes do not broadcast, [`Error::Device`] if the devices differ,
    /// and [`Error::DType`] if there is no common dtype that `op` takes, or a scalar does not fit it.
    #[track_caller]
    pub fn try_binary(&self, op: BinaryOp, operand: impl Operand) -> Result<Self> {
        let _origin = origin::enter();
        binary(op, Input::of(self), Input::of(operand))
    }

    /// Takes `if_true` where this `Bool` array is true, and `if_false` elsewhere.
    ///
    /// # Errors
    /// As [`try_binary`](Self::try_binary), and [`Error::DType`] if this array is not `Bool`.
    #[track_caller]
    pub fn try_select(&self, if_true: impl Operand, if_false: impl Operand) -> Result<Self> {
        let _origin = origin::enter();
        select(self, Input::of(if_true), Input::of(if_false))
    }

    /// `value` everywhere. Unlike a constant, it fails to be read whenever this array does.
    pub(crate) fn replaced_by(&self, value: Scalar) -> Self {
        let layout = self.dense_layout();
        let [always, value] =
            [Scalar::new(true), value].map(|scalar| Self::constant(scalar, self.device(), layout));
        let dtype = value.dtype();
        Self::from_primitive(Primitive::Select, [always, value, self.cast(dtype)], dtype, layout)
    }

    /// The same values, which also fail to be read whenever one of `unused` does. It is for a short cut that
    /// needs no element of those operands, and must still pass on a bad index or an unsuitable matrix.
    pub(crate) fn passing_on_failures(self, unused: &[&Self]) -> Result<Self> {
        unused.iter().try_fold(self, |result, operand| {
            let nothing = operand.detach().with_layout(Layout::row_major(Shape::from_iter([0])));
            nothing.any(0)?.try_select(false, result)
        })
    }
}

pub(super) fn binary(op: BinaryOp, lhs: Input, rhs: Input) -> Result<Array> {
    let name = op.name();
    let device = common_device(name, [&lhs, &rhs])?;
    let layout = result_layout(name, [&lhs, &rhs])?;
    let (op, dtype) = match (op, lhs.promote(name, &rhs)?) {
        (_, dtype) if op.takes(dtype) => (op, dtype),
        (BinaryOp::Add, DType::Bool) => (BinaryOp::BitOr, DType::Bool),
        (BinaryOp::Mul, DType::Bool) => (BinaryOp::BitAnd, DType::Bool),
        (_, dtype) if op == BinaryOp::Sub || dtype.kind() > *op.kinds().end() => {
            return Err(refusal(name, dtype));
        }
        _ => (op, lowest_dtype(*op.kinds().start())),
    };
    if let (Input::Array(array), Some(beyond)) = (&lhs, rhs.misfit(dtype))
        && let Some(verdict) = compare_with_misfit(op, beyond)
    {
        return Ok(array.replaced_by(Scalar::new(verdict)));
    }
    lhs.check_fit(name, dtype)?;
    rhs.check_fit(name, dtype)?;
    let inputs =
        [lhs.spread_over(dtype, &device, &layout), rhs.spread_over(dtype, &device, &layout)];
    if op.is_composed(dtype) {
        return Ok(formulas::binary(op, inputs.each_ref(), *layout));
    }
    if op == BinaryOp::Pow
        && let Some(power) = power::by_formula(&inputs[0], &inputs[1], *layout)
    {
        return Ok(power);
    }
    Ok(Array::from_primitive(Primitive::Binary(op), inputs, op.result_dtype(dtype), layout))
}

fn select(condition: &Array, if_true: Input, if_false: Input) -> Result<Array> {
    const OP: &str = "select";
    if condition.dtype() != DType::Bool {
        return Err(Error::dtype(
            OP,
            format!("the condition is {}, not Bool; compare or cast it first", condition.dtype()),
        ));
    }
    let condition = Input::of(condition);
    let device = common_device(OP, [&condition, &if_true, &if_false])?;
    let layout = result_layout(OP, [&condition, &if_true, &if_false])?;
    let dtype = if_true.promote(OP, &if_false)?;
    if_true.check_fit(OP, dtype)?;
    if_false.check_fit(OP, dtype)?;
    let spread = |input: Input, dtype| input.spread_over(dtype, &device, &layout);
    let inputs = [spread(condition, DType::Bool), spread(if_true, dtype), spread(if_false, dtype)];
    Ok(Array::from_primitive(Primitive::Select, inputs, dtype, layout))
}

/// The shape that the inputs stretch to, in the stride order of the first that already has it.
/// Constants have no say.
fn result_layout<const N: usize>(op: &'static str, inputs: [&Input; N]) -> Result<Arc<Layout>> {
    let mut arrays = inputs.into_iter().filter_map(Input::as_array);
    let has_a_say = |array: &&Array| array.node().constant.is_none();
    let is_shaped = |array: &Array, shape: &[usize]| array.shape().iter().eq(shape);
    // Most often nothing is stretched but scalars.
    if let Some(model) = arrays.clone().find(has_a_say)
        && arrays.clone().all(|array| is_shaped(array, model.shape()))
    {
        return Ok(model.shared_dense_layout());
    }
    let shape = common_shape(op, inputs.map(Input::shape))?;
    let model = arrays.find(|array| has_a_say(array) && is_shaped(array, &shape));
    Ok(model.map_or_else(|| Layout::row_major(shape).into(), Array::shared_dense_layout))
}

fn common_shape<const N: usize>(op: &'static str, shapes: [Shape; N]) -> Result<Shape> {
    let Some(common) = shapes.into_iter().try_fold(Shape::new(), broadcast_shapes) else {
        let listed = shapes.map(|shape| format!("{shape:?}")).join(" and ");
        return Err(Error::shape(op, format!("shapes {listed} do not broadcast together")));
    };
    checked_shape(op, &common)
}

/// How every element compares with an integer beyond its dtype's range, if `op` is a comparison.
fn compare_with_misfit(op: BinaryOp, beyond: i128) -> Option<bool> {
    match op {
        BinaryOp::Equal => Some(false),
        BinaryOp::NotEqual => Some(true),
        BinaryOp::Less | BinaryOp::LessEqual => Some(beyond > 0),
        BinaryOp::Greater | BinaryOp::GreaterEqual => Some(beyond < 0),
        _ => None,
    }
}

/// Where operands go whose kind is too low for an operation that starts at `kind`.
fn lowest_dtype(kind: Kind) -> DType {
    if kind == Kind::Integer { DType::I8 } else { DType::F64 }
}

fn refusal(op: &'static str, dtype: DType) -> Error {
    Error::dtype(op, format!("{dtype} is not supported; cast the operands first"))
}

/// The panicking form of an elementwise operation.
#[inline]
#[track_caller]
pub(super) fn or_panic(result: Result<Array>) -> Array {
    match result {
        Ok(array) => array,
        Err(error) => recording::fail(error),
    }
}
