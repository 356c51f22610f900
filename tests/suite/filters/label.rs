use arrayfuse::{Array, Connectivity, DType, Result};

use crate::support::{Dice, assert_error, assert_values, counts, floats, sized};

/// Floods each region from its first element.
fn flooded(mask: &[bool], columns: usize, connectivity: Connectivity) -> Vec<i32> {
    let (mut labels, mut count) = (vec![0; mask.len()], 0);
    let farthest = if connectivity == Connectivity::Four { 1 } else { 2 };
    for first in 0..mask.len() {
        count += i32::from(mask[first] && labels[first] == 0);
        let mut waiting = vec![first];
        while let Some(at) = waiting.pop() {
            if mask[at] && labels[at] == 0 {
                labels[at] = count;
                let (row, column) = (at / columns, at % columns);
                for y in row.saturating_sub(1)..(row + 2).min(mask.len() / columns) {
                    for x in column.saturating_sub(1)..(column + 2).min(columns) {
                        if y.abs_diff(row) + x.abs_diff(column) <= farthest {
                            waiting.push(y * columns + x);
                        }
                    }
                }
            }
        }
    }
    labels
}

#[test]
fn labels_agree_with_flooding() -> Result<()> {
    let dice = &mut Dice(3);
    let shapes = [[1, 1, 1], [2, 1, 70], [1, 70, 1], [3, 9, 64], [1, 5, 128], [2, 33, 131]];
    // The last has more tiles than a block adds up at once.
    for shape @ [_, rows, columns] in
        shapes.into_iter().chain([sized([1, 257, 259], [3, 600, 701])])
    {
        for percent in [0, 40, 60, 97, 100] {
            let mask =
                Vec::from_iter((0..shape.iter().product()).map(|_| dice.below(100) < percent));
            let array = Array::from_slice(&mask, shape)?;
            for connectivity in [Connectivity::Four, Connectivity::Eight] {
                let of_plane = |plane| flooded(plane, columns, connectivity);
                let expected = Vec::from_iter(mask.chunks(rows * columns).flat_map(of_plane));
                let labels = array.label(connectivity)?.to_vec::<i32>()?;
                assert!(labels == expected, "{shape:?}, {percent}%, {connectivity:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_view_is_labelled_in_its_own_order_with_no_copy() -> Result<()> {
    let dice = &mut Dice(4);
    let stored = Array::from_vec((0..70 * 9).map(|_| dice.below(2) == 1).collect(), [70, 9])?;
    let view = stored.t().flip(0)?;
    let labels = view.label(Connectivity::Four)?;
    assert_eq!(counts(|| labels.eval()).launches, 1);
    assert_values(labels, &flooded(&view.to_vec()?, 70, Connectivity::Four));
    Ok(())
}

#[test]
fn any_dtype_is_labelled_and_bad_shapes_are_refused() -> Result<()> {
    let row = floats([f32::NAN, -0., -2., 0.5]);
    assert_values(row.unsqueeze(0)?.label(Connectivity::Eight)?, &[1, 0, 2, 2]);
    let empty = Array::zeros([2, 0], DType::U8)?.label(Connectivity::Four)?;
    assert_eq!((empty.shape(), empty.dtype()), (&[2, 0][..], DType::I32));
    assert_error!(row.label(Connectivity::Four), Shape, "two axes");
    let vast = Array::zeros([1 << 16, 1 << 15], DType::Bool)?;
    assert_error!(vast.label(Connectivity::Four), Shape, "2^31");
    Ok(())
}
