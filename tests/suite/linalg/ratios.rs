//! LAPACK's tests: each residual, and each departure from orthogonality, as a multiple of what rounding would give.

use arrayfuse::{
    Array, Complex64, DType, Result,
    linalg::{self, Triangle},
};

use super::matrix::{Kind, Matrix, epsilon};
use crate::support::{Dice, TUNED, sized};

const LIMIT: f64 = 30.0;

/// Either side of each order at which a back end changes its method, and past two of its blocks.
fn orders() -> &'static [usize] {
    sized(&[0, 1, 3, 9, 17, 32, 70], &[0, 1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 139])
}

fn squares() -> Vec<[usize; 2]> {
    orders().iter().map(|&order| [order; 2]).collect()
}

fn rectangles() -> Vec<[usize; 2]> {
    let tall: &[[usize; 2]] = sized(
        &[[3, 0], [7, 2], [20, 11], [75, 34]],
        &[[3, 0], [2, 1], [7, 3], [64, 16], [65, 2], [40, 33], [300, 70], [150, 131]],
    );
    [squares(), tall.to_vec(), tall.iter().map(|&[rows, columns]| [columns, rows]).collect()]
        .concat()
}

/// A batch with one matrix of each kind.
struct Trial {
    kinds: &'static [Kind],
    dtype: DType,
    dice: Dice,
    array: Array,
    /// As they were rounded, and without their scales.
    matrices: Vec<Matrix>,
}

fn each_trial(
    shapes: &[[usize; 2]],
    kinds: &'static [Kind],
    is_hermitian: bool,
    check: impl Fn(&mut Trial) -> Result<()>,
) {
    let seed: u64 = std::env::var("RATIOS_SEED").map_or(0, |seed| seed.parse().unwrap());
    for (dtype, &shape) in
        TUNED.into_iter().flat_map(|dtype| shapes.iter().map(move |shape| (dtype, shape)))
    {
        let mut dice = Dice((1000 * shape[0] + shape[1]) as u64 + (seed << 32));
        let make = |kind: &Kind| {
            kind.make(&mut dice, shape, is_hermitian, dtype).scaled(kind.scale(dtype))
        };
        let array = Matrix::stack(&Vec::from_iter(kinds.iter().map(make)), dtype);
        let mut trial = Trial { kinds, dtype, dice, array, matrices: Vec::new() };
        trial.matrices = trial.read(&trial.array, 1);
        check(&mut trial).unwrap_or_else(|error| panic!("{dtype} {shape:?}: {error}"));
    }
}

impl Trial {
    /// A result that is in proportion to this power of the scale, without that.
    fn read(&self, result: &Array, power: i32) -> Vec<Matrix> {
        let unscaled =
            |(matrix, kind): (Matrix, &Kind)| matrix.scaled(kind.scale(self.dtype).powi(-power));
        Matrix::each_of(result).into_iter().zip(self.kinds).map(unscaled).collect()
    }

    fn sides(&mut self, count: usize) -> (Array, Vec<Matrix>) {
        let rows = self.array.shape()[1];
        let sides =
            self.kinds.iter().map(|_| Matrix::random(&mut self.dice, rows, count, self.dtype));
        let array = Matrix::stack(&Vec::from_iter(sides), self.dtype);
        (array.clone(), Matrix::each_of(&array))
    }

    /// `error` gives an error of the matrix at a position, and the size that it is relative to.
    #[track_caller]
    fn assert_small(&self, what: &str, error: impl Fn(usize, &Matrix) -> (Matrix, f64)) {
        let (shape, dtype) = (&self.array.shape()[1..], self.dtype);
        for (at, (kind, a)) in self.kinds.iter().zip(&self.matrices).enumerate() {
            let (error, size) = error(at, a);
            // LAPACK's epsilon is half of the distance to the next number.
            let unit = size * a.rows.max(a.columns) as f64 * epsilon(dtype) / 2.0;
            assert!(
                error.norm() <= LIMIT * unit,
                "{what} of {kind:?} {dtype} {shape:?}: {}",
                error.norm() / unit
            );
        }
    }

    #[track_caller]
    fn assert_orthonormal(&self, what: &str, columns: &[Matrix]) {
        self.assert_small(what, |at, _| {
            (&(&columns[at].adjoint() * &columns[at]) - &Matrix::identity(columns[at].columns), 1.0)
        });
    }

    #[track_caller]
    fn assert_solves(
        &self,
        what: &str,
        x: &Array,
        b: &[Matrix],
        part: impl Fn(usize, usize) -> bool,
    ) {
        let x = self.read(x, -1);
        self.assert_small(what, |at, a| {
            let a = a.map(|i, j, entry| entry * f64::from(part(i, j)));
            (&(&a * &x[at]) - &b[at], a.norm() * x[at].norm())
        });
    }

