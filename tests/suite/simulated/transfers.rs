//! The ways by which bytes travel between the host and the GPUs.

use arrayfuse::{Array, DType, Device, raw, s};
use cudarc::driver::sys::cuMemHostGetFlags;

use super::controls::{calls, fail_call};
use crate::support::{Child, assert_values, isolated};

const MIB: usize = 1 << 20;

/// Bytes that differ from chunk to chunk, and from seed to seed.
fn pattern(len: usize, seed: usize) -> Vec<u8> {
    (0..len).map(|at| ((at + seed) % 251) as u8).collect()
}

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
fn a_scalar_read_is_one_copy_and_one_wait() {
    isolated(|| {
        let x = Array::from([1f32, 2., 3.]);
        let read = || assert_eq!(x.sum(..).unwrap().item::<f32>().unwrap(), 6.0);
        assert_eq!(calls([c"cuMemAllocHost"], read), [1]);
        let [all, switches, launches, copies, waits] = calls(
            [c"", c"cuCtx", c"cuLaunchKernel", c"cuMemcpyDtoHAsync", c"cuStreamSynchronize"],
            read,
        );
        assert_eq!((all, switches, launches, copies, waits), (6, 3, 1, 1, 1));
    });
}

#[test]
#[ignore = "needs the simulator"]
fn ordinary_memory_travels_in_chunks_that_overlap() {
    isolated(|| {
        let device = Device::current();
        device.sync().unwrap();
        let counted =
            [c"cuMemcpy", c"cuEventSynchronize", c"cuStreamSynchronize", c"cuMemAllocHost"];
        // Each length, with its chunks, its lanes, and how many of those are new.
        for (len, chunks, lanes, new) in [
            (MIB + 1, 2, 1, 1),
            (3 * MIB, 3, 1, 0),
            (9 * MIB - 5, 9, 2, 1),
            (22 * MIB + 3, 23, 4, 2),
        ] {
            let (bytes, mut x) = (pattern(len, len), None);
            let upload = || x = Some(Array::from_slice(&bytes, [len]).unwrap());
            // An upload waits only for the chunk before the last, and never for the whole stream.
            assert_eq!(calls(counted, upload), [chunks, chunks, 0, new]);
            let read = || assert!(x.unwrap().to_vec::<u8>().unwrap() == bytes);
            assert_eq!(calls(counted, read), [chunks, chunks - lanes, lanes, 0]);
        }
    });
}

#[test]
#[ignore = "needs the simulator"]
fn a_copy_to_or_from_the_cpu_makes_no_stop_but_the_lanes() {
    isolated(|| {
        let values = Vec::from_iter(0..3 << 20);
        let (gpu, x) = (Device::current(), Device::cpu().scope(|| Array::from(values.clone())));
        let round_trip = || {
            let back = x.slice(s![1..]).unwrap().to(&gpu).unwrap().to(&x.device()).unwrap();
            assert!(back.to_vec::<i32>().unwrap() == values[1..]);
        };
        let counted = [c"cuPointerGetAttributes", c"cuMemcpyHtoD", c"cuMemcpyDtoH"];
        assert_eq!(calls(counted, round_trip), [2, 12, 12]);
    });
}

#[test]
#[ignore = "needs the simulator"]
fn pinned_memory_travels_in_one_piece() {
    isolated(|| {
        let (len, bytes) = (3 * MIB, pattern(3 * MIB, 0));
        let block = raw::Storage::allocate_pinned(&Device::current(), len).unwrap();
        // SAFETY: the block has that many bytes, and nothing else uses it.
        let pinned = unsafe {
            block.write(0, &bytes).unwrap();
            std::slice::from_raw_parts_mut(block.as_ptr().cast::<u8>(), len)
        };
        let round_trip = || {
            let x = raw::from_bytes(pinned, [len], DType::U8).unwrap();
            pinned.fill(0);
            raw::read_bytes(&x, pinned).unwrap();
        };
        let counted = [c"cuMemcpyHtoD", c"cuMemcpyDtoH", c"cuMemAllocHost"];
        assert_eq!(calls(counted, round_trip), [1, 1, 0]);
        assert!(pinned == bytes);
    });
}

/// A copy that a failure has left in the stream must not reach the next transfer's chunks.
#[test]
#[ignore = "needs the simulator"]
fn any_call_of_a_chunked_transfer_may_fail() {
    let round_trip = |bytes: &[u8]| {
        let back = Array::from_slice(bytes, [bytes.len()]).and_then(|x| x.to_vec::<u8>());
        back.map(|back| assert!(back == bytes))
    };
    for len in [2 * MIB + 1, 8 * MIB] {
        Child::new(&len.to_string()).run(|| {
            let (first, second, mut errors) = (pattern(len, 1), pattern(len, 2), 0);
            round_trip(&second).unwrap();
            for nth in 1.. {
                fail_call(nth, 999);
                errors += usize::from(round_trip(&first).is_err());
                if !fail_call(0, 0) {
                    break;
                }
                round_trip(&second).unwrap();
            }
            // Each chunk takes three calls each way, but for the last of a lane's read.
            assert!(errors >= 6 * len.div_ceil(MIB) - 2, "{errors}");
        });
    }
    let child = Child::new("nothing can be locked").env("CUDA_SIM_FAIL_CALL", "cuMemAllocHost:1");
    child.run(|| {
        let once = || round_trip(&pattern(3 * MIB, 0)).unwrap();
        assert_eq!(calls([c"cuMemcpyHtoD", c"cuMemcpyDtoH"], once), [1, 3]);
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

/// The first came with CUDA 13.1, and no driver has the others yet.
#[test]
#[ignore = "needs the simulator"]
fn a_status_of_a_newer_driver_is_reported_by_its_number() {
    Child::new("newer").run(|| {
        let x = Array::from([1u8, 2]);
        for status in [917, 1000, 1001, u32::MAX] {
            assert_values(&x, &[1u8, 2]);
            fail_call(1, status);
            let error = x.to_vec::<u8>().unwrap_err().to_string();
            assert!(error.contains(&format!("failed with CUDA error {status}")), "{error}");
        }
    });
}
