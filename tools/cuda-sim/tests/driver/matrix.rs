//! `mma.sync`: its arithmetic and its refusals. `cute.rs` checks the fragment layouts.

use crate::faults::{FAILED, twins};
use crate::gpu::{Gpu, assert_refused, kernel, ok};
use cuda_sim::Status;

/// `%d0` to `%d3` become the product of matrices full of `%d4` and `%d5`, plus `%d6`.
fn mma(m: usize, k: usize) -> String {
    let results = ["%d0", "%d1", "%d2", "%d3"][..m / 4].join(",");
    let [a, b, c] = [("%d4", m * k / 32), ("%d5", k / 4), ("%d6", m / 4)]
        .map(|(register, count)| vec![register; count].join(","));
    format!(
        "mma.sync.aligned.m{m}n8k{k}.row.col.f64.f64.f64.f64 {{{results}}},{{{a}}},{{{b}}},{{{c}}};"
    )
}

pub const SHAPES: [(usize, usize); 4] = [(8, 4), (16, 4), (16, 8), (16, 16)];

#[test]
fn each_step_of_a_sum_is_fused() {
    let gpu = Gpu::new();
    let (a, b, c) = (0.1f64, 10.0f64, -1.0f64);
    for (m, k) in SHAPES {
        // Cancelling at the last step leaves only what fusing keeps.
        let c = c * k as f64;
        let [x, y, z] = [a, b, c].map(f64::to_bits);
        let body = format!(
            "mov.b64 %d4, {x}; mov.b64 %d5, {y}; mov.b64 %d6, {z}; {}
             mad.wide.u32 %d7, %t, 8, %data; st.global.f64 [%d7], %d1;",
            mma(m, k)
        );
        let data = gpu.allocate(256);
        ok(gpu.run(&kernel(&body), 32, data));
        let expected = (0..k).fold(c, |sum, _| a.mul_add(b, sum));
        assert_ne!(expected, 0.0);
        assert_eq!(gpu.download::<f64>(data, 32), [expected; 32]);
    }
}

#[test]
fn a_whole_warp_must_take_part() {
    let mma = mma(8, 4);
    for absence in ["@%p0 exit;", "@!%p0"] {
        let body = format!("setp.ge.u32 %p0, %t, ?; {absence} {mma}");
        twins(&body, ["32", "40"], FAILED, "mma needs a whole warp");
    }
    let gpu = Gpu::new();
    assert_refused(gpu.run(&kernel(&mma), 48, 0), FAILED, "mma needs a whole warp");
}

#[test]
fn shapes_that_the_target_lacks_are_refused() {
    let gpu = Gpu::new();
    let refused = |ptx: &str, words: &str| {
        assert_refused(gpu.try_load(ptx).unwrap_err(), Status::INVALID_PTX, words);
    };
    for (m, k) in SHAPES {
        let (first, earlier) = if m == 8 { ("sm_80", "sm_75") } else { ("sm_90", "sm_89") };
        let ptx = kernel(&mma(m, k));
        gpu.load(&ptx.replace("sm_90", first));
        refused(&ptx.replace("sm_90", earlier), &format!("needs {first}"));
        refused(&ptx.replace("row.col", "col.row"), "unknown instruction");
        refused(&ptx.replace("{%d5", "{%d5,%d5"), "unknown instruction");
    }
}
