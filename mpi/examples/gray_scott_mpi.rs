//! The `gray_scott` example on many ranks: `mpiexec -n 4 gray_scott_mpi [SIDE]`.
//!
//! The lines that differ are marked. Its result has the same bits on any number of ranks.

use std::{env, error::Error};

use arrayfuse::{Array, DType, Result, Rng, eval};
use arrayfuse_mpi::{Grid, World};

const FEED: f64 = 0.055;
const KILL: f64 = 0.062;
/// The width of the halo, and so the steps for each exchange.
const HALO: usize = 16;

fn laplacian(x: &Array) -> Result<Array> {
    Ok((x.roll(1, 0)? + x.roll(-1, 0)?) + (x.roll(1, 1)? + x.roll(-1, 1)?) - 4.0 * x)
}

fn gray_scott() -> Result<(), Box<dyn Error>> {
    let side: usize = env::args().nth(1).map_or(Ok(384), |text| text.parse())?;
    let world = World::init()?; // new
    let grid = Grid::new(&world, [side, side], [true, true])?; // new

    // Seed a noisy disc, mirrored about the diagonal.
    let x = Array::linspace(-1.0, 1.0, side, DType::F32)?;
    let disc = (x.square() + x.unsqueeze(1)?.square()).less(0.2);
    let noise = Rng::new(1).uniform([side, side], DType::F32)?;
    let mut v = grid.block_of(&disc.select(0.25 * (&noise + noise.t()), 0.0))?; // changed
    let mut u = 1.0 - 2.0 * &v;

    for _ in 0..side {
        eval(&[&u, &v])?; // new: the two fields share their work
        (u, v) = (grid.with_halo(&u, HALO)?, grid.with_halo(&v, HALO)?); // new
        for _ in 0..HALO {
            let reaction = &u * v.square();
            u = &u + 0.16 * laplacian(&u)? - &reaction + FEED * (1.0 - &u);
            v = &v + 0.08 * laplacian(&v)? + &reaction - (FEED + KILL) * &v;
        }
        (u, v) = (grid.without_halo(&u, HALO)?, grid.without_halo(&v, HALO)?); // new
    }

    grid.save("gray_scott.npy", &v)?; // changed
    let range = (world.all_max(&v.max(..)?)? - world.all_min(&v.min(..)?)?).item::<f32>()?; // changed
    if range < 0.1 {
        return Err("no pattern has formed".into());
    }
    if world.rank() == 0 {
        println!("wrote gray_scott.npy from {:?} blocks; v varies by {range:.3}", grid.blocks());
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    u8::from(gray_scott().inspect_err(|error| eprintln!("error: {error}")).is_err()).into()
}
