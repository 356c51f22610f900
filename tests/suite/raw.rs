//! Bytes, pointers, and other crates' types.

use std::sync::mpsc;

use arrayfuse::{Array, DType, Device, Error, Result, raw, s};

use crate::support::{assert_error, assert_values, counts, floats};

#[test]
fn bytes_in_and_out() -> Result<()> {
    let x = raw::from_bytes(&[1, 0, 2, 0, 3, 0, 4, 1], [2, 2], DType::U16)?;
    assert_values(&x, &[1u16, 2, 3, 260]);
    assert_eq!(raw::to_bytes(&x.t())?, [1, 0, 3, 0, 2, 0, 4, 1]);
    let mut row = [0; 4];
    raw::read_bytes(&x.slice(s![1])?, &mut row)?;
    assert_eq!(row, [3, 0, 4, 1]);
    assert_eq!(raw::to_bytes(&raw::from_bytes(&[0, 7], [2], DType::Bool)?)?, [0, 1]);
    assert_error!(raw::from_bytes(&[0; 3], [1], DType::F32), Shape, "4 bytes, not 3");
    assert_error!(raw::read_bytes(&x, &mut row), Shape, "8 bytes, not 4");
    Ok(())
}

#[test]
fn storage_outlives_its_arrays_and_checks_sizes() -> Result<()> {
    let storage = raw::Storage::allocate(&Device::current(), 7)?;
    // SAFETY: the bytes that arrays show are written first, and never after.
    unsafe {
        storage.write(0, &[1, 0, 2, 0])?;
        assert_error!(storage.write(6, &[0, 0]), Shape, "7 bytes, not 8");
        assert_error!(storage.to_array([2], DType::F32), Shape, "7 bytes, not 8");
        let mut x = storage.to_array([2], DType::U16)?;
        assert_ne!(raw::lock(&mut x)?.as_ptr(), storage.as_ptr());
        assert_values(&x, &[1u16, 2]);
        let (mut y, pointer) = (storage.to_array([2], DType::U16)?, storage.as_ptr());
        drop(storage);
        assert_eq!(raw::lock(&mut y)?.as_ptr(), pointer);
    }
    Ok(())
}

#[test]
fn pinned_storage_is_the_hosts_and_outlives_its_handle() -> Result<()> {
    let device = Device::current();
    let block = raw::Storage::allocate_pinned(&device, 8)?;
    assert_eq!((block.device(), block.bytes()), (Device::cpu(), 8));
    // SAFETY: the block is on the host, and is filled before the array is made.
    let x = unsafe {
        let bytes = std::slice::from_raw_parts_mut(block.as_ptr().cast(), 8);
        raw::read_bytes(&floats([1.0, 2.0]), bytes)?;
        block.to_array([2], DType::F32)?
    };
    drop(block);
    assert_values(x.to(&device)? + 1, &[2f32, 3.]);
    assert!(raw::Storage::allocate_pinned(&device, 0)?.as_ptr().is_null());
    assert_error!(raw::Storage::allocate_pinned(&device, usize::MAX), OutOfMemory, "cpu");
    Ok(())
}

#[test]
fn reread_forgets_what_was_known_of_the_values() -> Result<()> {
    let indices = Array::arange(3, DType::I32)?;
    assert!(raw::Storage::of(&indices).is_none());
    indices.eval()?;
    // SAFETY: `indices` is used again only through `reread`.
    unsafe { raw::Storage::of(&indices).unwrap().write(4, &99i32.to_ne_bytes())? };
    let changed = raw::reread(&indices.flip(0)?);
    assert_values(&changed, &[2, 99, 0]);
    assert_error!(Array::from([1, 2, 3]).gather(&changed, 0)?.eval(), Index, "99");
    Ok(())
}

#[test]
fn philox_takes_any_view_of_counters() -> Result<()> {
    let counters = Array::from([0x85a308d3_243f6a88u64, 0]).flip(0)?.broadcast_to([3, 2])?;
    let [first, second] = raw::philox(&counters, 0x03707344_13198a2e, 0x299f31d0_a4093822)?;
    assert_values(first.slice(s![.., 1])?, &[0x94fdcceb_d16cfe09u64; 3]);
    assert_values(second.slice(s![.., 1])?, &[0x24126ea1_5001e420u64; 3]);
    assert_error!(raw::philox(&Array::from([1]), 0, 0), DType, "U64");
    Ok(())
}

