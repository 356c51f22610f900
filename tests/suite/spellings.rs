//! The ways to write an argument. Each that is convenient stands beside those that it could have broken.

use std::{cell::RefCell, sync::Arc};

use arrayfuse::{Array, Axis, DType, INFER, Result, Rng, SliceItem, s};

use crate::support::{assert_error, assert_values};

#[test]
fn a_lone_length_is_the_shape_of_a_vector() -> Result<()> {
    let n = 6;
    assert_eq!(Array::zeros(10, DType::F32)?.shape(), [10]);
    assert_eq!(Array::full(1 << 40, 0u8)?.shape(), [1 << 40]);
    assert_eq!(Rng::new(0).normal(n / 2, DType::F32)?.shape(), [3]);
    assert_eq!(Array::ones([2, 3], DType::F32)?.reshape(INFER)?.shape(), [n]);

    assert_eq!(Array::zeros([], DType::F32)?.ndim(), 0);
    assert_eq!(Array::zeros([10], DType::F32)?.shape(), [10]);
    assert_eq!(Array::zeros((1..3).collect::<Vec<_>>(), DType::F32)?.shape(), [1, 2]);
    Ok(())
}

#[test]
fn a_search_takes_all_the_axes_or_one() -> Result<()> {
    fn along(x: &Array, axis: impl Axis) -> Result<Array> {
        x.argmax(axis)
    }
    let x = Array::from([[1, 7], [9, 0]]);
    assert_values(x.argmax(..)?, &[2i64]);
    assert_values(x.argmin(..)?, &[3i64]);
    for found in [x.argmax(1), x.argmax(-1), x.argmax(x.ndim() - 1), along(&x, 1isize)] {
        assert_values(found?, &[1i64, 0]);
    }
    Ok(())
}

fn range(start: isize, end: Option<isize>, step: isize) -> SliceItem {
    SliceItem::Range { start, end, step }
}

#[test]
fn a_range_from_a_usize_may_end_at_a_negative_literal() -> Result<()> {
    let x = Array::arange(6, DType::I32)?;
    let n = x.len();
    assert_values(x.slice(s![n / 2..-1])?, &[3, 4]);
    assert_eq!(
        s![n..=-1, 0, x.shape()[0] - 1..=-2;-1, NewAxis, n..-2;n,],
        [
            range(6, None, 1),
            SliceItem::Index(0),
            range(5, Some(-1), -1),
            SliceItem::NewAxis,
            range(6, Some(-2), 6)
        ]
    );
    assert_error!(x.slice(s![usize::MAX..-1]), Index);
    Ok(())
}

#[test]
fn any_other_item_is_an_ordinary_expression() {
    fn pick<A, B>(first: A, _: B) -> A {
        first
    }
    macro_rules! forwarded {
        ($range:expr, $start:expr, $end:literal) => {
            s![$range, $start..$end, $start..-$end]
        };
    }
    let (n, k) = (6usize, 2isize);
    assert_eq!(s![], []);
    assert_eq!(s![-3..-1, ..-1], [range(-3, Some(-1), 1), range(0, Some(-1), 1)]);
    assert_eq!(s![1..-k, 1..-1 - k], [range(1, Some(-2), 1), range(1, Some(-3), 1)]);
    assert_eq!(s![1..-0], [range(1, Some(0), 1)]);
    // One bound gives the other its type.
    assert_eq!(s![n..1 << 40], [range(6, Some(1 << 40), 1)]);
    assert_eq!(s![k..-3_000_000_000], [range(2, Some(-3_000_000_000), 1)]);
    assert_eq!(s![3u8.into()..-1, 3u8.into()..n], [range(3, Some(-1), 1), range(3, Some(6), 1)]);
    // These commas and dots belong to something else.
    assert_eq!(s![pick::<_, u8>(k, 0)..-1;2], [range(2, Some(-1), 2)]);
    assert_eq!(s![if let -9..-1 = k { 0 } else { 1 }], [SliceItem::Index(1)]);
    assert_eq!(
        forwarded!(1..-1, k, 4),
        [range(1, Some(-1), 1), range(2, Some(4), 1), range(2, Some(-4), 1)]
    );
}

#[test]
fn an_item_may_have_any_number_of_tokens() {
    macro_rules! sum_of {
        ([$($term:tt)*] $($rest:tt)*) => { s![$($term +)* $($rest)*] };
        (twice [$($term:tt)*] $($rest:tt)*) => { sum_of!([$($term)* $($term)*] $($rest)*) };
    }
    let n = 1usize;
    assert_eq!(sum_of!([n n n n n n n n n n n n n n n n n n n] n..-1), [range(20, Some(-1), 1)]);
    let items = sum_of!(twice [
        n n n n n n n n n n n n n n n n n n n n n n n n n n n n n n n n n n n n n n n n
    ] n..99, n..-1);
    assert_eq!(items, [range(81, Some(99), 1), range(1, Some(-1), 1)]);
}

/// A parameter that took an owned array too would have to be generic. Nothing is coerced to a generic type, or
/// reborrowed for it, or inferred from it, so with `impl AsRef<Array>` none of these calls would compile.
#[test]
fn a_reference_to_an_array_is_coerced_reborrowed_and_inferred() -> Result<()> {
    fn twice(x: &Array, y: &mut Array) -> Result<Array> {
        Ok(x.dot(y)? + x.dot(y)?)
    }
    let x = Array::from([1, 2]);
    assert_values(twice(&x, &mut x.clone())?, &[10]);
    assert_values(x.dot(&RefCell::new(x.clone()).borrow())?, &[5]);
    assert_values(x.dot(&Arc::new(Box::new(x.clone())))?, &[5]);
    assert_values(x.gather(&[1, 1].into(), 0)?, &[2, 2]);
    assert_values(x.gather(&(0..2).rev().collect(), 0)?, &[2, 1]);
    let product: fn(&Array, &Array) -> Result<Array> = Array::matmul;
    assert_values(product(&x, &x)?, &[5]);
    Ok(())
}

#[test]
#[allow(double_negations, reason = "the macro must not take it for a negative literal")]
fn an_end_may_have_two_minuses() -> Result<()> {
    let n = 3;
    assert_values(Array::from([0, 1, 2, 3]).slice(s![1..--n])?, &[1, 2]);
    Ok(())
}
