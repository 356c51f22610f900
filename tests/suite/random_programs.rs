//! Seeded random programs over views, sharing and every primitive, against the plain model.

use arrayfuse::{Array, Complex64, DType, Keep, Pad, Result, SliceItem, eval};

use crate::support::{Dice, Model, sized};

/// An array, and what it should hold. Values are small and dyadic, so all arithmetic is exact.
type Pair = (Array, Model);

fn fresh(dice: &mut Dice, shape: &[usize]) -> Pair {
    let model = dice.model(shape, DType::F64);
    (Array::from_vec(model.values.iter().map(|z| z.re).collect(), shape).unwrap(), model)
}

/// An earlier array that broadcasts against `shape`, or else a new one.
fn partner(dice: &mut Dice, earlier: &[Pair], shape: &[usize]) -> Pair {
    let fits = |(array, _): &&Pair| {
        array.ndim() <= shape.len()
            && array.shape().iter().rev().zip(shape.iter().rev()).all(|(a, b)| a == b || *a == 1)
    };
    let candidates: Vec<&Pair> = earlier.iter().filter(fits).collect();
    if dice.below(3) > 0 {
        return dice.pick(&candidates).clone();
    }
    let stretched: Vec<usize> = shape.iter().map(|&len| dice.pick(&[len, len, 1])).collect();
    fresh(dice, &stretched)
}

fn view(dice: &mut Dice, (x, model): &Pair, axis: usize) -> Result<Pair> {
    let (shape, len) = (x.shape(), x.shape()[axis]);
    Ok(match dice.below(5) {
        0 => {
            let mut axes: Vec<usize> = (0..x.ndim()).collect();
            axes.swap(axis, dice.below(x.ndim()));
            (x.permute(&axes)?, model.permute(&axes))
        }
        1 => {
            let (start, end, step) = (
                dice.below(len / 2 + 1),
                len - dice.below(len / 3 + 1),
                dice.pick(&[1isize, 1, -1, 2, -2]),
            );
            let mut positions: Vec<i64> = (start as i64..end as i64).collect();
            if step < 0 {
                positions.reverse();
            }
            let positions: Vec<i64> = positions.into_iter().step_by(step.unsigned_abs()).collect();
            let items =
                [vec![SliceItem::from(..); axis], vec![SliceItem::stepped(start..end, step)]]
                    .concat();
            (x.slice(items)?, model.take(axis, &positions))
        }
        2 if x.ndim() >= 2 => {
            let (batches, &[rows, columns]) = shape.split_last_chunk().unwrap();
            let diagonal = Model::from_fn(&[batches, &[rows.min(columns)]].concat(), |index| {
                model.at(&[index, &index[batches.len()..]].concat())
            });
            (x.diagonal()?, diagonal)
        }
        3 if x.ndim() < 4 => {
            let wider = [&[dice.below(3) + 1], shape].concat();
            (x.broadcast_to(&wider)?, Model::from_fn(&wider, |index| model.at(index)))
        }
        _ => {
            let divisors: Vec<usize> =
                (1..=x.len().max(1)).filter(|&n| x.len().is_multiple_of(n)).collect();
            let rows = dice.pick(&divisors);
            let reshaped = [rows, x.len() / rows];
            (x.reshape(reshaped)?, model.reshape(&reshaped))
        }
    })
}

