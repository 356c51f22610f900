//! Products of sparse matrices.

use arrayfuse::{Array, Result, sparse::Csr};

use crate::{case, part};

const ROWS: usize = 1 << 18;
/// How far from the diagonal the entries of a mesh of 512 × 512 nodes lie.
const NEIGHBOURS: [isize; 7] = [-513, -512, -1, 0, 1, 512, 513];

pub(crate) fn products(data: &Array) -> Result<()> {
    let mesh = |row: usize| NEIGHBOURS.map(|step| row.wrapping_add_signed(step)).to_vec();
    // Rows of 2 to 16,384 entries, of which the longer ones are the rarer.
    let graph = |row: usize| {
        let len = 1 << ((row + 1).trailing_zeros() * 3 / 4);
        Vec::from_iter((0..2 * len).map(|at| (row + 7919 * at) * 12_345))
    };
    for (name, columns_of) in [("mesh", mesh as fn(_) -> _), ("graph", graph)] {
        let (mut offsets, mut columns) = (vec![0], Vec::new());
        for row in 0..ROWS {
            columns.extend(columns_of(row).into_iter().map(|column| (column % ROWS) as i32));
            offsets.push(columns.len() as i32);
        }
        let values = part(data, 0, [columns.len()])?;
        let (offsets, columns) = (Array::from(offsets), Array::from(columns));
        let a = Csr::from_parts(&offsets, &columns, &values, [ROWS; 2])?;
        for (factor, x) in
            [("vector", part(data, 0, [ROWS])?), ("8 vectors", part(data, 0, [ROWS, 8])?)]
        {
            case(
                &format!("{name} by {factor}"),
                &[&offsets, &columns, &values, &x],
                &[a.matmul(&x)?],
            )?;
        }
    }
    Ok(())
}
