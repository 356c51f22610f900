//! The members of a generated struct: a class of `access.cuh` for each access, and its words.

use std::fmt;

use smallvec::SmallVec;

use super::{
    Walk,
    print::Type,
    role::{Role, roles, row_stride, tile_buffers},
    walk::{Packing, Tile, WIDEST, repeats_in_stacks},
};
use crate::{
    cuda::{
        bindings,
        parameters::{Buffer, Parameters},
    },
    dtype::DType,
    kernel::{Access, Boundary, Edge, Instr, Kernel, Skeleton, Value},
    layout::Layout,
};

/// How the elements of a pack lie in memory; see `access.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Path {
    Dense,
    Unaligned,
    Aligned,
    Forwards,
    Backwards,
    Constant,
    Scattered,
    /// Through the stage of `tiles.cuh`, from an array that lies along the tile's columns.
    Transposed(Tile),
    /// In a tile buffer of `stages.cuh`, `shift` elements from each position that no edge folds.
    Tap {
        slot: usize,
        shift: i32,
    },
}

/// An access, less its numbers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Member {
    pub access: u16,
    pub role: Role,
    dtype: DType,
    path: Path,
    /// Whether a thread's packs are all the same.
    repeated: bool,
    edges: SmallVec<[(Boundary, u8); 4]>,
}

pub(super) fn choose(kernel: &Kernel, walk: Walk) -> SmallVec<[Member; 8]> {
    let picks_elements = matches!(
        kernel.skeleton,
        Skeleton::Sort(_) | Skeleton::Search(_) | Skeleton::Selection(_) | Skeleton::Scatter(_)
    );
    let member = |(number, dtype, role): (usize, DType, Role)| {
        let access = &kernel.accesses[number];
        let path = match role {
            _ if access.tile.is_some() => tap(kernel, access),
            _ if walk.scattered => Path::Scattered,
            Role::FoldedStore => folded_path(kernel, walk, access, dtype),
            Role::Store if !walk.aligned => Path::Unaligned,
            // Single elements gain nothing from a path, so one variant serves every layout.
            Role::Load if picks_elements && walk.width == 1 => Path::Scattered,
            Role::Position => Path::Scattered,
            Role::Gather(index) if varies_along_row(kernel, index) => Path::Scattered,
            _ => path(kernel, walk, access, dtype),
        };
        let staged = staging_tile(walk, access).filter(|_| role == Role::Load);
        let path = staged.map_or(path, Path::Transposed);
        let edges = access.edges.iter().map(|edge| (edge.boundary, edge.axis as u8)).collect();
        let repeated =
            walk.stacked && role == Role::Load && repeats_in_stacks(kernel, access, walk.packs);
        Member { access: number as u16, role, dtype, path, repeated, edges }
    };
    roles(kernel).map(member).collect()
}

fn tap(kernel: &Kernel, access: &Access) -> Path {
    let Skeleton::Stage(stage) = &kernel.skeleton else {
        unreachable!("only a stage has tile buffers")
    };
    let strides = stage.blocking.strides();
    let of_edges = access.edges.iter().map(|edge| nearest_start(edge) * strides[edge.axis]);
    Path::Tap {
        slot: tile_buffers(kernel).iter().take_while(|&&it| Some(it) != access.tile).count(),
        // Where it does not fit, an edge always folds it back, and the kernel's sum wraps as this does.
        shift: (access.offset + of_edges.sum::<isize>()) as i32,
    }
}

/// After how many positions an edge repeats, if it does.
fn period(edge: &Edge) -> Option<usize> {
    match edge.boundary {
        Boundary::Wrap => Some(edge.len),
        Boundary::Reflect => Some((2 * edge.len - 2).max(1)),
        Boundary::Clamp | Boundary::Zero => None,
    }
}

/// Of the starts that give an edge the same elements, the one nearest to 0.
fn nearest_start(edge: &Edge) -> isize {
    let Some(period) = period(edge).map(usize::cast_signed) else { return edge.start };
    (edge.start + period / 2).rem_euclid(period) - period / 2
}

/// Only a team's first member stores its results, so no path that takes a whole warp will do.
fn folded_path(kernel: &Kernel, walk: Walk, access: &Access, dtype: DType) -> Path {
    let Skeleton::Reduce(reduce) = &kernel.skeleton else {
        unreachable!("only a reduction has folds")
    };
    let mut results = Layout { shape: kernel.shape, strides: access.strides, offset: 0 };
    results.shape[reduce.axes.clone()].fill(1);
    let chunk = walk.width.min(WIDEST / dtype.size()) as isize;
    let is_aligned = reduce.axes.end < walk.rank && walk.aligned && access.offset % chunk == 0;
    match results.is_row_major() {
        true if is_aligned => Path::Dense,
        true => Path::Unaligned,
        false => Path::Scattered,
    }
}

fn staging_tile(walk: Walk, access: &Access) -> Option<Tile> {
    let is_transposed = access.edges.is_empty() && access.strides[walk.rank - 1].abs() > 1;
    walk.tile.filter(|tile| is_transposed && access.strides[tile.axis].abs() == 1)
}

