//! Writing a variant as C++.

use std::fmt::{Display, Formatter, Result};

use super::{Constant, Piece, Variant, Walk, body};
use crate::{
    dtype::{DType, Kind},
    kernel::{Instr, ReduceOp},
};

/// A dtype's name in `types.cuh`.
pub(super) struct Type(pub DType);

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(&self.0.to_string().to_lowercase())
    }
}

/// A fold's name in `fold.cuh`.
pub(in crate::cuda) fn fold_name(op: ReduceOp, dtype: DType) -> &'static str {
    match op {
        ReduceOp::Sum => "Sum",
        ReduceOp::WideSum => "WideSum",
        ReduceOp::Mean => "Mean",
        ReduceOp::Prod if dtype.kind() >= Kind::Float => "ScaledProd",
        ReduceOp::Prod => "Prod",
        ReduceOp::Min => "Min",
        ReduceOp::Max => "Max",
        ReduceOp::ArgMin => "ArgMin",
        ReduceOp::ArgMax => "ArgMax",
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match *self {
            Self::Number(number) => number.fmt(f),
            Self::Type(dtype) => Type(dtype).fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

impl Display for Walk {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Self { index, rank, width, packs, packing, .. } = self;
        write!(f, "Walk<{}, {rank}, {width}, {packs}, {packing:?}>", Type(index.dtype()))
    }
}

impl Display for Variant {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        if let Some(schedule) = &self.schedule {
            return schedule.write(f, self);
        }
        if self.has_phases() {
            return self.write_phases(f);
        }
        let Some(piece) = self.only_piece() else { return self.write_pieces(f) };
        piece.write_struct(f, "Expr")?;
        self.write_signature(f, &format!("Params<{}, Expr>", piece.template.params))?;
        writeln!(f, "    {}\n}}", piece.call(self.threads, "p"))
    }
}

impl Variant {
    pub(super) fn write_signature(&self, f: &mut Formatter<'_>, parameter: &str) -> Result {
        let Self { threads, resident_blocks, parameter_bytes, .. } = self;
        let resident = resident_blocks.map(|blocks| format!(", {blocks}")).unwrap_or_default();
        writeln!(f, "extern \"C\" __global__ __launch_bounds__({threads}{resident})")?;
        writeln!(f, "void {}(const {parameter} p) {{", self.name())?;
        writeln!(f, "    static_assert(sizeof p == {parameter_bytes});")
    }

    fn write_pieces(&self, f: &mut Formatter<'_>) -> Result {
        for (i, (piece, _)) in self.pieces.iter().enumerate() {
            piece.write_struct(f, &format!("Expr{i}"))?;
        }
        writeln!(f, "struct Pieces {{")?;
        for (i, (piece, count)) in self.pieces.iter().enumerate() {
            writeln!(f, "    Params<{}, Expr{i}> maps{i}[{count}];", piece.template.params)?;
        }
        writeln!(f, "}};\n")?;
        self.write_signature(f, "Pieces")?;
        write!(f, "    ")?;
        for (i, (piece, _)) in self.pieces.iter().enumerate() {
            if i + 1 < self.pieces.len() {
                write!(f, "if (!has_begun(p.maps{}[0])) ", i + 1)?;
            }
            writeln!(f, "{{\n        const auto& map = p.maps{i}[current(p.maps{i})];")?;
            write!(f, "        {}\n    }}", piece.call(self.threads, "map"))?;
            f.write_str(if i + 1 < self.pieces.len() { " else " } else { "\n}\n" })?;
        }
        Ok(())
    }
}

impl Piece {
    fn write_struct(&self, f: &mut Formatter<'_>, name: &str) -> Result {
        writeln!(f, "struct {name} {{\n    using W = {};", self.walk)?;
        self.write_contents(f)?;
        writeln!(f, "}};\n")
    }

    /// The members and the methods of its struct.
    pub(super) fn write_contents(&self, f: &mut Formatter<'_>) -> Result {
        for member in &self.members {
            writeln!(f, "    {member}")?;
        }
        for &(instr, dtype) in &self.expr.instrs {
            if let Instr::Scalar(scalar) = instr {
                writeln!(f, "    Scalar<{}> s{scalar};", Type(dtype))?;
            }
        }
        body::write_methods(f, self)
    }

    /// The statement that runs the skeleton on the `Params` of this name.
    pub(super) fn call(&self, threads: u32, params: &str) -> String {
        let constants = String::from_iter(self.constants.iter().map(|it| format!(", {it}")));
        let name = self.template.name;
        format!(
            "run_{name}<{threads}{constants}>({params}.space, {params}.skeleton, {params}.expr);"
        )
    }
}
