//! Splits a formula into tokens.

use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Number,
    Word,
    Variable,
    /// An operator, a bracket, or any character that the language does not use.
    Symbol,
    End,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub offset: usize,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::End => out.write_str("the end of the formula"),
            _ => write!(out, "'{:.60}'", self.text.escape_debug().to_string()),
        }
    }
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.offset + self.text.len()
    }
}

/// The first token at or after byte `from`.
pub(super) fn token_at(source: &str, from: usize) -> Token<'_> {
    let rest = source[from..].trim_start();
    let (kind, length) = match rest.as_bytes() {
        [] => (Kind::End, 0),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(rest)),
        [b'$', next, ..] if is_word(*next) => (Kind::Variable, 1 + word_length(&rest[1..])),
        [first, ..] if is_word(*first) => (Kind::Word, word_length(rest)),
        [b'<' | b'>' | b'=' | b'!', b'=', ..] => (Kind::Symbol, 2),
        _ => (Kind::Symbol, rest.chars().next().map_or(0, char::len_utf8)),
    };
    Token {
        kind,
        text: &rest[..length],
        offset: source.len() - rest.len(),
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn word_length(text: &str) -> usize {
    text.bytes().take_while(|&byte| is_word(byte)).count()
}

/// Takes letters too, so that `32B` is one bad number rather than a number and a name.
fn number_length(text: &str) -> usize {
    let mut previous = 0;
    let belongs = |&byte: &u8| {
        let signs_exponent = matches!((previous, byte), (b'e' | b'E', b'+' | b'-'));
        previous = byte;
        is_word(byte) || byte == b'.' || signs_exponent
    };
    text.bytes().take_while(belongs).count()
}