fn path(kernel: &Kernel, walk: Walk, access: &Access, dtype: DType) -> Path {
    let last = walk.rank - 1;
    let chunk = walk.width.min(WIDEST / dtype.size()) as isize;
    let aligned = |step: isize| step % chunk == 0;
    let plain = access.edges.is_empty() && access.extra.is_none();
    if walk.aligned && plain && aligned(access.offset) && is_row_major(kernel, access) {
        return Path::Dense;
    }
    let outer_strides = access.strides[..last].iter().copied();
    let mut steps = outer_strides.chain(access.extra.map(|extra| extra.stride));
    let regular = walk.packing != Packing::Spanning && !has_row_edge(kernel, access);
    let shiftable = chunk > 1 && walk.width * dtype.size() >= 4;
    match row_stride(kernel, access) {
        0 if regular => Path::Constant,
        1 if regular && aligned(access.offset) && steps.all(aligned) => Path::Aligned,
        1 if shiftable => Path::Forwards,
        -1 if shiftable => Path::Backwards,
        _ => Path::Scattered,
    }
}

fn is_row_major(kernel: &Kernel, access: &Access) -> bool {
    Layout { shape: kernel.shape, strides: access.strides, offset: 0 }.is_row_major()
}

fn has_row_edge(kernel: &Kernel, access: &Access) -> bool {
    access.edges.iter().any(|edge| edge.axis + 1 == kernel.shape.len())
}

fn varies_along_row(kernel: &Kernel, value: Value) -> bool {
    let moves = |access: u16| {
        let access = &kernel.accesses[usize::from(access)];
        row_stride(kernel, access) != 0 || has_row_edge(kernel, access)
    };
    let mut varies = SmallVec::<[bool; 32]>::new();
    for &(instr, _) in &kernel.expr.instrs[..=value.index()] {
        let itself = match instr {
            Instr::Load(access) | Instr::Position(access) | Instr::Gather(access, _) => {
                moves(access)
            }
            Instr::Head(_) => true,
            _ => false,
        };
        varies.push(itself || instr.operands().any(|operand| varies[operand.index()]));
    }
    varies[value.index()]
}

impl Member {
    /// Whether it is the `EdgeTap` of `stages.cuh`.
    pub(super) fn is_edge_tap(&self) -> bool {
        matches!(self.path, Path::Tap { .. }) && !self.edges.is_empty()
    }

    /// Appends the words of the C++ type that [`Display`](fmt::Display) names.
    pub(super) fn pack(&self, kernel: &Kernel, walk: Walk, parameters: &mut Parameters) {
        let access = &kernel.accesses[usize::from(self.access)];
        let push_edge = |parameters: &mut Parameters, edge: &Edge, start: isize| {
            let period = walk.index.divisor(period(edge).unwrap_or(edge.len));
            parameters.push(&bindings::Edge { start: start as i64, period });
        };
        if access.tile.is_some() {
            return access.edges.iter().for_each(|it| push_edge(parameters, it, nearest_start(it)));
        }
        if self.role == Role::Position {
            parameters.push(&access.offset);
        } else {
            let byte_offset = access.offset * self.dtype.size() as isize;
            parameters.push_pointer(Buffer::Access(self.access.into()), byte_offset);
        }
        if matches!(self.path, Path::Dense | Path::Unaligned) {
            return;
        }
        parameters.push_bytes(bytemuck::cast_slice(&access.strides));
        for edge in &access.edges {
            let start = period(edge).map_or(edge.start, |it| edge.start.rem_euclid(it as isize));
            push_edge(parameters, edge, start);
        }
        if let Some(extra) = access.extra {
            parameters
                .push(&bindings::Extent { len: extra.len as i64, stride: extra.stride as i64 });
        }
    }
}

/// The member's declaration.
impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (element, path) = (Type(self.dtype), self.path);
        match (self.role, path) {
            (Role::Position, _) => write!(f, "Position<W")?,
            (Role::Gather(_), _) => write!(f, "Gather<W, {element}, {path:?}")?,
            (_, Path::Transposed(Tile { axis, rows })) => {
                write!(f, "Transposed<W, {element}, {axis}, {rows}")?
            }
            (_, Path::Tap { slot, shift }) => {
                // Even an empty member would take room among the parameters.
                let class = if self.is_edge_tap() { "EdgeTap" } else { "static constexpr Tap" };
                write!(f, "{class}<W, {element}, {slot}, {shift}")?
            }
            (_, Path::Dense | Path::Unaligned) => write!(f, "{path:?}<W, {element}")?,
            _ if self.repeated => write!(f, "Repeated<W, {element}, {path:?}")?,
            _ => write!(f, "View<W, {element}, {path:?}")?,
        }
        for (boundary, axis) in &self.edges {
            write!(f, ", {boundary:?}<{axis}>")?;
        }
        match self.role {
            Role::Source => write!(f, "> source;"),
            _ if matches!(path, Path::Tap { .. }) && self.edges.is_empty() => {
                write!(f, "> a{}{{}};", self.access)
            }
            _ => write!(f, "> a{};", self.access),
        }
    }
}
