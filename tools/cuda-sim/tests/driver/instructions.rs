//! Worked values for single instructions.

use crate::gpu::{Gpu, kernel, ok};

/// Each row is some PTX, `=>`, and the hex value left in the first register that its last
/// instruction names.
#[track_caller]
pub fn check(table: &str) {
    let gpu = Gpu::new();
    let mut wrong = Vec::new();
    for row in table.lines().map(str::trim).filter(|row| !row.is_empty()) {
        let (code, expected) = row.split_once(" => ").unwrap();
        let last = code.rsplit(';').next().unwrap();
        let result = &last[last.find('%').unwrap()..][..3];
        let store = match &result[..2] {
            "%p" => format!("selp.u32 %r0, 1, 0, {result}; st.u32 [%data], %r0;"),
            "%h" => format!("st.u16 [%data], {result};"),
            "%r" => format!("st.u32 [%data], {result};"),
            _ => format!("st.u64 [%data], {result};"),
        };
        let data = gpu.upload(&[0u64]);
        ok(gpu.run(&kernel(&format!("{code}; {store}")), 1, data));
        let found = format!("{:x}", gpu.download::<u64>(data, 1)[0]);
        if found != expected {
            wrong.push(format!("{row}, not {found}"));
        }
    }
    assert!(wrong.is_empty(), "expected {wrong:#?}");
}

#[test]
fn integer_arithmetic() {
    check(
        "add.u16 %h0, 0xffff, 2 => 1
        add.u32 %r1, -1, 2; cvt.u64.u32 %d0, %r1 => 1
        add.sat.s32 %r0, 0x7fffffff, 1 => 7fffffff
        sub.sat.s32 %r0, -2, 0x7fffffff => 80000000
        mul.wide.s32 %d0, -2, 3 => fffffffffffffffa
        mul.wide.u32 %d0, -2, 3 => 2fffffffa
        mul.wide.s16 %r0, 0x8000, 2 => ffff0000
        mul.hi.s32 %r0, -2, 3 => ffffffff
        mul.hi.u32 %r0, -1, -1 => fffffffe
        mul.hi.u64 %d0, -1, -1 => fffffffffffffffe
        mul.hi.s64 %d0, -1, -1 => 0
        mad.hi.u32 %r0, -2, 3, 5 => 7
        mul24.lo.s32 %r0, 0xffffff, 2 => fffffffe
        div.s32 %r0, -7, 2 => fffffffd
        div.u16 %h0, -7, 2 => 7ffc
        div.s64 %d0, 0x8000000000000000, -1 => 8000000000000000
        div.u32 %r0, 5, 0 => ffffffff
        rem.s32 %r0, -7, 2 => ffffffff
        rem.u64 %d0, -1, 10 => 5
        abs.s16 %h0, -5 => 5
        neg.s32 %r0, 5 => fffffffb
        min.s32 %r0, -1, 1 => ffffffff
        min.u32 %r0, -1, 1 => 1
        max.s64 %d0, -1, 1 => 1
        sad.s32 %r0, -3, 4, 1 => 8
        dp4a.s32.u32 %r0, 0x010203ff, 0x01010180, 200 => 4e
        dp2a.hi.u32.s32 %r0, 0x01000002, 0x01ff0000, 0 => fe
        add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 0 => 6
        add.cc.u64 %d1, -1, 1; addc.cc.u64 %d1, -1, 0; addc.u64 %d0, 0, 0 => 1
        sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 1 => 3
        mad.lo.cc.u32 %r1, -1, 2, 2; madc.hi.u32 %r0, -1, 2, 0 => 2",
    );
}

#[test]
fn bits() {
    check(
        "shl.b32 %r0, 1, 32 => 0
        shl.b64 %d0, 1, 64 => 0
        shr.u32 %r0, -1, 4 => fffffff
        shr.s32 %r0, 0x80000000, 99 => ffffffff
        shr.s16 %h0, 0x8000, 4 => f800
        shf.l.wrap.b32 %r0, 0xa0000000, 1, 36 => 1a
        shf.l.clamp.b32 %r0, 7, 1, 36 => 7
        shf.r.wrap.b32 %r0, 0x10, 0xb, 4 => b0000001
        popc.b32 %r0, -1 => 20
        clz.b32 %r0, 0 => 20
        clz.b64 %r0, 1 => 3f
        brev.b32 %r0, 6 => 60000000
        bfind.u32 %r0, 0 => ffffffff
        bfind.s32 %r0, -9 => 3
        bfind.shiftamt.u64 %r0, 8 => 3c
        bfe.u32 %r0, 0xabcd, 4, 8 => bc
        bfe.s32 %r0, 0xabcd, 4, 8 => ffffffbc
        bfe.s32 %r0, 0x80000000, 28, 8 => fffffff8
        bfe.s32 %r0, -1, 4, 0 => 0
        bfi.b32 %r0, 0xf12, 0xaaaa, 4, 8 => a12a
        prmt.b32 %r0, 0x33221100, 0x87665544, 0xf714 => ff871144
        lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x6a => 6a
        cnot.b32 %r0, 0 => 1
        mov.b64 %d0, {1, -1} => ffffffff00000001
        mov.b64 %d0, {1, 2, 3, 4} => 4000300020001
        mov.b32 {_, %h1}, 0x12345678 => 1234",
    );
}

