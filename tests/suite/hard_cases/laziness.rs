//! Faults of laziness and fusion.

use std::convert::identity;

use arrayfuse::{Array, DType, Device, Result, explain, profile, s};

use super::{on_a_small_stack, square, two_by_three};
use crate::support::{
    Step, assert_error, assert_values, both_ways, counts, floats, isolated, sized,
};

#[test]
fn too_many_kernel_parameters() {
    both_ways(|step| {
        let zeros = step(Array::zeros([4], DType::F32)?);
        let (mut of_arrays, mut of_scalars) = (zeros.clone(), zeros);
        for i in 0..1000 {
            of_arrays += Array::from_vec(vec![i as f32; 4], [4])?;
            of_arrays = step(of_arrays);
        }
        for i in 0..2000 {
            of_scalars += i as f32;
            of_scalars = step(of_scalars);
        }
        assert_values(of_arrays, &[499_500f32; 4]);
        assert_values(of_scalars, &[1_999_000f32; 4]);
        Ok(())
    });
}

#[test]
fn recursion_on_a_deep_chain() {
    let steps = sized(10_000, 1_000_000);
    let chain = |start: &Array, step: Step| (0..steps).fold(start.clone(), |x, _| step(x + 1.0));
    for x in [Array::from([0f64]), Array::from([0f64]).require_grad()] {
        on_a_small_stack(|| {
            drop(chain(&x, identity));
            both_ways(|step| {
                let end = chain(&x, step);
                assert_values(&end, &[f64::from(steps)]);
                if x.is_tracked() {
                    assert_values(x.grad(&end.backward()?).unwrap(), &[1f64]);
                }
                Ok(())
            });
        });
    }
}

#[test]
fn recursion_on_a_deep_chain_that_cannot_be_evaluated() {
    on_a_small_stack(|| {
        let bad = floats([1.0]).gather(&Array::from([5]), 0).unwrap();
        let x = (0..100_000).fold(bad, |x, _| &x + &x);
        assert_error!(x.eval(), Index, "5");
    });
}

#[test]
fn a_compile_each_iteration() {
    isolated(|| {
        both_ways(|step| {
            let sweep = || {
                for i in 1..=200 {
                    let scaled = step(step(Array::ones([i], DType::F32)?) * i as f32);
                    assert_values(step(scaled.sum(..)?), &[(i * i) as f32]);
                    let stored = step(Array::from(vec![1f32; i]) * i as f32);
                    assert_values(step(stored.slice(s![-1])?), &[i as f32]);
                }
                Ok(())
            };
            let first = counts(sweep);
            assert!(matches!(first.compiles, 2..=6), "{first}");
            assert_eq!(counts(sweep).compiles, 0);
            Ok(())
        });
    });
}

#[test]
fn a_view_of_a_lazy_array_alters_its_other_uses() {
    both_ways(|step| {
        let y = step(square() + 1);
        assert_values(step(step(y.t() * 10) + &y), &[22f32, 43., 34., 55.]);
        let row = step(Array::from([[1f32, 2.]]) + 1);
        let (across, down) = (step(row.t().tile([1, 2])?), step(row.tile([2, 1])?));
        assert_values(step(step(across * 10) + down), &[22f32, 23., 32., 33.]);
        let reshaped = step(step(two_by_three() + 1).t().reshape([2, 3])?);
        assert_eq!(reshaped.shape(), [2, 3]);
        assert_values(reshaped, &[1f32, 4., 2., 5., 3., 6.]);
        Ok(())
    });
}

#[test]
fn constants_that_are_not_finite() {
    both_ways(|step| {
        let x = floats([1., -2.]);
        assert_values(step(x.minimum(f32::INFINITY)), &[1f32, -2.]);
        assert_values(step(x.maximum(f32::NEG_INFINITY)), &[1f32, -2.]);
        assert_values(step(&x + f32::NAN), &[f32::NAN; 2]);
        assert_values(step(&x * -0.0), &[-0f32, 0.]);
        Ok(())
    });
}

