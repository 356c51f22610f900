//! Splits PTX into words and punctuation.

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub line: u32,
}

/// An opcode keeps its modifiers (`ld.global.f32`); directives come apart (`.reg`, `.b32`).
pub(super) fn tokenize(source: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let (mut rest, mut line) = (source, 1);
    while let Some(first) = rest.chars().next() {
        let through = |close: &str, from: usize| {
            rest[from..].find(close).map_or(rest.len(), |at| from + at + close.len())
        };
        let (length, keep) = match first {
            '/' if rest.starts_with("//") => (through("\n", 2), false),
            '/' if rest.starts_with("/*") => (through("*/", 2), false),
            '"' => (through("\"", 1), true),
            _ if is_word(first) => (word_length(rest), true),
            _ => (first.len_utf8(), !first.is_whitespace()),
        };
        let text;
        (text, rest) = rest.split_at(length);
        if keep {
            tokens.push(Token { text, line });
        } else {
            line += text.bytes().filter(|&byte| byte == b'\n').count() as u32;
        }
    }
    tokens
}

pub(super) fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$' | '%' | '.')
}

fn word_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut end = 1;
    loop {
        end += match bytes[end..] {
            [b'.', ..] if bytes[0] == b'.' => return end,
            [b':', b':', ..] => 2,
            [byte, ..] if is_word(byte.into()) => 1,
            _ => return end,
        };
    }
}
