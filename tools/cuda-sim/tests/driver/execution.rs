//! Threads together: indices, divergence, calls and warp-wide instructions.

use crate::gpu::{Gpu, each, kernel, module, ok};

#[test]
fn every_thread_of_a_three_dimensional_launch_runs_once() {
    let gpu = Gpu::new();
    let mut body = String::from("mov.u32 %r0, 0;");
    for (index, length) in [("ctaid", "nctaid"), ("tid", "ntid")] {
        for axis in ["z", "y", "x"] {
            body += &format!("mad.lo.u32 %r0, %r0, %{length}.{axis}, %{index}.{axis};");
        }
    }
    body += "mad.wide.u32 %d0, %r0, 4, %data; red.add.u32 [%d0], %laneid; red.add.u32 [%d0], 100;";
    let data = gpu.upload(&[0u32; 24 * 105]);
    ok(gpu.launch(gpu.load(&kernel(&body)), [2, 3, 4], [3, 5, 7], 0, data));
    assert_eq!(gpu.download::<u32>(data, 24 * 105), each(24 * 105, |t| t % 105 % 32 + 100));
}

#[test]
fn lanes_part_in_a_loop_and_meet_after_it() {
    let gpu = Gpu::new();
    let sum = "mov.u32 %r0, 0; mov.u32 %r1, %t;
        LOOP: setp.eq.u32 %p0, %r1, 0; @%p0 bra DONE;
        add.u32 %r0, %r0, %r1; sub.u32 %r1, %r1, 1; bra LOOP; DONE:";
    assert_eq!(gpu.results(40, sum), each(40, |t| t * (t + 1) / 2));
    let masks = gpu.results(40, &format!("{sum} activemask.b32 %r0;"));
    assert_eq!(masks, each(40, |t| if t < 32 { u32::MAX } else { 0xff }));
}

#[test]
fn a_branch_table_sends_each_lane_its_own_way() {
    let body = "rem.u32 %r1, %t, 3; T: .branchtargets C, A, B; brx.idx %r1, T;
        A: mov.u32 %r0, 10; bra END; B: mov.u32 %r0, 20; bra END; C: mov.u32 %r0, 0; END:";
    assert_eq!(Gpu::new().results(32, body), each(32, |t| t % 3 * 10));
}

#[test]
fn a_guarded_write_keeps_the_old_value_across_a_loop() {
    let body = "mov.u32 %r1, 0;
        LOOP: setp.eq.u32 %p0, %r1, 0; @%p0 mov.u32 %r2, %t; add.u32 %r0, %r2, %r1;
        add.u32 %r3, %r1, 1; mov.u32 %r1, %r3; setp.lt.u32 %p1, %r1, 3; @%p1 bra LOOP;";
    assert_eq!(Gpu::new().results(4, body), [2, 3, 4, 5]);
}

#[test]
fn inner_scopes_hide_registers_and_labels() {
    let body = "mov.u32 %r0, 1; mov.u32 %r1, 2;
        { .reg.b32 %r1; mov.u32 %r1, 10; bra L; trap; L: add.u32 %r0, %r0, %r1; }
        { bra L; trap; L: add.u32 %r0, %r0, %r1; }";
    assert_eq!(Gpu::new().results(1, body), [13]);
}

#[test]
fn calls_pass_values_and_return_early() {
    let gpu = Gpu::new();
    let callee = ".const .align 4 .u32 factors[2] = {2, 3};
        .func (.param .b32 out) scale(.param .b32 in) {
            .reg .b32 %r<2>; .reg .pred %p;
            ld.param.b32 %r0, [in]; st.param.b32 [out], %r0;
            setp.lt.u32 %p, %r0, 2; @%p ret;
            ld.const.u32 %r1, [factors+4]; mul.lo.u32 %r0, %r0, %r1; st.param.b32 [out], %r0; ret;
        }";
    let call = "{ .param .b32 a; .param .b32 b; st.param.b32 [a], %r0;
        call.uni (b), scale, (a); ld.param.b32 %r0, [b]; }";
    let body = format!("mov.u32 %r0, %t; {call} {call} st.u32 [%mine], %r0;");
    let data = gpu.allocate(16);
    ok(gpu.run(&module(callee, "", &body), 4, data));
    assert_eq!(gpu.download::<u32>(data, 4), [0, 1, 18, 27]);
}