#[test]
fn only_a_gpu_has_a_number_and_a_capability() {
    let (cpu, device) = (Device::cpu(), Device::current());
    assert_eq!((cpu.ordinal(), cpu.compute_capability()), (None, None));
    assert_eq!(device.ordinal().is_some_and(|n| n < Device::cuda_count()), device.is_cuda());
    assert_eq!(device.compute_capability() >= Some((7, 5)), device.is_cuda());
}

#[test]
fn strided_views_stay_inside_their_array() -> Result<()> {
    let x = (Array::arange(8, DType::I32)? * 10).slice(s![2..;-1])?;
    assert_values(raw::strided(&x, [2, 2], &[-1, 3], 1)?, &[60, 30, 70, 40]);
    assert_values(raw::strided(&x, [4, 3], &[1, 1], 0)?.sum(1)?, &[180i64, 150, 120, 90]);
    assert_error!(raw::strided(&x, [2], &[6], 0), Index, "6");
    assert_error!(raw::strided(&x, [2], &[-1], 0), Index, "-1");
    assert_error!(raw::strided(&x, [3], &[isize::MAX], 1), Index);
    assert_error!(raw::strided(&x, [2], &[], 0), Shape);
    Ok(())
}

#[test]
fn a_lock_copies_only_what_is_shared_or_strided() -> Result<()> {
    let mut x = floats([1.0, 2.0]);
    let mut first = std::ptr::null_mut();
    assert_eq!(counts(|| raw::lock(&mut x).map(|lock| first = lock.as_ptr())).allocated_bytes, 0);
    let shared = x.clone();
    assert_ne!(raw::lock(&mut x)?.as_ptr(), first);
    let mut flipped = shared.flip(0)?;
    assert_ne!(raw::lock(&mut flipped)?.as_ptr(), first);
    assert_eq!(flipped.strides(), [1]);
    assert_values(flipped, &[2f32, 1.]);
    assert_eq!(raw::stream(&x.device())?.is_null(), !x.device().is_cuda());
    Ok(())
}

#[test]
fn indices_are_checked_again_after_a_lock() -> Result<()> {
    Device::cpu().scope(|| {
        let mut indices = Array::from([0i32]);
        // SAFETY: the lock lends out one `i32` in host memory.
        unsafe { raw::lock(&mut indices)?.as_ptr().cast::<i32>().write(9) };
        assert_error!(floats([1.0]).gather(&indices, 0)?.eval(), Index, "9");
        Ok(())
    })
}

