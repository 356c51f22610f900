//! Assignment and scatters.

use arrayfuse::{Array, DType, Device, Order, Result, s};

use crate::support::{Dice, Model, TUNED, assert_error, assert_values, counts, floats};

#[test]
fn assign_takes_any_slice_of_any_order() -> Result<()> {
    for order in [Order::RowMajor, Order::ColumnMajor] {
        let mut x = Array::zeros([3, 4], DType::I32)?.to_order(order)?;
        x.assign(s![..;-2, 1..;2], Array::from([[1u8, 2], [3, 4]]))?;
        x.assign(s![1], Array::from([[[7]]]))?;
        x.assign(s![2..2], 5)?;
        assert!(x.has_order(order));
        assert_values(x, &[0, 3, 0, 4, 7, 7, 7, 7, 0, 1, 0, 2]);
    }
    Ok(())
}

#[test]
fn a_constant_of_rank_0_follows_what_is_assigned_to_it() -> Result<()> {
    let mut x = Device::cpu().scope(|| Array::scalar(0f32));
    x.assign(s![], floats([1.0, 2.0]).sum(..)?)?;
    assert_eq!((x.device(), x.item::<f32>()?), (Device::current(), 3.0));
    Ok(())
}

#[test]
fn a_refused_update_changes_nothing() -> Result<()> {
    let mut x = Array::from([1u8, 2]);
    assert_error!(x.assign(s![..], 0.5), DType, "assign", "F64", "U8");
    assert_error!(x.assign(s![..], 300), DType, "300");
    assert_error!(x.assign(s![..], Array::from([1, 2, 3])), Shape, "[3]", "[2]");
    assert_error!(x.assign(s![2], 1), Index, "2");
    assert_error!(x.scatter(&Array::from([0]), Array::from([1, 2]), 0), Shape, "scatter");
    for bad in [Array::from([0, 2]), Array::from([u64::MAX])] {
        assert_error!(x.scatter_add(&bad, 1, 0)?.eval(), Index, "scatter_add", "length 2");
        assert_error!(x.scatter(&bad, 1, 0)?.slice(s![..0])?.to_vec::<u8>(), Index, "scatter");
    }
    assert_values(x, &[1u8, 2]);
    Ok(())
}

#[test]
fn an_update_with_one_owner_costs_its_own_size() -> Result<()> {
    let (rows, columns) = (300, 1000);
    let mut x = Array::from_vec(vec![1f32; rows * columns], [rows, columns])?;
    let profile = counts(|| {
        for row in 1..rows {
            x.assign(s![row], x.slice(s![row - 1])? + 1.0)?;
        }
        x.eval()
    });
    assert!(profile.allocated_bytes < 4 * rows * columns, "{profile}");
    assert_values(x.slice(s![-1, ..2])?, &[300f32, 300.]);

    let indices = Array::from([5, 7, 5]);
    x = x.scatter_add(&indices, 1.0, 1)?;
    let profile = counts(|| x.eval());
    assert!(profile.allocated_bytes < rows * columns / 10, "{profile}");
    assert_values(x.slice(s![0, 5..8])?, &[3f32, 1., 2.]);
    Ok(())
}

#[test]
fn scatters_match_the_definition_on_any_axis() -> Result<()> {
    let mut dice = Dice(23);
    for (dtype, index_dtype) in
        TUNED.into_iter().zip([DType::I32, DType::I64, DType::I16, DType::I64])
    {
        let x = dice.model(&[9, 5, 37], dtype).to_array(dtype).permute([1, 2, 0])?;
        let model = Model::of(&x);
        for (axis, &len) in x.shape().iter().enumerate() {
            let positions: Vec<i64> =
                (0..60).map(|_| dice.below(2 * len) as i64 - len as i64).collect();
            let indices = Array::from_slice(&positions, [6, 10])?.cast(index_dtype);
            let squares = x.gather(&indices, axis)?.square();
            let hits = |at: usize| {
                positions.iter().filter(|index| index.rem_euclid(len as i64) == at as i64).count()
                    as f64
            };
            let case = format!("{dtype}, axis {axis}");
            model
                .along(axis, len, |at, line| line(at) + hits(at) * line(at) * line(at))
                .assert_matches(&x.scatter_add(&indices, &squares, axis)?, &case);
            model
                .along(
                    axis,
                    len,
                    |at, line| if hits(at) > 0.0 { line(at) * line(at) } else { line(at) },
                )
                .assert_matches(&x.scatter(&indices, &squares, axis)?, &case);
        }
    }
    Ok(())
}

#[test]
fn update_takes_a_closure_that_gives_any_operand_or_fails() -> Result<()> {
    let (mut x, row) = (Array::from([[1, 2, 3], [4, 5, 6]]).t(), Array::from([10, 20]));
    let before = x.clone();
    x.update(s![0], |part| part + &row)?;
    x.update(s![1.., 0], |part| part.flip(0))?;
    x.update(s![-1], |part| Ok(&part * part.sum(..)?))?;
    x.update(s![1, 1], |_| 0)?;
    x.update(s![1..1], |_| &row)?;
    assert_values(&x, &[11, 24, 3, 0, 16, 48]);

    assert_error!(x.update(s![3], |part| part), Index, "update");
    assert_error!(x.update(s![0], |part| part * 0.5), DType, "update", "F64");
    assert_error!(x.update(s![.., 0], |_| &row), Shape, "update", "[2]");
    assert_error!(x.update(s![0], |part| part.sum(1)), Axis, "sum");
    assert_values(x, &[11, 24, 3, 0, 16, 48]);
    assert_values(before, &[1, 4, 2, 5, 3, 6]);
    Ok(())
}

#[test]
fn update_of_an_unshared_array_is_one_launch_in_place() -> Result<()> {
    for rows in [1, 50] {
        let mut x = Array::from_vec(vec![1f32; 100 * 200], [100, 200])?;
        let cost = counts(|| {
            x.update(s![3..3 + rows], |part| part + 2)?;
            x.eval()
        });
        assert_eq!((cost.launches, cost.allocated_bytes), (1, 0), "{rows} rows");
        assert_eq!(x.to_vec::<f32>()?.iter().sum::<f32>(), (200 * (100 + 2 * rows)) as f32);
    }
    Ok(())
}