#[test]
fn one_generic_access_reaches_a_different_space_in_each_lane() {
    let body = ".local .b32 own; cvta.local.u64 %d0, own;
        cvt.u64.u32 %d1, %slot; cvta.shared.u64 %d1, %d1;
        st.local.u32 [own], 0; st.shared.u32 [%slot], 0;
        rem.u32 %r1, %t, 3; setp.eq.u32 %p0, %r1, 1; setp.eq.u32 %p1, %r1, 2;
        selp.b64 %d0, %d1, %d0, %p0; selp.b64 %d0, %mine, %d0, %p1; st.u32 [%d0], %t;
        ld.local.u32 %r0, [own]; ld.shared.u32 %r2, [%slot]; ld.global.u32 %r3, [%mine];
        mad.lo.u32 %r0, %r2, 100, %r0; mad.lo.u32 %r0, %r3, 10000, %r0;";
    assert_eq!(Gpu::new().results(32, body), each(32, |t| t * 100u32.pow(t % 3)));
}

#[test]
fn shuffles() {
    let gpu = Gpu::new();
    let shuffle =
        |mode, operands| gpu.results(32, &format!("shfl.sync.{mode}.b32 %r0, %t, {operands}, -1;"));
    assert_eq!(shuffle("down", "3, 31"), each(32, |t| if t < 29 { t + 3 } else { t }));
    assert_eq!(shuffle("up", "3, 0"), each(32, |t| if t >= 3 { t - 3 } else { t }));
    assert_eq!(shuffle("bfly", "5, 31"), each(32, |t| t ^ 5));
    // Segments of 8 lanes.
    assert_eq!(shuffle("idx", "10, 0x181f"), each(32, |t| t / 8 * 8 + 2));
    assert_eq!(shuffle("up", "1, 0x1800"), each(32, |t| if t % 8 == 0 { t } else { t - 1 }));
    let in_range = "shfl.sync.down.b32 %r1|%p0, %t, 1, 31, -1; selp.u32 %r0, 1, 0, %p0;";
    assert_eq!(gpu.results(32, in_range), each(32, |t| u32::from(t < 31)));
    let from_absent = gpu.results(2, "shfl.sync.down.b32 %r0, %t, 1, 31, -1;");
    assert!(from_absent[0] == 1 && f32::from_bits(from_absent[1]).is_nan());
}

#[test]
fn a_shuffle_waits_for_lanes_that_are_further_on_in_the_code() {
    let body = "mov.u32 %r1, %t; setp.ge.u32 %p0, %t, 16; @%p0 bra COLD;
        BACK: shfl.sync.bfly.b32 %r0, %r1, 16, 31, -1; bra END;
        COLD: add.u32 %r1, %r1, 100; bra BACK; END:";
    assert_eq!(Gpu::new().results(32, body), each(32, |t| if t < 16 { t + 116 } else { t - 16 }));
}

#[test]
fn votes_matches_and_reductions() {
    let gpu = Gpu::new();
    let with_odd = |threads, rest: &str| {
        gpu.results(threads, &format!("and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 1; {rest}"))
    };
    let flag = |code: &str| with_odd(4, &format!("{code}; selp.u32 %r0, 1, 0, %p1;"));
    assert_eq!(with_odd(4, "vote.sync.ballot.b32 %r0, !%p0, -1;"), [0b0101; 4]);
    assert_eq!(flag("vote.sync.any.pred %p1, %p0, -1"), [1; 4]);
    assert_eq!(flag("vote.sync.all.pred %p1, %p0, -1"), [0; 4]);
    assert_eq!(flag("selp.b32 %r2, 10, 5, %p0; vote.sync.all.pred %p1, %p0, %r2"), [0, 1, 0, 1]);
    assert_eq!(with_odd(4, "match.any.sync.b32 %r0, %r1, -1;"), [5, 10, 5, 10]);
    assert_eq!(with_odd(4, "match.all.sync.b32 %r0, %r1, -1;"), [0; 4]);
    assert_eq!(with_odd(4, "redux.sync.add.u32 %r0, %t, -1;"), [6; 4]);
    assert_eq!(with_odd(50, "bar.red.popc.u32 %r0, 0, %p0;"), [25; 50]);
    assert_eq!(flag("bar.red.and.pred %p1, 0, %p0"), [0; 4]);
    assert_eq!(with_odd(4, "mov.u32 %r0, %lanemask_lt;"), [0, 1, 3, 7]);
}
