//! A random routine on an array `x`, with arguments that mostly suit it.

use arrayfuse::{BinaryOp, Connectivity, DType, Mode, Side, linalg::Triangle};

use super::{Drawer, arguments::crop, extent, steps::Call};
use crate::differential::{
    grid::Grid,
    number::{Kind, Number, kind},
    routine::{Part, Pattern, Routine, Solver},
    script::{Along, Arg, Fold, Op},
};

/// Longer sides cost the solvers much time, and lead to no new path.
const LONGEST_SIDE: usize = 70;

fn on(routine: Routine, arrays: &[usize]) -> Call {
    (Op::Routine(routine), arrays.iter().copied().map(Arg::Array).collect())
}

impl Drawer {
    pub(super) fn routine(&mut self, mut x: usize) -> Call {
        // A routine takes short cuts on empty operands, which must not lose a bad index.
        let rank = self.shape_of(x).len();
        if rank > 0 && self.one_in(12) {
            let (axis, whole) = (self.dice.below(rank), self.perhaps_spoiled(x, 2));
            x = self.push(crop(axis, 0, 0), vec![Arg::Array(whole)]);
        }
        match self.dice.below(16) {
            0 | 1 => self.transform(x),
            2..=4 => self.filter(x),
            5 | 6 => self.search(x),
            7 | 8 => self.selection(x),
            9 => self.raw_access(x),
            10 => self.sparse(x),
            _ => self.solver(x),
        }
    }

    /// One or a few of the axes.
    fn some_axes(&mut self, x: usize) -> Vec<isize> {
        let mut axes = self.shuffled_axes(self.shape_of(x).len());
        axes.truncate(self.dice.pick(&[1, 1, 2, 3]));
        axes
    }

    /// A new array, mostly of `x`'s dtype.
    fn companion(&mut self, x: usize, shape: &[usize]) -> usize {
        let dtype = self.dtype_like(self.dtype_of(x));
        let array = self.source(shape, dtype);
        self.perhaps_spoiled(array, if self.shape_of(x).contains(&0) { 3 } else { 40 })
    }

    /// `x`, or once in `odds` times an array of its shape that is made with a bad index.
    fn perhaps_spoiled(&mut self, x: usize, odds: usize) -> usize {
        let Some(&len) = self.shape_of(x).first().filter(|_| self.one_in(odds)) else { return x };
        let indices = Grid::vector(DType::I64, vec![Number::Int(len as i128); len]);
        let indices = self.push(Op::FromVec(indices), vec![]);
        self.push(Op::Gather(0), vec![Arg::Array(x), Arg::Array(indices)])
    }

    fn flattened(&mut self, x: usize) -> usize {
        self.push(Op::Flatten, vec![Arg::Array(x)])
    }

    fn transform(&mut self, x: usize) -> Call {
        use Routine::*;
        let (axes, shape) = (self.some_axes(x), self.shape_of(x));
        let whole = 2 * shape.last().map_or(1, |&len| len);
        let len = self.dice.pick(&[whole.saturating_sub(2), whole.saturating_sub(1), 4, 9]);
        let routine = match self.dice.below(10) {
            0..=2 => Fft(axes),
            3 => Ifft(axes),
            4 | 5 => Rfft(axes),
            6 | 7 => Irfft(len, axes),
            8 => Fftshift(axes),
            _ => Ifftshift(axes),
        };
        if !matches!(routine, Fft(_) | Rfft(_)) || self.one_in(2) {
            return on(routine, &[x]);
        }
        // There and back with a product between, which the planner joins.
        let back = match &routine {
            Rfft(axes) => Irfft(len, axes.clone()),
            _ => Ifft(self.some_axes(x)),
        };
        let spectrum = self.push(Op::Routine(routine), vec![Arg::Array(x)]);
        let gain = self.partner(&self.shape_of(spectrum), self.dtype_of(x));
        on(back, &[self.push(Op::Binary(BinaryOp::Mul), vec![Arg::Array(spectrum), gain])])
    }

    /// The windows lie either side of those that become stencils.
    fn filter(&mut self, x: usize) -> Call {
        use Routine::*;
        let (shape, pad) = (self.shape_of(x), self.pad_mode());
        let rank = self.dice.pick(&[1, 1, 2, 2, 3]).min(shape.len().max(1));
        let long = if extent(&shape) > 20_000 { 5 } else { 300 };
        let lengths = [&[1, 2, 3, 5, 9, 26, 40, long][..], &[1, 2, 3, 3, 6, 7], &[1, 2, 3]];
        let window = Vec::from_iter((0..rank).map(|_| self.dice.pick(lengths[rank - 1])));
        let mode = self.dice.pick(&[Mode::Full, Mode::Same, Mode::Valid]);
        match self.dice.below(9) {
            0..=2 => on(Convolve(mode), &[x, self.companion(x, &window)]),
            3 => on(Correlate(mode), &[x, self.companion(x, &window)]),
            4 => on(MedianFilter(window, pad), &[x]),
            5 => on(RankFilter(self.dice.below(extent(&window) + 1), window, pad), &[x]),
            6 | 7 => {
                let [taps, order] = [(); 2].map(|()| 1 + self.dice.below(4));
                let [b, a] = [vec![taps], vec![1, order]].map(|shape| self.companion(x, &shape));
                on(Lfilter(self.axis(shape.len()).0), &[x, b, self.dominant(a)])
            }
            _ => {
                let label = Label(self.dice.pick(&[Connectivity::Four, Connectivity::Eight]));
                (Op::Routine(label), vec![self.condition(x)])
            }
        }
    }

