//! Einstein summation, composed of views, products and sums.

mod formula;
mod slabs;

use std::collections::BTreeMap;

use formula::{Formula, Label};
use slabs::Slabs;

use super::{join::unified, products::product};
use crate::{
    array::{Array, checked_shape},
    error::{Error, Result},
    layout::{Layout, MAX_RANK},
    origin,
};

const OP: &str = "einsum";

/// Multiplies and sums arrays by a formula in Einstein's notation, as `numpy.einsum` does.
///
/// Letters name axes, and `...` stands for axes that broadcast. A letter that is repeated in one
/// term takes a diagonal, and one that the result lacks is summed over. Without `->`, the result
/// has the letters that appear once, in alphabetical order. Operands are contracted two at a time,
/// smallest result first, by [`matmul`](Array::matmul) wherever that is what the step is. If even
/// the smallest would be larger than the operands and the result together, the work is done in slabs.
///
/// ```
/// use arrayfuse::{Array, einsum};
///
/// let a = Array::from([[1, 2], [3, 4]]);
/// assert_eq!(einsum("ij,kj->ik", &[&a, &a])?, a.matmul(&a.t())?);
/// assert_eq!(einsum("ii", &[&a])?.item::<i32>()?, 5);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`] if the formula is malformed or does not fit the operands, and [`Error::DType`]
/// or [`Error::Device`] as for elementwise operations.
#[track_caller]
pub fn einsum(formula: &str, operands: &[impl AsRef<Array>]) -> Result<Array> {
    let _origin = origin::enter();
    let operands = unified(OP, operands)?;
    let dtype = operands[0].dtype();
    let Formula { inputs, output } =
        Formula::parse(formula, &operands.iter().map(Array::shape).collect::<Vec<_>>())?;
    let lengths = Lengths::of(&inputs, &operands)?;
    let term = |(labels, operand): (Vec<Label>, Array)| {
        Term::new(&labels, &operand.into_dtype(dtype.widened()), &lengths)
    };
    let terms: Vec<Term> = inputs.into_iter().zip(operands).map(term).collect::<Result<_>>()?;
    let sizes = terms.iter().map(|term| term.array.len());
    let budget = sizes.fold(lengths.count(&output), usize::saturating_add);
    Ok(contracted(terms, &output, &lengths, budget)?.into_dtype(dtype))
}

/// The product of all the terms, summed over the labels that `output` lacks. No step makes much more
/// than `budget` elements.
fn contracted(
    mut terms: Vec<Term>,
    output: &[Label],
    lengths: &Lengths,
    budget: usize,
) -> Result<Array> {
    while let Some((first, second)) = cheapest_pair(&terms, output, lengths) {
        let needed = needed_after(&terms, (first, second), output);
        if let Some(slabs) = Slabs::of(&needed, output, lengths, budget) {
            return slabs.contract(&terms, output, lengths, budget);
        }
        let (b, a) = (terms.remove(second), terms.remove(first));
        terms.insert(first, a.contract(b, &needed, lengths)?);
    }
    terms.remove(0).summed_to(output)?.arranged(output, lengths)
}

/// The length of each label's axis.
#[derive(Clone)]
struct Lengths(BTreeMap<Label, usize>);

impl Lengths {
    /// An axis of length 1 stretches to its label's length in other operands.
    fn of(inputs: &[Vec<Label>], operands: &[Array]) -> Result<Self> {
        let mut lengths = BTreeMap::new();
        for (&label, &len) in inputs
            .iter()
            .zip(operands)
            .flat_map(|(labels, operand)| labels.iter().zip(operand.shape()))
        {
            let known = lengths.entry(label).or_insert(len);
            if *known == 1 {
                *known = len;
            } else if len != 1 && len != *known {
                return Err(Error::shape(OP, format!("{label} has the lengths {known} and {len}")));
            }
        }
        Ok(Self(lengths))
    }

    fn shape(&self, labels: &[Label]) -> Vec<usize> {
        labels.iter().map(|label| self.0[label]).collect()
    }

    fn count(&self, labels: &[Label]) -> usize {
        self.shape(labels).into_iter().fold(1, usize::saturating_mul)
    }
}

/// An array whose axes have distinct labels.
struct Term {
    labels: Vec<Label>,
    array: Array,
}

