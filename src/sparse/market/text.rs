//! A file's text as lines of words. It is taken as bytes, since a comment may be in any encoding.

use std::{fmt::Display, path::Path};

use crate::error::{Error, Result};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// The most of a word that a message shows.
const SHOWN_BYTES: usize = 40;

/// A place in the text.
pub(super) struct Lines<'a> {
    path: &'a Path,
    rest: &'a [u8],
    /// That of the current line, from 1.
    number: usize,
}

impl<'a> Lines<'a> {
    pub(super) fn new(path: &'a Path, text: &'a [u8]) -> Self {
        Self { path, rest: text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text), number: 1 }
    }

    pub(super) fn bytes_left(&self) -> usize {
        self.rest.len()
    }

    pub(super) fn starts_with(&self, bytes: &[u8]) -> bool {
        self.rest.starts_with(bytes)
    }

    /// Moves to the next word, on this line or a later one, and says whether there is one.
    pub(super) fn find_word(&mut self) -> bool {
        while self.skip_blanks() == Some(b'%') {
            self.take_while(|byte| !ends_line(byte));
        }
        !self.rest.is_empty()
    }

    /// Moves past spaces and line ends, and gives the byte that follows them.
    pub(super) fn skip_blanks(&mut self) -> Option<u8> {
        loop {
            match self.rest {
                [b'\r', b'\n', rest @ ..] | [b'\r' | b'\n', rest @ ..] => {
                    (self.rest, self.number) = (rest, self.number + 1);
                }
                [byte, rest @ ..] if is_space(*byte) => self.rest = rest,
                other => return other.first().copied(),
            }
        }
    }

    /// The next word on this line, before any comment. It is empty if there is none.
    pub(super) fn word(&mut self) -> &'a [u8] {
        self.take_while(is_space);
        self.take_while(|byte| !is_space(byte) && !ends_line(byte) && byte != b'%')
    }

    /// What `parse` makes of the next word on this line, which should be `what`.
    pub(super) fn parse<T>(
        &mut self,
        what: &str,
        parse: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Result<T> {
        let word = self.word();
        parse(word).ok_or_else(|| self.unexpected(what, word))
    }

    /// An error unless this line has no more words.
    pub(super) fn expect_end(&mut self) -> Result<()> {
        match self.word() {
            [] => Ok(()),
            word => Err(self.unexpected("the end of the line", word)),
        }
    }

    pub(super) fn take_while(&mut self, is_taken: impl Fn(u8) -> bool) -> &'a [u8] {
        let (taken, len) =
            (self.rest, self.rest.iter().take_while(|&&byte| is_taken(byte)).count());
        self.rest = &taken[len..];
        &taken[..len]
    }

    pub(super) fn error(&self, cause: impl Display) -> Error {
        Error::Format { path: self.path.into(), reason: format!("line {}: {cause}", self.number) }
    }

    fn unexpected(&self, what: &str, word: &[u8]) -> Error {
        let shown = word[..word.len().min(SHOWN_BYTES)].escape_ascii();
        match word {
            [] => self.error(format_args!("expected {what}, but the line ends")),
            _ => self.error(format_args!("expected {what}, but found `{shown}`")),
        }
    }
}

/// With a vertical tab, a form feed, and the mark with which DOS ends a file.
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | 0x0b | 0x0c | 0x1a)
}

fn ends_line(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}
