use arrayfuse::{Array, DType, Device, Dim, Order, Program, Result, eval, raw, s, sparse::Csr};

use super::{Sample, every_kind_of_row};
use crate::support::{Child, Dice, Model, TUNED, assert_values, counted, counts, floats};

#[test]
fn every_kind_of_row_is_multiplied_exactly() -> Result<()> {
    let dice = &mut Dice(2);
    for dtype in TUNED.into_iter().chain([DType::I64]) {
        let lengths = every_kind_of_row(dice);
        let sample = Sample::new(dice, &lengths, 70, dtype);
        let a = sample.to_csr();
        let widths: &[usize] = match dtype {
            DType::F32 => &[0, 1, 2, 7, 33],
            _ => counted(&[3][..], &[2, 3, 7, 31, 130]),
        };
        for shape in widths.iter().map(|&width| vec![70, width]).chain([vec![70]]) {
            let x = dice.model(&shape, dtype);
            let product = a.matmul(x.to_array(dtype))?;
            assert_eq!(product.dtype(), dtype);
            sample.times(&x).assert_matches(&product, &format!("{shape:?} of {dtype}"));
        }
    }
    Ok(())
}

#[test]
fn either_factor_may_be_any_view_or_lazy() -> Result<()> {
    let dice = &mut Dice(3);
    let mut sample = Sample::new(dice, &[4, 0, 9, 1, 20], 6, DType::F32);
    let (a, stored) = (sample.to_csr(), dice.model(&[12, 6], DType::F32).to_array(DType::F32));
    let square = stored.slice(s![3..9])?;
    for x in [
        stored.slice(s![..;-2, 1])?,
        stored.slice(s![1..;2, 1..4])?,
        stored.slice(s![5])?.broadcast_to([6, 6])?,
        stored.slice(s![5, 2])?.broadcast_to([6])?,
        square.t(),
        square.flip(1)?,
        square.t().to_order(Order::RowMajor)?,
        square.t() + 1,
        Array::concat(&[&square, &square.t()], 1)?.slice(s![.., 7..])?,
        Array::ones([6, 2], DType::F32)?,
    ] {
        let product = Model::of(&a.matmul(&x)?);
        assert_eq!(product, sample.times(&Model::of(&x)), "strides {:?}", x.strides());
    }
    let x = dice.model(&[6], DType::F32);
    for values in [a.values().flip(0)?, Array::ones([34], DType::F32)?, a.values() * 2] {
        let product = Model::of(&a.with_values(&values)?.matmul(x.to_array(DType::F32))?);
        sample.values = Model::of(&values);
        assert_eq!(product, sample.times(&x));
    }
    Ok(())
}

#[test]
fn only_entries_meet_a_nan_or_an_infinity() -> Result<()> {
    let (offsets, columns) =
        (Array::from([0, 1, 1, 3, 4, 6, 7]), Array::from([0, 0, 1, 0, 2, 0, 2]));
    let a = Csr::from_parts(offsets, columns, floats([2., 1., 1., 3., 1., 1., 0.]), [6, 3])?;
    let product = a.matmul(floats([1.0, f32::NAN, f32::INFINITY]))?;
    assert_values(product, &[2.0, 0.0, f32::NAN, 3.0, f32::INFINITY, f32::NAN]);
    Ok(())
}

#[test]
fn dtypes_are_those_of_a_dense_product() -> Result<()> {
    use DType::*;
    let (a, x) = (Array::from([[100, 0, 3], [0, 0, 0], [1, 2, 0]]), Array::from([3, 1, 0]));
    for (left, right) in [(I8, I8), (Bool, Bool), (F16, F16), (I32, F32), (F64, C32)] {
        let (a, x) = (a.cast(left), x.cast(right));
        let (found, expected) = (Csr::from_dense(&a)?.matmul(&x)?, a.matmul(&x)?);
        assert_eq!(
            (found.dtype(), raw::to_bytes(&found)?),
            (expected.dtype(), raw::to_bytes(&expected)?)
        );
    }
    Ok(())
}

#[test]
fn columns_may_need_64_bits() -> Result<()> {
    const N: usize = 1 << 33;
    let (offsets, columns) =
        (Array::from([0, 2, 5000]), Array::from_iter((0..5000).map(|at| N - 1 - at)));
    let a = Csr::from_parts(offsets, columns, Array::ones([5000], DType::F32)?, [2, N])?;
    assert_values(a.matmul(floats([3.0]).broadcast_to([N])?)?, &[6f32, 14994.]);
    assert_values(a.matmul(floats([1.0, 2.0]).broadcast_to([N, 2])?)?, &[2f32, 4., 4998., 9996.]);
    Ok(())
}

