//! Code generation: a kernel's expression as a C++ struct, and a call of its skeleton.
//!
//! The struct, `Expr`, holds the expression's launch arguments. Its `W` is the [`Walk`], and its
//! call operator evaluates the lanes of a `W::Site`. What else that takes, and what it returns, is
//! the skeleton's [`Form`].

mod body;
mod interleave;
mod member;
mod phases;
mod print;
mod role;
mod stages;
mod walk;

use std::hash::{Hash, Hasher};

use bytemuck::Pod;
use smallvec::{SmallVec, smallvec};

pub(super) use body::phases;
use interleave::Interleaved;
use member::Member;
pub(super) use phases::is_looped;
pub(super) use print::fold_name;
pub(super) use role::{Role, roles, row_stride};
use stages::Schedule;
pub(super) use stages::Sweep;
pub(super) use walk::{
    Tile, WIDEST, Walk, index_type, pack_width, packs_in_flight, repeats_in_stacks, streamed_bytes,
};

use super::{launch::Grid, parameters::MAX_BYTES, parameters::Parameters};
use crate::{
    dtype::DType,
    kernel::{Expr, Instr, Kernel},
};

/// The text of files in `kernels/cuda`, one after another.
macro_rules! embed {
    ($($file:literal),+) => {
        concat!($(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/cuda/", $file))),+)
    };
}
pub(super) use embed;

const PRELUDE: &str = embed!(
    "types.cuh",
    "complex.cuh",
    "elementwise.cuh",
    "params.h",
    "pack.cuh",
    "philox.cuh",
    "warp.cuh",
    "walk.cuh",
    "access.cuh",
    "gather.cuh"
);

/// How a skeleton calls its expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    /// `expr(at)` stores the results, or returns them `together` to a skeleton that moves them.
    Plain,
    /// `expr(at, head)` also takes the skeleton's values, as `head[i][lane]`.
    Heads,
    /// There is a struct for each phase of a transform, which is called as with [`Heads`](Self::Heads).
    Phases,
    /// `expr(at)` makes the stores of each position, and returns the operands of `Expr::Fold`. Then
    /// `expr.epilogue(at, folded)` takes the folds' results for each lane, and makes the other stores.
    Siblings,
    /// `expr(row)` goes over a `Row` in phases, and returns the folds' results for the same epilogue.
    /// A thread's whole share of the row is one round, whose values stay in registers.
    Rows,
    /// The same with several rounds, so that each phase loads and computes afresh.
    LoopedRows,
}

/// A hand-written skeleton: `run_<name><THREADS, constants..>(space, params, expr)`.
#[derive(Debug)]
pub(super) struct Template {
    /// With the form, it tells the template from every other.
    pub name: &'static str,
    /// Its struct in `params.h`.
    pub params: &'static str,
    pub form: Form,
    pub code: &'static str,
}

impl PartialEq for Template {
    fn eq(&self, other: &Self) -> bool {
        (self.name, self.form) == (other.name, other.form)
    }
}

impl Eq for Template {}

impl Hash for Template {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// A template argument of a skeleton.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Constant {
    Number(usize),
    Type(DType),
    Name(&'static str),
}

/// A skeleton around one generated struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Piece {
    template: &'static Template,
    constants: SmallVec<[Constant; 4]>,
    walk: Walk,
    members: SmallVec<[Member; 8]>,
    interleaved: Interleaved,
    expr: Expr,
}

impl Piece {
    /// Also appends the words of its struct to `parameters`.
    fn new(
        template: &'static Template,
        constants: &[Constant],
        walk: Walk,
        kernel: &Kernel,
        parameters: &mut Parameters,
    ) -> Self {
        let members = member::choose(kernel, walk);
        for member in &members {
            member.pack(kernel, walk, parameters);
        }
        for &(instr, dtype) in &kernel.expr.instrs {
            if let Instr::Scalar(scalar) = instr {
                parameters.push_scalar(scalar.into(), dtype);
            }
        }
        let (constants, expr) = (constants.into(), kernel.expr.clone());
        let interleaved = Interleaved::of(kernel, walk);
        Self { template, constants, walk, members, interleaved, expr }
    }
}

/// All that decides a kernel's source. It displays as the generated part of that source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    /// Each piece, and how many sets of parameters it has. Only maps, stages and phases are several.
    pieces: Vec<(Piece, usize)>,
    /// In a blocked launch, when each piece runs.
    schedule: Option<Schedule>,
    threads: u32,
    resident_blocks: Option<u32>,
    /// The size that the compiler must find for the kernel's parameter. It follows from the rest.
    parameter_bytes: usize,
}