#[test]
fn an_accumulator_pins_its_inputs() {
    const MIB: usize = 1 << 20;
    isolated(|| {
        both_ways(|step| {
            let (device, (few, many)) = (Device::current(), sized((20, 40), (1000, 10_000)));
            let (mut total, mut early_peak) = (step(Array::zeros([MIB / 4], DType::F32)?), 0);
            device.reset_peak();
            for done in 1..=many {
                total += Array::from_vec(vec![1f32; MIB / 4], [MIB / 4])?;
                total = step(total);
                if done == few {
                    early_peak = device.memory().peak;
                }
            }
            assert!(total.to_vec::<f32>()?.iter().all(|&item| item == many as f32));
            assert_eq!(device.memory().peak, early_peak);
            assert!(early_peak <= 12 * MIB, "{early_peak}");
            Ok(())
        });
    });
}

#[test]
fn a_write_is_seen_through_another_handle() {
    both_ways(|step| {
        let mut a = floats([1., 2.]);
        let (copy, view, doubled) = (a.clone(), step(a.flip(0)?), step(&a * 2));
        a.assign(s![0], 9.0)?;
        assert_values(step(a), &[9f32, 2.]);
        assert_values(copy, &[1f32, 2.]);
        assert_values(view, &[2f32, 1.]);
        assert_values(doubled, &[2f32, 4.]);

        let mut stretched = step(floats([1., 2.]).broadcast_to([2, 2])?);
        stretched.assign(s![0, 0], 9.0)?;
        assert_values(step(stretched), &[9f32, 2., 1., 2.]);
        Ok(())
    });
}

#[test]
fn an_update_in_place_overlaps_its_input() {
    both_ways(|step| {
        let mut x = floats([0., 1., 2., 3., 4.]);
        x.assign(s![1..], step(x.slice(s![..-1])?))?;
        assert_values(step(x), &[0f32, 0., 1., 2., 3.]);
        let (mut a, mut b) = (square(), square());
        a += step(a.t());
        b -= step(b.slice(s![0])?);
        assert_values(step(a), &[2f32, 5., 5., 8.]);
        assert_values(step(b), &[0f32, 0., 2., 2.]);

        let order = Array::from([2, 0, 1]);
        let permuted = order.scatter(&order, step(&order * 10), 0)?;
        drop(order);
        assert_values(step(permuted), &[0, 10, 20]);
        Ok(())
    });
}

#[test]
fn diamonds_blow_up() {
    both_ways(|step| {
        let weights = Array::from([[1f32, 2.], [4., 8.]]);
        let check = |other: fn(&Array) -> Array, values: [f32; 4], derivative: [f32; 4]| {
            let start = square().require_grad();
            let end = (0..200).fold(start.clone(), |x, _| step(step(&x + other(&x)) * 0.5));
            assert!(explain(&[&end])?.to_string().lines().count() < 200 * 50);
            let launches = counts(|| {
                assert_values(start.grad(&(&end * &weights).backward()?).unwrap(), &derivative);
                assert_values(&end, &values);
                Ok(())
            });
            assert!(launches.launches <= 2 * 200, "{launches}");
            Result::<()>::Ok(())
        };
        check(Array::clone, [1., 2., 3., 4.], [1., 2., 4., 8.])?;
        check(Array::t, [1., 2.5, 2.5, 4.], [1., 3., 3., 8.])
    });
}

#[test]
fn a_stencil_of_lazy_stencils() {
    isolated(|| {
        both_ways(|step| {
            let diffuse = |rounds: usize| {
                profile(|| {
                    let mut x = Array::from([0f64, 0., 0., 1., 0., 0., 0., 0.]);
                    for _ in 0..rounds {
                        let left = step(step(x.roll(1, 0)?) + step(&x * 2));
                        x = step(step(left + step(x.roll(-1, 0)?)) * 0.25);
                    }
                    x.to_vec::<f64>()
                })
            };
            let (u, short) = diffuse(3)?;
            assert_eq!(u, [1., 6., 15., 20., 15., 6., 1., 0.].map(|x| x / 64.0));
            let (u, long) = diffuse(1000)?;
            assert!(u.iter().all(|x| (x - 0.125).abs() < 1e-15));
            assert_eq!((3 * long.launches, long.compiles), (1000 * short.launches, 0), "{long}");
            // One launch a round, or one for each of its six steps.
            assert!(matches!(short.launches, 3 | 18), "{short}");
            Ok(())
        });
    });
}
