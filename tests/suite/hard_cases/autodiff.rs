//! Faults of derivatives.

use arrayfuse::{Array, Complex32, DType, autodiff::vjp, f16};

use super::indices;
use crate::support::{assert_values, both_ways, derivative, derivatives, floats};

const NAN: f32 = f32::NAN;

#[test]
fn nan_through_select() {
    both_ways(|step| {
        let x = floats([-1., 0., 4.]);
        let mask = step(x.greater(0));
        let root = |x: &Array| Ok(step(mask.select(step(x.sqrt()), 0.0)));
        assert_values(derivative(x.clone(), root), &[NAN, NAN, 0.25]);
        assert_values(derivative(x, |x| root(&step(mask.select(x, 1.0)))), &[0f32, 0., 0.25]);
        Ok(())
    });
}

#[test]
fn cotangents_are_not_summed() {
    both_ways(|step| {
        let factors = [Array::from([[1f32], [2.]]), floats([10., 20., 30.])];
        let [da, db] = derivatives(factors, |[a, b]| Ok(step(a * b)));
        assert_eq!((da, db), (Array::from([[60f32], [60.]]), floats([3., 3., 3.])));
        let picked = |x: &Array| x.gather(&indices([0, 0, -1]), 0).map(step);
        assert_values(derivative(floats([1., 2., 3.]), picked), &[2f32, 0., 1.]);
        let [dx, dv] = derivatives([floats([1., 2.]), floats([3., 4.])], |[x, v]| {
            Ok(step(step(x.scatter(&indices([0, 0]), v, 0)?) * floats([10., 20.])))
        });
        assert_eq!((dx, dv), (floats([0., 20.]), floats([0., 10.])));
        Ok(())
    });
}

#[test]
fn kinks_and_tails() {
    both_ways(|step| {
        let at = |x: f32, function: fn(&Array) -> Array| {
            derivative(floats([x]), |x| Ok(step(function(x)))).item::<f32>()
        };
        assert_eq!(at(0., Array::relu)?, 0.);
        assert_eq!(at(0., Array::sqrt)?, f32::INFINITY);
        assert_eq!(at(0., Array::abs)?, 0.);
        assert_eq!(at(0., |x| x.hypot(x))?, 0.);
        assert_eq!(at(-200., Array::sigmoid)?, 0.);
        for dtype in [DType::F32, DType::F64, DType::C32] {
            let zeros = step(floats([0., 0.]).cast(dtype));
            assert_eq!(derivative(zeros.clone(), |x| x.norm(..).map(step)), zeros);
        }
        Ok(())
    });
}

#[test]
fn powers_at_0_and_below() {
    both_ways(|step| {
        let points = [floats([0., 0., -2.]), floats([2., 1., 2.])];
        let [dx, dy] = derivatives(points, |[x, y]| Ok(step(x.pow(y))));
        assert_values(dx, &[0f32, 1., -4.]);
        assert_values(dy, &[0., 0., NAN]);
        let bases = floats([0., 1e-40, NAN, f32::INFINITY]);
        assert_values(derivative(bases, |x| Ok(step(x.pow(0.0)))), &[0f32; 4]);
        let x = floats([0.]).require_grad();
        let mut y = step(x.pow(3.0));
        for _ in 0..3 {
            y = step(vjp(&y, &y.ones_like(), &[&x])?.remove(0));
        }
        assert_values(y, &[6f32]);
        Ok(())
    });
}

#[test]
fn ties_and_zeros() {
    both_ways(|step| {
        assert_values(derivative(floats([1., 3., 3.]), |x| x.max(..).map(step)), &[0f32, 0.5, 0.5]);
        assert_values(derivative(floats([0.]), |x| Ok(step(x.maximum(0.0)))), &[0.5f32]);
        let running_max = derivative(floats([3., 1., 3., 4.]), |x| x.cummax(0).map(step));
        assert_values(running_max, &[2.5f32, 0., 0.5, 1.]);
        let product = |x: &Array| x.prod(..).map(step);
        assert_values(derivative(floats([2., 0., 3.]), product), &[0f32, 6., 0.]);
        assert_values(derivative(floats([0., 0., 3.]), product), &[0f32, 0., 0.]);
        let running_product = derivative(floats([2., 0., 3.]), |x| x.cumprod(0).map(step));
        assert_values(running_product, &[1f32, 8., 0.]);
        Ok(())
    });
}

#[test]
fn a_wrong_adjoint() {
    both_ways(|step| {
        let z = Array::from([Complex32::new(3., 4.)]);
        let dz = derivative(z, |z| Ok(step(step(z.abs()).square())));
        assert_values(dz, &[Complex32::new(6., 8.)]);
        let weights = floats([1., 2., 3., 4.]);
        let weighted = |x: &Array| Ok(step(step(x.gradient(0)?) * &weights));
        assert_values(derivative(weights.clone(), weighted), &[-2f32, -0.5, -3., 5.5]);
        let widened = |x: &Array| Ok(step(step(x.cast(DType::F64)) * Array::from([2f64, 3.])));
        assert_values(derivative(floats([1., 1.]), widened), &[2f32, 3.]);
        Ok(())
    });
}

#[test]
fn the_wrong_side_of_a_branch_cut() {
    /// A function, and the point that lies so far along its cut and so far off it.
    type Cut = (fn(&Array) -> Array, fn(f32, f32) -> Complex32);
    let along = |x: f32, off: f32| Complex32::new(x, off);
    let across = |y: f32, off: f32| Complex32::new(off, y);
    let cuts: [Cut; 4] =
        [(Array::asin, along), (Array::acos, along), (Array::acosh, along), (Array::asinh, across)];
    both_ways(|step| {
        for (function, point) in cuts {
            let [on, beside] = [0.0, 1e-9].map(|off: f32| {
                let z = [2., -2., 1e30].map(|at| [point(at, off), point(at, -off)]);
                derivative(Array::from(z), |z| Ok(step(function(z))))
            });
            let (on, beside) = (on.to_vec::<Complex32>()?, beside.to_vec::<Complex32>()?);
            let is_near = |(a, b): (&Complex32, &Complex32)| (a - b).norm() < 1e-6 * b.norm();
            assert!(on.iter().zip(&beside).all(is_near), "{on:?} against {beside:?}");
        }
        Ok(())
    });
}

#[test]
fn a_step_of_a_rule_overflows() {
    both_ways(|step| {
        let x = step(floats([300.]).cast(DType::F16));
        let slope = derivative(x, |x| Ok(step(x.atan())));
        assert_values(slope, &[f16::from_f32(1. / 90_001.)]);
        let factors = derivative(floats([1e30, 1e30, 2., 0.]), |x| x.prod(..).map(step));
        assert_values(factors, &[0., 0., 0., f32::INFINITY]);
        Ok(())
    });
}

#[test]
fn a_point_at_infinity_has_a_direction() {
    let point = || [floats([f32::NEG_INFINITY, 3.]), floats([4., f32::INFINITY])];
    let [by_a, by_b] = derivatives(point(), |[a, b]| Ok(a.hypot(b)));
    assert_eq!((by_a, by_b), (floats([-1., 0.]), floats([0., 1.])));
    let [by_a, by_b] = derivatives(point(), |[a, b]| Ok(a.atan2(b)));
    assert_eq!((by_a, by_b), (floats([0., 0.]), floats([0., 0.])));
}
