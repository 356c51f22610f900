//! Writing an expression's instructions as the methods of its C++ struct.
//!
//! Value `n` is `vn` in one lane, and `tn` as an array of lanes. Access `n` is `an`, and the packs
//! that it gives are `xn`. The result of a fold along a row is `rn`. No such name may start with
//! `f`, `i`, `u` or `c`, or it could hide a type such as `f32`.

use std::fmt::{Display, Formatter, Result};

use super::{
    Form, Piece,
    interleave::Interleaved,
    print::{Type, fold_name},
    role::Role,
};
use crate::kernel::{Expr, Instr, ReduceOp, Value};

/// A fold's own value, its op and its operand.
type Fold = (Value, ReduceOp, Value);

/// For each value, how many folds must finish, one after another, before it is known.
pub(in crate::cuda) fn phases(expr: &Expr) -> Vec<usize> {
    let mut phases: Vec<usize> = Vec::with_capacity(expr.instrs.len());
    for (instr, _) in &expr.instrs {
        let operands = instr.operands().map(|operand| phases[operand.index()]).max();
        phases.push(operands.unwrap_or(0) + usize::from(matches!(instr, Instr::Fold(..))));
    }
    phases
}

pub(super) fn write_methods(f: &mut Formatter<'_>, piece: &Piece) -> Result {
    let (expr, form) = (&piece.expr, piece.template.form);
    let folds = Vec::from_iter(expr.folds());
    let mut body = Body { f, piece, depth: 1, lanes: "W::LANES", held: Vec::new() };
    match form {
        Form::Plain | Form::Heads | Form::Phases => {
            let heads = if form == Form::Plain { "" } else { ", const Heads& head" };
            let template = (form != Form::Plain).then_some("class Heads");
            body.begin(template, &format!("auto operator()(const W::Site& at{heads})"))?;
            body.evaluate(&expr.results)?;
            if body.stored(Role::Store).is_empty() {
                body.line(format_args!("return {};", together('t', &expr.results)))?;
            }
            body.store(Role::Store)?;
            return body.close();
        }
        Form::Siblings => {
            body.line(format_args!("using Fold = {};", fold_type(expr, &folds)))?;
            body.begin(None, "auto operator()(const W::Site& at)")?;
            body.evaluate(&[operands(&folds), body.stored(Role::Store)].concat())?;
            body.store(Role::Store)?;
            body.line(format_args!("return {};", together('t', &operands(&folds))))?;
        }
        Form::Rows | Form::LoopedRows => {
            body.begin(Some("class Row"), "auto operator()(const Row& row)")?;
            body.rows(&folds)?;
        }
    }
    body.close()?;

    let signature = "void epilogue(const W::Site& at, const Folded (&folded)[LINES])";
    body.begin(Some("class Folded, int LINES"), signature)?;
    body.lanes = "LINES";
    for (i, (value, ..)) in folds.iter().enumerate() {
        body.held[value.index()] = Held::Fold(i);
    }
    body.evaluate(&body.stored(Role::FoldedStore))?;
    body.store(Role::FoldedStore)?;
    body.close()
}

/// What the code so far has made of a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Held {
    Nothing,
    /// The packs of its access.
    Packs,
    /// An array of its lanes.
    Lanes,
    /// One of the results that an epilogue is given.
    Fold(usize),
}

/// The method that is being written.
struct Body<'a, 'f> {
    f: &'a mut Formatter<'f>,
    piece: &'a Piece,
    /// The braces that are open.
    depth: usize,
    /// How many lanes it evaluates.
    lanes: &'static str,
    held: Vec<Held>,
}

impl Body<'_, '_> {
    fn line(&mut self, text: impl Display) -> Result {
        writeln!(self.f, "{:1$}{text}", "", 4 * self.depth)
    }

    fn open(&mut self, text: impl Display) -> Result {
        self.line(format_args!("{text} {{")).inspect(|()| self.depth += 1)
    }

    fn close(&mut self) -> Result {
        self.depth -= 1;
        self.line('}')
    }

    fn begin(&mut self, template: Option<&str>, signature: &str) -> Result {
        self.held = vec![Held::Nothing; self.piece.expr.instrs.len()];
        writeln!(self.f)?;
        template.map_or(Ok(()), |template| self.line(format_args!("template <{template}>")))?;
        self.open(format_args!("INLINE {signature} const"))
    }

