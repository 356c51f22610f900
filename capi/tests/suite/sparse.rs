use std::{ffi::CStr, ptr};

use af::*;
use arrayfuse::{Complex64, profile};

use crate::{
    alone::alone,
    support::{Af, call, get, last_error, make},
};

type Parts = (Vec<f32>, Vec<i32>, Vec<i32>);

/// The rows are (0 5 0), (7 0 8).
const DENSE: [f32; 6] = [0.0, 7.0, 5.0, 0.0, 0.0, 8.0];

fn example(storage: af_storage) -> Af {
    make!(af_create_sparse_array_from_dense(Af::new(&DENSE, &[2, 3]).0, storage)).unwrap()
}

/// A matrix of 2 rows and 3 columns.
fn of_parts(
    values: &[f32],
    rows: &[i32],
    columns: &[i32],
    storage: af_storage,
) -> Result<Af, af_err> {
    let (values, rows, columns) = (Af::column(values), Af::column(rows), Af::column(columns));
    make!(af_create_sparse_array(2, 3, values.0, rows.0, columns.0, storage))
}

fn parts(matrix: &Af) -> Parts {
    let [mut values, mut rows, mut columns] = [ptr::null_mut(); 3];
    call!(af_sparse_get_info(&mut values, &mut rows, &mut columns, ptr::null_mut(), matrix.0))
        .unwrap();
    (Af(values).items(), Af(rows).items(), Af(columns).items())
}

fn dense(matrix: &Af) -> Result<Vec<f32>, af_err> {
    make!(af_sparse_to_dense(matrix.0)).map(|dense| dense.items())
}

#[test]
fn each_storage_has_its_order_of_entries() {
    let by_rows = (vec![5.0, 7.0, 8.0], vec![0, 1, 3], vec![1, 0, 2]);
    let by_columns = (vec![7.0, 5.0, 8.0], vec![1, 0, 1], vec![0, 1, 2]);
    let (csr, coo) = (example(AF_STORAGE_CSR), example(AF_STORAGE_COO));
    let convert = |matrix: &Af, storage| make!(af_sparse_convert_to(matrix.0, storage)).unwrap();
    for matrix in [&csr, &coo, &Af::new(&DENSE, &[2, 3])] {
        assert_eq!(parts(&convert(matrix, AF_STORAGE_CSR)), by_rows);
        assert_eq!(parts(&convert(matrix, AF_STORAGE_COO)), by_columns);
    }
    assert_eq!(dense(&csr).unwrap(), DENSE);
    assert_eq!(convert(&coo, AF_STORAGE_DENSE).items::<f32>(), DENSE);
    assert_eq!(get!(af_sparse_get_storage(coo.0)), Ok(AF_STORAGE_COO));
    assert_eq!(get!(af_sparse_get_nnz(csr.0)), Ok(3));
    assert_eq!(make!(af_sparse_get_values(csr.0)).unwrap().items::<f32>(), by_rows.0);
    assert_eq!(make!(af_sparse_get_row_idx(csr.0)).unwrap().items::<i32>(), by_rows.1);
    assert_eq!(make!(af_sparse_get_col_idx(csr.0)).unwrap().items::<i32>(), by_rows.2);
}

#[test]
fn entries_stay_as_they_were_given() {
    let coo = of_parts(&[1.0, 0.0, 3.0], &[1, 0, 1], &[2, 1, 2], AF_STORAGE_COO).unwrap();
    assert_eq!(dense(&coo).unwrap(), [0.0, 0.0, 0.0, 0.0, 0.0, 3.0]);
    let csr = make!(af_sparse_convert_to(coo.0, AF_STORAGE_CSR)).unwrap();
    assert_eq!(parts(&csr), (vec![0.0, 1.0, 3.0], vec![0, 1, 3], vec![1, 2, 2]));

    let csc = of_parts(&[1.0], &[1], &[0, 0, 1, 1], AF_STORAGE_CSC).unwrap();
    assert_eq!(parts(&csc), (vec![1.0], vec![1], vec![0, 0, 1, 1]));
    assert_eq!(dense(&csc), Err(AF_ERR_ARG));
    assert_eq!(make!(af_sparse_convert_to(coo.0, AF_STORAGE_CSC)).err(), Some(AF_ERR_ARG));
}

