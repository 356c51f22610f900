//! Blocked launches give what their kernels give as plain maps over the whole grid.

use std::{iter, sync::Arc};

use num_complex::Complex64;
use rayon::prelude::*;

use super::{PLAIN, STRAINED, machine};
use crate::{
    cuda::{self, Cuda, Machine, driver::assemble, generate::Pass, parameters::MAX_BYTES},
    dtype::DType::{self, *},
    kernel::{
        Access, BinaryOp, Blocking,
        Boundary::{self, *},
        Edge, GridAxis, Kernel, MAX_WORDS, STAGE_WORDS, Skeleton, Stage,
        testing::{Memory, Rig, Sketch, inputs::scalars, reference::Reference, values::encode},
    },
    layout::Shape,
};

/// An array of the grid's shape.
#[derive(Clone, Copy)]
enum Place {
    Input,
    Output,
    Tile(u16),
}

impl Place {
    fn number(self) -> usize {
        match self {
            Self::Input => 0,
            Self::Output => 1,
            Self::Tile(buffer) => 2 + usize::from(buffer),
        }
    }
}

/// A plain map over a box of the grid, which becomes a stage of its own.
struct Map {
    kernel: Kernel,
    /// What lies behind each access.
    places: Vec<Place>,
    origin: Shape,
    margin: usize,
}

/// Some steps on a grid that is cut into tiles.
struct Steps {
    axes: Vec<GridAxis>,
    dtype: DType,
    maps: Vec<Map>,
}

impl Steps {
    /// Each axis has a length, the room of a tile, and a boundary. A step adds up the neighbours along each
    /// axis and a neighbour in the input. It then adds positions to its last row, in place.
    fn new(axes: &[(usize, usize, Boundary)], count: usize, dtype: DType) -> Self {
        let cut = |&(len, room, boundary): &(usize, usize, Boundary)| {
            let before = if room < len { count } else { 0 };
            let is_periodic = room < len && boundary == Wrap;
            GridAxis { len, core: room - 2 * before, before, room, is_periodic }
        };
        let mut steps = Self { axes: axes.iter().map(cut).collect(), dtype, maps: Vec::new() };
        let (grid, last) = (steps.grid(), axes.len() - 1);
        let corner: Shape = grid.iter().map(|_| 0).collect();
        let tile = |step: usize| Place::Tile(step as u16 % 2);
        let wide = if dtype == Bool { U8 } else { dtype };
        let copy = || {
            let mut sketch = Sketch::new(&grid, 1);
            let value = sketch.load(sketch.dense(), dtype);
            sketch.map(&[value])
        };

        steps.push(copy(), vec![tile(0), Place::Input], corner, count);
        for step in 1..=count {
            let mut sketch = Sketch::new(&grid, 1);
            let shifts = (0..axes.len()).flat_map(|axis| [(axis, -1), (axis, 1)]);
            let taps =
                shifts.chain([(last, 2)]).map(|(axis, by)| sketch.shifted(axis, by, axes[axis].2));
            let taps = Vec::from_iter(taps);
            let loads = Vec::from_iter(taps.into_iter().map(|tap| sketch.load(tap, dtype)));
            let loads = Vec::from_iter(loads.into_iter().map(|it| sketch.expr.cast(it, wide)));
            // A product keeps some `Bool`s false.
            let op = if dtype == Bool { BinaryOp::Mul } else { BinaryOp::Add };
            let total = loads.into_iter().reduce(|a, b| sketch.expr.binary(op, a, b)).unwrap();
            let result = sketch.expr.cast(total, dtype);
            let mut places = vec![tile(step - 1); 2 * axes.len() + 2];
            (places[0], places[2 * axes.len() + 1]) = (tile(step), Place::Input);
            steps.push(sketch.map(&[result]), places, corner, count - step);

            let (mut wall, mut origin) = (grid, corner);
            (wall[0], origin[0]) = (1, grid[0] - 1);
            let mut sketch = Sketch::new(&wall, 1);
            let offset = (origin[0] * grid[1..].iter().product::<usize>()) as isize;
            let row = Access { offset, ..sketch.dense() };
            let (old, position) =
                (sketch.load(row.clone(), dtype), sketch.position(sketch.dense()));
            let [old, position] = [old, position].map(|it| sketch.expr.cast(it, wide));
            let factor = sketch.scalar(wide);
            let scaled = sketch.expr.binary(BinaryOp::Mul, old, factor);
            let sum = sketch.expr.binary(BinaryOp::Add, scaled, position);
            let result = sketch.expr.cast(sum, dtype);
            let places = vec![tile(step), tile(step), Place::Input];
            steps.push(sketch.part(row, result), places, origin, count - step);
        }
        steps.push(copy(), vec![Place::Output, tile(count)], corner, 0);
        steps
    }

    fn grid(&self) -> Shape {
        self.axes.iter().map(|axis| axis.len).collect()
    }

    fn push(&mut self, kernel: Kernel, places: Vec<Place>, origin: Shape, margin: usize) {
        self.maps.push(Map { kernel, places, origin, margin });
    }

