//! Maps of the plane. Here `x` runs along dim 0, and `y` along dim 1.

use arrayfuse::s;

use crate::functions::prelude::*;

/// Each row has the factors of `x`, `y` and 1 in a coordinate of the image of a point. A third row
/// gives what those two are divided by. An entry is a scalar, or has a value for each map in a batch.
pub struct Matrix(Vec<[Array; 3]>);

impl Matrix {
    pub fn affine(rows: [[f32; 3]; 2]) -> Self {
        Self(rows.map(|row| row.map(Array::scalar)).into())
    }

    /// ArrayFire's matrices have the rows as their two or three columns.
    pub fn of_array(matrices: &Array) -> Result<Self> {
        let entry = |i: usize, j: usize| matrices.slice(s![.., .., i..i + 1, j..j + 1]);
        let row = |i| Ok([entry(i, 0)?, entry(i, 1)?, entry(i, 2)?]);
        (0..matrices.dims().0[1]).map(row).collect::<Result<_>>().map(Self)
    }

    /// The map that turns a point back by `angle` about the middle of an image of dims `from`, and
    /// moves that to the middle of one of dims `to`. As in ArrayFire, it has three decimals.
    pub fn rotation(angle: f32, from: Dims, to: Dims) -> Self {
        let middle = |dims: Dims| [0, 1].map(|dim| 0.5 * (dims.0[dim] as f32 - 1.0));
        let ([x, y], [new_x, new_y], (sin, cos)) = (middle(from), middle(to), angle.sin_cos());
        let rows =
            [[cos, sin, new_x - (x * cos + y * sin)], [-sin, cos, new_y - (y * cos - x * sin)]];
        Self::affine(rows.map(|row| row.map(|entry| (entry * 1000.0).round() / 1000.0)))
    }

    /// The adjugate over the determinant. Under a singular one, no point has a finite image.
    pub fn inverse(&self) -> Self {
        let rows = &self.0;
        if let [[a, b, x], [c, d, y]] = &rows[..] {
            let determinant = a * d - b * c;
            let row = |entries: [Array; 2]| {
                let [of_x, of_y] = entries.map(|entry| entry / &determinant);
                let shift = -(x * &of_x + y * &of_y);
                [of_x, of_y, shift]
            };
            return Self(vec![row([d.clone(), -b]), row([-c, a.clone()])]);
        }
        // With rows and columns counted in a circle, cofactors need no signs.
        let cofactor = |i: usize, j: usize| {
            let at = |down: usize, across: usize| &rows[(i + down) % 3][(j + across) % 3];
            at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1)
        };
        let term = |j: usize| &rows[0][j] * cofactor(0, j);
        let determinant = term(0) + term(1) + term(2);
        Self((0..3).map(|i| [0, 1, 2].map(|j| cofactor(j, i) / &determinant)).collect())
    }

    /// The images of some points, with any division done in `dtype`.
    pub fn apply(&self, x: &Array, y: &Array, dtype: DType) -> [Array; 2] {
        let coordinate =
            |[of_x, of_y, shift]: &[Array; 3]| (x * of_x + y * of_y + shift).cast(dtype);
        let scale = self.0.get(2).map(coordinate);
        [0, 1].map(|row| match &scale {
            Some(scale) => coordinate(&self.0[row]) / scale,
            None => coordinate(&self.0[row]),
        })
    }
}