#[test]
fn parts_come_from_memory_too() {
    let create = |count, values: *const f32, rows, columns| {
        make!(af_create_sparse_array_from_ptr(
            2,
            3,
            count,
            values.cast(),
            rows,
            columns,
            f32,
            AF_STORAGE_CSR,
            afHost
        ))
    };
    let (values, rows, columns) = ([5.0, 7.0, 8.0], [0, 1, 3], [1, 0, 2]);
    assert_eq!(
        dense(&create(3, values.as_ptr(), rows.as_ptr(), columns.as_ptr()).unwrap()).unwrap(),
        DENSE
    );
    assert_eq!(create(3, values.as_ptr(), ptr::null(), columns.as_ptr()).err(), Some(AF_ERR_ARG));
    assert_eq!(
        create(-1, values.as_ptr(), rows.as_ptr(), columns.as_ptr()).err(),
        Some(AF_ERR_SIZE)
    );

    let none = create(0, ptr::null(), ptr::null(), ptr::null()).unwrap();
    let zeros =
        make!(af_create_sparse_array_from_dense(Af::new(&[0f32; 6], &[2, 3]).0, AF_STORAGE_CSR));
    let ones = Af::column(&[1f32; 3]);
    for matrix in [make!(af_add(none.0, none.0, false)).unwrap(), none, zeros.unwrap()] {
        assert_eq!(
            (parts(&matrix), dense(&matrix)),
            ((vec![], vec![0; 3], vec![]), Ok(vec![0.0; 6]))
        );
        let product = make!(af_matmul(matrix.0, ones.0, AF_MAT_NONE, AF_MAT_NONE)).unwrap();
        assert_eq!(product.items::<f32>(), [0.0; 2]);
        assert_eq!(
            parts(&make!(af_sparse_convert_to(matrix.0, AF_STORAGE_COO)).unwrap()),
            Parts::default()
        );
    }
}

#[test]
fn bad_indices_are_refused_when_they_are_used() {
    let (csr, coo, x) = (AF_STORAGE_CSR, AF_STORAGE_COO, Af::column(&[1f32; 3]));
    assert_eq!(of_parts(&[1.0], &[0], &[0], csr).err(), Some(AF_ERR_SIZE));
    assert_eq!(of_parts(&[1.0], &[0], &[0], AF_STORAGE_DENSE).err(), Some(AF_ERR_ARG));
    let cases: [(&[i32], _, _); 6] = [
        (&[2], 0, coo),
        (&[0], -1, coo),
        (&[0, 1, 1], 3, csr),
        (&[0, 2, 1], 0, csr),
        (&[0, 0, 0], 0, csr),
        (&[-1, 1, 1], 0, csr),
    ];
    for (rows, column, storage) in cases {
        let matrix = of_parts(&[1.0], rows, &[column], storage).unwrap();
        assert_eq!(dense(&matrix), Err(AF_ERR_ARG), "{rows:?} {column}");
        assert_eq!(
            make!(af_matmul(matrix.0, x.0, AF_MAT_NONE, AF_MAT_NONE)).err(),
            Some(AF_ERR_ARG)
        );
    }
}