#[test]
fn foreign_memory_is_never_written_and_is_released_once() -> Result<()> {
    let n = 1 << 15;
    let mut owner = Array::ones([n], DType::F32)?;
    let (device, pointer) = (owner.device(), raw::lock(&mut owner)?.as_ptr());
    let (sender, released) = mpsc::channel();
    // SAFETY: `owner` keeps these elements alive and unchanged to the end of the test.
    let borrow = |pointer, sender: mpsc::Sender<()>| unsafe {
        raw::from_foreign(&device, pointer, [n], DType::F32, move || sender.send(()).unwrap())
    };
    assert_error!(borrow(pointer.wrapping_byte_add(2), sender.clone()), Device, "aligned");

    let mut x = borrow(pointer, sender)? + 1.0;
    x.assign(s![0], 7.0)?;
    assert_eq!(released.try_iter().count(), 0);
    x.eval()?;
    assert_values(x.slice(s![..2])?, &[7f32, 2.]);
    assert_eq!(released.try_iter().count(), 1);
    assert_values(owner.sum(..)?, &[n as f32]);
    Ok(())
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarrays_of_any_strides_make_the_round_trip() -> Result<()> {
    let original =
        ndarray::Array::from_shape_fn((3, 4, 5), |(i, j, k)| (100 * i + 10 * j + k) as i16);
    for view in [
        original.view(),
        original.slice(ndarray::s![..;-1, 1.., ..;2]).reversed_axes(),
        original.slice(ndarray::s![..0, .., ..]),
    ] {
        assert_eq!(Array::try_from(view)?.to_ndarray::<i16>()?, view.into_dyn());
    }
    assert_error!(Array::try_from(ndarray::ArrayD::<u8>::zeros(vec![1; 9])), Shape, "rank 9");
    Ok(())
}

#[cfg(feature = "approx")]
#[test]
fn the_macros_of_approx_take_arrays() {
    let x = floats([1.0, 1000.0]);
    approx::assert_abs_diff_eq!(x, &x + 0.25, epsilon = 0.25);
    approx::assert_abs_diff_ne!(x, &x * 1.001, epsilon = 0.25);
    approx::assert_relative_eq!(x, &x * 1.001, max_relative = 0.002);
    approx::assert_relative_ne!(x, &x * f32::INFINITY, max_relative = 0.5);
    approx::assert_relative_ne!(x, x.unsqueeze(0).unwrap());
}

#[test]
fn a_strided_assignment_counts_in_row_major_order() -> Result<()> {
    let original = Array::from([[1, 4], [2, 5], [3, 6]]).t();
    let mut x = original.clone();
    raw::assign_strided(&mut x, [2, 2], &[-3, 2], 3, Array::from([[10, 20], [30, 40]]))?;
    assert_values(&x, &[30, 2, 40, 10, 5, 20]);
    assert_eq!((x.shape(), x.strides()), (&[2, 3][..], &[3, 1][..]));
    assert_values(&original, &[1, 2, 3, 4, 5, 6]);

    // The part runs from one row into the next, and overlaps its own values.
    let earlier = raw::strided(&x, [4], &[1], 0)?;
    raw::assign_strided(&mut x, [4], &[1], 1, earlier)?;
    raw::assign_strided(&mut x, [0, 2], &[0, 0], 9, 0)?;
    assert_values(&x, &[30, 30, 2, 40, 10, 20]);
    Ok(())
}

#[test]
fn a_strided_assignment_that_is_refused_changes_nothing() {
    let mut x = Array::from([1, 2, 3, 4]);
    assert_error!(raw::assign_strided(&mut x, [2, 2], &[1, 1], 0, 0), Shape, "twice");
    assert_error!(raw::assign_strided(&mut x, [2], &[0], 0, 0), Shape, "twice");
    assert_error!(raw::assign_strided(&mut x, [2], &[1, 1], 0, 0), Shape, "do not fit");
    let past_the_end = raw::assign_strided(&mut x, [2], &[3], 1, 0);
    assert!(matches!(past_the_end, Err(Error::Index { index: 4, len: 4, .. })));
    let before_the_start = raw::assign_strided(&mut x, [2], &[-2], 1, 0);
    assert!(matches!(before_the_start, Err(Error::Index { index: -1, len: 4, .. })));
    assert_values(&x, &[1, 2, 3, 4]);
}

#[test]
fn views_share_memory_and_results_do_not() -> Result<()> {
    let x = Array::from([[1, 2, 3], [4, 5, 6]]);
    assert!(raw::shares_memory(&x, &x.t()) && raw::shares_memory(&x, &x.flatten()));
    assert!(!raw::shares_memory(&x, &x.t().flatten()) && !raw::shares_memory(&x, &(&x + 1)));
    let mut written = x.clone();
    raw::assign_strided(&mut written, [1], &[1], 0, 0)?;
    assert!(!raw::shares_memory(&x, &written));
    Ok(())
}

#[test]
fn indices_are_checked_at_once() -> Result<()> {
    let indices = floats([-3.0, 0.0, 2.0]).cast(DType::I32);
    raw::check_indices(&indices, 3)?;
    let too_low = raw::check_indices(&indices.slice(s![..2])?, 2);
    assert!(matches!(too_low, Err(Error::Index { index: -3, len: 2, .. })));
    let too_high = raw::check_indices(&(&indices + 1), 3);
    assert!(matches!(too_high, Err(Error::Index { index: 3, len: 3, .. })));
    assert!(matches!(raw::check_indices(&floats([0.0]), 3), Err(Error::DType { .. })));
    raw::check_indices(&Array::zeros([0], DType::I64)?, 0)?;

    let known = Array::arange(1000, DType::I64)?;
    assert_eq!(counts(|| raw::check_indices(&known, 1000)).launches, 0);
    Ok(())
}