    fn search(&mut self, x: usize) -> Call {
        use Routine::*;
        let (shape, bins) = (self.shape_of(x), self.dice.pick(&[1, 2, 7, 33, 100]));
        let roll = self.dice.below(8);
        if roll < 4 {
            let len = self.length(&[]);
            let table = if self.one_in(3) { self.flattened(x) } else { self.companion(x, &[len]) };
            let table = self.push(Op::Along(Along::Sort, 0), vec![Arg::Array(table)]);
            return match roll {
                0 => on(Searchsorted(Side::Left), &[table, x]),
                1 => on(Searchsorted(Side::Right), &[table, x]),
                _ => on(Interp, &[x, table, self.companion(x, &self.shape_of(table))]),
            };
        }
        match roll {
            4 => on(Histogram(bins), &[x]),
            5 => on(HistogramWeighted(bins), &[self.companion(x, &shape), x]),
            _ => {
                let signed = self.indices(&shape, bins - 1);
                let numbers =
                    self.push(Op::Unary(arrayfuse::UnaryOp::Abs), vec![Arg::Array(signed)]);
                match roll {
                    6 => on(Bincount(bins), &[numbers]),
                    _ => on(BincountWeighted(bins), &[numbers, x]),
                }
            }
        }
    }

    fn selection(&mut self, x: usize) -> Call {
        use Routine::*;
        let (shape, axes) = (self.shape_of(x), self.some_axes(x));
        let (given, axis) = self.axis(shape.len());
        let any = self.dice.below(shape.get(axis).map_or(1, |len| len + 2));
        let (k, fraction) = (self.dice.pick(&[1, 2, any]), self.dice.real().abs());
        let routine = match self.dice.below(11) {
            0 => TopKValues(k, given),
            1 => TopKPositions(k, given),
            2 => Quantile(fraction, axes),
            3 => Quantiles(vec![fraction, 1.0, 0.25], axes),
            4 => ArgminOver(axes),
            5 => ArgmaxOver(axes),
            6 => Softmax(given),
            7 => Logsumexp(axes),
            8 => Repeat(self.dice.below(4), given),
            9 => UpdatePart(self.slice_items(&shape)),
            _ => {
                let axes = (0..shape.len() as isize).collect();
                let count = Op::Reduce { fold: Fold::CountNonzero, axes, keeps: false };
                return on(Keyed, &[self.push(count, vec![Arg::Array(x)])]);
            }
        };
        on(routine, &[x])
    }

    fn raw_access(&mut self, x: usize) -> Call {
        let shape = self.shape_of(x);
        let (len, mut part) = (extent(&shape), Part { shape: vec![], strides: vec![], offset: 0 });
        let mut span = 0;
        for _ in 0..1 + self.dice.below(2) {
            let step = self.dice.pick(&[0, 1, 2, span + 1, span + 1, span + 3]);
            let count = 1 + self.dice.below(((len - 1 - span) / step.max(1) + 1).min(40));
            let is_reversed = self.one_in(3);
            span += (count - 1) * step;
            part.offset += if is_reversed { (count - 1) * step } else { 0 };
            part.shape.insert(0, count);
            part.strides.insert(0, if is_reversed { -(step as isize) } else { step as isize });
        }
        part.offset += self.dice.below(len - span) + usize::from(self.errs());
        match self.dice.below(5) {
            0 => on(Routine::RawSlice(self.slice_items(&shape)), &[x]),
            1 | 2 => on(Routine::Strided(part), &[x]),
            _ => {
                let values = self.partner(&part.shape, self.dtype_of(x));
                (Op::Routine(Routine::AssignStrided(part)), vec![Arg::Array(x), values])
            }
        }
    }

