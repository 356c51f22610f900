//! A value is stored or computed again, whichever costs less.

use std::array;

use arrayfuse::{Array, DType::F64, Result, s};

use super::{
    alone, assert_close,
    cost::{bytes, evaluate, measure},
    items, sample,
};
use crate::support::sized;

/// The most memory for work on the pairs of `count` points: 16 MiB, or on the simulator, where there
/// are few, half a byte for each pair.
fn limit(count: usize) -> usize {
    sized(count * count / 2, 16 << 20)
}

/// Holds every 97th item to `expected`, since a plain loop over all the pairs would be slow.
#[track_caller]
fn assert_rows(found: &Array, expected: impl Fn(usize) -> f64) {
    let rows = Array::from(Vec::from_iter(items(found).into_iter().step_by(97)));
    assert_close(&rows, (0..found.len()).step_by(97).map(expected));
}

#[test]
fn the_forces_between_bodies_store_no_pairs() {
    alone(|| {
        let count = sized(300, 6000);
        let (positions, at) = sample(1, &[count, 3], F64)?;
        let forces = || -> Result<[Array; 3]> {
            let offsets = |axis| positions.slice(s![.., axis..axis + 1]).map(|x| x.t() - &x);
            let (dx, dy, dz) = (offsets(0)?, offsets(1)?, offsets(2)?);
            let pull = (dx.square() + dy.square() + dz.square() + 0.01).pow(-1.5);
            Ok([(dx * &pull).sum(1)?, (dy * &pull).sum(1)?, (dz * &pull).sum(1)?])
        };
        let pull = |on: usize, from: usize, axis: usize| {
            let offset: [f64; 3] = array::from_fn(|axis| at[3 * from + axis] - at[3 * on + axis]);
            offset[axis] * (offset.iter().map(|d| d * d).sum::<f64>() + 0.01).powf(-1.5)
        };
        let one_by_one = || {
            let forces = forces()?;
            forces.iter().try_for_each(Array::eval).map(|()| forces)
        };
        for (forces, cost) in [evaluate(forces)?, measure(one_by_one)?] {
            assert!(cost.peak < limit(count), "{cost}");
            for (axis, force) in forces.iter().enumerate() {
                assert_rows(force, |on| (0..count).map(|from| pull(on, from, axis)).sum());
            }
        }
        Ok(())
    });
}

#[test]
fn the_variance_of_distances_stores_no_pairs() {
    alone(|| {
        let count = sized(300, 30_000);
        let (x, at) = sample(2, &[count], F64)?;
        let ([variance], cost) = evaluate(|| Ok([(x.unsqueeze(1)? - &x).abs().var(1, 0)?]))?;
        assert!(cost.peak < limit(count), "{cost}");
        assert_rows(&variance, |row| {
            let distances = || at.iter().map(|other| (at[row] - other).abs());
            let mean = distances().sum::<f64>() / count as f64;
            distances().map(|distance| (distance - mean).powi(2)).sum::<f64>() / count as f64
        });
        Ok(())
    });
}

#[test]
fn distances_that_are_held_and_read_again_are_never_stored() {
    alone(|| {
        let count = sized(300, 8000);
        let (x, at) = sample(3, &[count], F64)?;
        let distances = (x.unsqueeze(1)? - &x).abs();
        for reach in [0.1, 0.5, 1.0] {
            let ([near], cost) = evaluate(|| Ok([distances.less(reach).sum(1)?]))?;
            assert!(cost.peak < limit(count), "within {reach}: {cost}");
            let is_near = |row: usize, other: f64| (at[row] - other).abs() < reach;
            assert_rows(&near, |row| at.iter().filter(|&&x| is_near(row, x)).count() as f64);
            let ([total], cost) = evaluate(|| Ok([distances.less(reach).sum(..)?]))?;
            assert!(cost.peak < limit(count), "within {reach}: {cost}");
            assert_eq!(items(&total), [items(&near).iter().sum::<f64>()]);
        }
        Ok(())
    });
}

#[test]
fn a_costly_table_that_a_loop_reads_in_each_round_is_stored_unless_it_is_too_large() {
    alone(|| {
        // The larger table takes just over 64 MiB.
        for (count, is_stored) in [(300, true), (sized(300, 2900), sized(true, false))] {
            let (x, at) = sample(23, &[count], F64)?;
            let table = (x.unsqueeze(1)? - &x).exp();
            for round in 0..6 {
                let ([sums], cost) = evaluate(|| Ok([(&table + round as f64).sum(1)?]))?;
                assert_eq!(
                    cost.peak >= bytes(&table),
                    is_stored && round == 3,
                    "round {round}: {cost}"
                );
                assert_rows(&sums, |row| {
                    at.iter().map(|x| (at[row] - x).exp() + round as f64).sum()
                });
            }
        }
        Ok(())
    });
}

