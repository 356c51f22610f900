//! Products of sparse matrices: the even rows of a mesh, and the ragged ones of a graph.

use arrayfuse::{Array, DType, Result, sparse::Csr};

use crate::{
    inputs::{Scale, uniform},
    workload::{Work::Bytes, Workload, bytes},
};

#[derive(Clone, Copy)]
pub enum Pattern {
    /// The nodes of a square of triangles, each with itself and six neighbours.
    Triangles,
    /// The nodes of a cube of bricks, each with itself and 26 neighbours.
    Bricks,
    /// A graph with eight edges a node, in which the share of nodes with `d` of them falls as `d^-2.5`.
    PowerLaw,
}

/// With the shape of the dense factor after its first axis.
pub const PRODUCTS: &[(&str, Pattern, &[usize])] = &[
    ("mesh_2d", Pattern::Triangles, &[]),
    ("mesh_3d", Pattern::Bricks, &[]),
    ("power_law", Pattern::PowerLaw, &[]),
    ("mesh_2d_by_8", Pattern::Triangles, &[8]),
    ("power_law_by_8", Pattern::PowerLaw, &[8]),
];

/// The largest usual scale. At this one a matrix has outgrown a GPU's cache, and takes seconds to make.
pub const MOST_SCALE: f64 = 4.0;

/// A prime, whose multiples scatter the busiest nodes of a graph.
const SCATTER: i64 = 1_000_003;

impl Pattern {
    pub fn workload(self, width: &[usize], scale: Scale, dtype: DType) -> Result<Workload> {
        let (n, [rows, columns]) = match self {
            Self::Triangles => {
                let side = scale.side(1024);
                mesh([1, side, side], |[_, down, right]| down * right >= 0)
            }
            Self::Bricks => mesh([scale.edge(64); 3], |_| true),
            Self::PowerLaw => power_law(scale.count(1 << 20))?,
        };
        let a = Csr::from_triplets(&rows, columns, uniform(1, rows.shape(), dtype)?, [n, n])?;
        let inputs = [a.values(), uniform(2, &[&[n], width].concat(), dtype)?];
        let work = Bytes(bytes(&inputs) + bytes(&inputs[1..]) + (a.nnz() + n) * size_of::<i32>());
        Ok(Workload::new(work, inputs, move |[_, x]| Ok(vec![a.matmul(x)?])))
    }
}

/// The number of nodes in a box, and the pairs of them that a step of at most 1 along each axis `joins`.
fn mesh(shape: [usize; 3], joins: fn([i32; 3]) -> bool) -> (usize, [Array; 2]) {
    let [_, height, width] = shape.map(|len| len as i32);
    let steps = (0..27).map(|step| [step / 9 - 1, step / 3 % 3 - 1, step % 3 - 1]);
    let (steps, n) = (Vec::from_iter(steps.filter(|&step| joins(step))), shape.iter().product());
    let pairs = (0..n as i32).flat_map(|node| {
        let place = [node / width / height, node / width % height, node % width];
        steps.iter().filter_map(move |step| {
            let to = [0, 1, 2].map(|axis| place[axis] + step[axis]);
            let is_inside = to.iter().zip(shape).all(|(at, len)| (0..len as i32).contains(at));
            is_inside.then_some((node, (to[0] * height + to[1]) * width + to[2]))
        })
    });
    let (rows, columns): (Vec<i32>, Vec<i32>) = pairs.unzip();
    (n, [rows.into(), columns.into()])
}

/// The number of nodes, and both ends of each edge.
fn power_law(n: usize) -> Result<(usize, [Array; 2])> {
    let ends = |stream| {
        let u = uniform(stream, &[8 * n], DType::F64)?;
        Ok::<_, arrayfuse::Error>((&u * &u * &u * n).cast(DType::I64) * SCATTER % n)
    };
    Ok((n, [ends(3)?, ends(4)?]))
}
