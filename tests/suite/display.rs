//! Printing.

use arrayfuse::{Array, Complex32, DType, Result};

#[test]
fn small_arrays_print_whole() -> Result<()> {
    assert_eq!(Array::scalar(0.1f32).to_string(), "0.1");
    assert_eq!(Array::from([true, false]).to_string(), "[ true, false]");
    assert_eq!(Array::from([Complex32::new(1.0, -2.5)]).to_string(), "[1.0-2.5i]");
    assert_eq!(Array::from([[[1, 2]], [[3, 40]]]).to_string(), "[[[ 1,  2]],\n\n [[ 3, 40]]]");
    assert_eq!(Array::zeros([0, 3], DType::F32)?.to_string(), "[]");
    let x = Array::from([1.0f64, 2.0]);
    assert_eq!(
        format!("{x:.1?}"),
        format!("[1.0, 2.0], shape=[2], dtype=F64, device={}", x.device())
    );
    Ok(())
}

#[test]
fn large_arrays_print_their_corners() -> Result<()> {
    let x = Array::arange(2000, DType::I32)?.reshape([1000, 2])?.t().flip(1)?;
    let expected =
        "[[1998, 1996, 1994, ...,    4,    2,    0],\n [1999, 1997, 1995, ...,    5,    3,    1]]";
    assert_eq!(x.to_string(), expected);
    assert_eq!(x.t().to_string().lines().count(), 7);
    let deep = Array::arange(7usize.pow(5), DType::I32)?.reshape([7; 5])?.to_string();
    let shown: Vec<i32> =
        deep.split(|c: char| !c.is_ascii_digit()).filter_map(|word| word.parse().ok()).collect();
    assert!(
        shown.len() == 6usize.pow(5)
            && shown.is_sorted()
            && shown.ends_with(&[16_802, 16_804, 16_805, 16_806])
    );
    Ok(())
}

#[test]
fn long_rows_wrap() -> Result<()> {
    let text = Array::arange(200, DType::F32)?.to_string();
    assert!(text.lines().all(|line| line.len() <= 88), "{text}");
    assert_eq!(text.matches(',').count(), 199);
    Ok(())
}
