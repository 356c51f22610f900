use af::*;
use arrayfuse::{Complex64, profile};

use crate::{
    alone::alone,
    lines::{Host, NAN, real, typed},
    support::{Af, Place, call, get, make},
};

/// An `f64` matrix, written row by row.
fn rows<const N: usize>(rows: &[[f64; N]]) -> Host {
    let values = (0..N).flat_map(|column| rows.iter().map(move |row| real(row[column]))).collect();
    Host { dtype: f64, dims: [rows.len(), N, 1, 1], values }
}

#[track_caller]
fn check(got: &Af, want: &Host) {
    want.check_within(1e-12, got, "the matrix");
}

fn product(a: &Af, b: &Af) -> Af {
    make!(af_matmul(a.0, b.0, AF_MAT_NONE, AF_MAT_NONE)).unwrap()
}

type Factorise =
    unsafe extern "C" fn(*mut af_array, *mut af_array, *mut af_array, af_array) -> af_err;

fn factors(function: Factorise, a: &Af) -> Result<[Af; 3], af_err> {
    let [mut x, mut y, mut z] = [(); 3].map(|()| Place::new());
    // SAFETY: the places are writable.
    let code = unsafe { function(x.as_ptr(), y.as_ptr(), z.as_ptr(), a.0) };
    let outcome = if code == AF_SUCCESS { Ok(()) } else { Err(code) };
    let [x, y, z] = [x, y, z].map(|place| place.take(outcome).map(Af));
    Ok([x?, y?, z?])
}

fn cholesky(a: &Af, is_upper: bool) -> Result<(Af, i32), af_err> {
    get!(2, af_cholesky(a.0, is_upper)).map(|(factor, info)| (Af(factor), info))
}

#[test]
fn the_svd_has_square_bases_and_falling_values() {
    let a = rows(&[[0.0, 3.0, 0.0], [2.0, 0.0, 0.0]]);
    let [u, s, vt] = factors(af_svd, &a.upload()).unwrap();
    assert_eq!((u.dims(), vt.dims()), ([2, 2, 1, 1], [3, 3, 1, 1]));
    check(&s, &rows(&[[3.0], [2.0]]));
    check(&product(&product(&u, &rows(&[[3.0, 0.0, 0.0], [0.0, 2.0, 0.0]]).upload()), &vt), &a);
    assert_eq!(factors(af_svd_inplace, &a.upload()).err(), Some(AF_ERR_SIZE));
    assert_eq!(get!(af_norm(a.upload().0, AF_NORM_MATRIX_2, 0.0, 0.0)), Ok(3.0));

    let z = Af::new(&[Complex64::new(3.0, 4.0)], &[1]);
    let [u, s, vt] = factors(af_svd_inplace, &z).unwrap();
    check(&s, &rows(&[[5.0]]));
    let phase = Host { dtype: c64, dims: [1; 4], values: vec![Complex64::new(0.6, 0.8)] };
    check(&product(&u, &vt), &phase);
}

#[test]
fn singular_vectors_have_fixed_phases() {
    let [u, _, vt] =
        factors(af_svd, &rows(&[[0.0, -3.0, 4.0], [-2.0, 0.0, 0.0]]).upload()).unwrap();
    check(&u, &rows(&[[1.0, 0.0], [0.0, 1.0]]));
    check(&vt, &rows(&[[0.0, -0.6, 0.8], [-1.0, 0.0, 0.0], [0.0, 0.8, 0.6]]));

    // A phase of the whole matrix therefore goes to `vt` alone, whichever method finds the vectors.
    for [m, n] in [[4, 3], [20, 20]] {
        let a = Host::drawn(c64, [m, n, 1, 1], 2);
        let turned = |host: Host| Host {
            values: host.values.iter().map(|z| z * Complex64::new(0.6, 0.8)).collect(),
            ..host
        };
        let [u, _, vt] = factors(af_svd, &a.upload()).unwrap();
        let [same_u, _, turned_vt] = factors(af_svd, &turned(a).upload()).unwrap();
        check(&same_u, &Host::of(&u));
        check(&turned_vt, &turned(Host::of(&vt)));
    }
}

