//! Stride order, by PyTorch's rules.

use arrayfuse::{Array, DType, Order, Result, s};

use crate::support::{Dice, assert_error, counts};

fn stored(shape: &[usize]) -> Array {
    Dice(27).model(shape, DType::F32).to_array(DType::F32)
}

#[test]
fn to_order_sets_the_order_even_with_axes_of_length_1() -> Result<()> {
    for shape in [
        [4, 4, 4, 4],
        [4, 4, 1, 1],
        [4, 1, 4, 4],
        [4, 1, 1, 4],
        [1, 4, 1, 4],
        [1, 4, 4, 1],
        [4, 1, 4, 1],
    ] {
        let x = stored(&shape);
        let channels_last = x.to_order(Order::ChannelsLast)?;
        let row_major = channels_last.to_order(Order::RowMajor)?;
        assert_eq!(
            (channels_last.stride_order(), row_major.stride_order()),
            (vec![1, 3, 2, 0], vec![3, 2, 1, 0]),
            "{shape:?}"
        );
        assert!(
            channels_last.has_order(Order::ChannelsLast) && row_major.has_order(Order::RowMajor)
        );
        assert!(channels_last == x && row_major == x);
    }
    let x = stored(&[4, 1, 4, 1]);
    assert_eq!(x.to_order(Order::ChannelsLast)?.strides(), [4, 1, 1, 1]);
    assert_eq!(x.to_order(Order::RowMajor)?.strides(), [4, 4, 1, 1]);
    assert_eq!(counts(|| x.to_order(Order::ChannelsLast)?.eval()).launches, 0);
    Ok(())
}

#[test]
fn broadcasts_and_slices_have_an_order() -> Result<()> {
    let x = stored(&[6, 3, 1, 5, 2]).permute([0, 3, 2, 1, 4])?.broadcast_to([6, 5, 4, 3, 2])?;
    assert_eq!(x.stride_order(), x.relu().stride_order());
    assert_eq!(stored(&[1]).broadcast_to([4, 4, 4])?.stride_order(), [2, 1, 0]);
    assert_eq!(stored(&[16, 4]).slice(s![.., ..;4])?.stride_order(), [1, 0]);
    Ok(())
}

#[test]
fn a_transposing_copy_keeps_the_values() -> Result<()> {
    let model = Dice(28).model(&[67, 131], DType::F32);
    let columns = model.to_array(DType::F32).to_order(Order::ColumnMajor)?;
    assert!(columns.has_order(Order::ColumnMajor) && !columns.has_order(Order::RowMajor));
    model.assert_matches(&columns, "column-major");
    assert_error!(columns.to_order(Order::ChannelsLast), Shape, "rank 4 or 5");
    assert!(!columns.has_order(Order::ChannelsLast));
    Ok(())
}
