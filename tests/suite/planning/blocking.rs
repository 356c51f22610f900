//! Time steps on a grid past the cache share launches, and keep the bits of single steps.

use arrayfuse::{Array, DType::F32, Device, Pad, Result, eval, s};

use super::{
    alone,
    cost::{Cost, bytes, measure},
    sample,
};
use crate::support::sized;

type Step<const N: usize> = fn([Array; N]) -> Result<[Array; N]>;

fn side() -> usize {
    sized(1024, 4096)
}

fn steps() -> usize {
    sized(16, 48)
}

fn laplacian(u: &Array) -> Result<Array> {
    let ring = |sum: Array, axis| Ok(sum + u.roll(1, axis)? + u.roll(-1, axis)?);
    (0..u.ndim()).try_fold(u * (-2.0 * u.ndim() as f64), ring)
}

fn heat([u]: [Array; 1]) -> Result<[Array; 1]> {
    Ok([laplacian(&u)? * 0.1 + u])
}

/// The sum of the four neighbours of each position of the interior.
fn around(u: &Array) -> Result<Array> {
    Ok(u.slice(s![..-2, 1..-1])?
        + u.slice(s![2.., 1..-1])?
        + u.slice(s![1..-1, ..-2])?
        + u.slice(s![1..-1, 2..])?)
}

fn start<const N: usize>(shape: &[usize]) -> [Array; N] {
    std::array::from_fn(|field| sample(field as u64, shape, F32).unwrap().0)
}

/// Takes `steps` steps, and evaluates them at the end or one by one.
fn run<const N: usize>(
    start: &[Array; N],
    step: Step<N>,
    steps: usize,
    one_by_one: bool,
) -> Result<([Array; N], Cost)> {
    measure(|| {
        let mut fields = start.clone();
        for number in 1..=steps {
            fields = step(fields)?;
            if one_by_one || number == steps {
                eval(&fields)?;
            }
        }
        Ok(fields)
    })
}

#[track_caller]
fn assert_same_bits(ours: &[Array], theirs: &[Array]) {
    let bits = |array: &Array| array.to_vec::<f32>().unwrap().into_iter().map(f32::to_bits);
    assert!(ours.iter().flat_map(bits).eq(theirs.iter().flat_map(bits)), "the bits differ");
}

fn assert_blocked<const N: usize>(shape: &[usize], step: Step<N>) {
    alone(|| {
        let start = start(shape);
        let (blocked, cost) = run(&start, step, steps(), false)?;
        assert!(cost.launches <= steps() / 3, "{cost}");
        assert_same_bits(&blocked, &run(&start, step, steps(), true)?.0);
        Ok(())
    });
}

#[test]
fn periodic_heat_is_blocked() {
    assert_blocked(&[side(); 2], heat);
}

#[test]
fn heat_along_a_line_is_blocked() {
    assert_blocked(&[side() * side()], heat);
}

/// A block of a GPU has too little shared memory for these: their halos cost more than they save.
#[test]
fn long_boxes_and_colour_images_are_blocked_on_the_cpu() {
    alone(|| {
        let cpu = Device::cpu();
        let blur: Step<1> =
            |[u]| Ok([around(&u.pad(&[(1, 1), (1, 1), (0, 0)], Pad::Edge)?)? * 0.25]);
        for (shape, step) in [([1500, 64, 96], heat as Step<1>), ([1500, 2000, 3], blur)] {
            let start = [start::<1>(&shape)[0].to(&cpu)?];
            start[0].eval()?;
            let (blocked, cost) = run(&start, step, 12, false)?;
            assert!(cost.profile.launches <= 4, "{shape:?}: {cost}");
            assert_same_bits(&blocked, &run(&start, step, 12, true)?.0);
        }
        Ok(())
    });
}

#[test]
fn sweeps_between_walls_are_blocked() {
    assert_blocked(&[side(); 2], |[mut p]| {
        p.assign(s![1..-1, 1..-1], around(&p)? * 0.25)?;
        p.assign(s![.., -1], p.slice(s![.., -2])?)?;
        p.assign(s![0], p.slice(s![1])?)?;
        p.assign(s![.., 0], p.slice(s![.., 1])?)?;
        p.assign(s![-1], 0.0)?;
        Ok([p])
    });
}

#[test]
fn a_stencil_on_a_padded_grid_is_blocked() {
    assert_blocked(&[side(); 2], |[u]| Ok([around(&u.pad(&[(1, 1); 2], Pad::Edge)?)? * 0.25]));
}

