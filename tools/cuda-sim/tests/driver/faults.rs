//! Kernels with a planted fault, each beside a twin that differs only in being right.

use crate::gpu::{Gpu, assert_refused, get, kernel, module, ok};
use cuda_sim::api::*;
use cuda_sim::{Status, last_report};

pub const ILLEGAL: Status = Status::ILLEGAL_ADDRESS;
pub const MISALIGNED: Status = Status::MISALIGNED_ADDRESS;
pub const FAILED: Status = Status::LAUNCH_FAILED;

/// Runs 64 threads on 64 words, with `right` and then `wrong` in place of the `?` in `body`.
#[track_caller]
pub fn twins(body: &str, [right, wrong]: [&str; 2], status: Status, words: &str) {
    let gpu = Gpu::new();
    let data = gpu.upload(&[0u32; 64]);
    ok(gpu.run(&kernel(&body.replace('?', right)), 64, data));
    assert_refused(gpu.run(&kernel(&body.replace('?', wrong)), 64, data), status, words);
}

#[test]
fn an_overrun_is_located_and_sticks_until_a_reset() {
    let gpu = Gpu::new();
    let (data, ptx) = (gpu.allocate(160), kernel("st.global.u32 [%mine], 1;"));
    ok(gpu.run(&ptx, 40, data));
    assert_eq!(gpu.run(&ptx, 41, data), ILLEGAL);
    let expected = format!(
        "cuda-sim: kernel fault: 4-byte write at {:#x} is out of bounds: \
         offset 160 in allocation {data:#x} of 160 bytes\n  \
         in kernel k, block [0, 0, 0], thread [40, 0, 0]\n  \
         at PTX line 14: st.global.u32 [%mine], 1;",
        data + 160
    );
    assert_eq!(last_report(), expected);
    assert_eq!(cuMemAlloc_v2(Some(&mut 0), 4), ILLEGAL);
    assert_eq!(gpu.try_download::<u8>(data, 1), Err(ILLEGAL));
    ok(cuDevicePrimaryCtxReset_v2(0));
    ok(gpu.run(&ptx, 40, gpu.allocate(160)));
}

#[test]
fn accesses_must_stay_inside_their_variable() {
    twins("ld.global.u32 %r0, [%mine+?];", ["0", "-4"], ILLEGAL, "offset -4 in allocation");
    twins("ld.u32 %r0, [?];", ["%mine", "0"], ILLEGAL, "is in no allocation");
    twins("red.global.add.u32 [%data+?], 1;", ["252", "256"], ILLEGAL, "atomic update");
    let neighbours = ".shared .b32 next[64]; st.shared.u32 [%slot+?], 1;";
    twins(neighbours, ["0", "4"], ILLEGAL, "offset 256 in shared variable tile");
    twins(".local .b32 a[4]; st.local.u32 [a+?], 1;", ["12", "16"], ILLEGAL, "local memory");
    twins("ld.param.u32 %r0, [data+?];", ["4", "8"], ILLEGAL, "offset 8 in parameters");
    twins("st.?.u32 [%slot], 1;", ["shared", "local"], ILLEGAL, "is not a local address");
    let generic = "cvta.param.u64 %d0, data; ?";
    twins(generic, ["ld.u32 %r0, [%d0];", "st.u32 [%d0], 1;"], ILLEGAL, "changes a parameter");
}

#[test]
fn a_vector_that_starts_inside_must_end_inside() {
    let gpu = Gpu::new();
    let ptx = kernel("ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%data];");
    ok(gpu.run(&ptx, 1, gpu.upload(&[0u32; 4])));
    assert_refused(gpu.run(&ptx, 1, gpu.upload(&[0u32; 3])), ILLEGAL, "out of bounds");
}

#[test]
fn dynamic_shared_memory_ends_where_the_launch_says() {
    let gpu = Gpu::new();
    let ptx = module(".extern .shared .align 16 .b8 extra[];", "", "st.shared.u32 [extra+60], 1;");
    let run = |bytes| {
        ok(gpu.launch(gpu.load(&ptx), [1; 3], [1; 3], bytes, 0));
        cuCtxSynchronize()
    };
    ok(run(64));
    assert_refused(run(60), ILLEGAL, "shared variable extra of 60 bytes");
}