#[test]
fn comparisons() {
    check(
        "setp.lt.s32 %p0, -1, 0 => 1
        setp.lt.u32 %p0, -1, 0 => 0
        setp.hs.u64 %p0, -1, 0 => 1
        setp.eq.b16 %p0, 0x10001, 1 => 1
        setp.eq.f32 %p0, 0f80000000, 0f00000000 => 1
        setp.ne.f32 %p0, 0f7FC00000, 1.0 => 0
        setp.neu.f32 %p0, 0f7FC00000, 1.0 => 1
        setp.geu.f64 %p0, 0.5, 1.0 => 0
        setp.nan.f64 %p0, 0d7FF8000000000000, 1.0 => 1
        setp.gt.ftz.f32 %p0, 0f00000001, 0.0 => 0
        setp.eq.u32 %p1|%p2, 1, 2; not.pred %p0, %p2 => 0
        setp.eq.u32 %p1, 1, 1; setp.eq.and.u32 %p0, 1, 1, !%p1 => 0
        set.lt.u32.f32 %r0, 1.0, 2.0 => ffffffff
        set.lt.f32.s32 %r0, 1, 2 => 3f800000
        testp.subnormal.f32 %p0, 0f80000001 => 1
        testp.finite.f64 %p0, 0dFFF0000000000000 => 0",
    );
}

#[test]
fn floating_point() {
    check(
        "fma.rn.f32 %r0, 0f3F800001, 0f3F800001, 0fBF800002 => 28800000
        sub.f32 %r0, 0f7F800000, 0f7F800000 => 7fffffff
        add.ftz.f32 %r0, 0f00000001, 0f00800000 => 800000
        mul.ftz.f32 %r0, 0f80800000, 0.5 => 80000000
        add.sat.f32 %r0, 0.75, 0.75 => 3f800000
        add.f16 %h0, 0x3c00, 0x3c00 => 4000
        min.f32 %r0, 0f7FC00000, 2.0 => 40000000
        min.NaN.f32 %r0, 0f7FC00000, 2.0 => 7fffffff
        min.f32 %r0, 0f00000000, 0f80000000 => 80000000
        max.f64 %d0, -1.0, -2.0 => bff0000000000000
        copysign.f32 %r0, -1.0, 2.0 => c0000000
        abs.f64 %d0, -2.0 => 4000000000000000
        ex2.approx.ftz.f32 %r0, 3.0 => 41000000
        lg2.approx.f32 %r0, 8.0 => 40400000
        rsqrt.approx.f32 %r0, 4.0 => 3f000000
        rcp.approx.ftz.f64 %d0, 3.0 => 3fd5555500000000",
    );
}

#[test]
fn conversions() {
    check(
        "cvt.s32.s8 %r0, 0x180 => ffffff80
        cvt.u8.u32 %h0, 0x1ff => ff
        cvt.sat.u8.s32 %h0, -5 => 0
        cvt.sat.s16.u64 %h0, -1 => 7fff
        cvt.rni.s32.f32 %r0, 2.5 => 2
        cvt.rmi.s32.f64 %r0, -0.5 => ffffffff
        cvt.rzi.s32.f32 %r0, 0f7F800000 => 7fffffff
        cvt.rzi.u32.f32 %r0, -1.0 => 0
        cvt.rzi.s8.f32 %h0, -300.0 => ff80
        cvt.rzi.u64.f64 %d0, 0d43F0000000000000 => ffffffffffffffff
        cvt.rzi.s32.f32 %r0, 0f7FC00000 => 0
        cvt.rzi.s32.f64 %r0, 0d7FF8000000000000 => 80000000
        cvt.rzi.u64.f32 %d0, 0f7FC00000 => 8000000000000000
        cvt.rpi.f32.f32 %r0, -0.5 => 80000000
        cvt.sat.f32.f32 %r0, 0f7FC00000 => 0
        cvt.f32.f16 %r0, 1 => 33800000
        cvt.f32.f16 %r0, 0xfc00 => ff800000
        cvt.f64.bf16 %d0, 0x3fc0 => 3ff8000000000000
        cvt.rn.f16x2.f32 %r0, 1.0, 2.0 => 3c004000",
    );
}

#[test]
fn loads_and_atomics() {
    check(
        "st.u8 [%data], 0x80; ld.s8 %r0, [%data] => ffffff80
        st.u16 [%data], 0x8180; ld.global.nc.L1::no_allocate.L2::128B.v2.u8 {_, %h1}, [%data] => 81
        st.u32 [%data], 5; atom.add.u32 %r0, [%data], 2 => 5
        st.u32 [%data], 5; red.relaxed.gpu.global.min.s32 [%data], -2; ld.u32 %r0, [%data] => fffffffe
        st.u32 [%data], 5; atom.cas.b32 _, [%data], 5, 9; ld.u32 %r0, [%data] => 9
        st.u32 [%data], 5; atom.cas.b32 _, [%data], 4, 9; ld.u32 %r0, [%data] => 5
        st.u32 [%data], 5; red.inc.u32 [%data], 5; ld.u32 %r0, [%data] => 0
        red.dec.u32 [%data], 5; membar.gl; ld.u32 %r0, [%data] => 5
        red.add.f64 [%data], 1.5; fence.acq_rel.gpu; ld.u64 %d0, [%data] => 3ff8000000000000
        cvta.shared.u64 %d1, tile; isspacep.shared %p0, %d1 => 1
        createpolicy.fractional.L2::evict_last.b64 %d1; ld.L2::cache_hint.u32 %r0, [%data], %d1 => 0
        isspacep.shared %p0, %data => 0",
    );
}
