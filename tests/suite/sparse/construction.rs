use arrayfuse::{Array, DType, Device, Result, s, sparse::Csr};

use super::Sample;
use crate::support::{Dice, assert_error, assert_values, both_ways};

#[test]
fn triplets_may_be_unsorted_and_repeated_and_leave_rows_empty() {
    both_ways(|step| {
        let (rows, columns) = (Array::from([3, 1, 1, 3, 1]), Array::from([0u8, 2, 2, 0, 0]));
        let a = Csr::from_triplets(rows, columns, Array::from([5., 1., 2., -5., 7.]), [5, 3])?;
        assert_eq!((a.shape(), a.nnz(), a.dtype()), ([5, 3], 3, DType::F64));
        assert_values(step(a.offsets()), &[0i64, 0, 2, 2, 3, 3]);
        assert_values(step(a.columns()), &[0i64, 2, 0]);
        assert_values(step(a.values()), &[7., 3., 0.]);
        assert_values(step(a.matmul(Array::from([1., 10., 100.]))?), &[0., 307., 0., 0., 0.]);
        Ok(())
    });
}

#[test]
fn triplets_may_be_views_or_lazy() -> Result<()> {
    let places = Array::from([[0i64, 1], [1, 0], [1, 2]]);
    let values = Array::arange(3, DType::F64)? + 1;
    for step in [1, -1] {
        let part = |axis: usize| places.slice(s![..;step, axis]);
        let a = Csr::from_triplets(part(0)?, part(1)? * 1, values.slice(s![..;step])?, [2, 3])?;
        assert_values(a.columns(), &[1i64, 0, 2]);
        assert_values(a.values(), &[1., 2., 3.]);
    }
    Ok(())
}

#[test]
fn dense_forms_and_transposes_agree() -> Result<()> {
    let dice = &mut Dice(1);
    let sample = Sample::new(dice, &[3, 0, 40, 1, 0, 0, 9], 11, DType::C64);
    let (a, model) = (sample.to_csr(), sample.to_model());
    model.assert_matches(&a.to_dense()?, "dense");
    model.t().assert_matches(&a.t()?.to_dense()?, "transposed");
    model.t().assert_matches(&Csr::from_dense(a.to_dense()?.t())?.to_dense()?, "from a view");
    let again = a.t()?.t()?;
    assert!(again.columns() == a.columns() && again.values() == a.values());
    // A transpose's values go back to the first order, whichever matrix they were made for.
    let doubled = a.t()?.with_values(a.t()?.values() * 2)?.t()?;
    model.map(|z| z * 2.0).assert_matches(&doubled.to_dense()?, "doubled");
    Ok(())
}

#[test]
fn only_zeros_of_a_dense_matrix_are_left_out() -> Result<()> {
    let a =
        Csr::from_dense(Array::from([[0.0, f64::NAN, -0.0], [0.0, 0.0, 0.0], [2.0, 0.0, 1.0]]))?;
    assert_values(a.offsets(), &[0i64, 1, 1, 3]);
    assert_values(a.columns(), &[1i64, 0, 2]);
    assert_values(a.values(), &[f64::NAN, 2.0, 1.0]);
    Ok(())
}

#[test]
fn a_matrix_may_have_no_entries_rows_or_columns() -> Result<()> {
    for shape @ [m, n] in [[0, 0], [0, 3], [3, 0], [2, 3]] {
        let zeros = |shape: &[usize]| Array::zeros(shape, DType::F64);
        let none = Array::zeros([0], DType::I32)?;
        for a in [
            Csr::from_dense(zeros(&shape)?)?,
            Csr::from_triplets(&none, &none, zeros(&[0])?, shape)?,
        ] {
            assert_eq!((a.nnz(), a.offsets().len()), (0, m + 1));
            assert_eq!((a.to_dense()?, a.t()?.to_dense()?), (zeros(&shape)?, zeros(&[n, m])?));
            assert_eq!(a.matmul(Array::ones([n, 2], DType::F64)?)?, zeros(&[m, 2])?);
        }
    }
    Ok(())
}

#[test]
fn a_matrix_moves_between_devices() -> Result<()> {
    let here = Device::current();
    let there = Device::cpu().scope(|| Csr::from_dense(Array::from([[0., 2.], [3., 4.]]))?.t())?;
    let (a, x) = (there.to(&here)?, Array::from([1., 10.]));
    assert_eq!([a.device(), a.offsets().device()], [here.clone(), here.clone()]);
    assert_values(a.matmul(&x)?, &[30., 42.]);
    if here.is_cuda() {
        assert_error!(there.matmul(&x), Device, "matmul");
        assert_error!(there.with_values(a.values()), Device, "with_values");
        assert_error!(Csr::from_parts(there.offsets(), a.columns(), a.values(), [2, 2]), Device);
    }
    Ok(())
}

#[test]
fn bad_parts_are_refused_with_their_cause() -> Result<()> {
    let values = &Array::from([1., 2., 3.]);
    let parts = |offsets: &[i32], columns: &[i32]| {
        Csr::from_parts(Array::from(offsets), Array::from(columns), values, [2, 3])
    };
    assert_error!(parts(&[0, 3], &[0, 1, 2]), Shape, "2 rows need 3 offsets");
    assert_error!(parts(&[1, 2, 3], &[0, 1, 2]), Shape, "go from 1 to 3");
    assert_error!(parts(&[0, 1, 2], &[0, 1, 2]), Shape, "go from 0 to 2");
    assert_error!(parts(&[0, 4, 3], &[0, 1, 2]), Shape, "row 1 goes from 4 to 3");
    assert_error!(parts(&[0, -1, 3], &[0, 1, 2]), Shape, "one is -1");
    assert_error!(parts(&[0, 1, 3], &[0, 1]), Shape, "the columns and the values");
    assert_error!(parts(&[0, 1, 3], &[0, 3, 2]), Index, "from_parts", "3");
    assert_error!(parts(&[0, 1, 3], &[0, -1, 2]), Index, "-1");

    let good = &Array::from([0, 1, 1]);
    let triplets = |rows: Array, shape| Csr::from_triplets(rows, good, values, shape);
    assert_error!(triplets(Array::from([0, 2, 1]), [2, 3]), Index, "from_triplets", "2");
    assert_error!(triplets(Array::from([0, u64::MAX, 1]), [2, 3]), Index, "18446744073709551615");
    assert_error!(triplets(Array::from([0, 1]), [2, 3]), Shape, "the rows and the values");
    assert_error!(triplets(values.clone(), [9, 9]), DType, "integers", "F64");
    assert_error!(triplets(good.clone(), [usize::MAX, 3]), Shape);
    assert_error!(triplets(good.clone(), [1 << 50, 3]), OutOfMemory);
    assert_error!(Csr::from_dense(values), Shape, "rank 2");

    let a = triplets(good.clone(), [2, 1 << 58])?;
    assert_error!(a.to_dense(), Shape, "to_dense");
    assert_error!(a.t(), OutOfMemory);
    assert_error!(a.with_values(values), Shape, "has 2 entries");
    assert_error!(a.matmul(values), Shape, "inner lengths");
    assert_error!(a.matmul(Array::scalar(1.0)), Shape, "a vector or a matrix");
    Ok(())
}
