use std::{ptr, thread};

use af::*;
use arrayfuse::{Complex32, Complex64, profile};

use crate::{
    alone::alone,
    support::{Af, Item, call, get, last_error, make},
};

/// Long enough to leave the first run of blocks even for one-byte types.
const LEN: usize = 4400;
const SEED: u64 = 0x1234_5678_9abc;

/// Philox4x32-10 of the counter `(counter, 0)`, one word at a time.
fn block(counter: u64) -> [u32; 4] {
    let (mut words, mut key) =
        ([counter as u32, (counter >> 32) as u32, 0, 0], [SEED as u32, (SEED >> 32) as u32]);
    for _ in 0..10 {
        let (a, b) = (0xd251_1f53 * u64::from(words[0]), 0xcd9e_8d57 * u64::from(words[2]));
        let top = |product: u64| (product >> 32) as u32;
        words = [top(b) ^ words[1] ^ key[0], b as u32, top(a) ^ words[3] ^ key[1], a as u32];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    words
}

/// The bits behind element `index` of a draw that starts at `counter`.
fn field(counter: u64, index: usize, size: usize) -> u64 {
    let lane = index / 256 % (16 / size);
    let words = block(counter + (index - 256 * lane) as u64);
    match size {
        8 => u64::from(words[2 * lane]) << 32 | u64::from(words[2 * lane + 1]),
        _ => u64::from(words[lane * size / 4] >> (lane * size % 4 * 8)) & ((1 << (8 * size)) - 1),
    }
}

fn single(bits: u64) -> f32 {
    1.0 - (bits as f32).mul_add(0.5f32.powi(32), 0.5f32.powi(33))
}

fn double(bits: u64) -> f64 {
    1.0 - (bits as f64).mul_add(0.5f64.powi(64), 0.5f64.powi(65))
}

fn randu(len: usize, dtype: af_dtype) -> Af {
    make!(af_randu(1, &(len as dim_t), dtype)).unwrap()
}

/// Checks a draw that follows one of 3 elements.
#[track_caller]
fn check<T: Item + PartialEq>(expected: impl Fn(usize) -> T) {
    call!(af_set_seed(SEED)).unwrap();
    randu(3, af::f32);
    let drawn = make!(af_randu(3, [11, 20, 20].as_ptr(), T::DTYPE)).unwrap();
    assert!(drawn.items::<T>() == (0..LEN).map(expected).collect::<Vec<_>>());
}

#[test]
fn uniform_numbers_follow_the_stream_in_every_dtype() {
    macro_rules! integers {
        ($($ty:ty),*) => {$(check(|i| field(3, i, size_of::<$ty>()) as $ty);)*};
    }
    integers!(u8, i8, u16, i16, u32, i32, u64, i64);
    check(|i| field(3, i, 1) & 1 == 1);
    // The next `f32` up settles ties as ArrayFire does, away from 0.
    check(|i| arrayfuse::f16::from_f32((1.0 - (field(3, i, 2) as f32 + 0.5) / 65536.0).next_up()));
    check(|i| single(field(3, i, 4)));
    check(|i| double(field(3, i, 8)));
    check(|i| Complex32::new(single(field(3, 2 * i, 4)), single(field(3, 2 * i + 1, 4))));
    check(|i| Complex64::new(double(field(3, 2 * i, 8)), double(field(3, 2 * i + 1, 8))));
}

#[test]
fn the_counter_counts_parts_and_passes_32_bits() {
    alone(&[], || {
        call!(af_set_seed(SEED)).unwrap();
        randu((1 << 31) - 1, af::c32);
        assert_eq!(make!(af_randn(1, &3, af::s32)).err(), Some(AF_ERR_TYPE));
        let expected: Vec<_> = (0..4).map(|i| field((1 << 32) - 2, i, 4) as u32).collect();
        assert_eq!(randu(4, af::u32).items::<u32>(), expected);
    });
}

#[test]
fn every_thread_starts_from_seed_zero() {
    call!(af_set_seed(5)).unwrap();
    let first = thread::spawn(|| (get!(af_get_seed()), randu(3, af::f32).items::<f32>()));
    assert_eq!(first.join().unwrap(), (Ok(0), vec![0.6009535, 0.027758777, 0.9805506]));
    assert_eq!(get!(af_get_seed()), Ok(5));
}

#[test]
fn draws_fuse_into_their_users() {
    alone(&[], || {
        let work = || {
            let (x, y) =
                (randu(LEN, af::f32), make!(af_randn(1, &(LEN as dim_t), af::f32)).unwrap());
            let sum = make!(af_add(x.0, y.0, false)).unwrap();
            call!(af_eval(sum.0)).unwrap();
            Ok(())
        };
        let ((), profile) = profile(work).unwrap();
        assert_eq!((profile.launches, profile.allocated_bytes), (1, 4 * LEN));
    });
}

#[test]
fn normal_numbers_are_box_muller_pairs_of_lanes() {
    for (dtype, size, tolerance) in [(af::f16, 2, 4e-3), (af::f32, 4, 1e-4), (af::f64, 8, 1e-12)] {
        call!(af_set_seed(SEED)).unwrap();
        let drawn = make!(af_randn(1, &(LEN as dim_t), dtype)).unwrap();
        let drawn = make!(af_cast(drawn.0, af::f64)).unwrap().items::<f64>();
        let fraction = |i| (field(0, i, size) as f64 + 0.5) * 0.5f64.powi(8 * size as i32);
        for (i, x) in drawn.iter().enumerate() {
            let (sin, cos) = (std::f64::consts::TAU * fraction(i & !256)).sin_cos();
            let radius = (-2.0 * fraction(i | 256).ln()).sqrt();
            let expected = radius * if i & 256 == 0 { sin } else { cos };
            assert!((x - expected).abs() < tolerance, "{dtype} at {i}: {x}, not {expected}");
        }
        let moment = |power| drawn.iter().map(|x| x.powi(power)).sum::<f64>() / LEN as f64;
        assert!(moment(1).abs() < 0.06 && (moment(2) - 1.0).abs() < 0.08);
    }
}

#[test]
fn a_complex_normal_draw_is_the_real_one_of_twice_the_length() {
    let draw = |len: dim_t, dtype| {
        call!(af_set_seed(1)).unwrap();
        make!(af_randn(1, &len, dtype)).unwrap()
    };
    let parts = draw(300, af::c32).items::<Complex32>().into_iter().flat_map(|z| [z.re, z.im]);
    assert_eq!(parts.collect::<Vec<_>>(), draw(600, af::f32).items::<f32>());
}

#[test]
fn retained_engines_share_a_stream() {
    let engine = get!(af_create_random_engine(AF_RANDOM_ENGINE_PHILOX, SEED)).unwrap();
    let mut twin = get!(af_retain_random_engine(engine)).unwrap();
    let next =
        |engine| make!(af_random_uniform(1, &1, af::u32, engine)).map(|x| x.items::<u32>()[0]);
    assert_eq!([next(engine), next(twin)], [0, 1].map(|counter| Ok(block(counter)[0])));
    call!(af_random_engine_set_seed(&mut twin, 9)).unwrap();
    call!(af_set_seed(9)).unwrap();
    assert_eq!(get!(af_random_engine_get_seed(engine)), Ok(9));
    assert_eq!(
        make!(af_random_normal(1, &5, af::f64, engine)).unwrap().items::<f64>(),
        make!(af_randn(1, &5, af::f64)).unwrap().items::<f64>()
    );
    call!(af_release_random_engine(engine)).unwrap();
    assert_eq!((next(engine), next(twin).is_ok()), (Err(AF_ERR_ARG), true));
    assert_eq!(call!(af_release_random_engine(engine)), Err(AF_ERR_ARG));
    call!(af_release_random_engine(twin)).unwrap();
}

#[test]
fn the_default_engine_survives_its_release() {
    let mut engine = get!(af_get_default_random_engine()).unwrap();
    assert_eq!(get!(af_get_default_random_engine()), Ok(engine));
    call!(af_random_engine_set_seed(&mut engine, 4)).unwrap();
    call!(af_release_random_engine(engine)).unwrap();
    let again = get!(af_get_default_random_engine()).unwrap();
    assert_eq!((get!(af_random_engine_get_seed(again)), get!(af_get_seed())), (Ok(4), Ok(4)));
}

#[test]
fn other_engines_and_bad_arguments_are_refused() {
    let mut engine = get!(af_get_default_random_engine()).unwrap();
    for (kind, outcome) in [
        (AF_RANDOM_ENGINE_DEFAULT, Ok(())),
        (7, Err(AF_ERR_ARG)),
        (AF_RANDOM_ENGINE_THREEFRY, Err(AF_ERR_NOT_SUPPORTED)),
        (AF_RANDOM_ENGINE_MERSENNE, Err(AF_ERR_NOT_SUPPORTED)),
    ] {
        let made = get!(af_create_random_engine(kind, 0));
        assert_eq!(made.and_then(|made| call!(af_release_random_engine(made))), outcome);
        assert_eq!(call!(af_random_engine_set_type(&mut engine, kind)), outcome);
        assert_eq!(call!(af_set_default_random_engine_type(kind)), outcome);
    }
    assert!(last_error().contains("Mersenne engine is not built"));
    assert_eq!(get!(af_random_engine_get_type(engine)), Ok(AF_RANDOM_ENGINE_PHILOX));
    assert_eq!(call!(af_random_engine_set_seed(ptr::null_mut(), 0)), Err(AF_ERR_ARG));
    assert_eq!(get!(af_random_engine_get_seed(randu(1, af::b8).0)), Err(AF_ERR_ARG));
    assert_eq!(make!(af_randu(1, &0, af::f32)).err(), Some(AF_ERR_SIZE));
    assert_eq!(make!(af_randu(1, &-1, af::f32)).err(), Some(AF_ERR_SIZE));
}