    /// Each phase takes the folds whose operands are known by then, and the last makes the stores.
    fn rows(&mut self, folds: &[Fold]) -> Result {
        let expr = &self.piece.expr;
        let phases = phases(expr);
        if self.piece.template.form == Form::Rows {
            self.line("const auto at = row.from(0);")?;
        }
        for phase in 1..=phases.iter().copied().max().unwrap_or(0) {
            let is_due = |(value, ..): &Fold| phases[value.index()] == phase;
            let folds = Vec::from_iter(folds.iter().copied().filter(is_due));
            let operands = operands(&folds);
            self.line(format_args!("Chains<W, {}> chains{phase};", fold_type(expr, &folds)))?;
            self.over_row(|body| {
                body.evaluate(&operands)?;
                body.line(format_args!("chains{phase}.take(at, {});", together('t', &operands)))
            })?;
            self.line(format_args!(
                "const auto folded{phase} = row.template results_of<{phase}>(chains{phase});"
            ))?;
            for (i, (Value(value), ..)) in folds.iter().enumerate() {
                self.line(format_args!("const auto r{value} = nth<{i}>(folded{phase});"))?;
            }
        }
        let stored = self.stored(Role::Store);
        if !stored.is_empty() {
            self.over_row(|body| body.evaluate(&stored).and_then(|()| body.store(Role::Store)))?;
        }
        let results = Vec::from_iter(folds.iter().map(|&(value, ..)| value));
        self.line(format_args!("return {};", together('r', &results)))
    }

    /// Writes statements that must run for each of the thread's rounds.
    fn over_row(&mut self, statements: impl FnOnce(&mut Self) -> Result) -> Result {
        if self.piece.template.form == Form::Rows {
            return statements(self);
        }
        writeln!(self.f, "#pragma unroll 1")?;
        self.open("for (int step = 0; step < row.steps; step += W::PACKS)")?;
        self.line("const auto at = row.from(step);")?;
        statements(self)?;
        self.held.fill(Held::Nothing);
        self.close()
    }

    /// The accesses that have this role.
    fn accesses(&self, role: Role) -> Vec<usize> {
        let members = self.piece.members.iter().filter(|member| member.role == role);
        members.map(|member| member.access.into()).collect()
    }

    /// The results that stores of this kind take.
    fn stored(&self, role: Role) -> Vec<Value> {
        self.accesses(role).into_iter().map(|access| self.piece.expr.results[access]).collect()
    }

