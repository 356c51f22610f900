//! One `.npy` file for a whole grid, of which each rank reads or writes its own block.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use arrayfuse::{Array, npy};

use super::{Grid, starts_with};
use crate::{
    error::{Local, Result},
    exchange::evaluate,
};

impl Grid {
    /// Reads this rank's block of a `.npy` file onto the current device. All ranks must be able to see the file,
    /// which may have been saved from any number of ranks, or by NumPy.
    ///
    /// # Errors
    /// [`Error::Failed`](crate::Error::Failed) if the array's first axes are not the grid's, or for any reason of
    /// [`npy::load`]. [`Error::Mismatch`](crate::Error::Mismatch) if the ranks give different paths, or find
    /// different dtypes or shapes there.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Array> {
        let path = path.as_ref();
        let local = self.world.call("load", String::new()).prepare(|| {
            let mut file = npy::Reader::open(path)?;
            starts_with(file.shape(), self.shape())
                .map_err(|it| format!("{}: {it}", path.display()))?;
            Ok(file.read(&self.block())?)
        })?;
        self.begin("load", &local, self.local_shape(), &format!(" from {path:?}"))?.agree(Ok(local))
    }

    /// Writes the whole array to one `.npy` file, in a folder that all ranks share.
    ///
    /// The ranks fill a draft beside it, which takes its place once every block is on the disk. So if anything fails
    /// on any rank, what was there before is still there.
    ///
    /// ```
    /// use arrayfuse::{Array, DType, npy};
    /// use arrayfuse_mpi::{Grid, World};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("u.npy");
    /// let grid = Grid::new(&World::init()?, [8, 6], [false, false])?;
    /// let local = Array::ones(grid.local_shape(), DType::F32)?;
    /// grid.save(&path, &local)?;
    /// assert_eq!(npy::load(&path)?.shape(), [8, 6]);
    /// assert_eq!(grid.load(&path)?, local);
    /// # Ok::<(), arrayfuse_mpi::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`gather`](Self::gather), and as [`npy::Draft`] on any rank. All must give the same path.
    pub fn save(&self, path: impl AsRef<Path>, local: &Array) -> Result<()> {
        // A file has no history, so nothing is lost with it.
        let (path, local) = (path.as_ref(), &local.detach());
        let call = self.begin("save", local, self.local_shape(), &format!(" to {path:?}"))?;
        call.agree(evaluate(local))?;
        let shape = [self.shape(), &local.shape()[self.shape().len()..]].concat();
        let create = || npy::Draft::create(path, &shape, local.dtype());
        let draft = call.prepare(|| Ok((self.world.rank() == 0).then(create).transpose()?))?;
        let name = draft.as_ref().map(|draft| draft.path().as_os_str().as_bytes().to_vec());
        let names = call.share(Ok(name.unwrap_or_default()))?;
        let write = || -> Local<()> {
            let written =
                npy::Draft::write(OsStr::from_bytes(&names[0]), &shape, &self.offset, local);
            Ok(written.map_err(|error| format!("{error} (the draft of {})", path.display()))?)
        };
        call.agree(write())?;
        call.agree(draft.map_or(Ok(()), |draft| Ok(draft.finish()?)))
    }
}
