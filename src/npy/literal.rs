//! The Python literals that a header is written in.

/// Deep enough for any record dtype that is worth naming in an error.
const MAX_DEPTH: usize = 32;

#[derive(Debug, PartialEq)]
pub(super) enum Literal<'a> {
    Bool(bool),
    Integer(i128),
    /// With any escapes left as they are.
    Text(&'a str),
    /// A tuple or a list.
    Sequence(Vec<Self>),
    Dictionary(Vec<(Self, Self)>),
}

impl<'a> Literal<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, String> {
        let mut parser = Parser { rest: text };
        let literal = parser.literal(0)?;
        if parser.rest.trim_matches(|c: char| c.is_whitespace() || c == '\0').is_empty() {
            Ok(literal)
        } else {
            Err(parser.expected("the end"))
        }
    }

    /// A dictionary's value for `key`. As in Python, the last one wins.
    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        let Self::Dictionary(entries) = self else { return None };
        entries.iter().rfind(|(name, _)| *name == Literal::Text(key)).map(|(_, value)| value)
    }

    /// The items of a sequence of lengths.
    pub(super) fn lengths(&self) -> Option<Vec<usize>> {
        let Self::Sequence(items) = self else { return None };
        items
            .iter()
            .map(|item| if let Self::Integer(n) = *item { n.try_into().ok() } else { None })
            .collect()
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn literal(&mut self, depth: usize) -> Result<Literal<'a>, String> {
        if depth > MAX_DEPTH {
            return Err(format!("it is nested more than {MAX_DEPTH} deep"));
        }
        if self.eat("{") {
            let entry = |parser: &mut Self| {
                let key = parser.literal(depth + 1)?;
                if parser.eat(":") {
                    Ok((key, parser.literal(depth + 1)?))
                } else {
                    Err(parser.expected("':'"))
                }
            };
            return self.items("}", entry).map(Literal::Dictionary);
        }
        for (open, close) in [("(", ")"), ("[", "]")] {
            if self.eat(open) {
                return self
                    .items(close, |parser| parser.literal(depth + 1))
                    .map(Literal::Sequence);
            }
        }
        for (word, value) in [("True", true), ("False", false)] {
            if self.eat(word) {
                return Ok(Literal::Bool(value));
            }
        }
        self.text().or_else(|| self.integer()).ok_or_else(|| self.expected("a value"))
    }

    /// Items between commas, up to and including `close`.
    fn items<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.rest.starts_with(close) {
                return Err(self.expected(&format!("',' or '{close}'")));
            }
        }
        Ok(items)
    }

    fn text(&mut self) -> Option<Literal<'a>> {
        // Python 2 marks unicode strings with a `u`.
        let quoted = self.rest.strip_prefix('u').unwrap_or(self.rest);
        let quote = quoted.chars().next().filter(|quote| matches!(quote, '\'' | '"'))?;
        let mut is_escaped = false;
        let (text, rest) = quoted[1..].split_once(|c| {
            let closes = c == quote && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            closes
        })?;
        self.rest = rest;
        Some(Literal::Text(text))
    }

    fn integer(&mut self) -> Option<Literal<'a>> {
        let rest = self.rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
        let value = self.rest[..self.rest.len() - rest.len()].parse().ok()?;
        // Python 2 marks long integers with an `L`.
        self.rest = rest.strip_prefix('L').unwrap_or(rest);
        Some(Literal::Integer(value))
    }

    /// Skips white space, and then `token` if it is next.
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> String {
        format!(
            "expected {what} at {:?}",
            self.rest.trim_end().chars().take(20).collect::<String>()
        )
    }
}
