//! A program's parameters, and matching arguments to them.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Dim;
use crate::{
    array::{Array, checked_shape},
    device::Device,
    dtype::DType,
    error::{Error, Result},
    graph::Node,
    layout::Layout,
};

#[derive(Clone, Debug)]
pub(super) struct Parameter {
    pub name: Arc<str>,
    pub dtype: DType,
    pub dims: Vec<Dim>,
}

pub(super) struct Signature {
    pub parameters: Vec<Parameter>,
    /// Each parameter's position, by name.
    pub positions: Arc<FxHashMap<Arc<str>, usize>>,
    /// One for each length that is chosen on its own: tied axes share theirs.
    pub variables: Vec<Dim>,
    /// The variable behind each axis of each parameter.
    axes: Vec<Vec<usize>>,
}

impl Signature {
    pub(super) fn new(parameters: Vec<Parameter>) -> Result<Self> {
        let (mut variables, mut axes) = (Vec::new(), Vec::new());
        let mut positions = FxHashMap::default();
        for (position, Parameter { name, dims, .. }) in parameters.iter().enumerate() {
            if positions.insert(name.clone(), position).is_some() {
                return Err(Error::program(format!("parameter {name:?} is declared twice")));
            }
            let declare = |(axis, dim)| {
                declare(&mut variables, dim).map_err(|why| {
                    Error::program(format!("dim {axis} of parameter {name:?} is {dim}, {why}"))
                })
            };
            axes.push(dims.iter().enumerate().map(declare).collect::<Result<_>>()?);
        }
        Ok(Self { parameters, positions: Arc::new(positions), variables, axes })
    }

    /// A row-major array with no values for each parameter, given each variable's length.
    pub(super) fn placeholders(
        &self,
        device: &Device,
        lengths: &[usize],
    ) -> Result<Vec<(Arc<str>, Array)>> {
        let placeholder = |(Parameter { name, dtype, .. }, axes): (&Parameter, &Vec<usize>)| {
            let shape: Vec<usize> = axes.iter().map(|&variable| lengths[variable]).collect();
            let shape = checked_shape("its shape", &shape)
                .map_err(|error| Error::program(format!("parameter {name:?}: {error}")))?;
            let layout = Layout::row_major(shape);
            Ok((
                name.clone(),
                Array::from_parts(
                    Node::parameter(name.clone(), *dtype, device.clone(), layout),
                    layout,
                    None,
                ),
            ))
        };
        self.parameters.iter().zip(&self.axes).map(placeholder).collect()
    }

    /// The arguments in the parameters' order, and each variable's length.
    pub(super) fn bind<'a>(
        &self,
        arguments: impl Iterator<Item = (&'a str, &'a Array)>,
    ) -> Result<(Vec<&'a Array>, Vec<usize>)> {
        let mut given = vec![None; self.parameters.len()];
        for (name, array) in arguments {
            let Some(&position) = self.positions.get(name) else {
                let names: Vec<_> =
                    self.parameters.iter().map(|parameter| &parameter.name).collect();
                return Err(Error::program(format!(
                    "there is no parameter {name:?}, only {names:?}"
                )));
            };
            if given[position].replace(array).is_some() {
                return Err(Error::program(format!("parameter {name:?} is given twice")));
            }
        }
        // Each variable's length, with the parameter and the axis that set it.
        let mut chosen: Vec<Option<(usize, &str, usize)>> = vec![None; self.variables.len()];
        let mut arrays = Vec::with_capacity(given.len());
        for ((parameter, variables), array) in self.parameters.iter().zip(&self.axes).zip(given) {
            let name = &*parameter.name;
            let array =
                array.ok_or_else(|| Error::program(format!("parameter {name:?} is missing")))?;
            parameter.admit(array)?;
            for (axis, (&len, &variable)) in array.shape().iter().zip(variables).enumerate() {
                let (tied_len, tied_name, tied_axis) =
                    *chosen[variable].get_or_insert((len, name, axis));
                if tied_len != len {
                    let dim = &parameter.dims[axis];
                    return Err(Error::program(format!(
                        "dim {axis} of parameter {name:?} ({dim}) has length {len}, but is tied to dim {tied_axis} of {tied_name:?}, which has length {tied_len}"
                    )));
                }
            }
            arrays.push(array);
        }
        Ok((arrays, chosen.into_iter().flatten().map(|(len, ..)| len).collect()))
    }
}

impl Parameter {
    fn admit(&self, array: &Array) -> Result<()> {
        let Self { name, dtype, dims } = self;
        let misfit =
            array.shape().iter().zip(dims).position(|(len, dim)| !dim.lengths().contains(len));
        let reason = match misfit {
            _ if array.dtype() != *dtype => {
                format!("parameter {name:?} must be {dtype}, not {}", array.dtype())
            }
            _ if array.ndim() != dims.len() => {
                format!(
                    "parameter {name:?} must have rank {} and shape {dims:?}, not rank {} and shape {:?}",
                    dims.len(),
                    array.ndim(),
                    array.shape()
                )
            }
            Some(axis) => format!(
                "dim {axis} of parameter {name:?} must be {}, not {}",
                dims[axis],
                array.shape()[axis]
            ),
            None => return Ok(()),
        };
        Err(Error::program(reason))
    }
}

/// The variable for `dim`: a new one, or the one of its name, narrowed to what both allow.
fn declare(variables: &mut Vec<Dim>, dim: &Dim) -> Result<usize, String> {
    if dim.min > dim.max {
        return Err("which allows no length".into());
    }
    if let Some(optimal) = dim.optimals.iter().find(|optimal| !dim.lengths().contains(optimal)) {
        return Err(format!("whose optimal {optimal} is out of range"));
    }
    let tied = |name| variables.iter().position(|known| known.name() == Some(name));
    let Some(position) = dim.name().and_then(tied) else {
        variables.push(dim.clone());
        return Ok(variables.len() - 1);
    };
    let known = &variables[position];
    let both = Dim { min: known.min.max(dim.min), max: known.max.min(dim.max), ..known.clone() };
    if both.min > both.max {
        return Err(format!("which shares no length with the earlier {known}"));
    }
    let allowed = both.lengths();
    variables[position] = both.optimals(
        known.optimals.iter().chain(&dim.optimals).copied().filter(|len| allowed.contains(len)),
    );
    Ok(position)
}