impl Term {
    /// Takes the diagonal of any axes that share a label.
    fn new(labels: &[Label], array: &Array, lengths: &Lengths) -> Result<Self> {
        let is_first = |&(axis, label): &(usize, &Label)| !labels[..axis].contains(label);
        let distinct: Vec<Label> =
            labels.iter().enumerate().filter(is_first).map(|(_, &label)| label).collect();
        let array =
            Self { labels: labels.to_vec(), array: array.clone() }.arranged(&distinct, lengths)?;
        Ok(Self { labels: distinct, array })
    }

    /// A view with one axis for each of `labels`, which include this term's.
    fn arranged(&self, labels: &[Label], lengths: &Lengths) -> Result<Array> {
        let own = self.array.layout();
        let mut layout = Layout {
            offset: own.offset,
            ..Layout::constant(checked_shape(OP, &lengths.shape(labels))?)
        };
        for (stride, label) in layout.strides.iter_mut().zip(labels) {
            let axes = self
                .labels
                .iter()
                .zip(own.axes())
                .filter(|&(own, (len, _))| own == label && len != 1);
            *stride = axes.map(|(_, (_, stride))| stride).sum();
        }
        Ok(self.array.with_layout(layout))
    }

    /// Sums over the axes whose labels are not `needed`.
    fn summed_to(self, needed: &[Label]) -> Result<Self> {
        let Self { mut labels, mut array } = self;
        let axes: Vec<usize> =
            (0..labels.len()).filter(|&axis| !needed.contains(&labels[axis])).collect();
        if !axes.is_empty() {
            array = array.sum(axes)?.into_dtype(array.dtype());
            labels.retain(|label| needed.contains(label));
        }
        Ok(Self { labels, array })
    }

    /// The product of two terms, summed over the labels that are not `needed`.
    fn contract(self, other: Self, needed: &[Label], lengths: &Lengths) -> Result<Self> {
        let a = self.summed_to(&[needed, &other.labels].concat())?;
        let b = other.summed_to(&[needed, &a.labels].concat())?;
        let (shared, rows): (Vec<Label>, Vec<Label>) =
            a.labels.iter().partition(|label| b.labels.contains(label));
        let (batches, summed): (Vec<Label>, Vec<Label>) =
            shared.iter().partition(|label| needed.contains(label));
        let columns: Vec<Label> =
            b.labels.iter().filter(|label| !shared.contains(label)).copied().collect();

        // Where one term has all the labels, a sum reads both as they lie, and no axes need be merged.
        if summed.is_empty() || rows.is_empty() || columns.is_empty() {
            let labels = if rows.is_empty() {
                b.labels.clone()
            } else {
                [a.labels.clone(), columns].concat()
            };
            let array = a.arranged(&labels, lengths)? * b.arranged(&labels, lengths)?;
            return Self { labels, array }.summed_to(needed);
        }
        // Batch axes are merged only if they must be, since that may take a copy.
        let batch_shape = if batches.len() + 2 <= MAX_RANK {
            lengths.shape(&batches)
        } else {
            vec![lengths.count(&batches)]
        };
        let matrices = |term: &Self, rows: &[Label], columns: &[Label]| {
            let shape = [&batch_shape[..], &[lengths.count(rows), lengths.count(columns)]].concat();
            term.arranged(&[&batches[..], rows, columns].concat(), lengths)?.reshape(shape)
        };
        let array = product(OP, &matrices(&a, &rows, &summed)?, &matrices(&b, &summed, &columns)?)?;
        let labels = [batches, rows, columns].concat();
        Ok(Self { array: array.reshaped(checked_shape(OP, &lengths.shape(&labels))?), labels })
    }
}

/// The positions of the two terms whose contraction is smallest, if there are two.
fn cheapest_pair(terms: &[Term], output: &[Label], lengths: &Lengths) -> Option<(usize, usize)> {
    let pairs = (0..terms.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
    pairs.min_by_key(|&pair| lengths.count(&needed_after(terms, pair, output)))
}

/// The labels of a pair of terms that the result or another term also has.
fn needed_after(terms: &[Term], (first, second): (usize, usize), output: &[Label]) -> Vec<Label> {
    let is_in_another = |label: &Label| {
        (0..terms.len()).any(|n| n != first && n != second && terms[n].labels.contains(label))
    };
    let mut labels = [&terms[first].labels[..], &terms[second].labels].concat();
    labels.retain(|label| output.contains(label) || is_in_another(label));
    labels.sort_unstable();
    labels.dedup();
    labels
}
