//! The ranks of a job, and their collectives.

use std::{fmt, rc::Rc, slice};

use arrayfuse::{Array, Axis, Device, SliceItem};
use mpi::topology::SimpleCommunicator;

use crate::{
    error::{Local, Result},
    exchange::{evaluate, exchange, gather_rows, refuse_history},
    link::{self, Call, Link},
    reduce::{self, Fold, all_reduce},
    region::{cut_along, joined, resized, share, swapped},
};

/// The ranks of a job. A clone is another handle to the same world, which stays on the thread that made it.
///
/// The first world of a process gives it a share of its host. The ranks there take its GPUs in turn and divide
/// its cores, and new arrays go to [`device`](Self::device).
///
/// ```
/// use arrayfuse::Array;
/// use arrayfuse_mpi::World;
///
/// let world = World::init()?;
/// let ranks = world.all_gather(&Array::from([world.rank() as i32]), 0)?;
/// assert_eq!(ranks.len(), world.size());
/// assert_eq!(world.all_sum(&Array::scalar(1.0))?.item::<f64>()?, world.size() as f64);
/// # Ok::<(), arrayfuse_mpi::Error>(())
/// ```
///
/// A collective takes any dtype and layout, and its result is on its argument's device. It refuses a tracked array,
/// since derivatives do not pass between ranks. If a panic drops the world, the whole job ends.
#[derive(Clone)]
pub struct World(Rc<Link>);