    fn launch(&self) -> Vec<Kernel> {
        let axes = self.axes.iter().copied().collect();
        let blocking =
            Arc::new(Blocking { axes, buffers: vec![self.dtype.size(); 2], wavefront: None });
        let strides = blocking.strides();
        let blocked = |(number, map): (usize, &Map)| {
            let mut kernel = map.kernel.clone();
            for (access, place) in iter::zip(&mut kernel.accesses, &map.places) {
                let Place::Tile(buffer) = *place else { continue };
                let (around, edges): (Vec<Edge>, _) =
                    access.edges.iter().partition(|edge| self.axes[edge.axis].is_periodic);
                let offset = around.iter().map(|edge| edge.start * strides[edge.axis]).sum();
                *access = Access { offset, strides, edges, extra: None, tile: Some(buffer) };
            }
            let margins = self.axes.iter().map(|axis| [map.margin.min(axis.before); 2]).collect();
            let stage =
                Stage { blocking: blocking.clone(), number, origin: map.origin, margins, lag: 0 };
            Kernel { skeleton: Skeleton::Stage(Box::new(stage)), ..kernel }
        };
        self.maps.iter().enumerate().map(blocked).collect()
    }

    fn pass(&self, machine: &Machine) -> Pass {
        cuda::lower(&self.launch(), machine).unwrap().passes.remove(0)
    }

    fn check(&self, cuda: &'static Cuda) {
        let (launch, dtype) = (self.launch(), self.dtype);
        let len = self.grid().iter().product();
        let item = |at: usize| Complex64::new((at * at % 1009 % 23) as f64, (at % 5) as f64);
        let input = encode(&Vec::from_iter((0..len).map(item)), dtype);
        let mut arrays = vec![input.clone(); 4];
        let scalars = scalars(&launch, 2);
        let mut rest = &scalars[..];
        for Map { kernel, places, .. } in &self.maps {
            let buffers = &Vec::from_iter(places.iter().map(|it| arrays[it.number()].clone()));
            let scalars = rest.split_off(..kernel.expr.scalars().count()).unwrap();
            arrays[places[0].number()] = Reference { kernel, buffers, scalars }.outputs().remove(0);
        }

        let memory = [(); 2].map(|()| Memory::of(cuda, &input));
        let places = self.maps.iter().flat_map(|map| &map.places);
        let buffers = Vec::from_iter(places.map(|it| &memory[it.number() % 2]));
        cuda.submit(&launch, &cuda.prepare_launch(&launch), &buffers, &scalars);
        cuda.assert_same(&launch, dtype, &memory[1].bytes(), &arrays[1]);
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn every_boundary_folds_rows_and_columns() {
    for (down, across, dtype) in
        [(Wrap, Wrap, F32), (Clamp, Reflect, F16), (Reflect, Zero, C32), (Zero, Clamp, Bool)]
    {
        Steps::new(&[(83, 37, down), (131, 64, across)], 2, dtype).check(&PLAIN);
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn lines_volumes_and_uncut_axes() {
    Steps::new(&[(5001, 2100, Reflect)], 3, F64).check(&PLAIN);
    Steps::new(&[(700, 300, Zero), (3, 3, Wrap)], 2, C64).check(&PLAIN);
    Steps::new(&[(3, 3, Wrap), (25, 12, Clamp), (50, 24, Wrap)], 2, U8).check(&PLAIN);
}

#[test]
#[ignore = "needs a CUDA device"]
fn wide_indices_and_split_grids() {
    Steps::new(&[(21, 13, Wrap), (19, 12, Wrap), (25, 16, Wrap)], 2, I32).check(&STRAINED);
    Steps::new(&[(50, 24, Reflect), (53, 53, Zero)], 2, BF16).check(&STRAINED);
}

#[test]
fn steps_share_code_and_other_grids_share_the_variant() {
    let steps = |[rows, columns]: [usize; 2]| {
        Steps::new(&[(rows, 90, Reflect), (columns, 160, Wrap)], 10, F32).pass(&machine()).variant
    };
    assert_eq!(steps([4096, 4096]), steps([1001, 777]));
    // The copy in, the step, the wall and the copy out.
    assert_eq!(steps([4096, 4096]).to_string().matches("struct Expr").count(), 4);
}

#[test]
fn parameters_take_no_more_words_than_the_planner_counts() {
    let steps = Steps::new(&[(99, 30, Clamp), (99, 24, Zero), (99, 32, Reflect)], 10, F32);
    let of_kernel = |kernel: &Kernel| {
        let accesses: usize = kernel.accesses.iter().map(Access::words).sum();
        STAGE_WORDS + accesses + kernel.expr.scalars().count()
    };
    let counted: usize = steps.launch().iter().map(of_kernel).sum();
    let bytes = steps.pass(&Machine { narrow_limit: 0, ..machine() }).grid.parameters.bytes();
    assert!(bytes + 8 * MAX_WORDS <= MAX_BYTES + 8 * counted, "{bytes} bytes for {counted} words");
}

#[test]
#[ignore = "needs NVRTC"]
fn stages_compile_with_no_spills() {
    let cases = [
        (75, Steps::new(&[(4096, 40, Clamp), (4096, 96, Zero)], 8, F32)),
        (90, Steps::new(&[(512, 18, Wrap), (512, 12, Wrap), (512, 32, Reflect)], 2, F64)),
    ];
    cases.par_iter().for_each(|(sm, steps)| {
        let variant = steps.pass(&machine()).variant;
        let (_, log) = assemble(&variant.name(), &variant.translation_unit(), *sm).unwrap();
        assert!(log.contains(" 0 bytes stack frame, 0 bytes spill stores"), "{variant}\n{log}");
    });
}