    /// Asserts that the entries outside a `part` are exactly zero.
    #[track_caller]
    fn assert_within(&self, what: &str, matrices: &[Matrix], part: impl Fn(usize, usize) -> bool) {
        self.assert_small(what, |at, _| {
            (matrices[at].map(|i, j, entry| entry * f64::from(!part(i, j))), 0.0)
        });
    }

    /// The same matrices, with NaN where `spoils` holds.
    fn spoiled(&self, spoils: impl Fn(usize, usize) -> bool) -> Array {
        let spoil =
            |a: &Matrix| a.map(|i, j, entry| if spoils(i, j) { f64::NAN.into() } else { entry });
        Matrix::stack(&Vec::from_iter(Matrix::each_of(&self.array).iter().map(spoil)), self.dtype)
    }
}

#[test]
fn systems_and_inverses() {
    each_trial(&squares(), Kind::REGULAR, false, |trial| {
        for count in [1, 70] {
            let (array, b) = trial.sides(count);
            trial.assert_solves("solve", &linalg::solve(&trial.array, &array)?, &b, |_, _| true);
            trial.assert_solves(
                "Lu::solve",
                &linalg::lu(&trial.array)?.solve(&array)?,
                &b,
                |_, _| true,
            );
        }
        let identities = vec![Matrix::identity(trial.array.shape()[1]); trial.kinds.len()];
        trial.assert_solves("inv", &linalg::inv(&trial.array)?, &identities, |_, _| true);
        Ok(())
    });
}

#[test]
fn triangular_systems() {
    each_trial(&squares(), Kind::REGULAR, true, |trial| {
        for (count, triangle) in [(1, Triangle::Lower), (3, Triangle::Upper), (70, Triangle::Lower)]
        {
            let is_read = |i, j| i == j || (i < j) == (triangle == Triangle::Upper);
            let (array, b) = trial.sides(count);
            let x =
                linalg::solve_triangular(trial.spoiled(|i, j| !is_read(i, j)), array, triangle)?;
            trial.assert_solves("solve_triangular", &x, &b, is_read);
        }
        Ok(())
    });
}

#[test]
fn tridiagonal_systems() {
    for kinds in [Kind::REGULAR, &[Kind::Random]] {
        each_trial(&squares()[1..], kinds, false, |trial| {
            use arrayfuse::s;
            let (a, (array, b)) = (trial.array.clone(), trial.sides(1));
            let [below, above] =
                [a.slice(s![.., 1..])?.diagonal()?, a.slice(s![.., .., 1..])?.diagonal()?];
            let x = linalg::solve_tridiagonal(below, a.diagonal()?, above, array.squeeze(2)?)?;
            trial.assert_solves("solve_tridiagonal", &x.unsqueeze(2)?, &b, |i, j| {
                i.abs_diff(j) <= 1
            });
            Ok(())
        });
    }
}

#[test]
fn lu() {
    each_trial(&rectangles(), &Kind::ALL, false, |trial| {
        let lu = linalg::lu(&trial.array)?;
        let (l, u, origins) =
            (trial.read(&lu.l(), 0), trial.read(&lu.u(), 1), trial.read(lu.permutation(), 0));
        trial.assert_small("lu", |at, a| {
            let permuted = a.map(|i, j, _| a[[origins[at][[0, i]].re as usize, j]]);
            (&(&l[at] * &u[at]) - &permuted, a.norm())
        });
        // Pivoting bounds the multipliers, which for complex numbers is by the root of 2.
        trial.assert_small("l", |at, _| {
            (l[at].map(|_, _, entry| (entry.norm() - 1.42).max(0.0)), 0.0)
        });
        trial.assert_within("l", &l, |i, j| i >= j);
        trial.assert_within("u", &u, |i, j| i <= j);
        Ok(())
    });
}

#[test]
fn cholesky() {
    each_trial(&squares(), Kind::REGULAR, true, |trial| {
        let l = Matrix::each_of(&linalg::cholesky(trial.spoiled(|i, j| i < j))?);
        trial.assert_small("cholesky", |at, a| {
            let l = l[at].scaled(trial.kinds[at].scale(trial.dtype).sqrt().recip());
            (&(&l * &l.adjoint()) - a, a.norm())
        });
        trial.assert_within("l", &l, |i, j| i >= j);
        Ok(())
    });
}

#[test]
fn qr() {
    each_trial(&rectangles(), &Kind::ALL, false, |trial| {
        for (q, r) in [linalg::qr(&trial.array)?, linalg::qr_full(&trial.array)?] {
            let (q, r) = (trial.read(&q, 0), trial.read(&r, 1));
            trial.assert_small("qr", |at, a| (&(&q[at] * &r[at]) - a, a.norm()));
            trial.assert_orthonormal("q", &q);
            trial.assert_within("r", &r, |i, j| i <= j);
            trial.assert_small("r's diagonal", |at, _| {
                (r[at].map(|i, j, it| it.im * f64::from(i == j)), 0.0)
            });
        }
        Ok(())
    });
}