#[test]
fn two_coupled_nonlinear_fields_are_blocked() {
    assert_blocked(&[side(); 2], |[u, v]| {
        let reaction = &u * &v * &v * 0.1;
        Ok([laplacian(&u)? * 0.16 - &reaction + u, laplacian(&v)? * 0.08 + reaction + v])
    });
}

#[test]
fn a_wave_with_a_point_source_is_blocked() {
    assert_blocked(&[side(); 2], |[u, earlier]| {
        let mut next = laplacian(&u)? * 0.2 + &u * 2.0 - earlier;
        next.assign(s![300, 500], next.slice(s![300, 500])? + 1.0)?;
        Ok([next, u])
    });
}

#[test]
fn advection_by_a_gradient_is_blocked() {
    assert_blocked(&[side(); 2], |[u]| Ok([&u - u.gradient(0)? * 0.1]));
}

#[test]
fn the_backward_pass_is_blocked() {
    alone(|| {
        let [first, weights] = start(&[side(); 2]);
        let u = first.require_grad();
        let ([last], _) = run(std::array::from_ref(&u), heat, steps(), false)?;
        let loss = (last * &weights).sum(..)?;
        let (derivative, cost) = measure(|| {
            let derivative = u.grad(&loss.backward()?).unwrap();
            derivative.eval().map(|()| derivative)
        })?;
        assert!(cost.launches <= steps() / 3, "{cost}");
        // The step is linear and symmetric, and so is its own adjoint.
        let ([expected], _) = run(&[weights], heat, steps(), false)?;
        super::assert_close(&derivative, super::items(&expected));
        Ok(())
    });
}

#[test]
fn a_grid_that_fits_the_cache_is_not_blocked() {
    alone(|| {
        let (_, cost) = run(&start(&[256; 2]), heat, 12, false)?;
        assert_eq!(cost.launches, 12, "{cost}");
        Ok(())
    });
}

#[test]
fn steps_whose_halo_costs_more_than_it_saves_are_not_blocked() {
    alone(|| {
        let far: Step<1> = |[u]| {
            Ok([(u.roll(40, 0)? + u.roll(-40, 0)? + u.roll(40, 1)? + u.roll(-40, 1)?) * 0.25])
        };
        let (_, cost) = run(&start(&[side(); 2]), far, 4, false)?;
        assert_eq!(cost.launches, 4, "{cost}");
        Ok(())
    });
}

#[test]
fn a_long_blocked_loop_has_few_kernels_and_few_arrays() {
    alone(|| {
        let start = start(&[side(); 2]);
        let (_, cost) = run(&start, heat, sized(120, 400), false)?;
        assert!(cost.profile.compiles <= 6, "{cost}");
        assert!(cost.peak < 3 * bytes(&start[0]), "{cost}");
        Ok(())
    });
}

#[test]
fn an_unrelated_array_of_another_shape_does_not_widen_the_grid() {
    alone(|| {
        let ([long], [mut u]) = (start(&[16, side() * side() / 16]), start(&[side(); 2]));
        let doubled = long * 2.0;
        for _ in 0..8 {
            [u] = heat([u])?;
        }
        let ((), cost) = measure(|| eval(&[&doubled, &u]))?;
        assert!(cost.to_string().contains(&format!("stencil F32 {:?}", [side(); 2])), "{cost}");
        Ok(())
    });
}

#[test]
#[cfg(target_os = "linux")]
fn steps_in_place_are_not_blocked_when_memory_is_short() {
    use crate::support::{Child, caps::with_memory};

    Child::frugal("short").run(|| {
        let leapfrog = |room: usize| {
            let [mut u, mut v] = start(&[4096; 2]);
            // This starts the threads, which take memory too.
            (&u + &v).eval()?;
            for _ in 0..8 {
                v = laplacian(&u)? * 0.1 + v;
                u = laplacian(&v)? * 0.1 + u;
            }
            arrayfuse::Device::current().release_cached();
            let ((), cost) = with_memory(room, || measure(|| eval(&[&u, &v])))?;
            Ok::<_, arrayfuse::Error>(([u, v], cost.profile.launches))
        };
        let [(single, many), (blocked, few)] =
            [48 << 20, 1 << 30].map(|room| leapfrog(room).unwrap());
        assert!(few < many, "{few} launches with room, and {many} without");
        assert_same_bits(&blocked, &single);
    });
}
