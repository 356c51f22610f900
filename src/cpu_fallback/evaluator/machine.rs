//! Running a program over blocks.

use std::array;

use super::{
    Heads, Lookahead, Program, Route, Values,
    fused::Workspace,
    gather,
    lookahead::PIECE_BYTES,
    program::{Action, Step, Var, Variable},
};
use crate::cpu_fallback::{
    block::{Axes, Block},
    copy::LINE,
    folds::Terms,
    loops::{Loop, stream},
    routine::Invocation,
    scratch::Scratch,
};

/// Room for an element of any dtype.
const CELL_BYTES: usize = 16;

/// Registers lie this much farther apart than they need, since a load is held up by a recent store
/// whose address has the same low bits.
const STAGGER_BYTES: usize = 3 * LINE;

/// One thread's registers for a run of a kernel.
pub(in crate::cpu_fallback) struct Machine<'a> {
    pub(super) invocation: Invocation<'a>,
    pub(super) program: &'a Program,
    heads: &'a dyn Heads,
    /// Where each variable is, once its step has run.
    data: *mut *const u8,
    cells: *mut u8,
    registers: *mut u8,
    register_bytes: usize,
    pub(super) workspace: Workspace,
    /// The axes of the last block, and all of it if the program hoists steps.
    axes: Axes,
    last: Option<Block>,
    has_run: bool,
    pub(super) ahead: Lookahead,
    _memory: Scratch,
}

impl<'a> Machine<'a> {
    /// A machine for blocks of up to `capacity` positions.
    pub(crate) fn new(
        invocation: Invocation<'a>,
        program: &'a Program,
        heads: &'a dyn Heads,
        capacity: usize,
    ) -> Self {
        let [register_bytes, spills_at, cells_at, data_at, bytes] =
            Self::offsets(program, capacity);
        let mut memory = Scratch::new(bytes);
        let (registers, positions) = (memory.start(), invocation.kernel.shape.iter().product());
        Self {
            invocation,
            program,
            heads,
            data: registers.wrapping_add(data_at).cast(),
            cells: registers.wrapping_add(cells_at),
            registers,
            register_bytes,
            workspace: Workspace::new(program.most_operands, registers.wrapping_add(spills_at)),
            axes: Axes::NONE,
            last: None,
            has_run: false,
            ahead: Lookahead::new(program, positions),
            _memory: memory,
        }
    }

    /// Whether this thread can have the memory for such a machine.
    pub(crate) fn has_room(program: &Program, capacity: usize) -> bool {
        let [.., bytes] = Self::offsets(program, capacity);
        Scratch::reserve(bytes)
    }

    /// The bytes of a register, and where the spills, the cells, the pointers and the end lie.
    #[inline]
    fn offsets(program: &Program, capacity: usize) -> [usize; 5] {
        let register_bytes =
            (capacity * program.register_size).next_multiple_of(LINE) + STAGGER_BYTES;
        let spills_at = program.registers * register_bytes;
        let cells_at = spills_at + program.code.spill_bytes;
        let data_at = cells_at + program.variables.len() * CELL_BYTES;
        [
            register_bytes,
            spills_at,
            cells_at,
            data_at,
            data_at + program.variables.len() * size_of::<*const u8>(),
        ]
    }

    /// Computes the results over `block`, and stores them if they have targets.
    ///
    /// # Safety
    /// The block lies in the kernel's shape, or, along an axis on which a stage touches only its tile's
    /// buffers, within those. It fits the machine's capacity, and has whole groups of
    /// any folds that the program takes. No other thread uses its part of a target, and no load or
    /// head reads a target unless the route says so.
    pub(crate) unsafe fn evaluate(&mut self, block: &Block, route: Route<'_>) {
        let changes = self.last.as_ref().map(|last| last.differences(block));
        if self.program.hoists {
            self.last = Some(*block);
        }
        self.axes = block.axes;
        for step in &self.program.steps {
            let is_kept = step.is_hoisted
                && changes.is_some_and(|[moved, resized]| {
                    let axes = self.program.variables[step.output].axes;
                    moved & step.depends | resized & axes == Axes::NONE
                });
            if !is_kept {
                // SAFETY: passed on; the program computes each operand before it is used.
                unsafe { self.execute(step, block, &route) };
            }
        }
        self.has_run = true;
        for (target, &var) in route.targets.iter().zip(&self.program.results) {
            // SAFETY: every step has run.
            let (values, size) = (unsafe { self.get(var) }, self.program.variables[var].size);
            let to = target.first(block, size);
            if values.data == to {
                continue;
            }
            let axes = block.varying(target.strides);
            // SAFETY: passed on, and values that are not in place lie apart.
            unsafe {
                if route.streams && values.axes == axes && block.is_packed(axes, target.strides) {
                    let pause = || _ = self.ahead.pause();
                    stream(to, values.data, block.count(axes) * size, PIECE_BYTES, pause);
                } else {
                    values.store(block, size, axes, (to, target.strides));
                }
            }
        }
    }

