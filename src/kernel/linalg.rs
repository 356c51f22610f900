//! The skeleton that factorises matrices and solves systems.

use smallvec::{SmallVec, smallvec};

use crate::dtype::DType;

/// Applies a solver to each of a batch of matrices in `F32`, `F64`, `C32` or `C64`.
///
/// The kernel's shape is `[count, rows, columns]`, which is that of the first input. Every other input and output has
/// `count` matrices too, of a shape that the [`Solver`] gives, and its access has the strides of those three axes.
///
/// The stores come first, in the order of [`outputs`](Self::outputs). They are dense and row-major, and all
/// are written whole. The inputs follow, with any strides and no edges. The expression says only what the dtype is.
///
/// The bits of a result depend on the shapes and the values alone. No value makes a solver run for ever.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Linalg {
    pub solver: Solver,
    /// The columns of the last input, which has the right-hand sides of a solve.
    pub sides: usize,
    /// Whether a GPU leaves it to the CPU, with a copy each way. The GPU's back end never sees such a kernel.
    pub on_host: bool,
    /// Whether a thin [`Qr`](Solver::Qr) of a matrix that is not wide is a step of a blocked one. Its outputs are then
    /// `W`, `R` and `V`, where the full `Q` is `1 - W Vᴴ`. Only a GPU's back end sees such a kernel.
    pub is_panel: bool,
}

/// What is done with one matrix `A`, of `m` rows and `n` columns. `k` is the lesser of those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Solver {
    /// From `A` and `B`, the `X` with `A X = B`, by elimination with the pivots of [`Lu`](Self::Lu). `n` is at
    /// most [`SMALL`](Self::SMALL), and `B` has at most twice as many columns as that.
    Solve,
    /// The same, of which only one triangle of `A` is read. If its diagonal is `unit`, that is not read either.
    Triangular { upper: bool, unit: bool },
    /// From a diagonal, the entries below it, those above it and `b`, the `x` with `A x = b`, with partial
    /// pivoting. Each is one row. The second and the third have `n - 1` entries, and are not read if that is 0.
    Tridiagonal,
    /// `P A = L U`. The outputs are `L` and `U` in one matrix, without the unit diagonal of `L`; the row of `A`
    /// that each row of `P A` is, as a column of `I64`; and the determinant of `P`.
    ///
    /// A pivot is the first entry with the greatest `|re| + |im|`, where NaN counts as infinite. A zero
    /// pivot divides nothing, and is no failure.
    Lu,
    /// The lower `L` with `A = L Lᴴ`. Only the lower triangle of `A` is read, and the real part of its diagonal.
    ///
    /// A GPU also takes the first columns of a matrix, and gives those of its factor. There, all that lies below a
    /// bad pivot is NaN.
    Cholesky,
    /// `Q` and `R`, by Householder reflections. `R` has a real diagonal. `Q` has `k` columns, or `m` if it is `full`.
    Qr { full: bool },
    /// The rising eigenvalues, as a real row, and perhaps orthonormal eigenvectors, as columns. `A` is Hermitian,
    /// and is read as for [`Cholesky`](Self::Cholesky).
    Eigh { vectors: bool },
    /// The eigenvalues, as a row, and perhaps eigenvectors of any length, as columns. Both are complex.
    Eig { vectors: bool },
    /// The falling singular values, as a real row, and perhaps `U` and `Vᴴ`. Those hold `k` vectors each, or are
    /// square if they are `full`.
    Svd { vectors: bool, full: bool },
}

/// What can be wrong with one matrix. Its *status* is a `U8`: one of these, or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Failure {
    /// A solve met a pivot of exactly zero.
    Singular = 1,
    /// A pivot of Cholesky's was not positive and finite.
    Indefinite,
    /// An entry that an eigensolver or an SVD reads is NaN or infinite. All the outputs are then NaN.
    NotFinite,
    Unconverged,
}

impl Failure {
    pub(crate) fn of_status(status: u8) -> Option<Self> {
        let all = [Self::Singular, Self::Indefinite, Self::NotFinite, Self::Unconverged];
        all.into_iter().find(|&failure| failure as u8 == status)
    }
}

impl Solver {
    /// The greatest order at which a matrix stays close to the processor, so that work is shared among the
    /// matrices of a batch and not within each.
    pub(crate) const SMALL: usize = 32;

    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Solve => "solve",
            Self::Triangular { .. } => "solve_triangular",
            Self::Tridiagonal => "solve_tridiagonal",
            Self::Lu => "lu",
            Self::Cholesky => "cholesky",
            Self::Qr { .. } => "qr",
            Self::Eigh { .. } => "eigh",
            Self::Eig { .. } => "eig",
            Self::Svd { .. } => "svd",
        }
    }
}

impl Linalg {
    /// The rows and columns of each input, given those of the first.
    pub(crate) fn inputs(self, [m, n]: [usize; 2]) -> SmallVec<[[usize; 2]; 4]> {
        match self.solver {
            Solver::Solve | Solver::Triangular { .. } => smallvec![[m, n], [m, self.sides]],
            Solver::Tridiagonal => smallvec![[1, n], [1, n - 1], [1, n - 1], [1, n]],
            _ => smallvec![[m, n]],
        }
    }

    /// The dtype, rows and columns of each output. The first is the [status](Failure).
    pub(crate) fn outputs(
        self,
        dtype: DType,
        [m, n]: [usize; 2],
    ) -> SmallVec<[(DType, [usize; 2]); 4]> {
        let kept = |full: bool, len: usize| if full { len } else { m.min(n) };
        let mut outputs = smallvec![(DType::U8, [1, 1])];
        let mut add = |dtype, rows, columns| SmallVec::push(&mut outputs, (dtype, [rows, columns]));
        match self.solver {
            Solver::Solve | Solver::Triangular { .. } => add(dtype, n, self.sides),
            Solver::Tridiagonal | Solver::Cholesky => add(dtype, m, n),
            Solver::Lu => {
                add(dtype, m, n);
                add(DType::I64, m, 1);
                add(dtype.real(), 1, 1);
            }
            Solver::Qr { full } => {
                add(dtype, m, kept(full, m));
                add(dtype, kept(full, m), n);
                if self.is_panel {
                    add(dtype, m, n);
                }
            }
            Solver::Eigh { vectors } | Solver::Eig { vectors } => {
                let is_hermitian = matches!(self.solver, Solver::Eigh { .. });
                add(if is_hermitian { dtype.real() } else { dtype.complex() }, 1, n);
                if vectors {
                    add(if is_hermitian { dtype } else { dtype.complex() }, n, n);
                }
            }
            Solver::Svd { vectors, full } => {
                add(dtype.real(), 1, m.min(n));
                if vectors {
                    add(dtype, m, kept(full, m));
                    add(dtype, kept(full, n), n);
                }
            }
        }
        outputs
    }
}