#[test]
fn lu_gives_both_kinds_of_pivots() {
    let a = rows(&[[1.0, 2.0], [2.0, 8.0], [4.0, 4.0]]);
    let [lower, upper, pivot] = factors(af_lu, &a.upload()).unwrap();
    check(&lower, &rows(&[[1.0, 0.0], [0.5, 1.0], [0.25, 1.0 / 6.0]]));
    check(&upper, &rows(&[[4.0, 4.0], [0.0, 6.0]]));
    assert_eq!(pivot.items::<i32>(), [2, 1, 0]);
    for (is_lapack, want) in [(true, vec![3, 2]), (false, vec![2, 1, 0])] {
        let packed = a.upload();
        assert_eq!(make!(af_lu_inplace(packed.0, is_lapack)).unwrap().items::<i32>(), want);
        check(&packed, &rows(&[[4.0, 4.0], [0.5, 6.0], [0.25, 1.0 / 6.0]]));
    }
}

#[test]
fn packed_factors_solve_a_system() {
    let a = rows(&[[0.0, 1.0, 8.0], [1.0, 1.0, 0.0], [2.0, 0.0, 1.0]]).upload();
    let x = rows(&[[1.0, -1.0], [2.0, 0.0], [3.0, 5.0]]);
    let b = product(&a, &x.upload());
    let pivot = make!(af_lu_inplace(a.0, true)).unwrap();
    assert_eq!(pivot.items::<i32>(), [3, 2, 3]);
    let solve = |pivot: &Af| make!(af_solve_lu(a.0, pivot.0, b.0, AF_MAT_NONE));
    check(&solve(&pivot).unwrap(), &x);
    assert_eq!(solve(&Af::column(&[2, 1, 0])).err(), Some(AF_ERR_ARG));
    assert_eq!(solve(&Af::column(&[4, 2, 3])).err(), Some(AF_ERR_ARG));
    assert_eq!(solve(&Af::column(&[1, 2])).err(), Some(AF_ERR_SIZE));
    assert_eq!(solve(&Af::column(&[1u32, 2, 3])).err(), Some(AF_ERR_DIFF_TYPE));
}

#[test]
fn qr_has_the_reflections_of_lapack() {
    let a = rows(&[[3.0, 0.0], [4.0, 5.0]]);
    let [q, r, tau] = factors(af_qr, &a.upload()).unwrap();
    check(&q, &rows(&[[-0.6, -0.8], [-0.8, 0.6]]));
    check(&r, &rows(&[[-5.0, -4.0], [0.0, 3.0]]));
    check(&tau, &rows(&[[1.6], [0.0]]));
    let packed = a.upload();
    check(&make!(af_qr_inplace(packed.0)).unwrap(), &rows(&[[1.6], [0.0]]));
    check(&packed, &rows(&[[-5.0, -4.0], [0.5, 3.0]]));
}

/// Applies the packed reflections to the packed `R`.
fn unpacked(packed: &Host, taus: &[Complex64]) -> Host {
    let columns = packed.lines(0);
    let mut position = 0..;
    packed.map_lines(0, packed.dtype, |column| {
        let mut column = column.to_vec();
        column.iter_mut().skip(position.next().unwrap() + 1).for_each(|entry| *entry = real(0));
        for (step, tau) in taus.iter().enumerate().rev() {
            let v = [&[real(1)], &columns[step][step + 1..]].concat();
            let share: Complex64 = v.iter().zip(&column[step..]).map(|(v, x)| v.conj() * x).sum();
            column[step..].iter_mut().zip(&v).for_each(|(x, v)| *x -= tau * share * v);
        }
        column
    })
}

#[test]
fn packed_reflections_give_the_matrix_back() {
    let i = Complex64::I;
    // Partial pivoting would take the second row of this one's reflection.
    let tipping =
        Host { dtype: c64, dims: [2, 2, 1, 1], values: vec![real(0.1), 1.0 + i, i, real(2)] };
    let idle_between = rows(&[[3.0, 1.0, 1.0], [4.0, 2.0, 0.0], [0.0, 0.0, 5.0], [0.0, 0.0, 12.0]]);
    let repeated = rows(&[[1.0, 1.0, 2.0]; 3]);
    let drawn = [(c64, [5, 3]), (f64, [3, 5]), (c64, [40, 36])]
        .map(|(dtype, [m, n])| Host::drawn(dtype, [m, n, 1, 1], 4));
    for a in [tipping, idle_between, repeated].into_iter().chain(drawn) {
        let packed = a.upload();
        let taus = make!(af_qr_inplace(packed.0)).unwrap();
        let taus = Host::of(&taus).values;
        check(&unpacked(&Host::of(&packed), &taus).upload(), &a);
        // Of the two reflections for a column, only LAPACK's has such a factor.
        assert!(taus.iter().all(|tau| *tau == real(0) || tau.re > 1.0 - 1e-12), "{taus:?}");
    }
}

