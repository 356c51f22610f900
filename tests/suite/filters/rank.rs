use arrayfuse::{Array, DType, Pad, Result};

use crate::support::{
    Dice, Model, assert_error, assert_values, counted, counts, derivative, floats, sized,
};

/// Sorts each window of a stack of planes.
fn check(x: &Array, rank: usize, [height, width]: [usize; 2], mode: Pad) -> Result<()> {
    let widths = [1, height, width].map(|len| (len / 2, (len - 1) / 2));
    let padded = Model::of(&x.pad(&widths, mode)?);
    let expected = Model::from_fn(x.shape(), |at| {
        let value = |tap| padded.at(&[at[0], at[1] + tap / width, at[2] + tap % width]);
        let mut window = Vec::from_iter((0..height * width).map(value));
        window.sort_by(|a, b| a.re.total_cmp(&b.re));
        window[rank]
    });
    let filtered = x.rank_filter(rank, [height, width], mode)?;
    assert_eq!(filtered.dtype(), x.dtype());
    expected
        .assert_matches(&filtered, &format!("rank {rank} of {height} by {width}, {}", x.dtype()));
    Ok(())
}

#[test]
fn small_windows_agree_with_sorting() -> Result<()> {
    let x = Dice(1).model(&[2, 6, 7], DType::F32).to_array(DType::F32);
    let cases = [(4, [3, 3]), (1, [2, 3]), (12, [5, 5]), (0, [1, 1]), (23, [6, 4]), (8, [17, 1])];
    for (rank, window) in cases.into_iter().take(counted(3, 6)) {
        check(&x, rank, window, Pad::Reflect)?;
    }
    Ok(())
}

#[test]
fn large_windows_agree_with_sorting() -> Result<()> {
    let dice = &mut Dice(2);
    let shape = sized([2, 9, 11], [2, 83, 90]);
    let x = Model::from_fn(&shape, |_| (dice.real() * 1e3).round().into()).to_array(DType::F32);
    for (rank, window) in [(24, [7, 7]), (0, [6, 5]), (29, [3, 10]), (9, [1, 26]), (20, [27, 1])] {
        check(&x, rank, window, Pad::Zero)?;
    }
    check(&x.t(), 17, [6, 6], Pad::Wrap)?;
    use DType::*;
    for dtype in
        [I8, F64, Bool, U8, I16, U16, I32, U32, I64, U64, F16].into_iter().take(counted(3, 11))
    {
        check(&dice.model(&[1, 4, 21], dtype).to_array(dtype), 15, [5, 6], Pad::Edge)?;
    }
    Ok(())
}

#[test]
fn a_nan_spoils_the_windows_that_hold_it_and_no_others() -> Result<()> {
    let x = Array::from_iter((0..100u8).map(|at| if at == 40 { f32::NAN } else { at.into() }));
    for size in [3, 27] {
        let is_near = |at: u8| usize::from(at.abs_diff(40)) <= size / 2;
        let expected =
            Vec::from_iter((0..100).map(|at| if is_near(at) { f32::NAN } else { at.into() }));
        assert_values(x.median_filter(size, Pad::Edge)?, &expected);
    }
    Ok(())
}

#[test]
fn a_small_median_is_one_kernel() -> Result<()> {
    let x = Dice(5).model(&[300, 300], DType::F32).to_array(DType::F32);
    for size in [3, 5] {
        let filtered = x.median_filter([size, size], Pad::Edge)? * 2;
        assert_eq!(counts(|| filtered.eval()).launches, 1, "{size}");
    }
    Ok(())
}

#[test]
fn the_derivative_goes_to_the_chosen_values() {
    let of = |size: usize| derivative(floats([5., 1., 3.]), |x| x.median_filter(size, Pad::Wrap));
    assert_values(of(3), &[0f32, 0., 3.]);
    assert_values(of(27), &[0f32, 0., 3.]);
}

#[test]
fn tied_values_take_the_whole_derivative_between_them() -> Result<()> {
    for size in [3, 27] {
        let shares = derivative(floats([2., 2., 7.]), |x| x.median_filter(size, Pad::Wrap));
        let [a, b, c] = shares.to_vec::<f32>()?[..] else { unreachable!("it has three") };
        assert_eq!((a + b, c), (3., 0.), "{size}");
    }
    Ok(())
}

#[test]
fn bad_windows_are_refused() -> Result<()> {
    let x = floats([1., 2.]);
    assert_error!(x.median_filter(0, Pad::Zero), Shape, "median_filter", "[0]");
    assert_error!(x.median_filter([3, 3], Pad::Zero), Shape, "[3, 3]");
    assert_error!(x.median_filter(usize::MAX, Pad::Zero), Shape, "1048576");
    assert_error!(x.rank_filter(3, 3, Pad::Zero), Index, "rank_filter");
    assert_error!(x.cast(DType::C32).median_filter(3, Pad::Zero), DType);
    assert_eq!(Array::zeros([2, 0], DType::U8)?.median_filter(3, Pad::Edge)?.shape(), [2, 0]);
    Ok(())
}
