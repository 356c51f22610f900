//! How much of twice one rank's speed two ranks reach: `scripts/figures mpi`.
//!
//! Each process has one thread. Two that do not communicate, each on half the grid, show what the host's memory allows.

use std::{env, error::Error, process::Command, time::Instant};

use arrayfuse::{Array, DType, Rng, eval, s};
use arrayfuse_mpi::{Grid, Result, World};

const STEPS: usize = 48;
const ROUNDS: usize = 5;
const TARGET: f64 = 0.85;

/// Takes the fields some steps on. With no grid, it is the program for one process.
type Program = fn(Option<&Grid>, Vec<Array>, usize) -> Result<Vec<Array>>;

/// The name, the program, its number of fields, its grid, and the steps for each exchange.
const CASES: &[(&str, Program, usize, &[usize], usize)] = &[
    ("heat, by slices", heat_by_slices, 1, &[6000, 5000], 1),
    ("heat, by slices", heat_by_slices, 1, &[4000, 7001], 1),
    ("heat, by `roll`", heat_by_rolls, 1, &[6000, 5000], 1),
    ("heat, by `roll`", heat_by_rolls, 1, &[6000, 5000], 16),
    ("heat, by `roll`", heat_by_rolls, 1, &[400, 300, 300], 1),
    ("Gray-Scott", gray_scott, 2, &[5001, 4000], 16),
];

fn heat_by_slices(grid: Option<&Grid>, mut fields: Vec<Array>, _: usize) -> Result<Vec<Array>> {
    let u = fields.remove(0);
    let wide = match grid {
        Some(grid) => grid.with_halo(&u, 1)?,
        None => u.pad(&[(1, 1); 2], arrayfuse::Pad::Wrap)?,
    };
    let vertical = wide.slice(s![..-2, 1..-1])? + wide.slice(s![2.., 1..-1])?;
    Ok(vec![0.2 * (vertical + wide.slice(s![1..-1, ..-2])? + wide.slice(s![1..-1, 2..])? + u)])
}

fn laplacian(u: &Array) -> Result<Array> {
    let ring = |sum: Array, axis| Ok(sum + u.roll(1, axis)? + u.roll(-1, axis)?);
    (0..u.ndim()).try_fold(u * (-2.0 * u.ndim() as f64), ring)
}

fn heat_by_rolls(grid: Option<&Grid>, fields: Vec<Array>, steps: usize) -> Result<Vec<Array>> {
    stepped(grid, fields, steps, |u| Ok(vec![&u[0] + 0.1 * laplacian(&u[0])?]))
}

fn gray_scott(grid: Option<&Grid>, fields: Vec<Array>, steps: usize) -> Result<Vec<Array>> {
    stepped(grid, fields, steps, |fields| {
        let (u, v) = (&fields[0], &fields[1]);
        let reaction = u * v.square();
        let next_u = u + 0.16 * laplacian(u)? - &reaction + 0.055 * (1.0 - u);
        Ok(vec![next_u, v + 0.08 * laplacian(v)? + reaction - 0.117 * v])
    })
}

fn stepped(
    grid: Option<&Grid>,
    mut fields: Vec<Array>,
    steps: usize,
    step: fn(&[Array]) -> Result<Vec<Array>>,
) -> Result<Vec<Array>> {
    if let Some(grid) = grid {
        fields = fields.iter().map(|field| grid.with_halo(field, steps)).collect::<Result<_>>()?;
    }
    for _ in 0..steps {
        fields = step(&fields)?;
    }
    match grid {
        Some(grid) => fields.iter().map(|field| grid.without_halo(field, steps)).collect(),
        None => Ok(fields),
    }
}

/// Prints the slowest rank's seconds for one case.
fn as_rank(case: usize, is_connected: bool) -> Result<()> {
    let (_, program, count, shape, steps) = CASES[case];
    let world = World::init()?;
    let grid = Grid::new(&world, shape, vec![true; shape.len()])?;
    let mut rng = Rng::new(world.rank() as u64);
    let field = |_| Ok(0.25 * rng.uniform(grid.local_shape(), DType::F32)?);
    let mut fields = (0..count).map(field).collect::<Result<Vec<_>>>()?;
    let mut seconds = 0.0;
    // The first run makes the plans and the buffers.
    for _ in 0..2 {
        eval(&fields)?;
        world.all_sum(&Array::scalar(0))?.eval()?;
        let began = Instant::now();
        for _ in 0..STEPS / steps {
            fields = program(is_connected.then_some(&grid), fields, steps)?;
            eval(&fields)?;
        }
        world.device().sync()?;
        seconds = world.all_max(&Array::scalar(began.elapsed().as_secs_f64()))?.item()?;
    }
    if world.rank() == 0 {
        println!("{seconds}");
    }
    Ok(())
}

fn milliseconds(case: usize, ranks: usize, mode: &str) -> Result<f64, Box<dyn Error>> {
    let mut job = Command::new("mpiexec");
    job.args(["-n", &ranks.to_string()]).arg(env::current_exe()?).args([mode, &case.to_string()]);
    let output = job.env("ARRAYFUSE_THREADS", "1").output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().parse::<f64>()? * 1e3)
}

fn main() -> Result<(), Box<dyn Error>> {
    if let [_, mode, case] = &Vec::from_iter(env::args())[..] {
        return Ok(as_rank(case.parse()?, mode == "connected")?);
    }
    println!(
        "| Program | Grid | Halo | One process, ms | One rank, ms | Two ranks, ms | Two unconnected, ms | Efficiency |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|");
    let mut least = f64::INFINITY;
    for (case, &(name, _, _, shape, steps)) in CASES.iter().enumerate() {
        let jobs = [(1, "alone"), (1, "connected"), (2, "connected"), (2, "alone")];
        let mut best = [f64::INFINITY; 4];
        for _ in 0..ROUNDS {
            for (best, (ranks, mode)) in best.iter_mut().zip(jobs) {
                *best = best.min(milliseconds(case, ranks, mode)?);
            }
        }
        let [plain, one, two, unconnected] = best;
        let efficiency = (one / 2.0).max(unconnected) / two;
        least = least.min(efficiency);
        let grid = Vec::from_iter(shape.iter().map(usize::to_string)).join(" × ");
        let times = format!("{plain:.0} | {one:.0} | {two:.0} | {unconnected:.0}");
        println!("| {name} | {grid} | {steps} | {times} | {:.0}% |", 100.0 * efficiency);
    }
    let verdict = if least >= TARGET { "met" } else { "missed" };
    println!("\n{STEPS} steps in `F32`, the best of {ROUNDS} runs.");
    println!("\n- An efficiency of {:.0}% in each row: **{verdict}**.", 100.0 * TARGET);
    Ok(())
}
