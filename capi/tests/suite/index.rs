use std::ptr;

use af::*;
use arrayfuse::profile;

use crate::{
    alone::alone,
    support::{Af, call, get, last_error, make},
};

/// 4 × 3, holding 0 to 11.
fn matrix() -> Af {
    Af::new(&Vec::from_iter(0..12), &[4, 3])
}

fn by_seq(seq: af_seq) -> af_index_t {
    af_index_t { idx: af_index_idx { seq }, isSeq: true, isBatch: false }
}

fn by_array(positions: &Af) -> af_index_t {
    af_index_t { idx: af_index_idx { arr: positions.0 }, isSeq: false, isBatch: false }
}

fn assigned(lhs: &Af, indexers: &[af_index_t], rhs: &Af) -> Result<Vec<i32>, af_err> {
    let mut out = ptr::null_mut();
    call!(af_assign_gen(&mut out, lhs.0, indexers.len() as _, indexers.as_ptr(), rhs.0))?;
    Ok(Af(out).items())
}

#[test]
fn sequences_are_inclusive_and_count_from_the_end() {
    let x = matrix();
    let take = |seqs: &[af_seq]| {
        make!(af_index(x.0, seqs.len() as _, seqs.as_ptr())).map(|part| part.items::<i32>())
    };
    assert_eq!(take(&[af_make_seq(3.0, 0.0, -2.0), af_make_seq(-1.0, -1.0, 1.0)]), Ok(vec![11, 9]));
    assert_eq!(take(&[af_make_seq(-2.0, -1.0, 1.0)]), Ok(vec![10, 11]));
    assert_eq!(take(&[af_make_seq(1.7, 2.9, 1.0), af_span]), Ok(vec![1, 2, 5, 6, 9, 10]));
    assert_eq!(take(&[af_make_seq(0.0, 12.0, 1.0)]), Err(AF_ERR_SIZE));
    assert!(last_error().contains("reaches past the end, in a length of 12"));
    for bad in [
        [2.0, 1.0, 1.0],
        [-13.0, 1.0, 1.0],
        [0.0, 1.0, 0.0],
        [f64::NAN, 1.0, 1.0],
        [0.0, 1.0, f64::NAN],
    ] {
        assert_eq!(take(&[af_make_seq(bad[0], bad[1], bad[2])]), Err(AF_ERR_ARG), "{bad:?}");
    }
}

#[test]
fn indices_of_any_dtype_are_mirrored_with_no_check() {
    alone(&[], || {
        let (x, given) =
            (Af::column(&[10, 20, 30]), Af::column(&[-4.5f64, -1.0, 1.9, 3.0, 5.0, 7.0]));
        for dtype in [s8, s32, s64, f16, f64] {
            let indices = make!(af_cast(given.0, dtype)).unwrap();
            let (items, counts) =
                profile(|| Ok(make!(af_lookup(x.0, indices.0, 0)).unwrap().items::<i32>()))
                    .unwrap();
            assert_eq!((items, counts.launches), (vec![10, 10, 20, 30, 10, 20], 1));
        }
        let wrapped = Af::column(&[!0u32, !1, 3]);
        assert_eq!(make!(af_lookup(x.0, wrapped.0, 0)).unwrap().items::<i32>(), [10, 20, 30]);
        assert_eq!(
            make!(af_lookup(x.0, Af::column(&[u64::MAX]).0, 0)).unwrap().items::<i32>(),
            [30]
        );
        assert_eq!(
            make!(af_lookup(x.0, Af::column(&[i64::MIN]).0, 0)).unwrap().items::<i32>(),
            [20]
        );
        assert_eq!(
            make!(af_lookup(Af::column::<i32>(&[]).0, given.0, 0)).unwrap_err(),
            AF_ERR_SIZE
        );
    });
}

#[test]
fn indexers_are_built_through_the_abi() {
    let (x, rows) = (matrix(), Af::column(&[3u32, 0]));
    let indexers = get!(af_create_indexers()).unwrap();
    let take = || make!(af_index_gen(x.0, 2, indexers)).unwrap().items::<i32>();
    assert_eq!(take(), x.items::<i32>());
    call!(af_set_array_indexer(indexers, rows.0, 0)).unwrap();
    assert_eq!(take(), [3, 0, 7, 4, 11, 8]);
    call!(af_set_seq_param_indexer(indexers, 2.0, 0.0, -2.0, 1, false)).unwrap();
    assert_eq!(take(), [11, 8, 3, 0]);
    call!(af_set_seq_indexer(indexers, &af_make_seq(1.0, 1.0, 1.0), 0, false)).unwrap();
    assert_eq!(take(), [9, 1]);
    assert_eq!(call!(af_set_array_indexer(indexers, rows.0, 4)), Err(AF_ERR_ARG));
    assert_eq!(call!(af_release_indexers(indexers)), Ok(()));
    assert_eq!(call!(af_release_indexers(ptr::dangling_mut())), Err(AF_ERR_ARG));
}

#[test]
fn index_arrays_assign_their_outer_product_and_the_last_value_stays() {
    let (x, rows) = (matrix(), Af::column(&[1, 3, 1]));
    let values = Af::new(&[-1, -2, -3, -4, -5, -6], &[3, 2]);
    let backwards = by_seq(af_make_seq(2.0, 0.0, -2.0));
    let expected = vec![0, -6, 2, -5, 4, 5, 6, 7, 8, -3, 10, -2];
    assert_eq!(assigned(&x, &[by_array(&rows), backwards], &values), Ok(expected.clone()));
    assert_eq!(
        assigned(&x, &[by_array(&rows), by_array(&Af::column(&[2, 0]))], &values),
        Ok(expected)
    );
    let column = Af::column(&[-1, -2, -3, -4]);
    let whole_column = assigned(&x, &[by_seq(af_span), by_array(&Af::column(&[1]))], &column);
    assert_eq!(whole_column, Ok(vec![0, 1, 2, 3, -1, -2, -3, -4, 8, 9, 10, 11]));
    assert_eq!(assigned(&x, &[by_array(&rows), backwards], &Af::column(&[0])), Err(AF_ERR_SIZE));
    assert_eq!(x.items::<i32>(), matrix().items::<i32>());
}

#[test]
fn an_assignment_in_place_changes_only_its_own_handle() {
    let x = Af::column(&[1, 2, 3]);
    let (retained, doubled) =
        (make!(af_retain_array(x.0)).unwrap(), make!(af_add(x.0, x.0, false)).unwrap());
    let mut out = x.0;
    call!(af_assign_seq(&mut out, x.0, 1, &af_make_seq(2.0, 0.0, -1.0), x.0)).unwrap();
    assert_eq!((out, x.items::<i32>()), (x.0, vec![3, 2, 1]));
    assert_eq!((retained.items::<i32>(), doubled.items::<i32>()), (vec![1, 2, 3], vec![2, 4, 6]));
}

#[test]
fn a_loop_of_assignments_in_place_does_not_copy_the_array() {
    const LEN: usize = 1 << 12;
    let (x, value) = (Af::column(&[0.0f32; LEN]), Af::column(&[1.0f64]));
    let ((), counts) = profile(|| {
        for position in 0..10 {
            let (mut out, seq) = (x.0, af_make_seq(position.into(), position.into(), 1.0));
            call!(af_assign_seq(&mut out, x.0, 1, &seq, value.0)).unwrap();
            call!(af_eval(x.0)).unwrap();
        }
        Ok(())
    })
    .unwrap();
    assert!(counts.allocated_bytes < LEN, "{counts:?}");
    assert_eq!(x.items::<f32>().iter().sum::<f32>(), 10.0);
}
