//! The parsed form of a PTX module.

#[derive(Default)]
pub(crate) struct Module<'a> {
    pub version: (u32, u32),
    /// As in `sm_90`.
    pub target: u32,
    pub variables: Vec<Variable<'a>>,
    pub functions: Vec<Function<'a>>,
}

#[derive(Default)]
pub(crate) struct Function<'a> {
    pub name: &'a str,
    pub line: u32,
    pub is_kernel: bool,
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    /// From `.maxntid`.
    pub max_threads: Option<u32>,
    /// From `.reqntid`.
    pub required_block: Option<[u32; 3]>,
    pub body: Vec<Statement<'a>>,
}

#[derive(Clone)]
pub(crate) struct Variable<'a> {
    pub name: &'a str,
    /// The directive that declared it, such as `.shared`.
    pub space: &'a str,
    pub align: usize,
    /// In bytes; 0 for an array of unstated length.
    pub size: usize,
    /// The `8` of `%r<8>`.
    pub family: Option<usize>,
    pub is_predicate: bool,
    pub initial: Vec<u8>,
}

pub(crate) enum Statement<'a> {
    Declare(Variable<'a>),
    Label(&'a str),
    /// A named list of labels, for `brx.idx`.
    Targets(&'a str, Vec<Operand<'a>>),
    Instruction(Instruction<'a>),
    Scope(Vec<Statement<'a>>),
}

#[derive(Clone)]
pub(crate) struct Instruction<'a> {
    pub line: u32,
    pub guard: Option<Operand<'a>>,
    /// With its modifiers, as in `ld.global.f32`.
    pub opcode: &'a str,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Operand<'a> {
    /// After linking, only special registers and the sink `_` are still names.
    Name(&'a str),
    Integer(u64),
    Single(f32),
    Double(f64),
    /// `!p`
    Not(Box<Self>),
    /// `[base+offset]`
    Address(Box<Self>, u64),
    /// `{a, b}` or `(a, b)`
    List(Vec<Self>),
    /// `d|p`
    Pair(Vec<Self>),
    /// Made by linking.
    Register(usize),
    /// Made by linking: an index into [`Linked::labels`](super::Linked::labels).
    Label(usize),
}

impl Operand<'_> {
    /// Visits every operand that has no parts.
    pub fn leaves(&mut self, visit: &mut impl FnMut(&mut Self)) {
        match self {
            Self::Not(inner) | Self::Address(inner, _) => inner.leaves(visit),
            Self::List(items) | Self::Pair(items) => {
                items.iter_mut().for_each(|item| item.leaves(visit));
            }
            leaf => visit(leaf),
        }
    }
}
