//! Gathers, and the checking of their indices.

use arrayfuse::{Array, DType, Device, Result, Target, s};

use crate::support::{Dice, Model, TUNED, assert_error, assert_values, counts, floats};

const INDEX_DTYPES: [DType; 2] = [DType::I32, DType::I64];

/// Data, indices and axis, then the result's shape and values.
type Case = (Array, Array, i32, Vec<usize>, Vec<f32>);

pub fn worked_cases() -> Result<[Case; 10]> {
    let d = Array::from([[0.5f32, 1.5, 2.5], [3.5, 4.5, 5.5], [6.5, 7.5, 8.5]]);
    let transposed = Array::from([[0.5f32, 3.5, 6.5], [1.5, 4.5, 7.5], [2.5, 2.5, 8.5]]).t();
    let count = |n| Array::arange(n, DType::F32);
    let rows: Vec<f32> = (20..40).chain(60..80).chain(100..120).map(|n| n as f32).collect();
    let ends = vec![0.5, 1.5, 2.5, 6.5, 7.5, 8.5];
    Ok([
        (count(10)?, Array::from([1, 3, 5]), 0, vec![3], vec![1., 3., 5.]),
        (count(200)?.reshape([10, 20])?, Array::from([1, 3, 5]), 0, vec![3, 20], rows),
        (d.clone(), Array::from([[0, 2]]), 0, vec![1, 2, 3], ends.clone()),
        (d.clone(), Array::from([[-3, -1]]), 0, vec![1, 2, 3], ends.clone()),
        (d.clone(), Array::from([[0, 2]]), 1, vec![3, 1, 2], vec![0.5, 2.5, 3.5, 5.5, 6.5, 8.5]),
        (d.clone(), Array::from([[0, 2]]), -1, vec![3, 1, 2], vec![0.5, 2.5, 3.5, 5.5, 6.5, 8.5]),
        (d.clone(), Array::scalar(0), -1, vec![3], vec![0.5, 3.5, 6.5]),
        (d, Array::scalar(-3), -1, vec![3], vec![0.5, 3.5, 6.5]),
        (floats([0.5, 1.5, 2.5]), Array::scalar(0), -1, vec![], vec![0.5]),
        (transposed, Array::from([[-3, -3], [-1, -1]]).t(), 0, vec![2, 2, 3], ends.repeat(2)),
    ])
}

#[test]
fn worked_results() -> Result<()> {
    for (data, indices, axis, shape, values) in worked_cases()? {
        for dtype in INDEX_DTYPES {
            let result = data.gather(&indices.cast(dtype), axis)?;
            assert_eq!(result.shape(), shape);
            assert_values(result, &values);
        }
    }
    Ok(())
}

#[test]
fn the_registry_has_one_kernel_for_each_index_dtype() {
    let device = Device::current();
    let target = if device.is_cuda() { Target::Cuda } else { Target::Cpu };
    let kernels = device.kernels("gather").into_iter().filter(|kernel| kernel.dtype == DType::F32);
    let rows: Vec<_> =
        kernels.map(|kernel| (kernel.op, kernel.index_dtype, kernel.target)).collect();
    assert_eq!(rows, INDEX_DTYPES.map(|index| ("gather", Some(index), target)));
    assert!(device.kernels("no such operation").is_empty());
}

#[test]
fn matches_the_definition_on_any_axis_of_any_view() -> Result<()> {
    let mut dice = Dice(7);
    for (dtype, index_dtype) in
        TUNED.into_iter().chain([DType::U8, DType::F16]).zip(INDEX_DTYPES.into_iter().cycle())
    {
        let x = dice.model(&[6, 9, 132], dtype).to_array(dtype);
        for view in [
            x.clone(),
            x.slice(s![.., 1.., 1..])?,
            x.slice(s![..;-1, .., ..;2])?.permute([2, 0, 1])?,
        ] {
            for (axis, &len) in view.shape().iter().enumerate() {
                let positions: Vec<i64> =
                    (0..21).map(|_| dice.below(2 * len) as i64 - len as i64).collect();
                let indices = Array::from(positions.clone()).cast(index_dtype);
                indices.eval()?;
                let case = format!("{dtype} with strides {:?}, axis {axis}", view.strides());
                Model::of(&view)
                    .take(axis, &positions)
                    .assert_matches(&view.gather(&indices, axis)?, &case);
            }
        }
    }
    Ok(())
}

#[test]
fn only_the_indices_in_view_are_checked() -> Result<()> {
    let (x, indices) = (floats([10., 20., 30.]), Array::from([2, 9]));
    assert_values(x.gather(&indices.slice(s![..1])?, 0)?, &[30f32]);
    assert_error!(x.gather(&indices, 0)?.eval(), Index, "9");
    Ok(())
}

#[test]
fn indices_with_known_bounds_fuse_and_others_are_reduced_once() -> Result<()> {
    let table = Array::from_vec((0..256).collect::<Vec<i32>>(), [256])?;
    let wild = Array::from_vec((0..5000).map(|n| n % 200).collect::<Vec<i32>>(), [5000])?;
    let launches = |indices: Array| counts(|| (table.gather(&indices, 0)? + 1).eval()).launches;
    assert_eq!(launches(wild.cast(DType::U8)), 1);
    assert_eq!(launches(wild.clamp(-256, 255)), 1);
    assert_eq!(launches(wild.rem_euclid(256)), 1);
    assert_eq!(launches(wild.rem_floor(256)), 1);
    assert_eq!(launches((&wild * 0.5).clamp(0.0, 255.0).floor().cast(DType::I32)), 1);
    assert_eq!(launches(255 - Array::arange(100, DType::I64)? * 2), 1);
    assert_eq!(launches(wild.clone()), 2);
    assert_eq!(launches(wild.clone()), 1);
    Ok(())
}

#[test]
fn bounds_allow_for_wrapping_and_nan() -> Result<()> {
    let table = Array::arange(100, DType::I32)?;
    let wrapped = (Array::from([100i8]) + 50).cast(DType::I32) - 100;
    assert_error!(table.gather(&wrapped, 0)?.eval(), Index, "-206");
    let from_nan = floats([f32::NAN]).clamp(150.0, 160.0).cast(DType::I32) - 150;
    assert_error!(table.gather(&from_nan, 0)?.eval(), Index, "-150");
    Ok(())
}

#[test]
fn nonzero_lists_masks_of_any_density_and_length() -> Result<()> {
    let mut dice = Dice(3);
    for (len, per_thousand) in
        [(63, 500), (4096, 0), (4096, 1000), (5003, 2), (5003, 500), (5003, 990)]
    {
        let flags = Vec::from_iter((0..len + 3).map(|_| dice.below(1000) < per_thousand));
        let expected = Vec::from_iter((0..len as i64).filter(|&at| flags[at as usize + 3]));
        let mask = Array::from(flags).slice(s![3..])?;
        assert_values(mask.nonzero()?, &expected);
        assert_values(Array::arange(len, DType::I64)?.filter(&mask)?, &expected);
    }
    assert_values(Array::from([[0, 1, 2], [3, 0, 0]]).t().nonzero()?, &[1i64, 2, 4]);
    Ok(())
}