#[test]
fn accesses_must_be_aligned() {
    twins("ld.global.v2.u32 {%r0, %r1}, [%data+?];", ["8", "4"], MISALIGNED, "allocation");
    twins(
        "setp.eq.u32 %p0, %t, 0; @%p0 st.shared.u16 [tile+?], 1;",
        ["2", "1"],
        MISALIGNED,
        "tile",
    );
    twins(".local .b64 a[2]; st.local.u64 [a+?], 1;", ["8", "4"], MISALIGNED, "local");
    twins("ld.param.u32 %r0, [data+?];", ["4", "2"], MISALIGNED, "parameters");
}

#[test]
fn global_memory_must_be_written_before_it_is_read() {
    let gpu = Gpu::new();
    let (data, ptx) = (gpu.allocate(400), kernel("ld.global.u32 %r0, [%mine];"));
    ok(cuMemsetD8_v2(data, 0, 71));
    ok(gpu.run(&ptx, 17, data));
    ok(gpu.run(&kernel("st.global.u8 [%data+71], 1;"), 1, data));
    ok(gpu.run(&ptx, 18, data));
    let copy = gpu.try_download::<u8>(data, 73).unwrap_err();
    assert_refused(copy, Status::INVALID_VALUE, "never written: offset 72");
    ok(cuMemsetD8_v2(data + 72, 0, 3));
    assert_refused(gpu.run(&ptx, 19, data), FAILED, "never written: offset 72");
}

#[test]
fn shared_memory_must_be_written_by_each_block() {
    let gpu = Gpu::new();
    let body = "setp.eq.u32 %p0, %ctaid.x, 0; @%p0 st.shared.u32 [%slot], 1;
                ld.shared.u32 %r0, [%slot];";
    let run = |blocks| {
        ok(gpu.launch(gpu.load(&kernel(body)), [blocks, 1, 1], [8, 1, 1], 0, 0));
        cuCtxSynchronize()
    };
    ok(run(1));
    assert_refused(run(2), FAILED, "never written: offset 0 in shared variable tile");
}

#[test]
fn freed_memory_stays_out_of_reach() {
    let gpu = Gpu::new();
    let (data, ptx) = (gpu.upload(&[1u32]), kernel("ld.global.u32 %r0, [%mine];"));
    ok(gpu.run(&ptx, 1, data));
    ok(cuMemFree_v2(data));
    gpu.upload(&[1u32]);
    assert_refused(cuMemFree_v2(data), Status::INVALID_VALUE, "which was freed");
    assert_refused(gpu.run(&ptx, 1, data), ILLEGAL, "which was freed");
}

#[test]
fn a_pointer_belongs_to_its_device() {
    let gpu = Gpu::new();
    let other = get(|context| cuDevicePrimaryCtxRetain(context, 1));
    ok(cuCtxPushCurrent_v2(other));
    let (data, ptx) = (gpu.upload(&[7u32]), kernel("ld.global.u32 %r0, [%mine];"));
    ok(gpu.run(&ptx, 1, data));
    assert_eq!(get(|out| cuCtxPopCurrent_v2(out)), other);

    let copy = gpu.allocate(4);
    assert_refused(cuMemcpyDtoD_v2(copy, data, 4), Status::INVALID_VALUE, "of device 1");
    ok(cuMemcpyPeerAsync(copy, get(|out| cuCtxGetCurrent(out)), data, other, 4, 0));
    assert_eq!(gpu.download::<u32>(copy, 1), [7]);
    assert_refused(gpu.run(&ptx, 1, data), ILLEGAL, "of device 1, but device 0");

    // The fault spoils one context only.
    ok(cuCtxSetCurrent(other));
    ok(cuCtxSynchronize());
    ok(cuDevicePrimaryCtxRelease_v2(1));
}

/// Fills `tile`, and points `%r7` at the word of thread `t ^ distance`.
fn with_partner(distance: u32, rest: &str) -> String {
    format!(
        "st.shared.u32 [%slot], 0; bar.sync 0;
         xor.b32 %r7, %t, {distance}; mov.u32 %r6, tile; mad.lo.u32 %r7, %r7, 4, %r6; {rest}"
    )
}