    /// A result of the last block, which had no targets. It lasts until the next.
    pub(crate) fn result(&self, index: usize) -> Values {
        assert!(self.has_run, "no block has been evaluated");
        // SAFETY: so every step has run.
        unsafe { self.get(self.program.results[index]) }
    }

    /// # Safety
    /// The variable's step has run.
    #[inline(always)]
    pub(super) unsafe fn get(&self, var: Var) -> Values {
        let axes = self.axes & self.program.variables[var].axes;
        // SAFETY: there is a pointer for each variable, and the step has written it.
        Values { data: unsafe { self.data.add(var).read() }, axes }
    }

    #[inline(always)]
    pub(super) fn set(&self, var: Var, data: *const u8) {
        assert!(var < self.program.variables.len());
        // SAFETY: there is a pointer for each variable, to which no reference exists.
        unsafe { self.data.add(var).write(data) }
    }

    /// The variable's own memory.
    #[inline(always)]
    pub(super) fn home(&self, var: Var) -> *mut u8 {
        match self.program.variables[var].register {
            Some(register) => self.registers.wrapping_add(register * self.register_bytes),
            None => self.cells.wrapping_add(var * CELL_BYTES),
        }
    }

    #[inline(always)]
    pub(super) fn spare(&self, spare: usize) -> *mut u8 {
        self.registers.wrapping_add((self.program.first_spare + spare) * self.register_bytes)
    }