#[test]
fn products_take_a_transposed_or_conjugated_matrix() {
    let (csr, x) = (example(AF_STORAGE_CSR), Af::new(&[1f32, 10.0, 100.0, 1.0, 0.0, 0.0], &[3, 2]));
    let product = |a: &Af, b: &Af, option| make!(af_matmul(a.0, b.0, option, AF_MAT_NONE));
    let y = product(&csr, &x, AF_MAT_NONE).unwrap();
    assert_eq!((y.dims(), y.items::<f32>()), ([2, 2, 1, 1], vec![50.0, 807.0, 0.0, 7.0]));
    let y = product(&csr, &Af::column(&[1f32, 10.0]), AF_MAT_TRANS).unwrap();
    assert_eq!(y.items::<f32>(), [70.0, 5.0, 80.0]);

    let i = Complex64::I;
    let row =
        make!(af_create_sparse_array_from_dense(Af::new(&[i, 2.0 * i], &[1, 2]).0, AF_STORAGE_CSR));
    let y = product(&row.unwrap(), &Af::column(&[i]), AF_MAT_CTRANS).unwrap();
    assert_eq!(y.items::<Complex64>(), [1.0.into(), 2.0.into()]);

    assert_eq!(product(&csr, &x, AF_MAT_TRANS).err(), Some(AF_ERR_SIZE));
    assert_eq!(product(&csr, &x, AF_MAT_CONJ).err(), Some(AF_ERR_NOT_SUPPORTED));
    assert_eq!(product(&csr, &Af::column(&[1.0; 3]), AF_MAT_NONE).err(), Some(AF_ERR_DIFF_TYPE));
    assert_eq!(product(&example(AF_STORAGE_COO), &x, AF_MAT_NONE).err(), Some(AF_ERR_ARG));
    assert_eq!(product(&x, &csr, AF_MAT_NONE).err(), Some(AF_ERR_ARG));
}

#[test]
fn a_second_product_is_one_launch() {
    alone(&[], || {
        let (csr, x) = (example(AF_STORAGE_CSR), Af::column(&[1f32; 3]));
        let product =
            || Ok(make!(af_matmul(csr.0, x.0, AF_MAT_NONE, AF_MAT_NONE)).unwrap().items::<f32>());
        product().unwrap();
        let (y, counts) = profile(product).unwrap();
        assert_eq!((y, counts.launches), (vec![5.0, 15.0], 1));
    });
}

#[test]
fn with_a_dense_operand_sums_are_dense_and_products_sparse() {
    let d = Af::new(&[1f32, 2.0, 4.0, 8.0, 16.0, 32.0], &[2, 3]);
    for s in [AF_STORAGE_CSR, AF_STORAGE_COO].map(example) {
        let items = |result: Result<Af, _>| result.unwrap().items::<f32>();
        assert_eq!(items(make!(af_add(s.0, d.0, false))), [1.0, 9.0, 9.0, 8.0, 16.0, 40.0]);
        assert_eq!(items(make!(af_sub(s.0, d.0, false))), [-1.0, 5.0, 1.0, -8.0, -16.0, -24.0]);
        assert_eq!(items(make!(af_sub(d.0, s.0, false))), [1.0, -5.0, -1.0, 8.0, 16.0, 24.0]);
        let elements = |result: Result<Af, _>| dense(&result.unwrap()).unwrap();
        assert_eq!(elements(make!(af_mul(d.0, s.0, false))), [0.0, 14.0, 20.0, 0.0, 0.0, 256.0]);
        assert_eq!(elements(make!(af_div(s.0, d.0, false))), [0.0, 3.5, 1.25, 0.0, 0.0, 0.25]);
        assert_eq!(make!(af_div(d.0, s.0, false)).err(), Some(AF_ERR_NOT_SUPPORTED));
        assert_eq!(make!(af_mul(s.0, Af::column(&[2f32]).0, true)).err(), Some(AF_ERR_SIZE));
        let batch = Af::new(&[1f32; 12], &[2, 3, 2]);
        assert_eq!(make!(af_add(s.0, batch.0, true)).err(), Some(AF_ERR_SIZE));
    }
}

#[test]
fn a_vast_matrix_takes_only_the_memory_of_its_entries() {
    let (side, values, at) = (i32::MAX.into(), Af::column(&[3f32]), Af::column(&[1 << 30]));
    let s =
        make!(af_create_sparse_array(side, side, values.0, at.0, at.0, AF_STORAGE_COO)).unwrap();
    assert_eq!(get!(af_get_elements(s.0)), Ok(side * side));
    assert_eq!(
        parts(&make!(af_copy_array(s.0)).unwrap()),
        (vec![3.0], vec![1 << 30], vec![1 << 30])
    );
    assert_eq!(dense(&s), Err(AF_ERR_SIZE));
}

