//! The rig notices what it is meant to.

use super::*;
use crate::kernel::testing::samples;

#[test]
#[should_panic(expected = "it wrote outside a buffer")]
fn a_store_past_the_end_is_noticed() {
    // The fourth element lands on the guard.
    let copy = samples::part(&[4], &[1], 0, DType::F32);
    CPUS[0].run_on_bytes(&copy, &[vec![0; 12], vec![0; 16]], &[]);
}

#[test]
#[should_panic(expected = "element 1 is Integer(9007199254740992), not Integer(9007199254740993)")]
fn a_difference_in_the_last_bit_of_a_wide_integer_is_noticed() {
    let mut case = Case::new(shape(&[2]), 1);
    let value = case.load(case.kernel.dense(), &[0i64, 1 << 53]);
    let found = case.check(&[value]);
    case.buffers[1][8] = 1;
    CPUS[0].assert_outputs(&case.kernel, &found.0, &case.expected().0);
}