#[test]
fn cholesky_reads_and_writes_one_triangle() {
    let a = rows(&[[4.0, 2.0], [6.0, 10.0]]);
    let cases = [
        (true, [[2.0, 1.0], [0.0, 3.0]], [[2.0, 1.0], [6.0, 3.0]]),
        (false, [[2.0, 0.0], [3.0, 1.0]], [[2.0, 2.0], [3.0, 1.0]]),
    ];
    for (is_upper, alone, in_place) in cases {
        let a = a.upload();
        let (factor, info) = cholesky(&a, is_upper).unwrap();
        assert_eq!((info, get!(af_cholesky_inplace(a.0, is_upper))), (0, Ok(0)));
        check(&factor, &rows(&alone));
        check(&a, &rows(&in_place));
    }
    let i = Complex64::I;
    let complex =
        |values: [Complex64; 4]| Host { dtype: c64, dims: [2, 2, 1, 1], values: values.into() };
    let hermitian = complex([real(4), -2.0 * i, 2.0 * i, real(10)]).upload();
    check(&cholesky(&hermitian, true).unwrap().0, &complex([real(2), real(0), i, real(3)]));
}

#[test]
fn cholesky_names_the_first_minor_that_fails() {
    let a = rows(&[[4.0, 2.0, 6.0], [2.0, -1.0, 7.0], [6.0, 7.0, 9.0]]).upload();
    let (partial, info) = cholesky(&a, false).unwrap();
    assert_eq!(info, 2);
    check(&partial, &rows(&[[2.0, 0.0, 0.0], [1.0, -2.0, 0.0], [3.0, 7.0, 9.0]]));
    for (diagonal, want) in [([0.0, 1.0], 1), ([1.0, NAN], 2)] {
        let a = rows(&[[diagonal[0], 0.0], [0.0, diagonal[1]]]).upload();
        assert_eq!(get!(af_cholesky_inplace(a.0, true)), Ok(want));
    }
}

#[test]
fn solve_takes_any_shape_and_batches() {
    let solve =
        |a: Host, b: Host| make!(af_solve(a.upload().0, b.upload().0, AF_MAT_NONE)).unwrap();
    let tall = rows(&[[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]]);
    check(&solve(tall, rows(&[[1.0], [2.0], [6.0]])), &rows(&[[0.5], [2.5]]));
    check(&solve(rows(&[[3.0, 4.0]]), rows(&[[25.0]])), &rows(&[[3.0], [4.0]]));
    let batch = |host: Host, columns| Host { dims: [2, columns, 2, 1], ..host };
    let a = batch(rows(&[[1.0, 2.0, 0.0, 1.0], [3.0, 4.0, 2.0, 0.0]]), 2);
    let x = batch(rows(&[[1.0, 4.0], [2.0, 3.0]]), 1);
    check(&solve(a, batch(rows(&[[5.0, 3.0], [11.0, 8.0]]), 1)), &x);
}

#[test]
fn a_triangular_solve_reads_only_its_triangle() {
    let (a, b) = (rows(&[[2.0, 3.0], [1.0, 4.0]]).upload(), rows(&[[2.0], [8.0]]).upload());
    let solve = |options| make!(af_solve(a.0, b.0, options));
    check(&solve(AF_MAT_LOWER).unwrap(), &rows(&[[1.0], [1.75]]));
    check(&solve(AF_MAT_UPPER).unwrap(), &rows(&[[-2.0], [2.0]]));
    check(&solve(AF_MAT_LOWER | AF_MAT_DIAG_UNIT).unwrap(), &rows(&[[2.0], [6.0]]));
    let batch = Af::new(&[2.0, 4.0], &[1, 1, 2]);
    assert_eq!(make!(af_solve(batch.0, batch.0, AF_MAT_UPPER)).unwrap().items::<f64>(), [1.0; 2]);
    for options in [AF_MAT_SYM, AF_MAT_UPPER | AF_MAT_TRANS, AF_MAT_LOWER | 1 << 20] {
        assert_eq!(solve(options).err(), Some(AF_ERR_NOT_SUPPORTED));
    }
}