fn step(dice: &mut Dice, earlier: &[Pair]) -> Result<Pair> {
    let pair @ (x, model) = &earlier[earlier.len() - 1 - dice.below(earlier.len().min(3))];
    let axis = dice.below(x.ndim());
    let len = x.shape()[axis] as i64;
    let (y, other) = partner(dice, earlier, x.shape());
    let wrap = |z: Complex64| Complex64::from(z.re % 8.0);
    Ok(match dice.below(20) {
        0 | 1 => (x + y, model.zip(&other, |a, b| a + b)),
        2 => ((x * y.floor()) % 8.0, model.zip(&other, |a, b| wrap(a * b.re.floor()))),
        3 => (
            x.less(&y).select(1.0 - x, &y),
            model.zip(&other, |a, b| if a.re < b.re { 1.0 - a } else { b }),
        ),
        4 => (x.gradient(axis)?, model.gradient(axis)),
        5 => (x.sum(Keep(axis))? % 8.0, model.sum(axis).map(wrap)),
        6 if len > 0 => {
            let positions: Vec<i64> =
                (0..dice.below(6)).map(|_| dice.below(2 * len as usize) as i64 - len).collect();
            (x.gather(&Array::from(positions.clone()), axis)?, model.take(axis, &positions))
        }
        7 if len > 0 => {
            let shift = dice.below(7) as i64 - 3;
            (
                x.roll(shift as isize, axis)?,
                model.take(axis, &(0..len).map(|at| at - shift).collect::<Vec<_>>()),
            )
        }
        8 if len > 0 => {
            let mut widths = vec![(0, 0); x.ndim()];
            widths[axis] = (dice.below(3), dice.below(3));
            let (mode, (before, after)) = (dice.pick(&[Pad::Zero, Pad::Edge]), widths[axis]);
            let padded = model.along(axis, len as usize + before + after, |at, line| {
                match at as i64 - before as i64 {
                    at if mode == Pad::Zero && !(0..len).contains(&at) => Complex64::ZERO,
                    at => line(at.clamp(0, len - 1) as usize),
                }
            });
            (x.pad(&widths, mode)?, padded)
        }
        9 if x.ndim() >= 2 => {
            let columns = dice.below(4) + 1;
            let (rhs, rhs_model) = fresh(dice, &[columns, x.shape()[x.ndim() - 1]]);
            (x.matmul(&rhs.t())? % 8.0, model.matmul(&rhs_model.t()).map(wrap))
        }
        10 => (
            x.cumsum(axis)? % 8.0,
            model.along(axis, len as usize, |at, line| wrap((0..=at).map(line).sum())),
        ),
        11 if x.len() < 200 => {
            let joined = Array::concat(&[x, &(x + 1.0).flip(axis)?], axis)?;
            let len = len as usize;
            (
                joined,
                model.along(axis, 2 * len, |at, line| {
                    if at < len { line(at) } else { line(2 * len - 1 - at) + 1.0 }
                }),
            )
        }
        12 => {
            let items = [vec![SliceItem::from(..); axis], vec![SliceItem::stepped(.., 2)]].concat();
            let mut updated = x.clone();
            updated.assign(&items, y.broadcast_to(x.shape())?.slice(&items)?)?;
            (
                updated,
                Model::from_fn(x.shape(), |index| {
                    if index[axis] % 2 == 0 { other.at(index) } else { model.at(index) }
                }),
            )
        }
        13 if len > 0 => {
            let target = dice.below(len as usize);
            let sums = model.along(axis, len as usize, |at, line| {
                line(at)
                    + if at == target { (0..len as usize).map(line).sum() } else { Complex64::ZERO }
            });
            (
                x.scatter_add(&Array::from(vec![target; len as usize]), x, axis)? % 8.0,
                sums.map(wrap),
            )
        }
        _ => view(dice, pair, axis)?,
    })
}

#[test]
fn agree_with_the_model() -> Result<()> {
    for seed in 0..sized(60, 4000) {
        let dice = &mut Dice(seed);
        let shape: Vec<usize> =
            (0..=dice.below(3)).map(|_| dice.pick(&[1, 2, 3, 4, 4, 6, 8, 9])).collect();
        let mut pairs = vec![fresh(dice, &shape)];
        for _ in 0..4 + dice.below(14) {
            pairs.push(step(dice, &pairs)?);
            if dice.below(10) == 0 {
                dice.pick(&pairs).0.eval()?;
            }
        }
        let targets = [pairs[pairs.len() - 1].clone(), dice.pick(&pairs), dice.pick(&pairs)];
        // With the other handles gone, their memory may be reused.
        drop(pairs);
        eval(&targets[..=dice.below(3)].iter().map(|(array, _)| array).collect::<Vec<_>>())?;
        for (array, model) in targets {
            let values: Vec<f64> = model.values.iter().map(|z| z.re).collect();
            assert_eq!(
                (array.shape(), array.to_vec::<f64>()?),
                (&model.shape[..], values),
                "seed {seed}"
            );
        }
    }
    Ok(())
}
