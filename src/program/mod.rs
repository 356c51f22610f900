//! Programs: a closure over named parameters, compiled once and evaluated many times.

mod compiled;
mod dim;
mod inference;
mod signature;

use std::{fmt, ops::Index, sync::Arc};

use rustc_hash::FxHashMap;

pub use compiled::CompiledProgram;
pub use dim::Dim;
use signature::{Parameter, Signature};

use crate::{
    array::Array,
    device::Device,
    dtype::DType,
    error::{Error, Result},
    exec::recording,
    origin,
};

type Body = dyn Fn(&Parameters) -> Result<Vec<Array>> + Send + Sync;

/// A function from named arrays to arrays, whose lengths may vary within declared ranges.
///
/// Its closure is called on placeholders that have shapes but no values: to find the output
/// shapes, and then once for each new set of lengths. A repeat evaluation replays the kernels that
/// this planned, and builds no graph.
///
/// ```
/// use arrayfuse::{Array, DType, Device, Dim, Program};
///
/// let batch = Dim::range(1, 512).named("batch");
/// let program = Program::builder()
///     .parameter("x", DType::F32, [batch.clone(), Dim::fixed(2)])
///     .build(|p| Ok(vec![p["x"].norm(1)?]))?;
/// assert_eq!(program.output_shapes(), [[batch]]);
///
/// let compiled = program.compile(&Device::current())?;
/// let outputs = compiled.eval(&[("x", &Array::from([[3.0f32, 4.0]]))])?;
/// assert_eq!(outputs[0].to_vec::<f32>()?, [5.0]);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
#[derive(Clone)]
pub struct Program(Arc<Definition>);

struct Definition {
    signature: Signature,
    body: Box<Body>,
    output_shapes: Vec<Vec<Dim>>,
}

/// Declares a [`Program`]'s parameters.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ProgramBuilder {
    parameters: Vec<Parameter>,
}

/// The placeholders that a program's closure is given. Index it by name: `p["x"]`.
pub struct Parameters {
    placeholders: Vec<(Arc<str>, Array)>,
    positions: Arc<FxHashMap<Arc<str>, usize>>,
}

impl Program {
    /// Starts a program with no parameters.
    pub fn builder() -> ProgramBuilder {
        ProgramBuilder::default()
    }

    /// Each output's axes. One that always has a parameter's length has that parameter's [`Dim`];
    /// any other has the range of lengths that was seen at the ends of the parameters' ranges.
    /// Lengths inside those ranges may give an output a length outside it.
    pub fn output_shapes(&self) -> &[Vec<Dim>] {
        &self.0.output_shapes
    }

    /// Compiles the kernels for the optimal lengths, and for the ends of ranges that have none.
    ///
    /// # Errors
    /// [`Error::Device`] if the device cannot be used, or the closure captures an array on another.
    pub fn compile(&self, device: &Device) -> Result<CompiledProgram> {
        CompiledProgram::new(self.clone(), device.clone())
    }
}

impl ProgramBuilder {
    /// Adds a parameter. An empty list of dims makes it a scalar.
    pub fn parameter(
        mut self,
        name: impl AsRef<str>,
        dtype: DType,
        dims: impl IntoIterator<Item = Dim>,
    ) -> Self {
        self.parameters.push(Parameter {
            name: name.as_ref().into(),
            dtype,
            dims: dims.into_iter().collect(),
        });
        self
    }

    /// Finishes the program, and works out its output shapes.
    ///
    /// `body` may use any operation, `backward` included, but may not read values. It should do
    /// the same each time that it is called with the same shapes.
    ///
    /// # Errors
    /// [`Error::Program`] for a repeated name, an impossible [`Dim`], a read inside `body` or a draw
    /// from an [`Rng`](crate::Rng) that it captures; and any error that `body` meets at the least,
    /// the greatest or the optimal lengths. A mismatch in an operator is returned too, and does not panic.
    pub fn build(
        self,
        body: impl Fn(&Parameters) -> Result<Vec<Array>> + Send + Sync + 'static,
    ) -> Result<Program> {
        let mut definition = Definition {
            signature: Signature::new(self.parameters)?,
            body: Box::new(body),
            output_shapes: Vec::new(),
        };
        let infer = |device: &Device| {
            inference::output_shapes(&definition.signature, |lengths| {
                Ok(definition.record(device, lengths)?.1)
            })
        };
        let is_misplaced = |shapes: &Result<_>| matches!(shapes, Err(Error::Device { .. }));
        let mut shapes = infer(&Device::current());
        if is_misplaced(&shapes) {
            // Shapes are the same everywhere, so record wherever the captured arrays are.
            shapes = Device::opened()
                .iter()
                .map(infer)
                .find(|shapes| !is_misplaced(shapes))
                .unwrap_or(shapes);
        }
        definition.output_shapes = shapes?;
        Ok(Program(Arc::new(definition)))
    }
}

impl Definition {
    /// The placeholders and the outputs, with each of the signature's variables at its length.
    fn record(&self, device: &Device, lengths: &[usize]) -> Result<(Parameters, Vec<Array>)> {
        let parameters = Parameters {
            placeholders: self.signature.placeholders(device, lengths)?,
            positions: self.signature.positions.clone(),
        };
        let _origin = origin::leave();
        let outputs = device.scope(|| recording::record(|| (self.body)(&parameters)))?;
        Ok((parameters, outputs))
    }
}

/// An unknown name ends the closure with an [`Error::Program`].
impl Index<&str> for Parameters {
    type Output = Array;

    #[track_caller]
    fn index(&self, name: &str) -> &Array {
        match self.positions.get(name) {
            Some(&position) => &self.placeholders[position].1,
            None => recording::fail(Error::program(format!(
                "there is no parameter {name:?}, only {self:?}"
            ))),
        }
    }
}

impl fmt::Debug for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.placeholders.iter().map(|(name, _)| name)).finish()
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program")
            .field("parameters", &self.0.signature.parameters)
            .field("output_shapes", &self.0.output_shapes)
            .finish_non_exhaustive()
    }
}