#[test]
fn a_difference_of_two_keeps_the_entries_of_both() {
    let (a, coo) = (example(AF_STORAGE_CSR), example(AF_STORAGE_COO));
    let b = of_parts(&[1.0, 5.0], &[0, 2, 2], &[0, 1], AF_STORAGE_CSR).unwrap();
    let want = (vec![-1.0, 0.0, 7.0, 8.0], vec![0, 2, 4], vec![0, 1, 0, 2]);
    assert_eq!(parts(&make!(af_sub(a.0, b.0, false)).unwrap()), want);
    let wide = make!(af_cast(b.0, f64)).unwrap();
    let sum = make!(af_add(a.0, wide.0, false)).unwrap();
    assert_eq!(make!(af_sparse_get_values(sum.0)).unwrap().items::<f64>(), [1.0, 10.0, 7.0, 8.0]);
    assert_eq!(make!(af_mul(a.0, b.0, false)).err(), Some(AF_ERR_NOT_SUPPORTED));
    assert_eq!(make!(af_add(coo.0, coo.0, false)).err(), Some(AF_ERR_ARG));
}

#[test]
fn a_sparse_handle_is_described_copied_cast_and_printed() {
    let s = example(AF_STORAGE_CSR);
    assert_eq!((s.dims(), s.dtype(), get!(af_get_elements(s.0))), ([2, 3, 1, 1], f32, Ok(6)));
    assert_eq!((get!(af_is_vector(s.0)), call!(af_eval(s.0))), (Ok(false), Ok(())));
    assert_eq!(get!(af_get_backend_id(s.0)), get!(af_get_active_backend()));
    for other in [make!(af_retain_array(s.0)), make!(af_copy_array(s.0))].map(Result::unwrap) {
        assert_eq!((get!(af_is_sparse(other.0)), parts(&other)), (Ok(true), parts(&s)));
    }
    let wide = make!(af_cast(s.0, f64)).unwrap();
    assert_eq!(make!(af_sparse_get_values(wide.0)).unwrap().items::<f64>(), [5.0, 7.0, 8.0]);
    assert_eq!(make!(af_cast(s.0, s32)).err(), Some(AF_ERR_TYPE));

    let one = of_parts(&[1.5], &[1], &[2], AF_STORAGE_COO).unwrap();
    let text = get!(af_array_to_string(c"s".as_ptr(), one.0, 1, true)).unwrap();
    let want = "s\nStorage Format : AF_STORAGE_COO\n[2 3 1 1]\ns: Values\n[1 1 1 1]\n    1.5 \n\
        s: RowIdx\n[1 1 1 1]\n      1 \ns: ColIdx\n[1 1 1 1]\n      2 \n";
    // SAFETY: the text is terminated.
    assert_eq!(unsafe { CStr::from_ptr(text) }.to_str(), Ok(want));
    call!(af_free_host(text.cast())).unwrap();
}

#[test]
fn other_functions_refuse_the_wrong_storage() {
    let (s, d, mut room) = (example(AF_STORAGE_CSR), Af::new(&DENSE, &[2, 3]), [0f32; 6]);
    assert_eq!(make!(af_sin(s.0)).err(), Some(AF_ERR_ARG));
    assert!(last_error().contains("input: the array is sparse"));
    assert_eq!(make!(af_transpose(s.0, false)).err(), Some(AF_ERR_ARG));
    assert_eq!(make!(af_maxof(d.0, s.0, false)).err(), Some(AF_ERR_ARG));
    assert_eq!(call!(af_get_data_ptr(room.as_mut_ptr().cast(), s.0)), Err(AF_ERR_ARG));
    assert_eq!(call!(af_lock_array(s.0)), Err(AF_ERR_ARG));
    assert_eq!(
        (get!(af_is_sparse(d.0)), get!(af_sparse_get_nnz(d.0))),
        (Ok(false), Err(AF_ERR_ARG))
    );
}

#[test]
fn writing_to_a_part_leaves_the_matrix_alone() {
    let s = example(AF_STORAGE_CSR);
    let columns = make!(af_sparse_get_col_idx(s.0)).unwrap();
    call!(af_lock_array(columns.0)).unwrap();
    call!(af_write_array(columns.0, [9i32; 3].as_ptr().cast(), 12, afHost)).unwrap();
    call!(af_unlock_array(columns.0)).unwrap();
    assert_eq!(dense(&s).unwrap(), DENSE);
}