fn is_sorted(values: &[Matrix], sign: f64) -> bool {
    values.iter().all(|row| (0..row.columns).map(|at| sign * row[[0, at]].re).is_sorted())
}

#[test]
fn eigh() {
    each_trial(&squares(), &Kind::ALL, true, |trial| {
        // Negating some of the diagonal makes them indefinite.
        let shift =
            |a: &Matrix| a.map(|i, j, entry| if i == j && i % 3 == 1 { -entry } else { entry });
        trial.array = Matrix::stack(
            &Vec::from_iter(Matrix::each_of(&trial.array).iter().map(shift)),
            trial.dtype,
        );
        trial.matrices = trial.read(&trial.array, 1);
        let lower = trial.spoiled(|i, j| i < j);
        let (values, vectors) = linalg::eigh(&lower)?;
        let (values, vectors, alone) = (
            trial.read(&values, 1),
            trial.read(&vectors, 0),
            trial.read(&linalg::eigvalsh(lower)?, 1),
        );
        trial.assert_small("eigh", |at, a| {
            (&(&vectors[at].weighted(&values[at]) * &vectors[at].adjoint()) - a, a.norm())
        });
        trial.assert_orthonormal("eigenvectors", &vectors);
        trial.assert_small("eigvalsh", |at, a| (&alone[at] - &values[at], a.norm()));
        assert!(is_sorted(&values, 1.0) && is_sorted(&alone, 1.0));
        Ok(())
    });
}

#[test]
fn eig() {
    each_trial(&squares(), &Kind::ALL, false, |trial| {
        let (values, vectors) = linalg::eig(&trial.array)?;
        let (values, vectors) = (trial.read(&values, 1), trial.read(&vectors, 0));
        trial.assert_small("eig", |at, a| {
            (
                &(a * &vectors[at]) - &vectors[at].weighted(&values[at]),
                a.norm() * vectors[at].norm(),
            )
        });
        trial.assert_small("the vectors' lengths", |at, _| {
            let v = &vectors[at];
            (
                Matrix::from_fn(1, v.columns, |_, j| {
                    (0..v.rows).map(|i| v[[i, j]].norm_sqr()).sum::<f64>() - 1.0
                }),
                1.0,
            )
        });
        let alone = trial.read(&linalg::eigvals(&trial.array)?, 1);
        trial.assert_small("the sum of eigvals", |at, a| {
            let excess: Complex64 = (0..a.rows).map(|i| alone[at][[0, i]] - a[[i, i]]).sum();
            (Matrix::from_fn(1, 1, |_, _| excess), a.norm())
        });
        Ok(())
    });
}

#[test]
fn svd() {
    each_trial(&rectangles(), &Kind::ALL, false, |trial| {
        let alone = trial.read(&linalg::svdvals(&trial.array)?, 1);
        for (u, s, vh) in [linalg::svd(&trial.array)?, linalg::svd_full(&trial.array)?] {
            let (u, s, v) = (trial.read(&u, 0), trial.read(&s, 1), trial.read(&vh.adjoint(), 0));
            trial.assert_small("svd", |at, a| {
                let thin = v[at].weighted(&s[at].map(|_, _, _| 1.0));
                (&(&u[at].weighted(&s[at]) * &thin.adjoint()) - a, a.norm())
            });
            trial.assert_orthonormal("u", &u);
            trial.assert_orthonormal("v", &v);
            trial.assert_small("svdvals", |at, a| (&alone[at] - &s[at], a.norm()));
            assert!(is_sorted(&s, -1.0) && is_sorted(&alone, -1.0), "{:?}", trial.array.shape());
        }
        Ok(())
    });
}

#[test]
fn least_squares() {
    each_trial(&rectangles(), &Kind::ALL, false, |trial| {
        let (array, b) = trial.sides(2);
        let x = trial.read(&linalg::lstsq(&trial.array, array)?, -1);
        trial.assert_small("lstsq", |at, a| {
            let residual = &(a * &x[at]) - &b[at];
            (
                &a.adjoint() * &residual,
                a.adjoint().norm() * (a.norm() * x[at].norm() + b[at].norm()),
            )
        });
        let inverse = trial.read(&linalg::pinv(&trial.array)?, -1);
        trial.assert_small("pinv", |at, a| {
            let (x, size) = (&inverse[at], a.norm() * inverse[at].norm());
            (&(&(x * a) * x) - x, size * x.norm())
        });
        trial.assert_small("pinv", |at, a| {
            (&(&(a * &inverse[at]) * a) - a, a.norm().powi(2) * inverse[at].norm())
        });
        Ok(())
    });
}