#[test]
fn elementwise_work_joins_the_product_and_changes_no_bit() -> Result<()> {
    let dice = &mut Dice(4);
    let lengths = every_kind_of_row(dice);
    let (m, a) = (lengths.len(), Sample::new(dice, &lengths, 50, DType::F32).to_csr());
    let mut noise =
        |shape: &[usize]| Model::from_fn(shape, |_| dice.real().into()).to_array(DType::F32);
    for (x, b) in [(noise(&[50]), noise(&[m])), (noise(&[50, 3]), noise(&[m, 1]))] {
        let stored = a.matmul(&x)?;
        stored.eval()?;
        // Two outputs, and then one that has no room for the sums.
        let epilogues: [&dyn Fn(Array) -> Vec<Array>; 2] =
            [&|y| vec![(&b - &y) * 0.3, y], &|y| vec![y.greater(&b)]];
        for epilogue in epilogues {
            let fused = epilogue(a.matmul(&x)?);
            assert_eq!(counts(|| eval(&fused)).launches, 1);
            for (fused, apart) in fused.iter().zip(epilogue(stored.clone())) {
                assert_eq!(raw::to_bytes(fused)?, raw::to_bytes(&apart)?);
            }
        }
    }
    Ok(())
}

/// An output may take the memory of a large input that is no longer held, but not while the product reads it.
#[test]
fn a_loop_may_drop_the_factor_that_it_replaces() -> Result<()> {
    const N: usize = 1 << 14;
    let (rows, columns) =
        (Array::from_iter(0..N), Array::from_iter((0..N).map(|row| (row + N - 700) % N)));
    let shift = Csr::from_triplets(rows, columns, Array::from(vec![1f32; N]), [N, N])?;
    let mut expected = Vec::from_iter((0..N).map(|at| (at % 97) as f32));
    let mut x = Array::from(expected.clone());
    for _ in 0..3 {
        x = shift.matmul(&x)? - &x;
        x.eval()?;
        expected = (0..N).map(|row| expected[(row + N - 700) % N] - expected[row]).collect();
    }
    assert_values(x, &expected);
    Ok(())
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let [one, three] = ["1", "3"].map(|threads| {
        let child = Child::new(threads).env("ARRAYFUSE_DEVICE", "cpu");
        child.env("ARRAYFUSE_THREADS", threads).run(|| super::print_rounded_products(20))
    });
    assert!(one == three && one.is_none_or(|bits| bits.len() > 100_000));
}

#[test]
fn a_program_takes_the_values_and_the_dense_factor() -> Result<()> {
    let dice = &mut Dice(5);
    let mut sample = Sample::new(dice, &[2, 0, 5, 1], 3, DType::F64);
    let a = sample.to_csr();
    let program = Program::builder()
        .parameter("values", DType::F64, [Dim::fixed(8)])
        .parameter("x", DType::F64, [Dim::fixed(3), Dim::range(2, 9)])
        .build(move |p| {
            let x = p["x"].require_grad();
            let y = a.with_values(&p["values"])?.matmul(&x)?;
            Ok(vec![x.grad(&y.square().backward()?).unwrap(), y])
        })?
        .compile(&Device::current())?;
    for width in [2, 5, 5] {
        sample.values = dice.model(&[8], DType::F64);
        let x = dice.model(&[3, width], DType::F64);
        let [values, dense] = [&sample.values, &x].map(|model| model.to_array(DType::F64));
        let (outputs, y) = (program.eval(&[("values", &values), ("x", &dense)])?, sample.times(&x));
        sample.to_model().t().matmul(&y).map(|z| z * 2.0).assert_matches(&outputs[0], "derivative");
        y.assert_matches(&outputs[1], "product");
    }
    Ok(())
}

#[test]
fn a_program_may_assemble_a_matrix_from_captured_indices() -> Result<()> {
    let (rows, columns) = (Array::from([1, 0, 1]), Array::from([0, 1, 0]));
    let program = Program::builder()
        .parameter("values", DType::F64, [Dim::fixed(3)])
        .build(move |p| {
            Ok(vec![Csr::from_triplets(&rows, &columns, &p["values"], [2, 2])?.to_dense()?])
        })?
        .compile(&Device::current())?;
    assert_values(&program.eval(&[("values", &Array::from([1., 2., 3.]))])?[0], &[0., 2., 4., 0.]);
    Ok(())
}
