use std::ptr;

use af::*;
use arrayfuse::{Complex64, profile};

use crate::{
    alone::alone,
    support::{Af, call, get, make},
};

fn gemm(c: &mut af_array, alpha: f32, a: &Af, b: &Af, beta: f32) -> Result<(), af_err> {
    let [alpha, beta] = [&alpha, &beta].map(|factor| ptr::from_ref(factor).cast());
    call!(af_gemm(c, AF_MAT_NONE, AF_MAT_TRANS, alpha, a.0, b.0, beta))
}

#[test]
fn matmul_is_column_major_and_stretches_batches() {
    let (a, b) =
        (Af::new(&[1.0f32, 2.0, 3.0, 4.0], &[2, 2]), Af::new(&[1.0f32, 0.0, 1.0, 1.0], &[2, 1, 2]));
    let product = make!(af_matmul(a.0, b.0, AF_MAT_NONE, AF_MAT_NONE)).unwrap();
    assert_eq!((product.dims(), product.items::<f32>()), ([2, 1, 2, 1], vec![1.0, 2.0, 4.0, 6.0]));
    let product = make!(af_matmul(a.0, b.0, AF_MAT_TRANS, AF_MAT_NONE)).unwrap();
    assert_eq!(product.items::<f32>(), [1.0, 3.0, 3.0, 7.0]);
    assert_eq!(make!(af_matmul(a.0, b.0, AF_MAT_NONE, AF_MAT_TRANS)).unwrap_err(), AF_ERR_SIZE);
}

#[test]
fn gemm_makes_or_updates_c_in_one_launch() {
    alone(&[], || {
        let (a, b) = (Af::column(&[1.0f32, 2.0]), Af::column(&[1.0f32, 10.0]));
        let mut c = ptr::null_mut();
        gemm(&mut c, 2.0, &a, &b, 5.0).unwrap();
        let mut c = Af(c);
        assert_eq!((c.dims(), c.items::<f32>()), ([2, 2, 1, 1], vec![2.0, 4.0, 20.0, 40.0]));

        let (handle, before) = (c.0, make!(af_retain_array(c.0)).unwrap());
        gemm(&mut c.0, -1.0, &a, &b, 2.0).unwrap();
        let (items, counts) = profile(|| Ok(c.items::<f32>())).unwrap();
        assert_eq!((c.0, items, counts.launches), (handle, vec![3.0, 6.0, 30.0, 60.0], 1));
        assert_eq!(before.items::<f32>()[0], 2.0);

        let mut unset = Af::new(&[f32::NAN; 4], &[2, 2]);
        gemm(&mut unset.0, 1.0, &a, &b, 0.0).unwrap();
        assert_eq!(unset.items::<f32>(), [1.0, 2.0, 10.0, 20.0]);
        assert_eq!(gemm(&mut Af::column(&[0.0f32; 4]).0, 1.0, &a, &b, 0.0), Err(AF_ERR_SIZE));
    });
}

#[test]
fn conjugates_are_taken_wherever_they_are_asked_for() {
    let i = Complex64::I;
    let (row, column) = (Af::new(&[i, 2.0 * i], &[1, 2]), Af::column(&[i, 2.0 * i]));
    let norm = make!(af_matmul(row.0, row.0, AF_MAT_NONE, AF_MAT_CTRANS)).unwrap();
    assert_eq!(norm.items::<Complex64>(), [5.0.into()]);
    assert_eq!(get!(2, af_dot_all(column.0, column.0, AF_MAT_NONE, AF_MAT_NONE)), Ok((-5.0, 0.0)));
    assert_eq!(get!(2, af_dot_all(column.0, column.0, AF_MAT_CONJ, AF_MAT_NONE)), Ok((5.0, 0.0)));

    let square = Af::new(&[i, 2.0 * i, 3.0 * i, 4.0 * i], &[2, 2]);
    let retained = make!(af_retain_array(square.0)).unwrap();
    call!(af_transpose_inplace(square.0, true)).unwrap();
    assert_eq!(square.items::<Complex64>(), [-i, -3.0 * i, -2.0 * i, -4.0 * i]);
    assert_eq!(retained.items::<Complex64>()[1], 2.0 * i);
    assert_eq!(
        make!(af_transpose(Af::new::<f32>(&[], &[0, 3]).0, false)).unwrap().dims(),
        [3, 0, 1, 1]
    );
}

#[test]
fn the_first_gradient_runs_down_the_columns() {
    alone(&[], || {
        let x = Af::new(&[0.0f64, 1.0, 4.0, 10.0, 11.0, 14.0], &[3, 2]);
        let (down, across) = make!(2, af_gradient(x.0)).unwrap();
        let ((), counts) = profile(|| {
            call!(af_eval_multiple(2, [down.0, across.0].as_mut_ptr())).unwrap();
            Ok(())
        })
        .unwrap();
        assert_eq!(
            (down.items::<f64>(), across.items::<f64>()),
            (vec![1.0, 2.0, 3.0, 1.0, 2.0, 3.0], vec![10.0; 6])
        );
        assert_eq!(counts.launches, 1);
        let (_, across) = make!(2, af_gradient(Af::column(&[1.0f32, 5.0]).0)).unwrap();
        assert_eq!(across.items::<f32>(), [0.0, 0.0]);
    });
}