#[test]
fn inverses_determinants_and_ranks() {
    let (a, flat) = (rows(&[[1.0, 2.0], [3.0, 4.0]]), rows(&[[1.0, 2.0], [2.0, 4.0]]).upload());
    check(
        &make!(af_inverse(a.upload().0, AF_MAT_NONE)).unwrap(),
        &rows(&[[-2.0, 1.0], [1.5, -0.5]]),
    );
    let det = |a: &Af| get!(2, af_det(a.0)).unwrap();
    assert!((det(&a.upload()).0 + 2.0).abs() < 1e-14);
    assert_eq!((det(&flat), det(&typed(f32, &[]))), ((0.0, 0.0), (1.0, 0.0)));
    assert_eq!(det(&Af::column(&[Complex64::new(2.0, -3.0)])), (2.0, -3.0));
    let rank = |a: &Af, tolerance| get!(af_rank(a.0, tolerance)).unwrap();
    assert_eq!([rank(&a.upload(), 1e-5), rank(&flat, 1e-5), rank(&flat, 5.0)], [2, 1, 0]);
    // Each of these has a column that adds nothing before one that does.
    let (late, twins) =
        (rows(&[[0.0, 1.0]; 2]), rows(&[[1.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.0, 0.0, 2.0]]));
    assert_eq!([late, twins].map(|a| rank(&a.upload(), 1e-5)), [1, 2]);

    let pseudo =
        |a: Host, tolerance| make!(af_pinverse(a.upload().0, tolerance, AF_MAT_NONE)).unwrap();
    let wide = rows(&[[0.0, 10.0, 0.0], [2.0, 0.0, 0.0]]);
    check(&pseudo(wide.clone(), 0.06), &rows(&[[0.0, 0.5], [0.1, 0.0], [0.0, 0.0]]));
    check(&pseudo(wide, 0.07), &rows(&[[0.0, 0.0], [0.1, 0.0], [0.0, 0.0]]));
    check(&pseudo(rows(&[[0.0; 3]; 2]), 0.0), &rows(&[[0.0; 2]; 3]));
}

#[test]
fn an_unsuitable_matrix_gives_values_that_can_be_read() {
    let flat = rows(&[[1.0, 2.0], [2.0, 4.0]]).upload();
    let inverse = make!(af_inverse(flat.0, AF_MAT_NONE)).unwrap();
    assert!(product(&inverse, &flat).items::<f64>().iter().all(|x| !x.is_finite()));
    let broken = rows(&[[NAN, 0.0, 0.0], [0.0, 1.0, 0.0]]).upload();
    assert!(factors(af_svd, &broken).unwrap()[1].items::<f64>()[0].is_nan());
    assert!(get!(af_norm(broken.0, AF_NORM_MATRIX_2, 0.0, 0.0)).unwrap().is_nan());
}

#[test]
fn a_solve_copies_no_operand() {
    alone(&[], || {
        let (a, b) = (rows(&[[1.0, 2.0], [3.0, 4.0]]).upload(), rows(&[[5.0], [11.0]]).upload());
        let solve = || {
            let x = make!(af_solve(a.0, b.0, AF_MAT_NONE)).unwrap();
            call!(af_sync(-1)).unwrap();
            Ok(x)
        };
        assert_eq!(profile(solve).unwrap().1.launches, 1);
    });
}

#[test]
fn bad_matrices_give_the_codes_of_arrayfire() {
    let (batch, whole) = (Af::new(&[1.0; 2], &[1, 1, 2]), Af::column(&[1]));
    let (half, tall) = (typed(f16, &[1.0]), Af::column(&[1.0, 2.0]));
    let codes = |function| [&batch, &whole, &half].map(|a| factors(function, a).unwrap_err());
    assert_eq!(codes(af_svd), [AF_ERR_ARG, AF_ERR_TYPE, AF_ERR_TYPE]);
    assert_eq!([codes(af_lu), codes(af_qr)], [[AF_ERR_BATCH, AF_ERR_ARG, AF_ERR_TYPE]; 2]);
    for (a, code) in
        [(&batch, AF_ERR_BATCH), (&whole, AF_ERR_ARG), (&half, AF_ERR_TYPE), (&tall, AF_ERR_SIZE)]
    {
        assert_eq!(cholesky(a, true).err(), Some(code));
        assert_eq!(make!(af_inverse(a.0, AF_MAT_NONE)).err(), Some(code));
        assert_eq!(get!(2, af_det(a.0)), Err(code));
    }
    assert_eq!(make!(af_solve(tall.0, half.0, AF_MAT_NONE)).err(), Some(AF_ERR_DIFF_TYPE));
    assert_eq!(make!(af_solve(tall.0, batch.0, AF_MAT_NONE)).err(), Some(AF_ERR_SIZE));
    assert_eq!(make!(af_pinverse(tall.0, NAN, AF_MAT_NONE)).err(), Some(AF_ERR_ARG));
    for none in factors(af_lu, &Af::new::<f32>(&[], &[3, 0])).unwrap() {
        assert_eq!((none.dims(), none.dtype()), ([0, 1, 1, 1], f32));
    }
}
