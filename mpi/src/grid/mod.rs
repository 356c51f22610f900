//! One large array, of which each rank has a block.

mod file;
mod fourier;
mod halo;
mod parts;

use std::ops::Range;

use arrayfuse::{Array, DType, IntoShape, raw};

use crate::{
    error::{Error, Local, Result},
    exchange::{evaluate, gather_rows, redistribute, refuse_history},
    link::Call,
    partition::Partition,
    region::{Region, assemble, cut, cut_along, end_to_end, shape_of},
    world::World,
};

const MAX_AXES: usize = 3;

/// A shape of one to three axes, cut into a *block* for each rank. It holds no values, so one serves for many fields.
///
/// A rank's block of a field is an ordinary [`Array`] of the [`local_shape`](Self::local_shape). It may have further
/// axes after those, such as a vector's components, which are never cut.
///
/// ```
/// use arrayfuse::{Array, DType};
/// use arrayfuse_mpi::{Grid, World};
///
/// let grid = Grid::new(&World::init()?, [6, 5], [true, false])?;
/// let whole = Array::arange(30, DType::F32)?.reshape([6, 5])?;
/// let local = grid.scatter(&whole)?;
/// assert_eq!(local.shape(), grid.local_shape());
/// assert_eq!(grid.gather(&(2.0 * local))?, 2.0 * whole);
/// # Ok::<(), arrayfuse_mpi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Grid {
    world: World,
    partition: Partition,
    periodic: Vec<bool>,
    offset: Vec<usize>,
    local_shape: Vec<usize>,
}

impl Grid {
    /// Cuts `shape` so that the blocks have the least area between them. An axis is *periodic* if its two ends are
    /// neighbours, and otherwise *open*. Lengths need not divide: the first blocks along an axis then have one more.
    ///
    /// # Errors
    /// [`Error::Mismatch`] unless all ranks give the same arguments. [`Error::Failed`] unless there are one to three
    /// axes, each with a flag, and an element for every rank. [`Error::Left`].
    pub fn new(world: &World, shape: impl IntoShape, periodic: impl AsRef<[bool]>) -> Result<Self> {
        Self::cut(world, shape, periodic.as_ref(), |shape, periodic| {
            let ranks = world.size();
            let too_small =
                || format!("{shape:?} cannot be cut into {ranks} blocks; use fewer ranks");
            Ok(Partition::best(shape, periodic, ranks).ok_or_else(too_small)?)
        })
    }

    /// As [`new`](Self::new), with this many blocks along each axis.
    ///
    /// # Errors
    /// As [`new`](Self::new), and [`Error::Failed`] unless that makes one block for each rank.
    pub fn with_blocks(
        world: &World,
        shape: impl IntoShape,
        periodic: impl AsRef<[bool]>,
        blocks: impl AsRef<[usize]>,
    ) -> Result<Self> {
        Self::cut(world, shape, periodic.as_ref(), |shape, _| {
            let (parts, ranks) = (blocks.as_ref(), world.size());
            let fits =
                parts.len() == shape.len() && parts.iter().zip(shape).all(|(n, len)| n <= len);
            match fits && parts.iter().product::<usize>() == ranks {
                true => Ok(Partition { shape: shape.into(), parts: parts.into() }),
                false => {
                    Err(format!("{parts:?} does not cut {shape:?} into {ranks} blocks").into())
                }
            }
        })
    }

    fn cut(
        world: &World,
        shape: impl IntoShape,
        periodic: &[bool],
        choose: impl FnOnce(&[usize], &[bool]) -> Local<Partition>,
    ) -> Result<Self> {
        const OP: &str = "Grid::new";
        let partition = world.call(OP, String::new()).prepare(|| {
            let whole = Array::zeros(shape, DType::U8)?;
            let (shape, flags) = (whole.shape(), periodic.len());
            if !(1..=MAX_AXES).contains(&shape.len()) {
                return Err(format!("a grid has 1 to {MAX_AXES} axes, unlike {shape:?}").into());
            }
            if flags != shape.len() {
                return Err(
                    format!("{shape:?} needs a periodic flag for each axis, not {flags}").into()
                );
            }
            choose(shape, periodic)
        })?;
        let block = partition.block(world.rank());
        let (offset, local_shape) = block.iter().map(|range| (range.start, range.len())).unzip();
        let grid = Self {
            world: world.clone(),
            partition,
            periodic: periodic.into(),
            offset,
            local_shape,
        };
        world.call(OP, format!("for {}", grid.describe())).agree(Ok(()))?;
        Ok(grid)
    }

    /// The shape of the whole.
    pub fn shape(&self) -> &[usize] {
        &self.partition.shape
    }

