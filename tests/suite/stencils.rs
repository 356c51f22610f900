//! Seeded random stencils with arithmetic after them, at sizes where the CPU reads shifted rows in
//! place and chains its steps. Fused, they must give the bits that single steps give.

use arrayfuse::{Array, DType, Order, Pad, Result, Rng, SliceItem, eval};

use crate::support::{Dice, counted, sized};

/// Rows either side of a block, rows that leave one column over, and a batch of short ones.
const SHAPES: [&[usize]; 6] =
    [&[520, 130], &[66, 1024], &[17, 4097], &[9, 8193], &[2, 33_000], &[3, 90, 257]];
const SMALL_SHAPES: [&[usize]; 2] = [&[5, 130], &[2, 3, 67]];

/// Makes the same choices twice: once lazily, and once storing every step.
struct Builder {
    dice: Dice,
    random: Rng,
    shape: &'static [usize],
    dtype: DType,
    is_fused: bool,
}

impl Builder {
    fn step(&self, array: Array) -> Result<Array> {
        if self.is_fused { Ok(array) } else { array.eval().map(|()| array) }
    }

    fn stored(&mut self, shape: &[usize]) -> Result<Array> {
        let array = (self.random.uniform(shape, DType::F32)? * 9.0 - 4.0).cast(self.dtype);
        array.eval().map(|()| array)
    }

    /// Mostly a plain array, else a flipped, cropped, transposed or broadcast one.
    fn source(&mut self, shape: &[usize]) -> Result<Array> {
        let (mut other, axis) = (shape.to_vec(), self.dice.below(shape.len()));
        match self.dice.below(16) {
            0 => self.stored(shape)?.flip(axis),
            1 | 2 => {
                other[axis] += 3;
                let start = self.dice.below(4);
                crop(&self.stored(&other)?, axis, start, shape[axis])
            }
            3 => {
                other.swap(shape.len() - 2, shape.len() - 1);
                Ok(self.stored(&other)?.t())
            }
            4 => {
                other[axis] = 1;
                self.stored(&other)?.broadcast_to(shape)
            }
            _ => self.stored(shape),
        }
    }

    /// By `gather` when not fused, which shares nothing with a stencil's loads.
    fn roll(&self, array: &Array, shift: i64, axis: usize) -> Result<Array> {
        if self.is_fused {
            return array.roll(shift as isize, axis);
        }
        let len = array.shape()[axis] as i64;
        let places: Vec<i64> = (0..len).map(|at| (at - shift).rem_euclid(len)).collect();
        self.step(array.gather(&Array::from(places), axis)?)
    }

    fn pad(&self, array: &Array, widths: (usize, usize), axis: usize, mode: Pad) -> Result<Array> {
        let mut all = vec![(0, 0); array.ndim()];
        all[axis] = widths;
        if self.is_fused {
            return array.pad(&all, mode);
        }
        // One line is too short for seams. Counted from 1, a zero stands out.
        let line = Array::from_iter(1..=array.shape()[axis] as i64).pad(&[widths], mode)?;
        let mut along = vec![1; array.ndim()];
        along[axis] = line.len();
        let picked = array.gather(&(&line - 1), axis)?;
        self.step(line.reshape(&along)?.greater(0).select(picked, 0))
    }

    fn term(&mut self, grid: &Array) -> Result<Array> {
        let last = self.shape.len() - 1;
        let (any, shift) = (self.dice.below(last + 1), self.dice.pick(&[-2, -1, 1, 1, 2, 29]));
        let axis = self.dice.pick(&[last, any]);
        let mode = self.dice.pick(&[Pad::Zero, Pad::Edge, Pad::Reflect, Pad::Wrap]);
        let widths = (self.dice.below(3), self.dice.below(3));
        match self.dice.below(10) {
            0 => Ok(grid.clone()),
            1..=3 => self.roll(grid, shift, axis),
            4 => self.roll(&self.roll(grid, -1, any)?, shift, last),
            5 | 6 => {
                let start = self.dice.below(widths.0 + widths.1 + 1);
                crop(&self.pad(grid, widths, axis, mode)?, axis, start, self.shape[axis])
            }
            7 => {
                let mut narrow = self.shape.to_vec();
                narrow[last] -= widths.0 + widths.1;
                let source = self.source(&narrow)?;
                self.pad(&source, widths, last, mode)
            }
            8 => self.source(self.shape),
            _ if self.dtype == DType::I32 => self.stored(&self.shape[last..]),
            _ => self.step(grid.gradient(axis)?),
        }
    }

