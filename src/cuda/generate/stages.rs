//! A blocked launch as one pass: a struct for each distinct kernel, and the table of `stages.cuh` that
//! gives every kernel its turn.

use std::{
    fmt::{Display, Formatter, Result},
    iter,
};

use super::{
    Constant, Form, Pass, Piece, Template, Variant, Walk, embed, print::Type, role::tile_buffers,
};
use crate::{
    cuda::{
        launch::Grid,
        parameters::{Buffer, Index, Operand, Parameters},
    },
    kernel::{Blocking, GridAxis, Kernel, MAX_GRID_RANK, STAGE_WORDS, Skeleton, Stage},
    layout::{PerAxis, Shape, Strides},
};

static STAGES: Template =
    Template { name: "stages", params: "GridLens", form: Form::Plain, code: embed!("stages.cuh") };

/// How threads go over one kernel's part of a tile: the arguments of `StageWalk`.
pub(in crate::cuda) struct Sweep {
    pub walk: Walk,
    /// The most positions that a part has along each axis.
    pub spans: Shape,
    /// How many rows apart a thread's lanes lie.
    pub spread: usize,
    /// The threads that take the same rows.
    pub band: usize,
}

/// What a blocked launch's source has beside its structs. It holds no length of the grid.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Schedule {
    index: Index,
    cuts: Vec<Cut>,
    strides: Strides,
    turns: Vec<Turn>,
}

/// A [`GridAxis`], less its length.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Cut {
    room: usize,
    core: usize,
    before: usize,
    is_periodic: bool,
}

/// One kernel's entry in the table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Turn {
    /// The number of its piece, and that of its parameters among the piece's.
    code: usize,
    number: usize,
    starts_stage: bool,
    margins: PerAxis<[usize; 2]>,
    /// The byte at which the buffer of each slot starts.
    places: Vec<usize>,
}

impl Pass {
    /// One pass with a block for each tile. `sweep` chooses how a block goes over a kernel.
    pub(in crate::cuda) fn of_stages(
        launch: &[Kernel],
        blocking: &Blocking,
        index: Index,
        [threads, resident_blocks]: [u32; 2],
        sweep: impl Fn(&Kernel) -> Sweep,
    ) -> Self {
        let (mut groups, mut turns) = (Vec::<(Piece, Vec<Parameters>)>::new(), Vec::new());
        let (mut accesses, mut scalars, mut current_stage) = (0, 0, 0);
        for kernel in launch {
            let Skeleton::Stage(stage) = &kernel.skeleton else {
                unreachable!("a blocked launch has only stages")
            };
            let Sweep { walk, spans, spread, band } = sweep(kernel);
            let constants = [spread, band].into_iter().chain(spans).map(Constant::Number);
            let mut own = Parameters::default();
            own.push(&packed_box(stage, kernel.shape));
            let piece = Piece::new(&STAGES, &Vec::from_iter(constants), walk, kernel, &mut own);
            own.rebind(|i| Buffer::Access(accesses + i), |i| Operand::Passed(scalars + i));
            accesses += kernel.accesses.len();
            scalars += kernel.expr.scalars().count();

            let code = groups.iter().position(|(other, _)| *other == piece).unwrap_or_else(|| {
                groups.push((piece, Vec::new()));
                groups.len() - 1
            });
            turns.push(Turn {
                code,
                number: groups[code].1.len(),
                starts_stage: stage.number > current_stage,
                margins: stage.margins,
                places: tile_buffers(kernel).iter().map(|&it| place(blocking, it.into())).collect(),
            });
            groups[code].1.push(own);
            current_stage = stage.number;
        }

        let axes = || blocking.axes.iter();
        let mut lens = [0; MAX_GRID_RANK];
        iter::zip(&mut lens, axes()).for_each(|(len, axis)| *len = axis.len as i64);
        let tiles = Vec::from_iter(axes().map(GridAxis::tiles));
        let mut parameters = Parameters::new(&tiles, index, &lens);
        groups.iter().flat_map(|(_, own)| own).for_each(|own| parameters.append(own, 0));

        let cut = |&GridAxis { room, core, before, is_periodic, .. }: &GridAxis| Cut {
            room,
            core,
            before,
            is_periodic,
        };
        let (cuts, strides) = (axes().map(cut).collect(), blocking.strides());
        let shared_bytes = (blocking.tile_len() * blocking.buffers.iter().sum::<usize>()) as u32;
        Self {
            variant: Variant {
                pieces: groups.into_iter().map(|(piece, own)| (piece, own.len())).collect(),
                schedule: Some(Schedule { index, cuts, strides, turns }),
                threads,
                resident_blocks: Some(resident_blocks),
                parameter_bytes: parameters.bytes(),
            },
            grid: Grid { blocks: blocking.tiles(), threads, shared_bytes, parameters },
        }
    }
}

