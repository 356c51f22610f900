//! The ways by which bytes travel between the host and the GPUs.

use arrayfuse::{Array, Device, raw, s};
use cudarc::driver::sys::cuMemHostGetFlags;

use super::controls::calls;
use crate::support::{assert_values, isolated};

#[test]
#[ignore = "needs the simulator"]
fn a_copy_between_gpus_passes_the_host_by() {
    isolated(|| {
        let (x, peer) = (Array::from([[1, 2], [3, 4], [5, 6]]), Device::cuda(1).unwrap());
        let (part, mut copies) = (x.slice(s![1..]).unwrap().t(), Vec::new());
        let copy = || copies.extend([&x, &part].map(|array| array.to(&peer).unwrap()));
        let [peer_copies, all_copies, mappings, waits, host_waits] = calls(
            [
                c"cuMemcpyPeer",
                c"cuMemcpy",
                c"cuMemPoolSetAccess",
                c"cuStreamWaitEvent",
                c"cuStreamSynchronize",
            ],
            copy,
        );
        // Each stream waits for the other, and the host for neither.
        assert_eq!((peer_copies, all_copies, mappings, waits, host_waits), (2, 2, 1, 4, 0));
        assert_eq!(copies[1].device(), peer);
        assert_values(&copies[0], &[1, 2, 3, 4, 5, 6]);
        assert_values(&copies[1], &[3, 5, 4, 6]);
        assert_values(x.slice(s![..0]).unwrap().to(&peer).unwrap(), &[0; 0]);
    });
}

#[test]
#[ignore = "needs the simulator"]
fn a_copy_to_or_from_the_cpu_is_made_in_one_piece() {
    isolated(|| {
        let values = Vec::from_iter(0..3 << 20);
        let (gpu, x) = (Device::current(), Device::cpu().scope(|| Array::from(values.clone())));
        let round_trip = || {
            let back = x.slice(s![1..]).unwrap().to(&gpu).unwrap().to(&x.device()).unwrap();
            assert!(back.to_vec::<i32>().unwrap() == values[1..]);
        };
        assert_eq!(calls([c"cuMemcpyHtoD", c"cuMemcpyDtoH"], round_trip), [1, 1]);
    });
}

#[test]
#[ignore = "needs the simulator"]
fn pinned_memory_is_locked_until_it_is_dropped() {
    isolated(|| {
        let block = raw::Storage::allocate_pinned(&Device::current(), 100).unwrap();
        raw::stream(&Device::current()).unwrap();
        let pointer = block.as_ptr();
        // SAFETY: a context is current, and the driver only looks the address up.
        let is_locked = || unsafe { cuMemHostGetFlags(&mut 0, pointer) }.result().is_ok();
        assert!(is_locked());
        drop(block);
        assert!(!is_locked());
    });
}
