//! Making, inspecting and reading arrays.

use arrayfuse::{Array, Complex32, Complex64, DType, Element, Result, bf16, f16};

use crate::support::{assert_error, assert_values, counts, floats, sized};

#[test]
fn every_element_type_makes_the_round_trip() {
    fn check<T: Element>(items: [T; 2], dtype: DType) {
        for array in [
            Array::from(items),
            Array::from(items.to_vec()),
            Array::from_slice(&items, [2]).unwrap(),
        ] {
            assert_eq!(array.dtype(), dtype);
            assert_values(&array, &items);
            assert_values(array.flip(0).unwrap(), &[items[1], items[0]]);
        }
        assert_values(Array::full([3], items[1]).unwrap(), &[items[1]; 3]);
    }
    check([false, true], DType::Bool);
    check([i8::MIN, i8::MAX], DType::I8);
    check([i16::MIN, i16::MAX], DType::I16);
    check([i32::MIN, i32::MAX], DType::I32);
    check([i64::MIN, i64::MAX], DType::I64);
    check([isize::MIN, isize::MAX], DType::I64);
    check([0, isize::MAX as usize], DType::I64);
    check([1, u8::MAX], DType::U8);
    check([1, u16::MAX], DType::U16);
    check([1, u32::MAX], DType::U32);
    check([1, u64::MAX], DType::U64);
    check([f16::NEG_ZERO, f16::MAX], DType::F16);
    check([bf16::NEG_ZERO, bf16::MAX], DType::BF16);
    check([f32::NAN, 1e-45], DType::F32);
    check([f64::NEG_INFINITY, 5e-324], DType::F64);
    check([Complex32::new(1.0, -2.0), Complex32::new(-0.0, 3.0)], DType::C32);
    check([Complex64::new(1.0, -2.0), Complex64::new(-0.0, 1e300)], DType::C64);
}

#[test]
fn usize_never_changes_value_silently() {
    assert_error!(Array::from_slice(&[usize::MAX], [1]), DType, "18446744073709551615");
    assert_error!(Array::from([usize::MAX]).to_vec::<i64>(), DType);
    assert_error!(Array::from([-1i64]).to_vec::<usize>(), DType, "-1");
}

#[test]
fn ranks_0_to_8_work_and_9_is_refused() -> Result<()> {
    for rank in 0..=8 {
        let x = Array::arange(1 << rank, DType::I32)?.reshape(vec![2; rank])?;
        let reversed = x.permute((0..rank).rev().collect::<Vec<_>>())?;
        let expected: Vec<i32> = (0..1u32 << rank)
            .map(|n| (n + (n.reverse_bits() >> 24 >> (8 - rank))) as i32)
            .collect();
        assert_values(x + reversed, &expected);
    }
    assert_error!(Array::zeros([1; 9], DType::F32), Shape, "rank 9", "8");
    assert_error!(Array::zeros([1; 8], DType::F32)?.unsqueeze(0), Shape, "rank 9");
    Ok(())
}

#[test]
fn sequences() -> Result<()> {
    assert_values(Array::arange(4, DType::U8)?, &[0u8, 1, 2, 3]);
    assert_values(Array::eye(2, DType::F32)?, &[1f32, 0., 0., 1.]);
    assert_values(
        Array::linspace(0.1, 0.7, 4, DType::F64)?.gather(&Array::from([0, -1]), 0)?,
        &[0.1, 0.7],
    );
    assert_values(Array::linspace(2, 9, 1, DType::F64)?, &[2.0]);
    assert_values(Array::linspace(-1, 1, 4, DType::I32)?, &[-1, -1, 0, 1]);
    assert_eq!(Array::linspace(0, 1, 0, DType::F32)?.shape(), [0]);
    Ok(())
}

