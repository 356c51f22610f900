//! The modes of a round drum, by finite elements: `cargo run --release --example drum [-- SIDE]`.
//!
//! A square of triangles is bent into a disc. The triangles' own matrices are one batch, a sparse matrix adds them up,
//! and a dense eigensolver finds the modes. Their frequencies should be the zeros of Bessel functions.

mod common;

use std::process::ExitCode;

use arrayfuse::{Array, DType, Keep, Result, linalg, s, sparse::Csr};

const FREQUENCIES: [f64; 8] =
    [2.40483, 3.83171, 3.83171, 5.13562, 5.13562, 5.52008, 6.38016, 6.38016];
/// The side of each mode's picture.
const PIXELS: usize = 256;

/// `[n * n, 2]` points, row by row, that fill a square of this half side.
fn square(n: usize, half: f64) -> Result<Array> {
    let x = Array::linspace(-half, half, n, DType::F64)?.broadcast_to([n, n])?;
    Array::stack(&[x.t().flatten(), x.flatten()], 1)
}

/// The factor that takes each point of a square to the disc inside it.
fn bend(points: &Array) -> Result<Array> {
    let radius = points.norm(Keep(1))?;
    Ok(radius.equal(0).select(1, points.abs().max(Keep(1))? / &radius))
}

/// `[triangles, 3]` nodes. Each cell is cut along the diagonal that points away from the centre.
fn triangles(side: usize) -> Result<Array> {
    let node = |row: usize, column: usize| (row * (side + 1) + column) as i64;
    let corners = (0..side * side).flat_map(|cell| {
        let (i, j) = (cell / side, cell % side);
        let [a, b, c, d] = [node(i, j), node(i, j + 1), node(i + 1, j + 1), node(i + 1, j)];
        if (2 * i < side) == (2 * j < side) { [a, b, c, a, c, d] } else { [a, b, d, b, c, d] }
    });
    Array::from_vec(corners.collect(), [2 * side * side, 3])
}

/// The stiffness matrix, and the mass at each node.
fn assemble(points: &Array, triangles: &Array) -> Result<(Csr, Array)> {
    let (nodes, corners) = (points.shape()[0], points.gather(triangles, 0)?);
    let edges = corners.slice(s![.., 1..])? - corners.slice(s![.., ..1])?;
    let areas = linalg::det(&edges)?.abs().unsqueeze(1)? / 2.0;
    // The gradient of each corner's hat function, from how much that rises along two edges.
    let gradients = linalg::solve(&edges, Array::from([[-1.0, 1.0, 0.0], [-1.0, 0.0, 1.0]]))?;
    let own = gradients.t().matmul(&gradients)? * areas.unsqueeze(2)?;

    let columns = triangles.unsqueeze(1)?.broadcast_to(own.shape())?;
    let stiffness =
        Csr::from_triplets(columns.t().flatten(), columns.flatten(), own.flatten(), [nodes; 2])?;
    Ok((stiffness, Array::zeros(nodes, DType::F64)?.scatter_add(triangles, areas / 3.0, 0)?))
}

/// The `[nodes, 8]` modes, in two rows of four.
fn picture(modes: &Array, side: usize) -> Result<Array> {
    let pixels = square(PIXELS, 1.05)?;
    let place = ((&pixels / bend(&pixels)?).clamp(-1, 1) + 1.0) * (side as f64 / 2.0);
    let cell = place.floor().minimum(side - 1);
    let mut heights = Array::zeros([place.shape()[0], modes.shape()[1]], modes.dtype())?;
    for corner in [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]] {
        let at = &cell + Array::from(corner);
        let node = at.matmul(&Array::from([side as f64 + 1.0, 1.0]))?.cast(DType::I64);
        heights += (1.0 - (at - &place).abs()).prod(Keep(1))? * modes.gather(&node, 0)?;
    }
    let heights = (heights / modes.abs().max(0)?).unsqueeze(2)?;
    let [red, blue, skin] =
        [[180., 30., 40.], [20., 70., 150.], [240., 232., 215.]].map(Array::from);
    let ink = &skin + heights.abs() * (heights.greater(0).select(red, blue) - &skin);
    let tiles =
        pixels.norm(1)?.less(1).reshape([PIXELS * PIXELS, 1, 1])?.select(ink, 255).cast(DType::U8);
    tiles.reshape([PIXELS, PIXELS, 2, 4, 3])?.permute([2, 0, 3, 1, 4])?.reshape([
        2 * PIXELS,
        4 * PIXELS,
        3,
    ])
}

fn drum() -> common::Outcome {
    let side = common::size("the number of cells across", 40)?;
    if side < 8 || side % 2 == 1 {
        return Err(
            format!("the number of cells across must be even and at least 8, not {side}").into()
        );
    }
    let grid = square(side + 1, 1.0)?;
    let (stiffness, mass) = assemble(&(&grid * bend(&grid)?), &triangles(side)?)?;

    // The rim is held still. Scaling the others by the root of their mass makes `K u = ω² M u` symmetric.
    let free = grid.abs().max(1)?.less(1).nonzero()?;
    let scale = mass.gather(&free, 0)?.rsqrt().unsqueeze(1)?;
    let inner = stiffness.to_dense()?.gather(&free, 0)?.gather(&free, 1)?;
    let (squares, vectors) = linalg::eigh(inner * &scale * scale.t())?;
    let (squares, lowest) = (squares.slice(s![..8])?, vectors.slice(s![.., ..8])? * scale);
    let modes = Array::zeros([mass.len(), 8], DType::F64)?.scatter(&free, lowest, 0)?;
    println!("frequencies: {:.3}", squares.sqrt());

    common::save_png("drum.png", &picture(&modes, side)?)?;
    let imbalance = stiffness.matmul(&modes)? - &squares * mass.unsqueeze(1)? * &modes;
    common::check(
        imbalance.gather(&free, 0)?.allclose(0, 0.0, 1e-10)?,
        "the forces on each free node balance",
    )?;
    let tolerance = 12.0 / (side * side) as f64;
    common::check(
        squares.sqrt().allclose(Array::from(FREQUENCIES), tolerance, 0.0)?,
        &format!("the frequencies are Bessel's, to {:.2}%", 100.0 * tolerance),
    )
}

fn main() -> ExitCode {
    common::run(drum)
}