    fn outputs(&mut self) -> Result<Vec<Array>> {
        let grid = self.source(self.shape)?;
        let mut values = vec![&grid + self.term(&grid)?];
        for _ in 0..1 + self.dice.below(12) {
            let latest = values[values.len() - 1].clone();
            let other =
                if self.dice.below(4) == 0 { self.dice.pick(&values) } else { self.term(&grid)? };
            let (a, b) = self.dice.pick(&[(&latest, &other), (&other, &latest)]);
            let value = match self.dice.below(16) {
                0..=2 => a + b,
                3..=5 => a - b,
                6 => a * b,
                7 => a + self.step(b * 3)?,
                8 => a - self.step(b * &grid)?,
                9 => self.step(b.square())? - a,
                10 => self.step(-a)? + self.step(b.abs())?,
                11 => self.step(2 - a)? * b,
                12 => a / b,
                13 => a * self.stored(&[])?,
                14 => {
                    let factor = self.stored(&[])?;
                    let (x, y) = self.dice.pick(&[(b, &factor), (&factor, b)]);
                    a - self.step(x * y)?
                }
                _ => self.step(a.less(b))?.select(1, a),
            };
            values.push(self.step(value)?);
        }
        let mut outputs = vec![values[values.len() - 1].clone()];
        outputs.extend((0..self.dice.pick(&[0, 0, 1, 2])).map(|_| self.dice.pick(&values)));
        let rows = outputs[0].to_order(Order::RowMajor)?;
        let total = if self.dice.below(2) == 0 { rows.sum(..) } else { rows.sum(0) }?;
        outputs.push(total.eval().map(|()| total)?);
        // With the other handles gone, an output may take over an input.
        drop((values, grid, rows));
        eval(&outputs).map(|()| outputs)
    }
}

fn crop(array: &Array, axis: usize, start: usize, len: usize) -> Result<Array> {
    let mut items = vec![SliceItem::from(..); axis];
    items.push(SliceItem::from(start..start + len));
    array.slice(items)
}

/// With one pattern for every NaN.
fn bits(array: &Array) -> Result<Vec<u64>> {
    let values = array.cast(DType::F64).to_vec::<f64>()?;
    Ok(values.into_iter().map(|x| if x.is_nan() { u64::MAX } else { x.to_bits() }).collect())
}

fn check(seed: u64, shape: &'static [usize], dtype: DType) -> Result<()> {
    let [fused, stepped] = [true, false].map(|is_fused| {
        Builder { dice: Dice(seed), random: Rng::new(seed), shape, dtype, is_fused }.outputs()
    });
    for (fused, stepped) in fused?.iter().zip(&stepped?) {
        assert!(bits(fused)? == bits(stepped)?, "seed {seed}, {dtype} {shape:?}");
    }
    Ok(())
}

#[test]
fn fused_stencils_give_the_bits_of_single_steps() -> Result<()> {
    let shapes = sized(&SMALL_SHAPES[..], &SHAPES);
    (0..counted(4, 100)).try_for_each(|seed| {
        let dice = &mut Dice(!seed);
        check(seed, dice.pick(shapes), dice.pick(&[DType::F32, DType::F32, DType::F64, DType::I32]))
    })
}

#[test]
fn so_do_those_whose_outputs_bypass_the_cache() -> Result<()> {
    (0..sized(1, 3)).try_for_each(|seed| check(seed, sized(&[3, 131], &[1540, 2049]), DType::F64))
}