#[test]
fn every_kind_of_race_is_found() {
    let (read, write) = ("ld.shared.u32 %r0, [X];", "st.shared.u32 [X], 1;");
    let atomic = "red.shared.add.u32 [X], 1;";
    let pairs = [
        (write, read),
        (read, write),
        (write, write),
        (atomic, read),
        (read, atomic),
        (write, atomic),
    ];
    for (first, second) in pairs {
        let body = format!("{} ? {}", first.replace('X', "%slot"), second.replace('X', "%r7"));
        let warp_barrier = "bar.warp.sync -1;";
        twins(&with_partner(32, &body), ["bar.sync 0;", warp_barrier], FAILED, "races with");
        twins(&with_partner(1, &body), [warp_barrier, ""], FAILED, "races with");
    }
}

#[test]
fn a_warp_barrier_orders_only_its_members() {
    let body = "st.shared.u32 [%slot], 1; and.b32 %r1, %t, ?; shl.b32 %r1, 0xffff, %r1;
                setp.eq.u32 %p0, ?, 0; selp.b32 %r1, -1, %r1, %p0;
                bar.warp.sync %r1; ld.shared.u32 %r0, [%r7];";
    twins(&with_partner(16, body), ["0", "16"], FAILED, "races with the write by thread 16");
}

#[test]
fn a_write_races_with_a_crowd_of_readers() {
    for writer in [0, 1, 31, 63] {
        let body = format!(
            "ld.shared.u32 %r0, [tile]; ? setp.eq.u32 %p0, %t, {writer}; @%p0 st.shared.u32 [tile], 1;"
        );
        twins(&with_partner(0, &body), ["bar.sync 0;", ""], FAILED, "races with the read");
    }
}

#[test]
fn reads_that_a_warp_barrier_allows_do_not_excuse_another_warp() {
    let body = "setp.eq.u32 %p0, %t, 0; @%p0 st.shared.u32 [tile], 1;
                setp.lt.u32 %p1, %t, 32; @%p1 bar.warp.sync -1;
                setp.lt.u32 %p2, %t, ?; @%p2 ld.shared.u32 %r0, [tile];";
    twins(body, ["32", "33"], FAILED, "races with the write by thread 0");
}

#[test]
fn atomics_and_neighbouring_bytes_do_not_race() {
    let (atomic, plain) = ("red.shared.add.u32", "st.shared.u32");
    twins(&with_partner(0, "? [tile], 1;"), [atomic, plain], FAILED, "races with");
    let bytes =
        "shr.u32 %r0, %t, ?; mov.u32 %r1, tile; add.u32 %r0, %r0, %r1; st.shared.u8 [%r0], 1;";
    twins(bytes, ["0", "1"], FAILED, "races with");
}

#[test]
fn the_whole_block_must_reach_a_barrier() {
    twins("setp.ge.u32 %p0, %t, ?; @%p0 ret; bar.sync 0;", ["64", "63"], FAILED, "has exited");
    twins("setp.ge.u32 %p0, %t, ?; @%p0 ret; bar.sync 0;", ["0", "32"], FAILED, "has exited");
    let split = "setp.lt.u32 %p0, %t, ?; @%p0 bra A; bar.sync 0; ret; A: bar.sync 0;";
    twins(split, ["64", "32"], FAILED, "waits at PTX line");
}

#[test]
fn the_whole_mask_must_reach_a_warp_wide_instruction() {
    let body = "setp.lt.u32 %p0, %laneid, 8; @%p0 shfl.sync.idx.b32 %r0, %t, 0, 31, ?; bar.sync 0;";
    twins(body, ["0xff", "0x1ff"], FAILED, "never reach");
    twins(body, ["0xff", "0x7f"], FAILED, "lane 7 is not in its own member mask");
}

#[test]
fn traps_and_wild_branches_stop_the_kernel() {
    twins("setp.eq.u32 %p0, %t, ?; @%p0 trap;", ["64", "37"], FAILED, "thread [37, 0, 0]");
    twins("T: .branchtargets A, B; brx.idx ?, T; A: B:", ["1", "2"], FAILED, "branch index 2");
}

#[test]
fn a_page_locked_source_must_not_change_before_a_wait() {
    let gpu = Gpu::new();
    let data = gpu.allocate(8);
    let host = std::ptr::with_exposed_provenance_mut::<u32>(get(|out| cuMemAllocHost_v2(out, 8)));
    // SAFETY: `host` has two words.
    let copy_then_write = |word: usize| unsafe {
        ok(cuMemcpyHtoDAsync_v2(data, host.cast(), 4, 0));
        *host.add(word) += 1;
        cuCtxSynchronize()
    };
    ok(copy_then_write(1));
    assert_refused(copy_then_write(0), Status::INVALID_VALUE, "changed before this wait");
}