impl Variant {
    fn only_piece(&self) -> Option<&Piece> {
        if let [(piece, 1)] = &self.pieces[..] { Some(piece) } else { None }
    }

    /// Whether several maps share its grid.
    fn shares_grid(&self) -> bool {
        self.schedule.is_none() && !self.has_phases() && self.only_piece().is_none()
    }

    fn has_phases(&self) -> bool {
        self.pieces[0].0.template.form == Form::Phases
    }

    /// The symbol of the kernel, as profilers show it.
    pub(super) fn name(&self) -> String {
        let name = if self.shares_grid() { "pieces" } else { self.pieces[0].0.template.name };
        format!("{name}_kernel")
    }

    pub(super) fn translation_unit(&self) -> String {
        let mut codes = Vec::from_iter(self.pieces.iter().map(|(piece, _)| piece.template.code));
        codes.extend(self.shares_grid().then_some(embed!("pieces.cuh")));
        codes.sort_unstable();
        codes.dedup();
        format!("{PRELUDE}{}\n{self}", codes.concat())
    }

    /// The walk of the first piece.
    pub(super) fn walk(&self) -> Walk {
        self.pieces[0].0.walk
    }
}

/// What a skeleton has chosen for one pass.
pub(super) struct Call<'a, P> {
    pub template: &'static Template,
    /// The template arguments after the number of threads.
    pub constants: &'a [Constant],
    /// The struct that the template names. [`Parameters::set`] fills in its addresses.
    pub params: P,
    pub walk: Walk,
    pub blocks: usize,
    pub threads: u32,
    /// The blocks that must fit a multiprocessor together, which caps their registers.
    pub resident_blocks: Option<u32>,
}

/// A variant, and how to launch it.
pub(super) struct Pass {
    pub variant: Variant,
    pub grid: Grid,
}

impl<P: Pod> Call<'_, P> {
    /// Puts the kernel's expression inside the skeleton.
    pub(super) fn around(self, kernel: &Kernel) -> Pass {
        let Self { template, constants, params, walk, blocks, threads, resident_blocks } = self;
        let mut parameters = Parameters::new(&kernel.shape, walk.index, &params);
        let before = parameters.bytes();
        let piece = Piece::new(template, constants, walk, kernel, &mut parameters);
        if parameters.bytes() == before {
            // C++ gives a byte to a struct with no members.
            parameters.push(&0u8);
        }
        let shared_bytes = threads * piece.interleaved.thread_bytes as u32;
        Pass {
            variant: Variant {
                pieces: vec![(piece, 1)],
                schedule: None,
                threads,
                resident_blocks,
                parameter_bytes: parameters.bytes(),
            },
            grid: Grid { blocks, threads, shared_bytes, parameters },
        }
    }
}

impl Pass {
    /// One pass that gives each of several maps a range of its blocks, by `pieces.cuh`.
    pub(super) fn of_maps(maps: Vec<Self>) -> Self {
        let threads = maps[0].grid.threads;
        let shared_bytes = maps.iter().fold(0, |most, map| map.grid.shared_bytes.max(most));
        let mut spare_bytes =
            MAX_BYTES - maps.iter().map(|it| it.grid.parameters.bytes()).sum::<usize>();
        let mut groups: Vec<(Variant, SmallVec<[Grid; 1]>)> = Vec::new();
        for Self { variant, grid } in maps {
            match groups.iter_mut().find(|(other, _)| *other == variant) {
                Some((_, grids)) => grids.push(grid),
                None => groups.push((variant, smallvec![grid])),
            }
        }

        let (mut pieces, mut parameters, mut blocks) = (Vec::new(), Parameters::default(), 0);
        for (variant, grids) in groups {
            for grid in &grids {
                parameters.append(&grid.parameters, blocks);
                blocks += grid.blocks;
            }
            // Maps that have no blocks round the count up, so that fewer counts need variants.
            let wanted = grids.len().next_power_of_two() - grids.len();
            let idle = if wanted * variant.parameter_bytes <= spare_bytes { wanted } else { 0 };
            spare_bytes -= idle * variant.parameter_bytes;
            (0..idle).for_each(|_| parameters.append(&grids[0].parameters, blocks));
            pieces.extend(variant.pieces.into_iter().map(|(piece, _)| (piece, grids.len() + idle)));
        }
        let parameter_bytes = parameters.bytes();
        Self {
            variant: Variant {
                pieces,
                schedule: None,
                threads,
                resident_blocks: None,
                parameter_bytes,
            },
            grid: Grid { blocks, threads, shared_bytes, parameters },
        }
    }
}
