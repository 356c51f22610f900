//! Views, slices and stride order.

use arrayfuse::{Array, DType, INFER, Result, SliceItem, s};

use crate::support::{assert_error, assert_values, counts};

fn counting(shape: &[usize]) -> Array {
    Array::from_vec((0..shape.iter().product::<usize>() as i32).collect(), shape).unwrap()
}

#[test]
fn slices_follow_ndarray() -> Result<()> {
    let x = counting(&[6]);
    assert_values(x.slice(s![1..-1;3])?, &[1, 4]);
    assert_values(x.slice(s![-2..=-1])?, &[4, 5]);
    assert_values(x.slice(s![..=1usize])?, &[0, 1]);
    assert_values(x.slice(s![..;isize::MIN])?, &[5]);
    assert_eq!(x.slice(s![4..2])?.shape(), [0]);
    assert_eq!(x.slice(s![6..;-1])?.shape(), [0]);
    assert_eq!(x.slice(s![-1])?.item::<i32>()?, 5);
    assert_eq!(x.slice(s![])?, x);

    let cube = counting(&[2, 3, 4]);
    assert_values(cube.slice(s![Ellipsis, 1])?, &[1, 5, 9, 13, 17, 21]);
    assert_eq!(cube.slice(s![NewAxis, 1, .., NewAxis])?.shape(), [1, 3, 1, 4]);
    let items = vec![
        SliceItem::Index(1),
        SliceItem::Range { start: 0, end: None, step: -2 },
        (2..3).into(),
    ];
    assert_values(cube.slice(&items)?, &[22, 14]);
    Ok(())
}

#[test]
fn bad_slices_are_refused() {
    let x = counting(&[6]);
    assert_error!(x.slice(s![6]), Index, "6");
    assert_error!(x.slice(s![-7..]), Index, "-7");
    assert_error!(x.slice(s![usize::MAX]), Index);
    assert_error!(x.slice(s![..;0]), Shape, "step");
    assert_error!(x.slice(s![0, 0]), Axis, "[6]");
    assert_error!(x.slice(s![Ellipsis, Ellipsis]), Axis, "Ellipsis");
    assert_error!(x.slice([SliceItem::NewAxis; 8]), Shape, "rank 9");
}

#[test]
fn views_move_no_data() -> Result<()> {
    let x = counting(&[2, 3, 4]);
    let profile = counts(|| {
        let view =
            x.permute([1, 0, 2])?.reshape([3, 2, 2, 2])?.flip(0)?.diagonal()?.t().unsqueeze(0)?;
        view.broadcast_to([5, 3, 2, 2])?.slice(s![1..2])?.squeeze(0)?.eval()
    });
    assert_eq!((profile.launches, profile.allocated_bytes), (0, 0));
    Ok(())
}

#[test]
fn reshape_is_a_view_where_strides_allow() -> Result<()> {
    let x = counting(&[4, 6]);
    assert_eq!(x.slice(s![.., ..;2])?.reshape([INFER])?.strides(), [2]);
    assert_eq!(x.t().reshape([2, 3, 4])?.strides(), [3, 1, 6]);
    assert_values(counting(&[2, 3]).t().flatten(), &[0, 3, 1, 4, 2, 5]);
    assert_values(counting(&[2]).broadcast_to([2, 2])?.flatten(), &[0, 1, 0, 1]);
    assert_error!(x.reshape([5, INFER]), Shape, "[4, 6]", "[5, INFER]");
    assert_error!(x.reshape([INFER, INFER]), Shape);
    assert_error!(x.reshape([1 << 40, 1 << 40]), Shape, "limit");
    Ok(())
}

#[test]
fn diagonals_of_batches_and_rectangles() -> Result<()> {
    assert_values(counting(&[2, 2, 3]).diagonal()?, &[0, 4, 6, 10]);
    assert_error!(counting(&[3]).diagonal(), Shape, "[3]");
    Ok(())
}

#[test]
fn results_keep_the_stride_order_of_their_first_full_input() -> Result<()> {
    let (rows, columns) = (counting(&[3, 2]), counting(&[2, 3]).t());
    assert_eq!((&columns + &rows).strides(), [1, 3]);
    assert_eq!((&rows + &columns).strides(), [2, 1]);
    assert_eq!((counting(&[2]) + &columns).strides(), [1, 3]);
    assert_eq!((Array::ones([3, 2], DType::I32)? + &columns).strides(), [1, 3]);
    Ok(())
}

#[test]
fn a_vast_lazy_array_can_be_read_here_and_there() -> Result<()> {
    let vast = Array::arange(1 << 40, DType::I64)? * 2;
    for at in 0..3 {
        assert_eq!(vast.slice(s![at])?.item::<usize>()?, 2 * at);
    }
    assert!(vast.reshape([1 << 20, 1 << 20])?.to_string().ends_with("2199023255550]]"));
    Ok(())
}