    fn store(&mut self, role: Role) -> Result {
        let Piece { expr, interleaved: Interleaved { groups, thread_bytes }, .. } = self.piece;
        let lanes = |access: &usize| format!("t{}.item", expr.results[*access].0);
        for access in self.accesses(role) {
            match groups.iter().find(|group| group.contains(&access)) {
                None => self.line(format_args!("a{access}.store(at, {});", lanes(&access)))?,
                Some(group) if group[0] == access => {
                    let addresses = Vec::from_iter(group.iter().map(|it| format!("a{it}.address")));
                    let [addresses, lanes] =
                        [addresses, group.iter().map(lanes).collect()].map(|it| it.join(", "));
                    self.line(format_args!(
                        "store_interleaved<{thread_bytes}>(at, a{access}, {{{addresses}}}, {{{lanes}}});"
                    ))?;
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// The positions, in order, of `wanted` and of what they are computed from, as far back as what
    /// is held.
    fn needed(&self, wanted: &[Value]) -> Vec<usize> {
        let instrs = &self.piece.expr.instrs;
        let mut needed = vec![false; instrs.len()];
        wanted.iter().for_each(|value| needed[value.index()] = true);
        for position in (0..instrs.len()).rev() {
            if needed[position] && self.is_computed(position) {
                instrs[position].0.operands().for_each(|operand| needed[operand.index()] = true);
            }
        }
        (0..instrs.len()).filter(|&position| needed[position]).collect()
    }

    /// Whether a lane can only get this value from its operands.
    fn is_computed(&self, position: usize) -> bool {
        let (instr, _) = self.piece.expr.instrs[position];
        let has_operands = instr.operands().next().is_some() && !matches!(instr, Instr::Fold(..));
        has_operands && self.held[position] == Held::Nothing
    }

    /// Makes the loads that `wanted` need, and an array of the lanes of each.
    fn evaluate(&mut self, wanted: &[Value]) -> Result {
        let instrs = &self.piece.expr.instrs;
        let mut missing = self.needed(wanted);
        missing.retain(|&position| self.held[position] == Held::Nothing);
        // Every load that waits for nothing goes first.
        for &position in &missing {
            if let Instr::Load(access) | Instr::Position(access) = instrs[position].0 {
                self.line(format_args!("const auto x{access} = a{access}.load(at);"))?;
                self.held[position] = Held::Packs;
            }
        }
        for &position in &missing {
            let Instr::Gather(access, index) = instrs[position].0 else { continue };
            let indices = match instrs[index.index()].0 {
                Instr::Load(source) => format!("x{source}"),
                _ => self.compute(&[index]).map(|()| format!("t{}", index.0))?,
            };
            self.line(format_args!("const auto x{access} = a{access}.load(at, {indices});"))?;
            self.held[position] = Held::Packs;
        }
        self.compute(wanted)
    }

    /// One loop over the lanes, which fills arrays with `wanted` and with whatever else it computes
    /// that a later instruction or a store reads.
    fn compute(&mut self, wanted: &[Value]) -> Result {
        let Expr { instrs, results } = &self.piece.expr;
        let mut wanted = wanted.to_vec();
        wanted.retain(|value| self.held[value.index()] != Held::Lanes);
        if wanted.is_empty() {
            return Ok(());
        }
        let needed = self.needed(&wanted);
        let others = (0..instrs.len()).filter(|position| needed.binary_search(position).is_err());
        let read_later = others.flat_map(|it| instrs[it].0.operands()).chain(results.clone());
        let read_later = Vec::from_iter(read_later.map(Value::index));
        let mut kept = needed.clone();
        kept.retain(|&position| {
            wanted.contains(&Value(position as u16))
                || (self.is_computed(position) && read_later.contains(&position))
        });

        for &position in &kept {
            self.line(format_args!("Items<{}, W::LANES> t{position};", Type(instrs[position].1)))?;
        }
        let lanes = self.lanes;
        self.open(format_args!("UNROLLED(k, {lanes})"))?;
        for position in needed {
            let (dtype, value) = (Type(instrs[position].1), self.in_lane(position));
            self.line(format_args!("const {dtype} v{position} = {value};"))?;
        }
        for position in kept {
            self.line(format_args!("t{position}.item[k] = v{position};"))?;
            self.held[position] = Held::Lanes;
        }
        self.close()
    }

    /// The C++ expression for a value in lane `k`.
    fn in_lane(&self, position: usize) -> String {
        let (instr, dtype) = self.piece.expr.instrs[position];
        match (self.held[position], instr) {
            (Held::Lanes, _) => format!("t{position}[k]"),
            (Held::Fold(i), _) => format!("nth<{i}>(folded[k])"),
            (_, Instr::Fold(..) | Instr::Transform(..)) => format!("r{position}"),
            (_, Instr::Load(access) | Instr::Position(access) | Instr::Gather(access, _)) => {
                format!("x{access}[k]")
            }
            (_, Instr::Scalar(scalar)) => format!("s{scalar}.get()"),
            (_, Instr::Head(head)) => format!("head[{head}][k]"),
            (_, Instr::Cast(a)) => format!("cast<{}>({a})", Type(dtype)),
            (_, Instr::Unary(op, a)) => format!("{}({a})", Function(op.name())),
            (_, Instr::Binary(op, a, b)) => format!("{}({a}, {b})", Function(op.name())),
            (_, Instr::Select(a, b, c)) => format!("{a} ? {b} : {c}"),
            (_, Instr::Philox(half, a, b, c)) => format!("philox<{half}>({a}, {b}, {c})"),
        }
    }
}

/// An operation's name in `elementwise.cuh`.
struct Function(&'static str);

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let keyword = matches!(self.0, "not" | "bitand" | "bitor");
        write!(f, "op::{}{}", self.0, if keyword { "_" } else { "" })
    }
}

fn operands(folds: &[Fold]) -> Vec<Value> {
    folds.iter().map(|&(.., operand)| operand).collect()
}

/// The variables that have this prefix and the numbers of these values, as one C++ value.
fn together(prefix: char, values: &[Value]) -> String {
    let names = Vec::from_iter(values.iter().map(|Value(value)| format!("{prefix}{value}")));
    format!("together({})", names.join(", "))
}

/// The C++ type of the state of some folds.
fn fold_type(expr: &Expr, folds: &[Fold]) -> String {
    let types = folds.iter().rev().map(|&(_, op, operand)| {
        let dtype = expr.dtype(operand);
        format!("{}<{}, W::Index>", fold_name(op, dtype), Type(dtype))
    });
    types.reduce(|rest, first| format!("Siblings<{first}, {rest}>")).expect("a reduction has folds")
}
