//! Reading an einsum formula.

use crate::error::{Error, Result};

/// The name of an axis. The order is that of an implicit result's axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Label {
    /// One of the axes that `...` stands for; the last is -1.
    Broadcast(isize),
    Letter(char),
}

pub(super) struct Formula {
    pub inputs: Vec<Vec<Label>>,
    pub output: Vec<Label>,
}

impl Formula {
    /// Reads `text` for operands of these shapes.
    pub(super) fn parse(text: &str, shapes: &[&[usize]]) -> Result<Self> {
        let refuse = |reason: String| Error::shape("einsum", format!("in {text:?}, {reason}"));
        let compact: String = text.split_whitespace().collect();
        let (inputs, output) = compact
            .split_once("->")
            .map_or((&*compact, None), |(inputs, output)| (inputs, Some(output)));
        let terms: Vec<&str> = inputs.split(',').collect();
        if terms.len() != shapes.len() {
            return Err(refuse(format!(
                "there are {} terms, but {} operands were given",
                terms.len(),
                shapes.len()
            )));
        }
        let read_input = |(term, shape): (&str, &&[usize])| {
            let letters = term.chars().filter(|&c| c != '.').count();
            let labels = labels(term, shape.len().saturating_sub(letters)).map_err(refuse)?;
            if labels.len() == shape.len() {
                Ok(labels)
            } else {
                Err(refuse(format!("{term:?} does not fit shape {shape:?}")))
            }
        };
        let inputs: Vec<Vec<Label>> =
            terms.into_iter().zip(shapes).map(read_input).collect::<Result<_>>()?;

        let mut distinct = inputs.concat();
        distinct.sort_unstable();
        distinct.dedup();
        let is_broadcast = |label: &Label| matches!(label, Label::Broadcast(_));
        let count =
            |labels: &[Label], label: &Label| labels.iter().filter(|&other| other == label).count();
        let Some(output) = output else {
            distinct.retain(|label| is_broadcast(label) || count(&inputs.concat(), label) == 1);
            return Ok(Self { inputs, output: distinct });
        };
        let broadcast_rank = distinct.iter().filter(|label| is_broadcast(label)).count();
        if broadcast_rank > 0 && !output.contains("...") {
            return Err(refuse("the result needs a \"...\" too".into()));
        }
        let output = labels(output, broadcast_rank).map_err(refuse)?;
        match output.iter().find(|label| count(&output, label) > 1 || !distinct.contains(label)) {
            Some(label) => {
                Err(refuse(format!("the result's {label} is repeated, or in no operand")))
            }
            None => Ok(Self { inputs, output }),
        }
    }
}

/// The labels of one term, with its `...` standing for `broadcast_rank` axes.
fn labels(term: &str, broadcast_rank: usize) -> Result<Vec<Label>, String> {
    let letters = |text: &str| -> Result<Vec<Label>, String> {
        let letter = |c: char| {
            if c.is_ascii_alphabetic() {
                Ok(Label::Letter(c))
            } else {
                Err(format!("{c:?} is not a letter"))
            }
        };
        text.chars().map(letter).collect()
    };
    let Some((before, after)) = term.split_once("...") else { return letters(term) };
    let broadcast = (-(broadcast_rank as isize)..0).map(Label::Broadcast).collect();
    Ok([letters(before)?, broadcast, letters(after)?].concat())
}

impl std::fmt::Display for Label {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Broadcast(axis) => write!(f, "axis {axis} of \"...\""),
            Self::Letter(letter) => write!(f, "{letter:?}"),
        }
    }
}
