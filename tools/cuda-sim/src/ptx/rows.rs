//! Lets short-lived registers share storage.
//!
//! A compiler names a new register for every result, so an unrolled loop has thousands. Sharing
//! keeps a warp's registers in the host's first-level cache.

use super::link::Linked;
use super::syntax::{Instruction, Operand};

#[derive(Clone, Copy)]
struct Life {
    last_use: usize,
    /// Set before it is read, and never mentioned again after the next label.
    is_temporary: bool,
    last_label: usize,
    row: Option<usize>,
}

/// Renumbers the registers of `linked`.
pub(super) fn share(linked: &mut Linked) {
    let mut lives = lives(linked);
    let (mut rows, mut free) = (0, Vec::new());
    for (at, instruction) in linked.code.iter_mut().enumerate() {
        let mut dying = Vec::new();
        registers(instruction, |register, _| {
            let Some(life) = &mut lives[*register] else { return };
            *register = *life.row.get_or_insert_with(|| {
                let spare = if life.is_temporary { free.pop() } else { None };
                spare.unwrap_or_else(|| {
                    rows += 1;
                    rows - 1
                })
            });
            if life.is_temporary && life.last_use == at && !dying.contains(register) {
                dying.push(*register);
            }
        });
        free.append(&mut dying);
    }
    linked.registers = rows;
}

fn lives(linked: &mut Linked) -> Vec<Option<Life>> {
    let mut is_labelled = vec![false; linked.code.len()];
    linked.labels.iter().for_each(|&at| is_labelled[at] = true);
    let mut lives = vec![None; linked.registers];
    let mut last_label = 0;
    for (at, instruction) in linked.code.iter_mut().enumerate() {
        if is_labelled[at] {
            last_label = at;
        }
        registers(instruction, |register, is_set| {
            let born = Life { last_use: at, is_temporary: is_set, last_label, row: None };
            let life = lives[*register].get_or_insert(born);
            life.last_use = at;
            life.is_temporary &= life.last_label == last_label;
        });
    }
    lives
}

/// Visits the registers read, then those written, telling whether each is set unconditionally.
fn registers(instruction: &mut Instruction, mut visit: impl FnMut(&mut usize, bool)) {
    let Instruction { guard, operands, .. } = instruction;
    let is_guarded = guard.is_some();
    let numbered = operands.iter_mut().enumerate().rev();
    for (position, operand) in guard.iter_mut().map(|guard| (1, guard)).chain(numbered) {
        let is_set = position == 0 && !is_guarded && !matches!(operand, Operand::Address(..));
        operand.leaves(&mut |leaf| {
            if let Operand::Register(register) = leaf {
                visit(register, is_set);
            }
        });
    }
}
