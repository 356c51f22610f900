//! Submitting compiled variants, in as many grids as the device's limits ask for.

use std::{any::Any, sync::Arc};

use super::{
    Cuda,
    driver::{Chain, Function, Geometry},
    parameters::Parameters,
    tables::{Resident, Table},
};
use crate::{
    error::Result,
    kernel::{Address, Arguments, Executable, Kernel, Part},
};

/// A row of blocks, of any length. The kernel finds its place in it with `block_index`.
pub(super) struct Grid {
    pub blocks: usize,
    pub threads: u32,
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
    pub parameters: Parameters,
}

/// A pipeline whose variants are loaded.
pub(super) struct Loaded {
    pub cuda: &'static Cuda,
    pub table: Option<Arc<Table>>,
    /// The most blocks that the device takes at once.
    pub max_blocks: usize,
    pub passes: Vec<(Function, Grid)>,
}

impl Loaded {
    /// Each call of the driver's launch in turn, with the number of its grid's blocks that came before.
    fn pieces(&self) -> impl Iterator<Item = (&Function, Geometry, &Parameters, usize)> {
        self.passes.iter().flat_map(move |(function, grid)| {
            (0..grid.blocks).step_by(self.max_blocks).map(move |earlier_blocks| {
                let geometry = Geometry {
                    grid: [self.max_blocks.min(grid.blocks - earlier_blocks) as u32, 1, 1],
                    block: [grid.threads, 1, 1],
                    shared_bytes: grid.shared_bytes,
                };
                (function, geometry, &grid.parameters, earlier_blocks)
            })
        })
    }
}

impl Executable for Loaded {
    /// A kernel that can run in place writes its output in its last pass alone.
    fn is_all_or_nothing(&self) -> bool {
        self.passes.last().is_none_or(|(_, grid)| grid.blocks <= self.max_blocks)
    }

    unsafe fn run(&self, _: &[Kernel], arguments: Arguments<'_>) -> Result<()> {
        let table = self.table.as_ref().map(|table| self.cuda.table(table)).transpose()?;
        let table_address = table.as_ref().map_or(Address::default(), |it| it.address);
        self.pieces().try_for_each(|(function, geometry, parameters, earlier_blocks)| {
            let words = parameters.resolve(arguments, table_address, earlier_blocks);
            // SAFETY: the function and the parameters come from one pass of the launch, whose
            // accesses stay inside the buffers that the caller vouches for.
            unsafe { function.launch(geometry, bytemuck::cast_slice(&words)) }
        })
    }
}

/// The pieces of several launches, as one chain.
pub(super) struct Joined {
    cuda: &'static Cuda,
    chain: Chain,
    /// The distinct tables of the launches.
    tables: Vec<Arc<Table>>,
    pieces: Vec<Piece>,
    /// The words in all their parameters.
    words: usize,
}

/// How to find the parameters of one of a chain's kernels.
struct Piece {
    parameters: Parameters,
    earlier_blocks: usize,
    /// Where the addresses and the scalars of its launch start.
    first_address: usize,
    first_scalar: usize,
    /// Which of the tables is its launch's.
    table: Option<usize>,
}

impl Joined {
    /// It is `None` if the launches have too many pieces.
    pub(super) fn new(cuda: &'static Cuda, parts: &[Part<'_>]) -> Option<Self> {
        let (mut kernels, mut pieces, mut tables) = (Vec::new(), Vec::new(), Vec::new());
        let (mut first_address, mut first_scalar) = (0, 0);
        for part in parts {
            let loaded = (&*part.prepared.executable as &dyn Any).downcast_ref::<Loaded>()?;
            let table = loaded.table.as_ref().map(|table| {
                tables.iter().position(|other| other == table).unwrap_or_else(|| {
                    tables.push(table.clone());
                    tables.len() - 1
                })
            });
            for (function, geometry, parameters, earlier_blocks) in loaded.pieces() {
                kernels.push((function.clone(), geometry, parameters.bytes() / size_of::<u64>()));
                let parameters = parameters.clone();
                pieces.push(Piece {
                    parameters,
                    earlier_blocks,
                    first_address,
                    first_scalar,
                    table,
                });
            }
            first_address += part.addresses;
            first_scalar += part.scalars;
        }
        let words = kernels.iter().map(|&(_, _, words)| words).sum();
        Some(Self { cuda, chain: Chain::new(&cuda.gpu, kernels)?, tables, pieces, words })
    }
}

impl Executable for Joined {
    fn is_all_or_nothing(&self) -> bool {
        false
    }

    unsafe fn run(&self, _: &[Kernel], arguments: Arguments<'_>) -> Result<()> {
        let tables = self.tables.iter().map(|table| self.cuda.table(table));
        let tables = tables.collect::<Result<Vec<Arc<Resident>>>>()?;
        let mut words = Vec::with_capacity(self.words);
        for piece in &self.pieces {
            let own = Arguments {
                addresses: &arguments.addresses[piece.first_address..],
                scalars: &arguments.scalars[piece.first_scalar..],
                ..arguments
            };
            let table = piece.table.map_or(Address::default(), |it| tables[it].address);
            words.extend_from_slice(&piece.parameters.resolve(own, table, piece.earlier_blocks));
        }
        // SAFETY: each kernel has the parameters that its own launch would give it.
        unsafe { self.chain.launch(&words) }
    }
}
