//! What a key selects.

use arrayfuse::{Array, DType, MAX_RANK};
use pyo3::{
    prelude::*,
    types::{PyBool, PyEllipsis, PyInt, PyList, PySlice, PyTuple},
};
use smallvec::SmallVec;

use super::advanced::{List, Lists};
use crate::{
    array::{Handle, Scalar},
    error::{Result, fail},
    operand::value_of,
    window::Window,
};

pub struct Selection {
    /// What the basic items leave. If there are `lists`, the axes that they index are side by side.
    pub window: Window,
    pub lists: Option<Lists>,
    /// Whether an integer was given for each axis, and nothing else.
    pub is_element: bool,
}

enum Item<'py> {
    Integer(isize),
    Slice(Bound<'py, PySlice>),
    NewAxis,
    Ellipsis,
    /// Integers or a mask.
    Array(Array),
}

impl<'py> Item<'py> {
    #[inline]
    fn of(item: &Bound<'py, PyAny>, array: &Handle) -> Result<Self> {
        if let Ok(slice) = item.cast_exact::<PySlice>() {
            return Ok(Self::Slice(slice.clone()));
        } else if item.is_none() {
            return Ok(Self::NewAxis);
        } else if item.is_exact_instance_of::<PyEllipsis>() {
            return Ok(Self::Ellipsis);
        }
        // Of ours, a scalar is an integer, and an array with no axes is a list.
        let is_integer = item.is_exact_instance_of::<PyInt>()
            || match Handle::of(item) {
                Some(own) => Scalar::is(item) && own.dtype().is_integer(),
                None => {
                    !item.is_instance_of::<PyBool>()
                        && item.hasattr("__index__")?
                        && !item.hasattr("__len__")?
                }
            };
        if is_integer {
            return match item.extract::<isize>() {
                Err(error)
                    if error.is_instance_of::<pyo3::exceptions::PyOverflowError>(item.py()) =>
                {
                    fail!(PyIndexError, "cannot fit {item} into an index-sized integer")
                }
                outcome => Ok(Self::Integer(outcome?)),
            };
        }
        let is_sequence = item.is_instance_of::<PyList>() || item.is_instance_of::<PyTuple>();
        match value_of(item, None, &array.cell.device) {
            Ok(list) if list.dtype().is_integer() || list.dtype() == DType::Bool => {
                Ok(Self::Array(list))
            }
            Ok(list) if list.is_empty() && is_sequence => Ok(Self::Array(list.cast(DType::I64))),
            Err(failure)
                if !failure.0.is_instance_of::<pyo3::exceptions::PyTypeError>(item.py()) =>
            {
                Err(failure)
            }
            _ => fail!(
                PyIndexError,
                "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and integer or boolean \
                 arrays are valid indices"
            ),
        }
    }

    /// How many of the array's axes it uses up.
    fn axes(&self) -> usize {
        match self {
            Self::NewAxis | Self::Ellipsis => 0,
            Self::Array(mask) if mask.dtype() == DType::Bool => mask.ndim(),
            _ => 1,
        }
    }
}

impl Selection {
    pub fn of(array: &Handle, key: &Bound<'_, PyAny>) -> Result<Self> {
        let mut items = SmallVec::<[Item<'_>; 4]>::new();
        match key.cast::<PyTuple>() {
            Ok(tuple) => {
                for item in tuple.iter_borrowed() {
                    items.push(Item::of(&item, array)?);
                }
            }
            Err(_) => items.push(Item::of(key, array)?),
        }
        let (whole, used) = (array.window(), items.iter().map(Item::axes).sum::<usize>());
        let rank = whole.shape.len();
        if used > rank {
            fail!(
                PyIndexError,
                "too many indices for array: array is {rank}-dimensional, but {used} were indexed"
            );
        }
        if items.iter().filter(|item| matches!(item, Item::Ellipsis)).count() > 1 {
            fail!(PyIndexError, "an index can only have a single ellipsis ('...')");
        }

        // Beside a list, an integer counts as one. The lists' axes stay in their place only if they are neighbours.
        let is_listed = |item: &Item<'_>| matches!(item, Item::Integer(_) | Item::Array(_));
        let is_element = used == rank && items.iter().all(|item| matches!(item, Item::Integer(_)));
        let are_neighbours = !items
            .iter()
            .skip_while(|it| !is_listed(it))
            .skip_while(|it| is_listed(it))
            .any(is_listed);

        let (mut window, mut offset) = (Window::default(), whole.offset as isize);
        let (mut axes, mut lists, mut place) = (whole.axes().enumerate(), Vec::new(), None);
        for item in &items {
            if is_listed(item) {
                place.get_or_insert(window.shape.len());
            }
            let mut next = || axes.next().expect("the axes have been counted");
            match *item {
                Item::Integer(index) => {
                    let (axis, (len, stride)) = next();
                    let position = if index < 0 { index + len as isize } else { index };
                    if !(0..len as isize).contains(&position) {
                        fail!(
                            PyIndexError,
                            "index {index} is out of bounds for axis {axis} with size {len}"
                        );
                    }
                    offset += position * stride;
                }
                Item::Slice(ref slice) => {
                    let (_, (len, stride)) = next();
                    let taken = slice.indices(len as isize)?;
                    offset += if taken.slicelength > 0 { taken.start * stride } else { 0 };
                    window.push(
                        taken.slicelength,
                        if taken.slicelength > 1 { stride * taken.step } else { stride },
                    );
                }
                Item::NewAxis => window.push(1, 0),
                Item::Ellipsis => (used..rank)
                    .map(|_| next().1)
                    .for_each(|(len, stride)| window.push(len, stride)),
                Item::Array(ref list) => {
                    let first = window.shape.len();
                    for own in 0..item.axes() {
                        let (axis, (len, stride)) = next();
                        let taken =
                            if list.dtype() == DType::Bool { list.shape()[own] } else { len };
                        // NumPy lets a mask's empty axis stand for one of any length.
                        if taken != len && taken != 0 {
                            fail!(
                                PyIndexError,
                                "boolean index did not match indexed array along axis {axis}; size of axis is {len} \
                                 but size of corresponding boolean axis is {taken}"
                            );
                        }
                        window.push(taken, stride);
                    }
                    lists.push(List { entries: list.clone(), axes: first..window.shape.len() });
                }
            }
        }
        axes.for_each(|(_, (len, stride))| window.push(len, stride));
        window.offset = if window.len() == 0 { 0 } else { offset as usize };
        if window.shape.len() > MAX_RANK {
            fail!(PyIndexError, "arrayfuse supports at most {MAX_RANK} dimensions");
        }
        if lists.is_empty() {
            return Ok(Self { window, lists: None, is_element });
        }
        let (window, lists) =
            Lists::together(&window, lists, place.filter(|_| are_neighbours).unwrap_or(0));
        Ok(Self { window, lists: Some(lists), is_element })
    }
}
