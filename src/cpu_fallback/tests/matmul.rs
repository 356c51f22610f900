use num_complex::{Complex, Complex32, Complex64};

use super::*;
use crate::kernel::{BinaryOp, Extent, Factor, Matmul};

/// `[batches, m, n, k]`: small and thin ones, outer products, ragged panels, several tiles and slices.
const SIZES: [[usize; 4]; 16] = [
    [1, 2, 2, 1],
    [1, 2, 2, 777],
    [1, 300, 2, 70],
    [2, 2, 300, 70],
    [1, 40, 50, 1],
    [1, 40, 50, 2],
    [50, 3, 3, 3],
    [3, 2, 5, 100],
    [2, 17, 67, 130],
    [1, 70, 3, 30],
    [1, 65, 230, 300],
    [3, 11, 29, 13],
    [1, 3, 136, 40],
    [1, 64, 140, 530],
    [1, 1100, 40, 70],
    [2, 3, 5, 60_001],
];

/// A product of random views.
fn product<T: Element>(
    sizes: [usize; 4],
    random: &mut Random,
    outputs: usize,
    make: Make<T>,
) -> Case {
    let [batches, m, n, k] = sizes;
    let mut case = Case::new(shape(&[batches, m, n]), outputs);
    let mut factor = |lengths: [usize; 3], contracted: usize| {
        let (view, len) = random.view(shape(&lengths));
        let mut access = Access::from(&view);
        let stride = std::mem::take(&mut access.strides[contracted]);
        access.extra = Some(Extent { len: k, stride });
        let conjugate = T::DTYPE.is_complex() && random.below(2) == 0;
        let (re, im) = (random.values(len, |n| n), random.values(len, |n| n));
        let sign = if conjugate { -1 } else { 1 };
        let stored: Vec<_> = re.into_iter().zip(im).map(|(re, im)| make(re, sign * im)).collect();
        Factor { access: case.input(access, &stored).into(), conjugate }
    };
    let (lhs, rhs) = (factor([batches, m, k], 2), factor([batches, k, n], 1));
    case.kernel.skeleton = Skeleton::Matmul(Matmul { dtype: T::DTYPE, lhs, rhs });
    case
}

/// An element from its real and imaginary parts.
type Make<T> = fn(i8, i8) -> T;

#[test]
fn factors_may_be_strided_flipped_broadcast_and_conjugated() {
    fn check<T: Element>(make: Make<T>) {
        let mut random = Random(T::DTYPE as u64);
        for sizes in SIZES {
            let rounds = if sizes.iter().product::<usize>() > 100_000 { 1 } else { 24 };
            for _ in 0..rounds {
                let mut case = product(sizes, &mut random, 1, make);
                let head = case.push(Instr::Head(0), T::DTYPE);
                case.check(&[head]);
            }
        }
    }
    check::<f32>(|re, _| re.into());
    check::<f64>(|re, _| re.into());
    check::<i32>(|re, _| re.into());
    check::<i64>(|re, _| re.into());
    check::<Complex32>(|re, im| Complex::new(re.into(), im.into()));
    check::<Complex64>(|re, im| Complex::new(re.into(), im.into()));
}

#[test]
fn sums_that_round_are_the_same_for_any_thread_count() {
    for (sizes, seed) in [[1, 300, 270, 130], [2, 70, 40, 1100]].into_iter().zip(0..) {
        let make = |re, im| f32::from(re) / 7.0 + f32::from(im) / 900.0;
        let mut case = product::<f32>(sizes, &mut Random(seed), 1, make);
        let head = case.push(Instr::Head(0), DType::F32);
        // Running a case compares the bits from each thread count.
        let found = case.run(&[head]).get::<f32>(0);
        let is_close = |(a, b): (&f32, f32)| (a - b).abs() < 1e-3 * sizes[3] as f32;
        assert!(found.iter().zip(case.expected().get(0)).all(is_close), "{sizes:?}");
    }
}

#[test]
fn scratch_holds_later_slices_and_a_product_whose_size_no_output_has() {
    let (whole, halved) = ([2, 17, 67, 9], [2, 3, 5, 60_001]);
    for (sizes, dtype, scratch_bytes) in [
        (whole, DType::F32, 0),
        (whole, DType::F64, 2 * 17 * 67 * 4),
        (halved, DType::F32, 2 * 3 * 5 * 4),
        (halved, DType::F64, 2 * 2 * 3 * 5 * 4),
    ] {
        let mut case = product::<f32>(sizes, &mut Random(5), 2, |re, _| (re / 8).into());
        let head = case.push(Instr::Head(0), DType::F32);
        let head = case.kernel.expr.cast(head, dtype);
        let doubled = case.kernel.expr.binary(BinaryOp::Add, head, head);
        case.check(&[doubled, head]);
        assert_eq!(
            CPUS[0].prepare_launch(slice::from_ref(&case.kernel)).scratch_bytes,
            scratch_bytes
        );
    }
}
