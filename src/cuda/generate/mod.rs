//! Code generation: a kernel's expression as a C++ struct, and a call of its skeleton.
//!
//! The struct, `Expr`, holds the expression's launch arguments. Its `W` is the [`Walk`], and its
//! call operator evaluates the lanes of a `W::Site`. It takes the skeleton's head values, if any,
//! as `head[i][lane]`, and stores the results, or returns them to a skeleton that moves them.

mod member;
mod print;
mod role;
mod walk;

use std::hash::{Hash, Hasher};

use bytemuck::Pod;
use smallvec::SmallVec;

use member::Member;
pub(super) use walk::{Tile, WIDEST, Walk, index_type, pack_width, packs_in_flight};

use super::{arguments::Arguments, launch::Launch};
use crate::{
    dtype::DType,
    kernel::{Expr, Instr, Kernel},
};

/// The text of files in `kernels/cuda`, one after another.
macro_rules! embed {
    ($($file:literal),+) => {
        concat!($(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/cuda/", $file))),+)
    };
}
pub(super) use embed;

const PRELUDE: &str = embed!(
    "types.cuh",
    "complex.cuh",
    "elementwise.cuh",
    "params.h",
    "pack.cuh",
    "philox.cuh",
    "warp.cuh",
    "walk.cuh",
    "access.cuh",
    "gather.cuh"
);

/// A hand-written skeleton: `run_<name><THREADS, constants..>(space, params, expr)`.
#[derive(Debug)]
pub(super) struct Template {
    /// Tells it from every other template.
    pub name: &'static str,
    /// Its struct in `params.h`.
    pub params: &'static str,
    /// Whether it passes head values to the expression.
    pub has_heads: bool,
    pub code: &'static str,
}

impl PartialEq for Template {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Template {}

impl Hash for Template {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// A template argument of a skeleton.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Constant {
    Number(usize),
    Type(DType),
    Name(&'static str),
}

/// All that decides a kernel's source. It displays as the generated part of that source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    template: &'static Template,
    constants: SmallVec<[Constant; 4]>,
    threads: u32,
    resident_blocks: Option<u32>,
    walk: Walk,
    members: SmallVec<[Member; 8]>,
    expr: Expr,
    /// The size that the compiler must find for `Params`. It follows from the rest.
    argument_bytes: usize,
}

impl Variant {
    /// The symbol of the kernel, as profilers show it.
    pub(super) fn name(&self) -> String {
        format!("{}_kernel", self.template.name)
    }

    pub(super) fn translation_unit(&self) -> String {
        format!("{PRELUDE}{}\n{self}", self.template.code)
    }
}

/// What a skeleton has chosen for one pass.
pub(super) struct Call<'a, P> {
    pub template: &'static Template,
    /// The template arguments after the number of threads.
    pub constants: &'a [Constant],
    /// The struct that the template names. [`Arguments::point`] makes addresses of its fields.
    pub params: P,
    pub walk: Walk,
    pub blocks: usize,
    pub threads: u32,
    /// The blocks that must fit a multiprocessor together, which caps their registers.
    pub resident_blocks: Option<u32>,
}

/// A variant, and how to launch it.
pub(super) struct Pass {
    pub variant: Variant,
    pub launch: Launch,
}

impl<P: Pod> Call<'_, P> {
    /// Puts the kernel's expression inside the skeleton.
    pub(super) fn around(self, kernel: &Kernel) -> Pass {
        let Self { template, constants, params, walk, blocks, threads, resident_blocks } = self;
        let mut arguments = Arguments::new(&kernel.shape, walk.index, &params);
        let members = member::choose(kernel, walk);
        for member in &members {
            member.pack(kernel, walk, &mut arguments);
        }
        for &(instr, _) in &kernel.expr.instrs {
            if let Instr::Scalar(scalar) = instr {
                arguments.push_bytes(kernel.scalars[usize::from(scalar)].bytes());
            }
        }
        let variant = Variant {
            template,
            constants: constants.into(),
            threads,
            resident_blocks,
            walk,
            members,
            expr: kernel.expr.clone(),
            argument_bytes: arguments.bytes(),
        };
        Pass { variant, launch: Launch { blocks, threads, shared_bytes: 0, arguments } }
    }
}
