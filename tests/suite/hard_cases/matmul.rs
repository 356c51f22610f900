//! Faults of matrix products.

use arrayfuse::{Array, DType, f16, s};

use super::{square, two_by_three};
use crate::support::{assert_values, both_ways, floats};

#[test]
fn a_strided_or_offset_operand() {
    both_ways(|step| {
        let strided = step(two_by_three().slice(s![.., ..;2])?);
        assert_values(step(strided.matmul(&square())?), &[6f32, 8., 18., 26.]);
        let misaligned = step(two_by_three().slice(s![.., 1..])?);
        assert_values(step(misaligned.matmul(&square())?), &[7f32, 10., 19., 28.]);
        Ok(())
    });
}

#[test]
fn a_broadcast_operand() {
    both_ways(|step| {
        let repeated = step(floats([1., 2.]).broadcast_to([2, 2])?);
        assert_values(step(repeated.matmul(&square())?), &[7f32, 10., 7., 10.]);
        let ones = |shape: &[usize]| Array::ones(shape, DType::F32).map(step);
        for (left, result) in [(&[2, 1, 2, 3][..], &[2, 5, 2, 4][..]), (&[3], &[5, 4])] {
            let product = step(ones(left)?.matmul(&ones(&[5, 3, 4])?)?);
            assert_eq!(product.shape(), result);
            assert_values(&product, &vec![3f32; product.len()]);
        }
        Ok(())
    });
}

#[test]
fn negative_strides() {
    both_ways(|step| {
        let (a, b) = (step(square().flip(0)?), step(square().flip(1)?));
        assert_values(step(a.matmul(&b)?), &[22f32, 15., 10., 7.]);
        Ok(())
    });
}

#[test]
fn the_precision_of_the_accumulator_and_the_tail() {
    both_ways(|step| {
        let row = Array::from([[2048., 1.].map(f16::from_f32)]);
        let product = step(row.matmul(&Array::from([[f16::ONE]; 2]))?);
        assert_values(step(product + 1), &[f16::from_f32(2048.)]);
        let ones = |shape: [usize; 2]| Array::ones(shape, DType::F16).map(step);
        assert_values(step(ones([1, 4096])?.matmul(&ones([4096, 1])?)?), &[f16::from_f32(4096.)]);

        let (eye, fine) = (step(Array::eye(64, DType::F32)?), 1.0 + 2f32.powi(-20));
        assert_values(step(step(&eye * fine).matmul(&eye)?).diagonal()?, &[fine; 64]);
        let bytes = Array::from([[100i8, 100]]).matmul(&Array::from([[2i8], [1]]))?;
        assert_values(step(bytes), &[44i8]);
        Ok(())
    });
}