    /// How many blocks there are along each axis. The ranks have them in row-major order.
    pub fn blocks(&self) -> &[usize] {
        &self.partition.parts
    }

    /// The shape of this rank's block.
    pub fn local_shape(&self) -> &[usize] {
        &self.local_shape
    }

    /// The position in the whole of this rank's first element.
    pub fn offset(&self) -> &[usize] {
        &self.offset
    }

    /// Each rank's block of rank 0's array. Those of the others give only the shape and dtype, and are not evaluated.
    ///
    /// # Errors
    /// [`Error::Failed`] if its first axes are not the grid's, and as [`World::all_sum`].
    pub fn scatter(&self, whole: &Array) -> Result<Array> {
        let call = self.begin("scatter", whole, self.shape(), "")?;
        let is_root = self.world.rank() == 0;
        call.prepare(|| if is_root { evaluate(whole) } else { Ok(()) })?;
        let mut from = vec![vec![0..0; self.shape().len()]; self.world.size()];
        from[0] = self.shape().iter().map(|&len| 0..len).collect();
        let block = redistribute(&call, whole, &from, &self.partition.blocks())?;
        call.agree(alone(block).map_err(Into::into))
    }

    /// This rank's block of its own array. It is not collective.
    ///
    /// Of an elementwise formula or random numbers that have not been read before, only the block is computed. So every
    /// rank can write a field that none has room for. What two calls share is computed whole, as is the input of a `roll`
    /// or an `assign`. For those, take the blocks of the coordinates or the noise first, and compute on them.
    ///
    /// # Errors
    /// [`Error::Failed`] on this rank alone if the array's first axes are not the grid's or it is tracked, and
    /// [`Error::Array`] if it cannot be evaluated.
    pub fn block_of(&self, whole: &Array) -> Result<Array> {
        self.check(whole, self.shape()).map_err(|cause| self.refusal("block_of", cause))?;
        Ok(alone(cut(whole, &self.block())?)?)
    }

    /// The whole array, on every rank.
    ///
    /// # Errors
    /// [`Error::Failed`] if a rank's array is not of its local shape, and as [`World::all_sum`].
    pub fn gather(&self, local: &Array) -> Result<Array> {
        let call = self.begin("gather", local, self.local_shape(), "")?;
        let items =
            call.prepare(|| evaluate(local).and_then(|()| Ok(local.reshape([local.len()])?)))?;
        let blocks = self.partition.blocks();
        let len = |block| shape_of(block, local).iter().product();
        let lengths: Vec<usize> = blocks.iter().map(len).collect();
        let all = gather_rows(&call, &items, &lengths)?;
        let piece = |(block, place): (Region, Range<usize>)| {
            let shape = shape_of(&block, local);
            Ok((block, cut_along(&all, 0, place)?.reshape(shape)?))
        };
        let pieces = blocks.into_iter().zip(end_to_end(&lengths)).map(piece);
        Ok(assemble(&pieces.collect::<Result<Vec<_>>>()?)?)
    }

    fn block(&self) -> Region {
        self.partition.block(self.world.rank())
    }

    /// Starts a collective call on an array whose first axes must be `expected`. `terms` has its other arguments.
    fn begin(
        &self,
        op: &'static str,
        x: &Array,
        expected: &[usize],
        terms: &str,
    ) -> Result<Call<'_>> {
        let further = match x.shape().get(expected.len()..) {
            None | Some([]) => String::new(),
            Some(further) => format!(" {further:?}"),
        };
        let terms = format!("on {}{further}{terms}, for {}", x.dtype(), self.describe());
        let call = self.world.call(op, terms);
        call.prepare(|| self.check(x, expected))?;
        Ok(call)
    }

    fn check(&self, x: &Array, expected: &[usize]) -> Local<()> {
        refuse_history(x)?;
        starts_with(x.shape(), expected)
    }

    /// The error of a call that is not collective.
    fn refusal(&self, op: &str, cause: impl ToString) -> Error {
        Error::Failed { op: op.into(), rank: self.world.rank(), cause: cause.to_string() }
    }

    fn describe(&self) -> String {
        let (shape, blocks, periodic) = (self.shape(), self.blocks(), &self.periodic);
        format!("a grid of {shape:?} in {blocks:?} blocks, periodic {periodic:?}")
    }
}

fn starts_with(shape: &[usize], expected: &[usize]) -> Local<()> {
    match shape.starts_with(expected) {
        true => Ok(()),
        false => {
            Err(format!("the array has shape {shape:?}, but the grid needs {expected:?}").into())
        }
    }
}

/// A block in memory of its own, so that the whole can be freed, or never be computed.
fn alone(mut block: Array) -> arrayfuse::Result<Array> {
    raw::lock(&mut block)?;
    Ok(block)
}
