//! Long programs that never call `eval` stay within bounded kernels and memory.

use arrayfuse::{Array, DType, Device, Result, s};

use crate::support::{Child, assert_values, counts, floats, isolated, sized};

#[test]
fn five_thousand_steps_compile_at_most_four_kernels() {
    isolated(|| {
        let profile = counts(|| {
            let mut x = Array::zeros([1000], DType::F64)?;
            for i in 0..5000 {
                x = &x + i;
            }
            assert_values(x, &[12_497_500f64; 1000]);
            Ok(())
        });
        assert!((1..=4).contains(&profile.compiles) && profile.launches <= 50, "{profile}");
    });
}

/// The peak, in pieces, of adding `steps` fresh pieces of 1 MiB to each of `totals`.
fn peak_pieces(steps: usize, totals: usize, term: fn(&Array) -> Array) -> usize {
    let device = Device::current();
    device.reset_peak();
    let mut totals = vec![Array::scalar(0f32); totals];
    for _ in 0..steps {
        let piece = Array::from(vec![1f32; 1 << 18]);
        totals.iter_mut().for_each(|total| *total = &*total + term(&piece));
    }
    totals.iter().for_each(|total| {
        assert!(total.greater_equal(steps).min(..).unwrap().item::<bool>().unwrap())
    });
    device.memory().peak >> 20
}

#[test]
fn reductions_and_shared_pieces_are_not_pinned() {
    isolated(|| {
        let (few, many) = sized((20, 40), (100, 1000));
        assert!(peak_pieces(few, 1, |piece| piece.sum(..).unwrap()) <= 8);
        assert!(peak_pieces(many, 2, Array::clone) <= 36);
    });
}

/// Gray-Scott reaction-diffusion. With `staggered`, `v` is updated from the new `u`.
fn gray_scott(steps: usize, staggered: bool) -> Result<()> {
    let laplacian = |x: &Array| -> Result<Array> {
        Ok(x.roll(1, 0)? + x.roll(-1, 0)? + x.roll(1, 1)? + x.roll(-1, 1)? - 4.0 * x)
    };
    let mut v = Array::from_vec((0..256).map(|n| (n % 7) as f32 / 20.0).collect(), [16, 16])?;
    let mut u = Array::from_vec(vec![0.5f32; 256], [16, 16])?;
    for _ in 0..steps {
        let reaction = &u * &v * &v;
        u = &u + 0.16 * laplacian(&u)? - &reaction + 0.055 * (1.0 - &u);
        let reaction = if staggered { &u * &v * &v } else { reaction };
        v = &v + 0.08 * laplacian(&v)? + reaction - 0.117 * &v;
    }
    assert!(v.to_vec::<f32>()?.iter().all(|value| (0.0..1.0).contains(value)));
    Ok(())
}

#[test]
fn a_long_simulation_needs_few_kernels_and_flat_memory() {
    for staggered in [false, true] {
        Child::new(&staggered.to_string()).run(|| {
            let device = Device::current();
            let profile = counts(|| gray_scott(1000, staggered));
            let peak = device.memory().peak;
            assert!(profile.compiles <= 6 && profile.launches <= 2000, "{profile}");
            device.reset_peak();
            gray_scott(100, staggered).unwrap();
            assert!(peak <= device.memory().peak, "{peak} against {:?}", device.memory());
        });
    }
}

#[test]
fn a_loop_is_cut_at_the_same_place_whatever_its_length() {
    isolated(|| {
        for extra in [5, 11, 21] {
            let profile = counts(|| {
                let mut x = floats([1.0, 2.0]);
                for _ in 0..3000 / extra {
                    x = (0..extra)
                        .fold(x.abs(), |x, step| if step % 3 == 0 { x * 0.5 } else { x + 1.0 })
                        .sqrt();
                }
                x.eval()
            });
            assert!(profile.compiles <= 5, "{extra}: {profile}");
        }
    });
}

#[test]
fn temporaries_and_waiting_reductions_do_not_pile_up() {
    isolated(|| {
        let (device, side) = (Device::current(), 1024);
        let peak = |work: &dyn Fn(&Array) -> Result<Array>| {
            let x = Array::from_vec(vec![1f32; side * side], [side, side]).unwrap();
            device.reset_peak();
            work(&x).unwrap().eval().unwrap();
            device.memory().peak / (4 * side * side)
        };
        let outer_product = |x: &Array| x.slice(s![.., ..1])?.matmul(&x.slice(s![..1])?);
        let rounds = 0..sized(14, 60);
        assert!(peak(&|x| rounds.clone().map(|i| (x * i).roll(1, 0)?.sum(..)).sum()) <= 3);
        assert!(peak(&|x| rounds.clone().map(|_| outer_product(x)?.sum(..)).sum()) <= 3);
        assert!(peak(&|x| rounds.clone().map(|_| outer_product(x)).sum()) <= 12);
        let frame_total = |_| {
            let frame = Array::from(vec![1f32; 2 * side * side]);
            frame.sum(..)
        };
        assert!(
            peak(&|_| Array::stack(
                &rounds.clone().map(frame_total).collect::<Result<Vec<_>>>()?,
                0
            )) <= 7
        );
    });
}
