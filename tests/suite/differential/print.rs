//! Prints a script as the Rust that its fused run amounts to.

use std::fmt::{self, Display};

use arrayfuse::{BinaryOp, DType, INFER, SliceItem};

use super::{
    library::OPERATORS,
    number::{Kind, Number, kind},
    script::{Arg, Fold, Op, Script, Step},
};

impl Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (now, (step, drops)) in self.steps.iter().zip(self.drops()).enumerate() {
            let dropped = drops.iter().map(|unneeded| format!(" drop(x{unneeded});"));
            writeln!(f, "let x{now} = {};{}", expression(step), dropped.collect::<String>())?;
        }
        self.outputs().try_for_each(|output| writeln!(f, "println!(\"{{x{output}:?}}\");"))
    }
}

fn expression(step: &Step) -> String {
    let (name, args) = (step.op.name(), Vec::from_iter(step.args.iter().map(argument)));
    let [x, y, z] = [0, 1, 2].map(|n| args.get(n).map_or("", String::as_str));
    let (this, all) = (x.trim_start_matches('&'), args.join(", "));
    let method = |plain: String| format!("{this}.{name}({plain})?");
    match &step.op {
        Op::FromVec(grid) => {
            let items = list(grid.items.iter().map(|&item| literal(item, grid.dtype)));
            format!(
                "Array::from_vec::<{}>(vec![{items}], {:?})?",
                rust_type(grid.dtype),
                grid.shape
            )
        }
        Op::Full(shape) => format!("Array::full({shape:?}, {x})?"),
        Op::Zeros(shape, dtype) | Op::Ones(shape, dtype) => {
            format!("Array::{name}({shape:?}, DType::{dtype:?})?")
        }
        Op::Arange(len, dtype) | Op::Eye(len, dtype) => {
            format!("Array::{name}({len}, DType::{dtype:?})?")
        }
        Op::Linspace(first, last, len, dtype) => {
            format!("Array::linspace({first:?}, {last:?}, {len}, DType::{dtype:?})?")
        }
        Op::Uniform(seed, shape, dtype) | Op::Normal(seed, shape, dtype) => {
            format!("Rng::new({seed}).{name}({shape:?}, DType::{dtype:?})?")
        }
        Op::Integers(seed, shape, range) => {
            format!("Rng::new({seed}).integers({range:?}i64, {shape:?})?")
        }
        Op::RequireGrad
        | Op::Detach
        | Op::ZerosLike
        | Op::OnesLike
        | Op::T
        | Op::Adjoint
        | Op::Flatten => {
            format!("{this}.{name}()")
        }
        Op::Cast(dtype) => format!("{this}.cast(DType::{dtype:?})"),
        Op::Unary(op) => format!("{this}.try_unary(UnaryOp::{op:?})?"),
        Op::Binary(op) => format!("{this}.try_binary(BinaryOp::{op:?}, {y})?"),
        Op::Reflected(op) => format!("{x} {} {y}", symbol(*op)),
        Op::Update(op) => format!("{{ let mut x = {this}.clone(); x {}= {y}; x }}", symbol(*op)),
        Op::Select => format!("{this}.try_select({y}, {z})?"),
        Op::Clamp => format!("{this}.clamp({y}, {z})"),
        Op::Total => format!("[{all}].into_iter().sum::<Array>()"),
        Op::Permute(axes) => method(axis_list(axes)),
        Op::Reshape(shape) | Op::BroadcastTo(shape) | Op::Tile(shape) => {
            method(format!("{shape:?}").replace(&INFER.to_string(), "INFER"))
        }
        Op::Slice(items) => method(slice(items)),
        Op::Assign(items) => {
            format!("{{ let mut x = {this}.clone(); x.assign({}, {y})?; x }}", slice(items))
        }
        Op::ToOrder(order) => method(format!("Order::{order:?}")),
        Op::Concat(axis) | Op::Stack(axis) => format!("Array::{name}(&[{all}], {axis})?"),
        Op::Roll(shift, axis) => method(format!("{shift}, {axis}")),
        Op::Pad(widths, mode) => method(format!("&{widths:?}, Pad::{mode:?}")),
        Op::Tril(n) | Op::Triu(n) | Op::Along(_, n) => method(n.to_string()),
        Op::Gather(axis) | Op::TakeAlongAxis(axis) => method(format!("{y}, {axis}")),
        Op::Scatter(axis) | Op::ScatterAdd(axis) => method(format!("{y}, {z}, {axis}")),
        Op::Diagonal | Op::Filter | Op::Nonzero | Op::Unique | Op::Matmul | Op::Dot => {
            method(y.into())
        }
        Op::Reduce { fold, axes, keeps } => {
            let axes = if *keeps { format!("Keep({})", axis_list(axes)) } else { axis_list(axes) };
            method(match fold {
                Fold::Var(ddof) | Fold::Std(ddof) => format!("{axes}, {ddof}"),
                _ => axes,
            })
        }
        Op::Einsum(formula) => format!("einsum({formula:?}, &[{all}])?"),
        Op::Routine(routine) => format!("Routine::{routine:?}.call(&[{all}].map(Array::clone))?"),
        Op::Grad => format!("({y}).grad(&{this}.backward()?).unwrap_or(({y}).zeros_like())"),
        Op::Equals => format!("Array::scalar({x} == {y})"),
        Op::Allclose(rtol, atol) => {
            format!("Array::scalar({})", method(format!("{y}, {rtol:?}, {atol:?}")))
        }
        Op::Eval => format!("{{ eval(&[{all}])?; {this}.clone() }}"),
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

fn argument(arg: &Arg) -> String {
    match arg {
        Arg::Array(step) => format!("&x{step}"),
        Arg::Scalar(value) => literal(value.items[0], value.dtype),
    }
}

fn symbol(op: BinaryOp) -> &'static str {
    OPERATORS.iter().find(|&&(known, _)| known == op).expect("it has an operator").1
}

fn axis_list(axes: &[isize]) -> String {
    if axes.is_empty() { "[0; 0]".into() } else { format!("{axes:?}") }
}

fn slice(items: &[SliceItem]) -> String {
    let items = items.iter().map(|item| match *item {
        SliceItem::Index(index) => index.to_string(),
        SliceItem::Range { start, end, step } => {
            let range = format!("{start}..{}", end.map_or(String::new(), |end| end.to_string()));
            if step == 1 { range } else { format!("{range};{step}") }
        }
        other => format!("{other:?}"),
    });
    format!("s![{}]", list(items))
}

fn rust_type(dtype: DType) -> String {
    format!("{dtype:?}").to_lowercase().replace('c', "Complex")
}

fn literal(value: Number, dtype: DType) -> String {
    let (ty, z) = (rust_type(dtype), value.complex());
    let part = |x: f64| {
        let ty = if matches!(dtype, DType::F64 | DType::C64) { "f64" } else { "f32" };
        match x {
            _ if x.is_nan() => format!("{ty}::NAN"),
            _ if x.is_infinite() => format!("{}{ty}::INFINITY", if x < 0.0 { "-" } else { "" }),
            _ if ty == "f32" => format!("{:?}f32", x as f32),
            _ => format!("{x:?}f64"),
        }
    };
    match kind(dtype) {
        Kind::Bool => value.is_true().to_string(),
        Kind::Integer => format!("{}{ty}", value.int()),
        Kind::Float if dtype.size() == 2 => format!("{ty}::from_f32({})", part(z.re)),
        Kind::Float => part(z.re),
        Kind::Complex => format!("{ty}::new({}, {})", part(z.re), part(z.im)),
    }
}
