//! Long chains, diamonds and crowds of operands, through each primitive in turn.

use arrayfuse::{Array, Pad, Result, eval, s};

use super::{indices, on_a_small_stack, square};
use crate::support::{Step, assert_error, assert_values, both_ways, counts, sized};

/// A way round that gives a matrix back, if its rows rise.
type Detour = fn(&Array, Step) -> Result<Array>;

const DETOURS: [(&str, Detour); 11] = [
    ("copy", |x, step| Ok(step(x.t().flatten()).reshape([2, 2])?.t())),
    ("window", |x, step| step(x.roll(1, 0)?).pad(&[(1, 0), (0, 0)], Pad::Wrap)?.slice(s![..2])),
    ("gather", |x, step| step(x.gather(&indices([1, 0]), 0)?).flip(0)),
    ("take_along_axis", |x, step| x.take_along_axis(&step(x.argsort(1)?), 1)),
    ("gradient", |x, step| Ok(step(x.gradient(0)?) - step(x.gradient(0)?).flip(0)? + x)),
    ("reduce", |x, step| step(Array::stack(&[x, x], 0)?).max(0)),
    ("matmul", |x, _| x.matmul(&Array::from([[1f32, 0.], [0., 1.]]))),
    ("scan", |x, _| x.cummax(1)),
    ("sort", |x, _| x.flip(1)?.sort(1)),
    ("scatter", |x, _| x.scatter(&indices([1, 0]), x.flip(0)?, 0)),
    ("assign", |x, _| {
        let mut updated = x.clone();
        updated.assign(s![1], x.slice(s![1])?).map(|()| updated)
    }),
];

#[test]
fn deep_diamonds_through_every_primitive() {
    // The planner is the same for every device, and the simulator would spend the time compiling.
    let rounds = sized(2, 500);
    let weights = Array::from([[1f32, 2.], [4., 8.]]);
    for (name, detour) in DETOURS {
        let start = sized(square(), square().require_grad());
        let run = |step: Step| {
            let mut x = start.clone();
            for _ in 0..rounds {
                x = step(step(step(detour(&x, step)?) + &x) * 0.5);
            }
            if start.is_tracked() {
                let grads = (&x * &weights).backward()?;
                assert_eq!(start.grad(&grads).unwrap(), weights, "{name}");
            }
            assert_eq!(x.to_vec::<f32>()?, [1., 2., 3., 4.], "{name}");
            Ok(())
        };
        both_ways(|step| {
            let profile = on_a_small_stack(|| counts(|| run(step)));
            assert!(profile.launches <= 20 * rounds, "{name}: {profile}");
            Ok(())
        });
    }
}

#[test]
fn a_bad_index_survives_every_primitive() {
    for (_, detour) in DETOURS {
        both_ways(|step| {
            let bad = square().gather(&indices([0, 7]), 0)?;
            let end = (0..100).try_fold(bad, |x, _| detour(&x, step))?;
            for part in [s![..0], s![..1]] {
                assert_error!(end.slice(part)?.to_vec::<f32>(), Index, "7");
            }
            Ok(())
        });
    }
}

#[test]
fn thousands_of_pieces() {
    let count = sized(300, 5000);
    both_ways(|step| {
        on_a_small_stack(|| {
            let x = Array::from_iter((0..count).map(|i| i as f32)).require_grad();
            let pieces = (0..count).rev().map(|i| Ok(step(x.slice(s![i..i + 1])? * 2)));
            let joined = step(Array::concat(&pieces.collect::<Result<Vec<_>>>()?, 0)?);
            assert_eq!(joined, x.flip(0)? * 2);
            assert_eq!(x.grad(&(joined * x.detach()).backward()?).unwrap(), x.flip(0)? * 2);
            Ok(())
        })
    });
}

#[test]
fn a_thousand_results_at_once() {
    both_ways(|step| {
        let shared = step(square() + 1);
        let results: Vec<Array> = (0..1000).map(|i| &shared * i).collect();
        on_a_small_stack(|| eval(&results))?;
        for (i, result) in results.iter().enumerate() {
            assert_values(result, &[2f32, 3., 4., 5.].map(|item| item * i as f32));
        }
        Ok(())
    });
}