#[test]
fn inspecting_evaluates_nothing() -> Result<()> {
    let x = Array::from([[1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    let profile = counts(|| {
        let y = x.t().sin();
        assert_eq!((y.shape(), y.strides()), (&[3, 2][..], &[1, 3][..]));
        assert_eq!(
            (y.ndim(), y.len(), y.is_empty(), y.dtype(), y.device()),
            (2, 6, false, DType::F32, x.device())
        );
        Ok(())
    });
    assert_eq!((profile.launches, profile.allocated_bytes), (0, 0));
    Ok(())
}

#[test]
fn empty_arrays_launch_nothing() -> Result<()> {
    let empty = Array::from_slice::<f32>(&[], [2, 0, 3])?;
    let profile = counts(|| {
        (empty.t().sin() + 1.0)
            .gradient(0)?
            .to_vec::<f32>()
            .inspect(|items| assert!(items.is_empty()))
    });
    assert_eq!(profile.launches, 0);
    Ok(())
}

#[test]
fn equality_and_closeness() -> Result<()> {
    let x = floats([1.0, 2.0]);
    assert!(x == floats([1.0, 2.0]) && x == Array::from([1, 2]));
    assert!(x != floats([1.0, 3.0]) && x != x.unsqueeze(0)?);
    assert!(floats([f32::NAN]) != floats([f32::NAN]));
    assert!(floats([]) == floats([]));
    assert!(
        Array::from([1u64]) == Array::from([1i8]) && Array::from([u64::MAX]) != Array::from([-1])
    );

    assert!(
        x.allclose(floats([1.0, 2.1]), 0.05, 0.0)? && !x.allclose(floats([1.0, 2.1]), 0.04, 0.0)?
    );
    assert!(x.allclose(1.5, 0.0, 0.5)?);
    assert!(floats([f32::INFINITY]).allclose(f32::INFINITY, 0.0, 0.0)?);
    assert!(
        !x.allclose(f32::INFINITY, 1.0, 0.0)?
            && !floats([f32::NAN]).allclose(f32::NAN, 1.0, 1.0)?
    );
    assert!(!Array::from([0u8]).allclose(Array::from([255u8]), 0.0, 2.0)?);
    Ok(())
}

/// On the CPU such a vector is moved to huge pages part of the way through.
#[test]
fn a_large_vector_keeps_its_values_through_many_passes() -> Result<()> {
    let len = sized(1000, 3 << 20);
    let x = Array::from(Vec::from_iter(0..len as i32));
    for _ in 0..6 {
        assert_eq!(x.sum(..)?.item::<i64>()? as usize, len * (len - 1) / 2);
    }
    Ok(())
}

#[test]
fn closeness_loses_no_bit_of_an_integer() -> Result<()> {
    let start = 1_600_000_000_000_000_000i64;
    let (early, late) = (Array::from([start]), Array::from([start + 10]));
    assert!(!early.allclose(&late, 0.0, 9.0)? && early.allclose(&late, 0.0, 10.0)?);
    assert!(!early.allclose(start + 1, 0.0, 0.0)? && !late.allclose(1.6e18, 0.0, 1.0)?);
    assert!(!late.cast(DType::U64).allclose(&early, 0.0, 1.0)?);
    assert!(!Array::from([u64::MAX]).allclose(usize::MAX - 1, 0.0, 0.5)?);
    assert!(!Array::from([i64::MIN]).allclose(i64::MAX, 0.0, 1e19)?);
    assert!(!Array::from([16_777_217]).allclose(floats([16_777_216.0]), 0.0, 0.5)?);
    assert!(!Array::from([-1i64]).allclose(-1.0 + 1e-15, 0.0, 1e-16)?);
    assert!(!Array::from([70_000]).allclose(f16::INFINITY, 0.0, 0.0)?);
    #[cfg(feature = "approx")]
    assert!(!approx::abs_diff_eq!(early, late, epsilon = 1.0));
    Ok(())
}

#[test]
fn closeness_does_not_overflow() -> Result<()> {
    let huge = floats([3e38]);
    assert!(!huge.allclose(-3e38, 1.5, 0.0)? && huge.allclose(-3e38, 2.5, 0.0)?);
    let z = Array::from([Complex64::new(1.5e308, 1.5e308)]);
    assert!(!z.zeros_like().allclose(&z, 1e-5, 0.0)?);
    assert!((&z + 1e300).allclose(&z, 0.0, 2e300)?);
    #[cfg(feature = "approx")]
    assert!(!approx::relative_eq!(z, z.zeros_like()));
    Ok(())
}

#[test]
fn evenly_spaced_numbers_span_any_range() -> Result<()> {
    let wide = Array::linspace(-f64::MAX, f64::MAX, 3, DType::F64)?;
    assert_values(wide, &[-f64::MAX, 0.0, f64::MAX]);
    assert_values(Array::linspace(1e308, -1e308, 1, DType::F64)?, &[1e308]);
    // The step is a third of the least number.
    let narrow = Array::linspace(0.0, 1e-323, 7, DType::F64)?;
    assert_values(narrow, &[0.0, 0.0, 5e-324, 5e-324, 5e-324, 1e-323, 1e-323]);
    Ok(())
}
