//! Finding the runs of cheap arithmetic in an expression that one loop can compute.

use smallvec::SmallVec;

use crate::{
    cpu_fallback::loops::{Feed, Link, MAX_FEEDS},
    dtype::DType,
    kernel::{BinaryOp, Expr, Instr, UnaryOp, Value},
};

/// How a value follows from others. Those in between have no other use, and are never stored.
pub(super) struct Chain {
    pub links: Vec<Link>,
    pub feeds: Vec<Value>,
}

/// The longest chain that ends in each value, given how often each is used. A value inside
/// another's chain has none.
pub(super) fn find(expr: &Expr, uses: &[usize]) -> Vec<Option<Chain>> {
    let mut finder = Finder { expr, uses, chains: Vec::with_capacity(uses.len()) };
    for (&(instr, _), &uses) in expr.instrs.iter().zip(uses) {
        let is_real = |value| matches!(expr.dtype(value), DType::F32 | DType::F64);
        let suits = uses > 0 && instr.operands().all(is_real);
        let chain = if suits { finder.ending_in(instr) } else { None };
        finder.chains.push(chain);
    }
    finder.chains
}

/// The links with each product by a uniform feed in its form for a scalar, which loads less. Puts
/// such a feed before the other factor.
pub(super) fn scaled(links: &[Link], feeds: &mut [Feed]) -> SmallVec<[Link; 16]> {
    let mut next = 1;
    let mut scale = |link: Link| {
        let (count, scaled) = match link {
            Link::Square | Link::Neg | Link::Abs => (0, link),
            Link::Add | Link::Sub | Link::SubFrom => (1, link),
            Link::Mul | Link::Scale => (1, Link::Scale),
            Link::AddProduct | Link::AddScaled => (2, Link::AddScaled),
            Link::SubProduct | Link::SubScaled => (2, Link::SubScaled),
        };
        let taken = &mut feeds[next..next + count];
        next += count;
        let Some(uniform) = taken.iter().position(|feed| feed.is_uniform) else { return link };
        taken.swap(0, uniform);
        scaled
    };
    links.iter().map(|&link| scale(link)).collect()
}

struct Finder<'a> {
    expr: &'a Expr,
    uses: &'a [usize],
    chains: Vec<Option<Chain>>,
}

impl Finder<'_> {
    fn ending_in(&mut self, instr: Instr) -> Option<Chain> {
        let (op, a, b) = match instr {
            Instr::Unary(UnaryOp::Square, a) => return Some(self.extend(a, Link::Square, &[])),
            Instr::Unary(UnaryOp::Neg, a) => return Some(self.extend(a, Link::Neg, &[])),
            Instr::Unary(UnaryOp::Abs, a) => return Some(self.extend(a, Link::Abs, &[])),
            Instr::Binary(op, a, b) => (op, a, b),
            _ => return None,
        };
        // The running value comes through the operand with more behind it.
        let rank =
            |value| (self.open(value).map_or(0, |chain| chain.links.len()), !self.is_scalar(value));
        let is_reversed = rank(b) > rank(a);
        let (running, other) = if is_reversed { (b, a) } else { (a, b) };
        let (link, with_product) = match op {
            BinaryOp::Add => (Link::Add, Some([Link::AddProduct, Link::AddScaled])),
            BinaryOp::Sub if is_reversed => (Link::SubFrom, None),
            BinaryOp::Sub => (Link::Sub, Some([Link::SubProduct, Link::SubScaled])),
            BinaryOp::Mul if self.is_scalar(other) => (Link::Scale, None),
            BinaryOp::Mul => (Link::Mul, None),
            _ => return None,
        };
        let Some((links, factors)) = with_product.zip(self.factors(other)) else {
            return Some(self.extend(running, link, &[other]));
        };
        self.chains[other.index()] = None;
        Some(self.extend(running, links[usize::from(self.is_scalar(factors[0]))], &factors))
    }

    fn is_scalar(&self, value: Value) -> bool {
        matches!(self.expr.instrs[value.index()].0, Instr::Scalar(_))
    }

    /// The chain that ends in `value`, if it may go on.
    fn open(&self, value: Value) -> Option<&Chain> {
        let chain = self.chains[value.index()].as_ref()?;
        (self.uses[value.index()] == 1 && chain.feeds.len() + 2 <= MAX_FEEDS).then_some(chain)
    }

    /// The factors of a value that is only a product, with any scalar first.
    fn factors(&self, value: Value) -> Option<[Value; 2]> {
        let chain = self.open(value)?;
        match (&chain.links[..], &chain.feeds[..]) {
            ([Link::Mul | Link::Scale], &[a, b]) => Some([b, a]),
            ([Link::Square], &[a]) => Some([a, a]),
            _ => None,
        }
    }

    fn extend(&mut self, running: Value, link: Link, feeds: &[Value]) -> Chain {
        let is_open = self.open(running).is_some();
        let taken = self.chains[running.index()].take_if(|_| is_open);
        let mut chain = taken.unwrap_or_else(|| Chain { links: Vec::new(), feeds: vec![running] });
        chain.links.push(link);
        chain.feeds.extend(feeds);
        chain
    }
}
