//! Keeps users' text from acting on a terminal or a shell.

use std::borrow::Cow;
use std::fmt::Write;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Control characters, and the marks that reorder the text around them.
fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with every character that a terminal would act on written out as an escape.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_plain = text.bytes().fold(true, |is_plain, byte| {
        is_plain & (b' '..=b'~').contains(&byte)
    });
    if is_plain || !text.chars().any(is_active) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        // Writing to a `String` cannot fail.
        let _ = match u32::from(c) {
            _ if !is_active(c) => shown.write_char(c),
            code @ ..0x100 => write!(shown, "\\x{code:02x}"),
            code => write!(shown, "\\u{{{code:x}}}"),
        };
    }
    Cow::Owned(shown)
}

/// The printable text, cut to at most `columns` with `...` in place of what is left out.
pub fn elide(text: &str, columns: usize) -> String {
    let text = printable(text);
    if text.width() <= columns {
        return text.into_owned();
    }
    let mark = &"..."[..columns.min(3)];
    let mut used = mark.len();
    let kept = text.chars().take_while(|c| {
        used += c.width().unwrap_or(0);
        used <= columns
    });
    kept.chain(mark.chars()).collect()
}

/// The text as one word of a POSIX shell, for commands that we suggest.
pub fn shell_word(text: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-+./:,=@%".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("'{}'", printable(text).replace('\'', r"'\''")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_a_terminal_would_act_on() {
        assert_eq!(printable("é\n\u{9b}\u{202e}"), "é\\x0a\\x9b\\u{202e}");
    }

    #[test]
    fn elides_by_display_width() {
        assert_eq!(elide("short", 5), "short");
        assert_eq!(elide("longer", 5), "lo...");
        assert_eq!(elide("核心核心", 6), "核...");
        assert_eq!(elide("long", 2), "..");
    }

    #[test]
    fn quotes_only_what_needs_it() {
        assert_eq!(shell_word("out/a_1.csv"), "out/a_1.csv");
        assert_eq!(shell_word("it's $x"), r"'it'\''s $x'");
        assert_eq!(shell_word(""), "''");
    }
}
