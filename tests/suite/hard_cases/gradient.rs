//! Faults of finite differences.

use arrayfuse::{Array, DType, Result, f16, s};

use crate::support::{Step, assert_values, both_ways, floats};

/// The gradients along each axis of `i² + 3j²`.
fn slopes(step: Step, [rows, columns]: [usize; 2]) -> Result<[Array; 2]> {
    let squares = |len| Result::<_>::Ok(step(step(Array::arange(len, DType::F32)?).square()));
    let x = step(squares(rows)?.unsqueeze(1)? + step(squares(columns)? * 3));
    Ok([x.gradient(0)?, x.gradient(1)?].map(step))
}

#[test]
fn one_row_or_column_in_the_last_tile() {
    both_ways(|step| {
        for (shape, down, across) in [
            ([9, 33], [12f32, 14., 15.], [180f32, 186., 189.]),
            ([33, 9], [60., 62., 63.], [36., 42., 45.]),
        ] {
            let [dy, dx] = slopes(step, shape)?;
            assert_values(dy.slice(s![-3.., -1])?, &down);
            assert_values(dx.slice(s![-1, -3..])?, &across);
        }
        let slope = |at: usize, len: usize| (2 * at).clamp(1, 2 * len - 3) as f32;
        for len in (2..=10).flat_map(|bits| [-1, 0, 1].map(|off| ((1 << bits) + off) as usize)) {
            for shape @ [rows, columns] in [[len, 9], [9, len]] {
                let ([dy, dx], all) = (slopes(step, shape)?, 0..rows * columns);
                assert_values(dy, &Vec::from_iter(all.clone().map(|n| slope(n / columns, rows))));
                assert_values(dx, &Vec::from_iter(all.map(|n| 3. * slope(n % columns, columns))));
            }
        }
        Ok(())
    });
}

#[test]
fn axes_of_length_0_1_and_2() {
    both_ways(|step| {
        let row = Array::from([[1f32, 4.]]);
        assert_eq!(step(row.gradient(0)?), Array::from([[0f32, 0.]]));
        assert_eq!(step(row.gradient(1)?), Array::from([[3f32, 3.]]));
        assert_values(step(floats([f32::NAN]).gradient(0)?), &[0f32]);
        let empty = step(Array::zeros([0, 3], DType::F32)?);
        assert_eq!(step(empty.gradient(0)?), empty);
        Ok(())
    });
}

#[test]
fn views_move_across_the_stencil() {
    both_ways(|step| {
        let q = floats([0., 1., 4., 9., 16., 25.]);
        assert_values(step(q.gradient(0)?).slice(s![2..5])?, &[4f32, 6., 8.]);
        assert_values(step(q.slice(s![2..5])?.gradient(0)?), &[5f32, 6., 7.]);
        let p = floats([0., 1., 4., 9., 16.]);
        assert_values(step(p.flip(0)?.gradient(0)?), &[-7f32, -6., -4., -2., -1.]);
        assert_values(step(p.gradient(0)?).flip(0)?, &[7f32, 6., 4., 2., 1.]);
        assert_values(step(step(p.gradient(0)?).gradient(0)?), &[1f32, 1.5, 2., 1.5, 1.]);
        Ok(())
    });
}

#[test]
fn the_dtype_of_the_difference() {
    both_ways(|step| {
        assert_values(step(Array::from([200u8, 10, 250]).gradient(0)?), &[-190f64, 25., 240.]);
        let with_a_gap = floats([1., f32::NAN, 5., 7.]);
        assert_values(step(with_a_gap.gradient(0)?), &[f32::NAN, 2., f32::NAN, 2.]);
        let halves = Array::from([-40_000., 0., 40_000.].map(f16::from_f32));
        assert_values(step(halves.gradient(0)?), &[f16::from_f32(40_000.); 3]);
        assert_values(step(floats([-3e38, 0., 3e38]).gradient(0)?), &[3e38f32; 3]);
        assert_values(step(Array::from([1.7e308, 0., -1.7e308]).gradient(0)?), &[-1.7e308; 3]);
        assert_values(step(Array::from([200u8, 10]).diff(0)?), &[66u8]);
        Ok(())
    });
}
