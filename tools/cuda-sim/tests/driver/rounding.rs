//! Every rounding mode, against worked values and against the host's arithmetic.

use crate::gpu::{Gpu, kernel, ok};
use crate::instructions::check;

#[test]
fn worked_values() {
    check(
        "add.rz.f32 %r0, 0.5, 0.5 => 3f800000
        add.rp.f32 %r0, 1.0, 0f00000001 => 3f800001
        sub.rz.f64 %d0, 1.0, 0d0000000000000001 => 3fefffffffffffff
        sub.rm.f32 %r0, 1.0, 1.0 => 80000000
        sub.rp.f32 %r0, 1.0, 1.0 => 0
        mul.rz.f32 %r0, 0f7F7FFFFF, 2.0 => 7f7fffff
        mul.rp.f32 %r0, 0f7F7FFFFF, 2.0 => 7f800000
        mul.rp.f64 %d0, 0d0000000000000001, 0d0000000000000001 => 1
        div.rm.f32 %r0, -1.0, 0.0 => ff800000
        sqrt.rp.f64 %d0, 9.0 => 4008000000000000
        cvt.rn.f32.u64 %r0, -1 => 5f800000
        cvt.rz.f32.u64 %r0, -1 => 5f7fffff
        cvt.rm.f32.s32 %r0, -16777217 => cb800001
        cvt.rn.f16.f32 %h0, 65519.0 => 7bff
        cvt.rn.f16.f32 %h0, 65520.0 => 7c00
        cvt.rn.f16.f32 %h0, 0f33000000 => 0
        cvt.rn.f16.f32 %h0, 0f33000001 => 1
        cvt.rn.f16.f64 %h0, 0d3FF0020000000000 => 3c00
        cvt.rn.f16.f64 %h0, 0d3FF0020000000001 => 3c01
        cvt.rn.f16.s32 %h0, 2051 => 6802
        cvt.rn.bf16.f32 %h0, 0f3F818000 => 3f82
        cvt.rn.bf16.f32 %h0, 0f7FC00000 => 7fff",
    );
}

type Nearest = fn(f64, f64) -> f64;

/// The sign of the exact result minus the nearest one, which an error-free transformation gives.
type Residual = fn(f64, f64, f64) -> f64;

#[test]
fn directed_results_lie_on_the_right_side_of_the_exact_one() {
    const COUNT: usize = 1024;
    let gpu = Gpu::new();
    let mut seed = 1u64;
    // Moderate exponents keep residuals exact, and short significands make some results exact too.
    let mut random = || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let significand = (seed as i64 >> (11 + seed % 50)) | 1;
        significand as f64 * 2f64.powi((seed >> 20) as i32 % 40)
    };
    let cases: [(&str, &str, Nearest, Residual); 5] = [
        ("add", "%d1, %d2", |a, b| a + b, |a, b, sum| (a - (sum - (sum - a))) + (b - (sum - a))),
        ("mul", "%d1, %d2", |a, b| a * b, |a, b, product| a.mul_add(b, -product)),
        ("fma", "%d1, %d2, 0.0", |a, b| a * b, |a, b, product| a.mul_add(b, -product)),
        ("div", "%d1, %d2", |a, b| a / b, |a, b, quotient| (-quotient).mul_add(b, a) / b),
        ("sqrt", "%d1", |a, _| a.sqrt(), |a, _, root| (-root).mul_add(root, a)),
    ];
    for (name, operands, nearest, residual) in cases {
        for mode in ["rn", "rz", "rm", "rp"] {
            let pairs: Vec<_> = (0..COUNT).map(|_| [random().abs(), random()]).collect();
            let body = format!(
                "mad.wide.u32 %d0, %t, 16, %data; ld.v2.f64 {{%d1, %d2}}, [%d0];
                 {name}.{mode}.f64 %d3, {operands}; st.f64 [%d0], %d3;"
            );
            let data = gpu.upload(&pairs);
            ok(gpu.run(&kernel(&body), COUNT as u32, data));
            for ([a, b], [found, _]) in pairs.into_iter().zip(gpu.download::<[f64; 2]>(data, COUNT))
            {
                let near = nearest(a, b);
                let excess = residual(a, b, near);
                let expected = match (mode, near > 0.0) {
                    ("rm", _) | ("rz", true) if excess < 0.0 => near.next_down(),
                    ("rp", _) | ("rz", false) if excess > 0.0 => near.next_up(),
                    _ => near,
                };
                assert_eq!(found, expected, "{name}.{mode} of {a:e} and {b:e}");
            }
        }
    }
}