/// The byte at which a buffer starts. Larger elements come first, so all are aligned with no gaps.
fn place(blocking: &Blocking, buffer: usize) -> usize {
    let own = blocking.buffers[buffer];
    let sizes = blocking.buffers.iter().enumerate();
    let earlier = sizes.filter(|&(other, &size)| size > own || size == own && other < buffer);
    earlier.map(|(_, size)| size * blocking.tile_len()).sum()
}

/// The bytes of a `Box`: the low four of each origin and length, and then the fifth of each.
fn packed_box(stage: &Stage, shape: Shape) -> [u8; 8 * STAGE_WORDS] {
    let mut bytes = [0; _];
    let (low, high) = bytes.split_at_mut(2 * MAX_GRID_RANK * size_of::<u32>());
    let numbers = iter::zip(stage.origin, shape).flat_map(<[usize; 2]>::from);
    for ((low, high), number) in low.chunks_mut(size_of::<u32>()).zip(high).zip(numbers) {
        low.copy_from_slice(&(number as u32).to_le_bytes());
        *high = (number as u64 >> 32) as u8;
    }
    bytes
}

impl Schedule {
    /// Writes the generated part of the source of the variant that has this schedule.
    pub(super) fn write(&self, f: &mut Formatter<'_>, variant: &Variant) -> Result {
        let (pieces, rank) = (&variant.pieces, self.cuts.len());
        for (code, (piece, _)) in pieces.iter().enumerate() {
            self.write_struct(f, piece, code)?;
        }
        writeln!(f, "struct Kernels {{")?;
        for (code, (_, count)) in pieces.iter().enumerate() {
            writeln!(f, "    Expr{code} with{code}[{count}];")?;
        }
        let slots = self.turns.iter().fold(1, |most, turn| turn.places.len().max(most));
        writeln!(f, "}};\n\n__constant__ Turn<{rank}, {slots}> turns[] = {{")?;
        self.turns.iter().try_for_each(|turn| writeln!(f, "    {turn},"))?;
        writeln!(f, "}};\n")?;

        variant.write_signature(f, &format!("Params<{}, Kernels>", STAGES.params))?;
        let (index, cuts) = (Type(self.index.dtype()), list(&self.cuts));
        writeln!(f, "    const GridTile<{index}, {rank}> tile(p.space, p.skeleton, {{{cuts}}});")?;
        writeln!(f, "#pragma unroll 1\n    for (int i = 0; i < {}; ++i) {{", self.turns.len())?;
        writeln!(f, "        if (turns[i].starts_stage) __syncthreads();")?;
        writeln!(f, "        switch (turns[i].code) {{")?;
        for code in 0..pieces.len() {
            let call = format!("run_turn<{}>(tile, turns[i], p.expr.with{code})", variant.threads);
            writeln!(f, "            case {code}: {call}; break;")?;
        }
        writeln!(f, "        }}\n    }}\n}}")
    }

    fn write_struct(&self, f: &mut Formatter<'_>, piece: &Piece, code: usize) -> Result {
        let (spread_and_band, spans) = piece.constants.split_at(2);
        let (walk, strides) = (piece.walk, list(self.strides));
        let (spread_and_band, spans) = (list(spread_and_band), list(spans));
        writeln!(f, "struct Expr{code} {{")?;
        writeln!(
            f,
            "    using W = StageWalk<{walk}, Numbers<{strides}>, Numbers<{spans}>, {spread_and_band}>;"
        )?;
        writeln!(f, "    Box box;")?;
        piece.write_contents(f)?;
        writeln!(f, "\n    INLINE void exclude_folded(Interval<W::Index>& rows) const {{")?;
        for member in piece.members.iter().filter(|member| member.is_edge_tap()) {
            writeln!(f, "        a{}.exclude_folded(rows);", member.access)?;
        }
        writeln!(f, "    }}\n}};\n")
    }
}

impl Display for Cut {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Self { room, core, before, is_periodic } = self;
        write!(f, "{{{room}, {core}, {before}, {is_periodic}}}")
    }
}

impl Display for Turn {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Self { code, number, starts_stage, margins, places } = self;
        let margins = list(margins.iter().map(|sides| format!("{{{}}}", list(sides))));
        write!(f, "{{{code}, {number}, {starts_stage}, {{{margins}}}, {{{}}}}}", list(places))
    }
}

fn list(items: impl IntoIterator<Item: Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}
