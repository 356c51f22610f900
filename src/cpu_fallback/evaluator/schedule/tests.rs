use super::*;
use crate::{
    cpu_fallback::evaluator::Programs,
    dtype::DType,
    kernel::{BinaryOp, UnaryOp, testing::Sketch},
};

/// For an expression whose accesses are all dense vectors.
fn signature(expr: &Expr) -> Signature {
    let mut sketch = Sketch::new(&[1000], 40);
    sketch.expr = expr.clone();
    Signature::of_prologue(&sketch)
}

fn sum_of_terms(op: UnaryOp) -> Expr {
    let mut expr = Expr::default();
    let mut sum = expr.push(Instr::Load(1), DType::F32);
    for access in 2..40 {
        let load = expr.push(Instr::Load(access), DType::F32);
        let term = expr.unary(op, load);
        sum = expr.binary(BinaryOp::Add, sum, term);
    }
    expr.results.push(sum);
    expr
}

#[test]
fn a_long_sum_needs_few_registers() {
    let expr = sum_of_terms(UnaryOp::Sin);
    assert_eq!(compile(&expr, &signature(&expr), None).first_spare, 3);
    assert!(compile(&expr, &signature(&expr), jit::Target::best()).first_spare <= MAX_HELD + 3);
}

#[test]
fn an_expression_counts_as_compiled_once() {
    let (expr, programs) = (sum_of_terms(UnaryOp::Square), Programs::new(jit::Target::best()));
    let mut other = signature(&expr);
    other.allow_streaming();
    let compiler = programs.compiler();
    let [first, second, third] =
        [signature(&expr), other, signature(&expr)].map(|it| compiler.compile(&expr, it));
    assert_eq!(compiler.compiles(), 1);
    assert!(std::ptr::eq(&*first, &*third) && !std::ptr::eq(&*first, &*second));
}

#[test]
fn cheap_arithmetic_is_one_step_wherever_code_can_be_generated() {
    let expr = sum_of_terms(UnaryOp::Square);
    let steps = compile(&expr, &signature(&expr), jit::Target::best()).steps.len();
    assert_eq!(steps, if jit::Target::best().is_some() { 1 } else { expr.instrs.len() });
}

#[test]
fn both_halves_of_a_philox_block_take_one_step() {
    let mut expr = Expr::default();
    let [a, b, c] = [2, 3, 4].map(|access| expr.push(Instr::Load(access), DType::U64));
    expr.results =
        [1, 0].map(|half| expr.push(Instr::Philox(half, a, b, c), DType::U64))[..].into();
    let program = compile(&expr, &signature(&expr), None);
    assert_eq!((program.steps.len(), program.results), (4, vec![3, 4]));
}