impl World {
    /// All the ranks that the launcher started, or this process alone if there was none. It is collective.
    ///
    /// It starts MPI unless that is running, and MPI then ends with the process. A status other than 0 ends the whole job.
    ///
    /// # Errors
    /// [`Error::Init`](crate::Error::Init) if MPI has ended, or belongs to another thread.
    pub fn init() -> Result<Self> {
        link::with_mpi(|| Self::from(SimpleCommunicator::world()))
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.0.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// This rank's GPU, or the CPU if there is none. `ARRAYFUSE_DEVICE` may name another.
    pub fn device(&self) -> Device {
        self.0.device.clone()
    }

    /// Whether MPI says that it can use a GPU's memory. If not, a GPU's arrays travel by way of the host's.
    pub fn is_cuda_aware(&self) -> bool {
        self.0.is_cuda_aware()
    }

    /// The sum of the ranks' arrays, element by element, in the dtype that [`Array::sum`] gives.
    ///
    /// Floats are added in double precision and in a fixed order, so every rank gets the same bits in every run.
    ///
    /// # Errors
    /// [`Error::Mismatch`](crate::Error::Mismatch) unless all have one shape and dtype,
    /// [`Error::Failed`](crate::Error::Failed) or [`Error::Left`](crate::Error::Left).
    pub fn all_sum(&self, x: &Array) -> Result<Array> {
        self.all_reduce("all_sum", x, reduce::sum)
    }

    /// The least of the ranks' values for each element; NaN if any is.
    ///
    /// # Errors
    /// As [`all_sum`](Self::all_sum).
    pub fn all_min(&self, x: &Array) -> Result<Array> {
        self.all_reduce("all_min", x, |rows| rows.min(0))
    }

    /// The greatest of the ranks' values for each element; NaN if any is.
    ///
    /// # Errors
    /// As [`all_sum`](Self::all_sum).
    pub fn all_max(&self, x: &Array) -> Result<Array> {
        self.all_reduce("all_max", x, |rows| rows.max(0))
    }

    /// The array of rank `root`. Those of the others give only the shape and dtype, and are not evaluated.
    ///
    /// # Errors
    /// As [`all_sum`](Self::all_sum), and if there is no such rank.
    pub fn broadcast(&self, x: &Array, root: usize) -> Result<Array> {
        let call = self.call("broadcast", format!("on {} from rank {root}", describe(x, None)));
        call.prepare(|| match self.size() {
            size if root >= size => Err(format!("there is no rank {root} among {size}").into()),
            _ if root == self.rank() => evaluate(x),
            _ => refuse_history(x),
        })?;
        if root == self.rank() {
            call.carry(x, slice::from_ref(x), &[], |wire, own, _| wire.broadcast(own[0], root))?;
            return Ok(x.clone());
        }
        let shape = [x.shape().to_vec()];
        Ok(call.carry(x, &[], &shape, |wire, _, room| wire.broadcast(room[0], root))?.remove(0))
    }

    /// The ranks' arrays, joined along `axis` in the order of the ranks. Their lengths along it may differ.
    ///
    /// # Errors
    /// As [`all_sum`](Self::all_sum), and if there is no such axis.
    pub fn all_gather(&self, x: &Array, axis: impl Axis) -> Result<Array> {
        const OP: &str = "all_gather";
        let axis = self.call(OP, String::new()).prepare(|| resolve(axis, x))?;
        let call = self.call(OP, format!("on {}", describe(x, Some(axis))));
        let rows = call.prepare(|| evaluate(x).and_then(|()| Ok(swapped(x, 0, axis)?)))?;
        let lengths = call.share_length(x.shape()[axis])?;
        Ok(swapped(&gather_rows(&call, &rows, &lengths)?, 0, axis)?)
    }

    /// Cuts each rank's array along `split_axis` into a part for each rank, and joins the parts that a rank gets along
    /// `concat_axis`. So a matrix that is dealt out by rows becomes one that is dealt out by columns.
    ///
    /// If the length does not divide, the first parts have one more. Lengths along `concat_axis` may differ.
    ///
    /// # Errors
    /// As [`all_gather`](Self::all_gather).
    pub fn all_to_all(
        &self,
        x: &Array,
        split_axis: impl Axis,
        concat_axis: impl Axis,
    ) -> Result<Array> {
        const OP: &str = "all_to_all";
        let axes = || Ok((resolve(split_axis, x)?, resolve(concat_axis, x)?));
        let (split, concat) = self.call(OP, String::new()).prepare(axes)?;
        let terms = format!("on {}, split along axis {split}", describe(x, Some(concat)));
        let call = self.call(OP, terms);
        let sends = call.prepare(|| {
            evaluate(x)?;
            let part = |peer| cut_along(x, split, share(x.shape()[split], self.size(), peer));
            (0..self.size()).map(|peer| Ok((peer, part(peer)?))).collect()
        })?;
        let own_part = |len: usize| {
            let whole = resized(x.shape(), concat, len);
            resized(&whole, split, share(whole[split], self.size(), self.rank()).len())
        };
        let lengths = call.share_length(x.shape()[concat])?;
        let receives = Vec::from_iter(lengths.into_iter().map(own_part).enumerate());
        Ok(joined(&exchange(&call, x, sends, &receives)?, concat)?)
    }

    fn all_reduce(&self, op: &'static str, x: &Array, fold: Fold) -> Result<Array> {
        all_reduce(&self.call(op, format!("on {}", describe(x, None))), x, fold)
    }

    pub(crate) fn call(&self, op: &'static str, terms: String) -> Call<'_> {
        Call::new(&self.0, op, terms)
    }
}

/// The ranks of your own communicator, which is duplicated. It is collective. Drop the world before MPI ends.
impl From<&SimpleCommunicator> for World {
    fn from(communicator: &SimpleCommunicator) -> Self {
        Self(Rc::new(Link::new(communicator)))
    }
}

/// As from a reference.
impl From<SimpleCommunicator> for World {
    fn from(communicator: SimpleCommunicator) -> Self {
        Self::from(&communicator)
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "World(rank {} of {}, on {})", self.rank(), self.size(), self.0.device)
    }
}

/// The dtype and shape, with `_` for a length that may differ between ranks.
fn describe(x: &Array, free_axis: Option<usize>) -> String {
    let length = |(axis, len): (usize, &usize)| {
        if Some(axis) == free_axis { "_".into() } else { len.to_string() }
    };
    format!(
        "{} [{}]",
        x.dtype(),
        Vec::from_iter(x.shape().iter().enumerate().map(length)).join(", ")
    )
}

/// The axis, counted from the start.
fn resolve(axis: impl Axis, x: &Array) -> Local<usize> {
    let SliceItem::Index(axis) = SliceItem::from(axis) else {
        unreachable!("an integer is an index")
    };
    let rank = x.ndim();
    let counted = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
    let missing = || format!("axis {axis} is out of range for shape {:?}", x.shape()).into();
    counted.filter(|&axis| axis < rank).ok_or_else(missing)
}