    #[inline(always)]
    unsafe fn execute(&mut self, step: &Step, block: &Block, route: &Route<'_>) {
        if let Action::Fused(fused) = &step.action {
            // SAFETY: passed on.
            return unsafe { self.run_fused(step, fused, block, route) };
        }
        let variable @ Variable { size, .. } = self.program.variables[step.output];
        let (invocation, axes) = (self.invocation, block.axes & variable.axes);
        let target = route.target(step, &variable).filter(|_| !route.streams);
        let room = match target {
            Some(target) if block.is_packed(axes, target.strides) => target.first(block, size),
            _ => self.home(step.output),
        };
        let size_of = |var: Var| self.program.variables[var].size;
        // SAFETY: accesses stay inside their buffers for a block of the kernel's shape. `room` and
        // the spares each hold a block of any of the program's values, apart from the operands.
        let data = unsafe {
            let call = |run: Loop, operands| {
                run(room, operands, block.count(axes));
                room.cast_const()
            };
            let spread = |var: Var, axes, spare: usize| {
                self.get(var).spread(block, size_of(var), axes, self.spare(spare))
            };
            let is_single = |var: Var| self.get(var).axes == Axes::NONE;
            let unless_single = |var, spare| {
                if is_single(var) { self.get(var).data } else { spread(var, axes, spare) }
            };
            match step.action {
                Action::Load(access) => self.load(access, &variable, block, route, room),
                Action::Gather(access, index) => {
                    let along = invocation.kernel.accesses[access].extra.expect("a gathered axis");
                    let indices =
                        gather::Indices { values: self.get(index), size: size_of(index), along };
                    let spares = array::from_fn(|spare| self.spare(spare));
                    indices.gather(invocation.source(access, size), block, room, spares)
                }
                Action::Position(access) => {
                    let access = &invocation.kernel.accesses[access];
                    let first = access.offset + block.offset(&access.strides);
                    gather::positions(block, axes, first, &access.strides, room.cast());
                    room
                }
                Action::Scalar(index) => {
                    room.copy_from_nonoverlapping(invocation.scalars[index].bytes().as_ptr(), size);
                    room
                }
                Action::Head(head) => {
                    let spares = array::from_fn(|spare| self.spare(spare));
                    self.heads.write(head, block, room, spares, &mut self.ahead);
                    room
                }
                Action::Spread(a) => {
                    self.get(a).store(block, size, axes, (room, &block.packed_strides(axes)));
                    room
                }
                Action::Unary(run, a) => call(run, [self.get(a).data; 3]),
                Action::Costly(run, a) => {
                    let (from, from_size) = (self.get(a).data, size_of(a));
                    let (len, mut done) = (block.count(axes), 0);
                    while done < len {
                        let piece =
                            if self.ahead.pause() { PIECE_BYTES >> from_size.ilog2() } else { len };
                        let count = piece.min(len - done);
                        run(room.add(done * size), [from.add(done * from_size); 3], count);
                        done += count;
                    }
                    room
                }
                Action::Binary([neither, left, right], [a, b]) => {
                    let run = if is_single(b) {
                        right
                    } else if is_single(a) {
                        left
                    } else {
                        neither
                    };
                    let (a, b) = (unless_single(a, 0), unless_single(b, 1));
                    call(run, [a, b, b])
                }
                Action::Select(loops, [condition, a, b]) => {
                    let run = loops[usize::from(is_single(a)) + 2 * usize::from(is_single(b))];
                    call(
                        run,
                        [spread(condition, axes, 0), unless_single(a, 1), unless_single(b, 2)],
                    )
                }
                Action::Philox { loops: [any, one_stream], operands, half, other } => {
                    let (run, operands) = match is_single(operands[1]) && is_single(operands[2]) {
                        true => (one_stream, operands.map(|operand| self.get(operand).data)),
                        false => {
                            (any, array::from_fn(|place| spread(operands[place], axes, place)))
                        }
                    };
                    let rest = other.map_or(self.spare(3), |other| self.home(other));
                    run(
                        if half == 0 { [room, rest] } else { [rest, room] },
                        operands,
                        block.count(axes),
                    );
                    other.into_iter().for_each(|other| self.set(other, rest));
                    room
                }
                Action::Fold { ref fold, folding, values, factors } => {
                    let [len, inner] =
                        [folding.axes, folding.inner].map(|it| block.count(block.axes & it));
                    let mut terms =
                        Terms::packed(spread(values, block.axes, 0), len * size_of(values));
                    if let Some(factors) = factors {
                        // A vector serves every row of its matrix.
                        let is_shared = self.get(factors).axes.without(folding.axes) == Axes::NONE;
                        let axes = if is_shared { block.axes & folding.axes } else { block.axes };
                        terms.factors = spread(factors, axes, 1);
                        terms.factor_pitch = if is_shared { 0 } else { terms.pitch };
                    }
                    fold.groups(room, terms, [block.count(axes) / inner, len, inner]);
                    room
                }
                Action::Fused(_) => unreachable!("it has been run"),
            }
        };
        self.set(step.output, data);
    }

    /// Leaves a load where it lies if it can, and otherwise copies it to its target or to `room`.
    #[inline(always)]
    unsafe fn load(
        &mut self,
        access: usize,
        variable: &Variable,
        block: &Block,
        route: &Route<'_>,
        room: *mut u8,
    ) -> *const u8 {
        let (size, axes) = (variable.size, block.axes & variable.axes);
        let source = self.invocation.source(access, size);
        let target = variable.target.and_then(|result| route.targets.get(result));
        // SAFETY: the caller's block lies in the source and in the target, and fits the room.
        unsafe {
            if let Some(target) = target.filter(|_| variable.is_only_stored && !route.is_in_place)
                && !block.is_packed(axes, target.strides)
            {
                let to = target.first(block, size);
                source.copy(block, axes, (to, target.strides));
                return to;
            }
            let data = source.read(block, axes, room);
            if data == room {
                return room;
            }
            // Another result may be stored where this one lies.
            if route.is_in_place && variable.is_result {
                room.copy_from_nonoverlapping(data, block.count(axes) * size);
                return room;
            }
            self.ahead.follow(access, data, block.count(axes) * size);
            data
        }
    }
}

impl<'a> Route<'a> {
    /// The target to which a step may write a variable at once.
    #[inline(always)]
    pub(super) fn target(&self, step: &Step, variable: &Variable) -> Option<&'a super::Target<'a>> {
        self.targets.get(variable.target.filter(|_| step.follows_reads || !self.is_in_place)?)
    }
}