#[test]
fn a_table_that_is_summed_along_both_axes_is_not_stored() {
    alone(|| {
        let count = sized(300, 3000);
        let (x, at) = sample(4, &[count], F64)?;
        let (sums, cost) = evaluate(|| {
            let table = (x.unsqueeze(1)? + 2.0 * &x).exp();
            Ok([table.sum(0)?, table.sum(1)?])
        })?;
        assert!(cost.peak < count * count, "{cost}");
        assert_rows(&sums[0], |column| at.iter().map(|x| (x + 2.0 * at[column]).exp()).sum());
        assert_rows(&sums[1], |row| at.iter().map(|x| (at[row] + 2.0 * x).exp()).sum());
        Ok(())
    });
}

#[test]
fn a_cheap_value_is_computed_at_each_offset_and_a_costly_one_is_stored() {
    alone(|| {
        let (x, at) = sample(5, &[sized(5000, 1 << 20)], F64)?;
        let ([rises], cost) = evaluate(|| {
            let doubled = 2.0 * &x;
            Ok([doubled.slice(s![1..])? - doubled.slice(s![..-1])?])
        })?;
        assert!(cost.launches == 1 && cost.peak == bytes(&rises), "{cost}");
        assert_close(&rises, at.windows(2).map(|pair| 2.0 * pair[1] - 2.0 * pair[0]));

        let ([smoothed], cost) = evaluate(|| {
            let costly = x.sin().exp().tanh();
            let shifted = (0..5).map(|start| costly.slice(s![start..x.len() - 4 + start]));
            Ok([shifted.sum::<Result<Array>>()?])
        })?;
        assert_eq!(cost.launches, 2, "{cost}");
        let costly = Vec::from_iter(at.iter().map(|x| x.sin().exp().tanh()));
        assert_close(&smoothed, costly.windows(5).map(|window| window.iter().sum()));
        Ok(())
    });
}

#[test]
fn a_long_expression_of_pairs_is_computed_again_for_each_of_many_folds() {
    alone(|| {
        let count = sized(200, 1000);
        let (x, at) = sample(20, &[count], F64)?;
        let (sums, cost) = evaluate(|| {
            let pairs = (0..20).fold(x.unsqueeze(1)? - &x, |pairs, _| 0.5 * pairs + 1.0);
            Ok(array::from_fn::<_, 6, _>(|power| (&pairs * power as f64).sum(1).unwrap()))
        })?;
        assert!(cost.peak < count * count, "{cost}");
        let pair = |distance: f64| (0..20).fold(distance, |pair, _| 0.5 * pair + 1.0);
        assert_rows(&sums[5], |row| at.iter().map(|x| 5.0 * pair(at[row] - x)).sum());
        Ok(())
    });
}

#[test]
fn stencils_on_a_grid_that_is_made_from_two_lines_are_not_all_one_kernel() {
    alone(|| {
        let (x, at) = sample(21, &[200], F64)?;
        let ([total], cost) = evaluate(|| {
            let mut u = x.unsqueeze(1)? * &x;
            for _ in 0..20 {
                u = 0.5 * (u.slice(s![1.., 1..])? + u.slice(s![..-1, ..-1])?)
                    + 0.0 * u.slice(s![1.., ..-1])?;
            }
            Ok([u.sum(..)?])
        })?;
        assert!(cost.launches >= 10, "{cost}");
        let mut u = Vec::from_iter(at.iter().map(|a| Vec::from_iter(at.iter().map(|b| a * b))));
        for _ in 0..20 {
            let row = |rows: &[Vec<f64>]| {
                Vec::from_iter(rows[0].iter().zip(&rows[1][1..]).map(|(a, b)| 0.5 * (a + b)))
            };
            u = u.windows(2).map(row).collect();
        }
        assert_close(&total, [u.concat().iter().sum()]);
        Ok(())
    });
}

#[test]
fn pairs_of_a_few_points_from_a_large_array_are_not_stored() {
    alone(|| {
        let count = sized(200, 1000);
        let (all, at) = sample(22, &[count * count / 2], F64)?;
        let (sums, cost) = evaluate(|| {
            let x = all.slice(s![..count])?;
            let weights = (x.unsqueeze(1)? - &x).exp();
            Ok([weights.sum(0)?, weights.sum(1)?])
        })?;
        assert!(cost.peak < count * count, "{cost}");
        assert_rows(&sums[1], |row| at[..count].iter().map(|x| (at[row] - x).exp()).sum());
        Ok(())
    });
}
