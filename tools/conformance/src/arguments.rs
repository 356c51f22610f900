//! A case's arguments, as Rust values. A malformed case is the script's fault, and panics.

use std::collections::BTreeMap;

use arrayfuse::{
    Array, Connectivity, DType, INFER, Mode, Order, Pad, Result, SliceItem, bf16, raw,
};
use serde_json::Value;

pub(crate) struct Arguments<'a> {
    list: &'a [Value],
    inputs: &'a BTreeMap<String, Array>,
}

/// Runs `$body` with `$name` as the Rust type of `$dtype`, which is one of those listed.
macro_rules! with_type {
    ($dtype:expr, |$name:ident| $body:expr) => {
        with_type!($dtype, |$name| $body, Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8,
            U16 u16, U32 u32, U64 u64, F16 arrayfuse::f16, BF16 arrayfuse::bf16, F32 f32, F64 f64,
            C32 arrayfuse::Complex32, C64 arrayfuse::Complex64)
    };
    ($dtype:expr, |$name:ident| $body:expr, literals) => {
        with_type!($dtype, |$name| $body, Bool bool, I32 i32, F64 f64, C32 arrayfuse::Complex32,
            C64 arrayfuse::Complex64)
    };
    ($dtype:expr, |$name:ident| $body:expr, $($variant:ident $ty:ty),*) => {
        match $dtype {
            $(arrayfuse::DType::$variant => {
                type $name = $ty;
                $body
            })*
            other => unreachable!("no Rust type is listed for {other}"),
        }
    };
}

/// Runs `$body` with `$name` as argument `$position`: a `&Array`, or a Rust scalar of its own type.
/// With `literals`, the scalar has one of the types that may stand on an operator's left.
macro_rules! with_operand {
    ($arguments:expr, $position:expr, |$name:ident| $body:expr $(, $only:ident)?) => {{
        let array = $arguments.array($position)?;
        if $arguments.is_scalar($position) {
            with_type!(array.dtype(), |T| {
                let $name = array.item::<T>()?;
                $body
            } $(, $only)?)
        } else {
            let $name = &array;
            $body
        }
    }};
}

pub(crate) use {with_operand, with_type};

impl<'a> Arguments<'a> {
    pub(crate) fn new(arguments: &'a Value, inputs: &'a BTreeMap<String, Array>) -> Self {
        Self { list: items(arguments), inputs }
    }

    pub(crate) fn is_scalar(&self, position: usize) -> bool {
        self.list[position]["scalar"] == true
    }

    pub(crate) fn array(&self, position: usize) -> Result<Array> {
        self.view(&self.list[position])
    }

    pub(crate) fn arrays(&self, position: usize) -> Result<Vec<Array>> {
        items(&self.list[position]).iter().map(|item| self.view(item)).collect()
    }

    pub(crate) fn flag(&self, position: usize) -> bool {
        self.list[position].as_bool().expect("a flag")
    }

    pub(crate) fn integer(&self, position: usize) -> isize {
        integer(&self.list[position])
    }

    pub(crate) fn length(&self, position: usize) -> usize {
        length(&self.list[position])
    }

    pub(crate) fn float(&self, position: usize) -> f64 {
        float(&self.list[position])
    }

    pub(crate) fn floats(&self, position: usize) -> Vec<f64> {
        each(&self.list[position], float)
    }

    pub(crate) fn text(&self, position: usize) -> &'a str {
        text(&self.list[position])
    }

    pub(crate) fn texts(&self, position: usize) -> Vec<&'a str> {
        each(&self.list[position], text)
    }

    /// `None` stands for all the axes.
    pub(crate) fn axes(&self, position: usize) -> Option<Vec<isize>> {
        Some(&self.list[position]).filter(|axes| !axes.is_null()).map(|axes| each(axes, integer))
    }

    pub(crate) fn shape(&self, position: usize) -> Vec<usize> {
        each(&self.list[position], length)
    }

    pub(crate) fn widths(&self, position: usize) -> Vec<(usize, usize)> {
        each(&self.list[position], |pair| (length(&pair[0]), length(&pair[1])))
    }

    pub(crate) fn slice(&self, position: usize) -> Vec<SliceItem> {
        each(&self.list[position], slice_item)
    }

    pub(crate) fn dtype(&self, position: usize) -> DType {
        named(DType::ALL, self.text(position))
    }

    pub(crate) fn order(&self, position: usize) -> Order {
        named(&[Order::RowMajor, Order::ColumnMajor, Order::ChannelsLast], self.text(position))
    }

    pub(crate) fn pad(&self, position: usize) -> Pad {
        named(&[Pad::Zero, Pad::Edge, Pad::Reflect, Pad::Wrap], self.text(position))
    }

    pub(crate) fn mode(&self, position: usize) -> Mode {
        named(&[Mode::Full, Mode::Same, Mode::Valid], self.text(position))
    }

    pub(crate) fn connectivity(&self, position: usize) -> Connectivity {
        named(&[Connectivity::Four, Connectivity::Eight], self.text(position))
    }

    /// The stored array, sliced, then permuted, then broadcast.
    fn view(&self, description: &Value) -> Result<Array> {
        let mut stored = self.inputs[text(&description["input"])].clone();
        if description["dtype"] == "BF16" {
            let narrow = stored.to_vec::<f32>()?.into_iter().map(bf16::from_f32).collect();
            stored = Array::from_vec(narrow, stored.shape())?;
        }
        raw::slice(&stored, each(&description["slice"], slice_item))?
            .permute(each(&description["permute"], integer))?
            .broadcast_to(each(&description["shape"], length))
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

fn each<'a, T>(list: &'a Value, read: impl FnMut(&'a Value) -> T) -> Vec<T> {
    items(list).iter().map(read).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}

/// It comes as text, since JSON parsers may round a number differently.
fn float(value: &Value) -> f64 {
    text(value).parse().expect("a float")
}

fn integer(value: &Value) -> isize {
    value.as_i64().expect("an integer") as isize
}

/// As in NumPy, -1 is the length to be inferred.
fn length(value: &Value) -> usize {
    integer(value).try_into().unwrap_or(INFER)
}

fn slice_item(value: &Value) -> SliceItem {
    match value {
        Value::Null => SliceItem::NewAxis,
        Value::String(_) => SliceItem::Ellipsis,
        Value::Array(range) => SliceItem::Range {
            start: integer(&range[0]),
            end: range[1].as_i64().map(|end| end as isize),
            step: integer(&range[2]),
        },
        index => SliceItem::Index(integer(index)),
    }
}

fn named<T: Copy + std::fmt::Debug>(variants: &[T], name: &str) -> T {
    *variants.iter().find(|variant| format!("{variant:?}") == name).expect("a variant's name")
}
