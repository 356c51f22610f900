//! `cp.async`: what it copies, and the faults of a pipeline that waits too little.

use crate::faults::{FAILED, ILLEGAL, MISALIGNED, twins};
use crate::gpu::{Gpu, assert_refused, each, kernel, ok};
use cuda_sim::Status;

const COPY: &str = "cp.async.ca.shared.global [%slot], [%mine], 4;";
const READ: &str = "ld.shared.u32 %r0, [%slot];";
const UNAWAITED: &str = "the target of a cp.async that thread 0 of the block has not waited for";

/// Thread 0's 16 bytes of `tile`, all ones at first, after `copy` from a source of bytes 1 to `length`.
fn copied(length: u8, copy: &str) -> Vec<u8> {
    let gpu = Gpu::new();
    let (source, out) = (gpu.upload(&(1..=length).collect::<Vec<_>>()), gpu.allocate(16));
    let words = "{%r0, %r1, %r2, %r3}";
    let body = format!(
        "st.shared.v4.u32 [tile], {{-1, -1, -1, -1}}; mov.u64 %d0, {source}; {copy}
         cp.async.wait_all; ld.shared.v4.u32 {words}, [tile]; st.global.v4.u32 [%data], {words};"
    );
    ok(gpu.run(&kernel(&body), 1, out));
    gpu.download(out, 16)
}

#[test]
fn a_copy_reads_its_source_size_and_fills_the_rest_with_zeros() {
    let expected = |size: u8, width: u8| -> Vec<u8> {
        (1..=16).map(|at| if at <= size { at } else { 255 * u8::from(at > width) }).collect()
    };
    for (level, width) in [("ca", 4), ("ca", 8), ("ca", 16), ("cg.L2::128B", 16)] {
        let copy = format!("cp.async.{level}.shared.global [tile], [%d0], {width}");
        assert_eq!(copied(width, &format!("{copy};")), expected(width, width));
        // The source ends where the size says.
        for size in 1..=width {
            let sized = format!("mov.u32 %r4, {size}; {copy}, %r4;");
            assert_eq!(copied(size, &sized), expected(size, width));
        }
        assert_eq!(copied(1, &format!("mov.u64 %d0, 0; {copy}, 0;")), expected(0, width));
        for (ignores, size) in [(0, width), (1, 0)] {
            let unless = format!("setp.eq.u32 %p0, {ignores}, 1; {copy}, %p0;");
            assert_eq!(copied(width, &unless), expected(size, width));
        }
    }
}

#[test]
fn a_target_is_out_of_reach_until_its_wait() {
    twins(&format!("{COPY} ? {READ}"), ["cp.async.wait_all;", "bar.sync 0;"], FAILED, UNAWAITED);
    for touch in ["st.shared.u32 [%slot], 1;", COPY] {
        twins(&format!("{COPY} ? {touch}"), ["cp.async.wait_all;", ""], FAILED, UNAWAITED);
    }
    let uncommitted = format!("{COPY} ? cp.async.wait_group 0; {READ}");
    twins(&uncommitted, ["cp.async.commit_group;", ""], FAILED, UNAWAITED);
    // Empty groups count.
    let commits = "cp.async.commit_group;".repeat(3);
    twins(
        &format!("{COPY} {commits} cp.async.wait_group ?; {READ}"),
        ["2", "3"],
        FAILED,
        UNAWAITED,
    );
    let stages = format!(
        ".shared .b32 next[64]; mad.lo.u32 %r1, %t, 4, next; {COPY} cp.async.commit_group;
         cp.async.ca.shared.global [%r1], [%mine], 4; cp.async.commit_group;
         cp.async.wait_group 1; ld.shared.u32 %r0, [?];"
    );
    twins(&stages, ["%slot", "%r1"], FAILED, UNAWAITED);
}

#[test]
fn other_threads_need_a_barrier_after_the_wait() {
    let right = "cp.async.wait_all; bar.sync 0;";
    // A thread of the same warp, of an earlier one and of a later one.
    for (partner, readers, words) in [
        (1, "ge.u32 %p0, %t, 0", "races"),
        (32, "ge.u32 %p0, %t, 32", "races"),
        (32, "lt.u32 %p0, %t, 32", "has not waited"),
    ] {
        let body = format!(
            "{COPY} ? xor.b32 %r1, %t, {partner}; mad.lo.u32 %r1, %r1, 4, tile;
             setp.{readers}; @%p0 ld.shared.u32 %r0, [%r1];"
        );
        twins(&body, [right, "bar.sync 0; cp.async.wait_all;"], FAILED, words);
    }
    let refill = format!("{COPY} {right} ld.shared.u32 %r0, [tile]; ? {COPY}");
    twins(&refill, ["bar.sync 0;", ""], FAILED, "races with the read");
}

#[test]
fn both_ends_of_a_copy_are_checked() {
    twins("cp.async.ca.shared.global [%slot], [%mine+?], 4;", ["0", "4"], ILLEGAL, "in allocation");
    twins("cp.async.ca.shared.global [%slot+?], [%mine], 4;", ["0", "4"], ILLEGAL, "variable tile");
    twins("cp.async.ca.shared.global [%slot], [%mine], 4, ?;", ["4", "5"], FAILED, "source size");
    for operands in ["[tile+?], [%data], 16", "[tile], [%data+?], 16", "[tile], [%data+?], 16, 4"] {
        let body = format!("setp.eq.u32 %p0, %t, 0; @%p0 cp.async.cg.shared.global {operands};");
        twins(&body, ["16", "8"], MISALIGNED, "misaligned");
    }
}

#[test]
fn a_block_inherits_no_copy_from_the_last() {
    let gpu = Gpu::new();
    let data = gpu.upload(&each(64, |t| t));
    let run = |body: &str| {
        ok(gpu.launch(gpu.load(&kernel(body)), [2, 1, 1], [64, 1, 1], 0, data));
        cuda_sim::api::cuCtxSynchronize()
    };
    ok(run(COPY));
    let second_reads =
        format!("setp.eq.u32 %p0, %ctaid.x, 0; @%p0 {COPY} @%p0 exit; cp.async.wait_all; {READ}");
    assert_refused(run(&second_reads), FAILED, "never written");
}

#[test]
fn forms_that_the_target_lacks_are_refused() {
    let gpu = Gpu::new();
    let refused = |ptx: &str, words| {
        assert_refused(gpu.try_load(ptx).unwrap_err(), Status::INVALID_PTX, words);
    };
    refused(&kernel(COPY).replace("sm_90", "sm_75"), "needs sm_80");
    refused(&kernel(&COPY.replace(".ca", ".cg")), "unknown instruction");
    refused(&kernel(&COPY.replace(", 4", ", 2")), "unknown instruction");
}