    /// `x` is the dense factor, or holds the values. A row's columns are in no order, and may repeat.
    fn sparse(&mut self, x: usize) -> Call {
        let (shape, is_transposed) = (self.shape_of(x), self.one_in(3));
        if shape.len() == 2 && self.one_in(5) {
            return on(Routine::FromDense, &[x]);
        }
        let is_factor = matches!(shape.len(), 1 | 2) && !self.one_in(3);
        let inner = if is_factor { shape[0] } else { self.length(&[]) };
        let outer = self.length(&[if is_factor { extent(&shape[1..]) } else { inner }]);
        let entries = if is_factor { self.length(&[]) } else { shape.iter().product() };
        let [rows, width] = if is_transposed { [inner, outer] } else { [outer, inner] };
        let entries = if rows * width == 0 { 0 } else { entries };
        let mut offsets = Vec::from_iter((0..=rows).map(|_| self.dice.below(entries + 1)));
        offsets.sort_unstable();
        (offsets[0], offsets[rows]) = (0, entries);
        let columns = (0..entries).map(|_| self.dice.below(width)).collect();
        let pattern = Pattern { shape: [rows, width], offsets, columns, is_transposed };
        if is_factor {
            return on(Routine::SparseMatmul(pattern), &[self.companion(x, &[entries]), x]);
        }
        let values = self.flattened(x);
        match self.one_in(2) {
            true => on(Routine::ToDense(pattern), &[values]),
            false => on(Routine::SparseMatmul(pattern), &[values, self.companion(x, &[inner])]),
        }
    }

    fn solver(&mut self, x: usize) -> Call {
        use Solver::*;
        let triangle = self.dice.pick(&[Triangle::Lower, Triangle::Upper]);
        let power = MatrixPower(self.dice.below(6) as i32 - 2);
        #[rustfmt::skip]
        let solver = self.dice.pick(&[
            Solve, Solve, SolveTriangular(triangle), SolveTridiagonal, Lstsq, LuSolve, Inv, Pinv, Det,
            Slogdet, Cholesky, Lu, Qr, QrFull, Eigh, Eigvalsh, Eig, Eigvals, Svd, SvdFull, Svdvals,
            MatrixRank, power, Trace, Outer, Cross,
        ]);
        let (routine, shape) = (Routine::Solver(solver), self.shape_of(x));
        match solver {
            Trace => return on(routine, &[x]),
            Outer => {
                let len = self.length(&shape);
                return on(routine, &[self.flattened(x), self.companion(x, &[len])]);
            }
            Cross => {
                let last = shape.len().saturating_sub(1);
                let triples = self.push(crop(last, 0, 3), vec![Arg::Array(x)]);
                return on(routine, &[triples, self.companion(x, &[3])]);
            }
            _ => {}
        }
        let takes_any = [Lstsq, Pinv, Lu, Qr, QrFull, Svd, SvdFull, Svdvals, MatrixRank];
        let matrices = self.matrices(x, !takes_any.contains(&solver));
        let a = self.dominant(matrices);
        let rows = self.shape_of(a).last_chunk().map_or(1, |&[rows, _]| rows);
        let sides = match solver {
            SolveTridiagonal => self.dice.pick(&[vec![rows], vec![2, 1, rows]]),
            Solve | SolveTriangular(_) | Lstsq | LuSolve => {
                self.dice.pick(&[vec![rows], vec![rows, 2], vec![2, 1, rows, 3]])
            }
            _ => return on(routine, &[a]),
        };
        on(routine, &[a, self.companion(x, &sides)])
    }

    /// A corner of each matrix of `x`. A vector's matrix has the differences of its items.
    fn matrices(&mut self, mut x: usize, are_square: bool) -> usize {
        if let [len] = self.shape_of(x)[..] {
            let row = self.push(crop(0, 0, len.min(self.scale.room.isqrt())), vec![Arg::Array(x)]);
            let column = self.push(Op::Along(Along::Unsqueeze, 1), vec![Arg::Array(row)]);
            x = self.push(Op::Binary(BinaryOp::Sub), vec![Arg::Array(column), Arg::Array(row)]);
        }
        let shape = self.shape_of(x);
        let Some((batch, &[rows, columns])) = shape.split_last_chunk() else { return x };
        let longest = if are_square { rows.min(columns) } else { LONGEST_SIDE }.min(LONGEST_SIDE);
        for (axis, len) in (batch.len()..).zip([rows, columns]).filter(|it| it.1 > longest) {
            x = self.push(crop(axis, len - longest, longest), vec![Arg::Array(x)]);
        }
        x
    }

    /// Mostly adds enough to the diagonal that matrices of small numbers are well conditioned.
    fn dominant(&mut self, matrices: usize) -> usize {
        let (shape, dtype) = (self.shape_of(matrices), self.dtype_of(matrices));
        let Some(&[rows, columns]) = shape.last_chunk().filter(|_| !self.one_in(8)) else {
            return matrices;
        };
        let dtype = if kind(dtype) < Kind::Float { DType::F64 } else { dtype };
        let entry = |at: &[usize]| {
            let size = (14.0 + at[0] as f64 / 8.0) * rows.max(columns) as f64;
            Number::real(if at[0] == at[1] { size } else { 0.0 }).cast(dtype)
        };
        let diagonal =
            self.push(Op::FromVec(Grid::from_fn(dtype, &[rows, columns], entry)), vec![]);
        self.push(Op::Binary(BinaryOp::Add), vec![Arg::Array(matrices), Arg::Array(diagonal)])
    }
}
