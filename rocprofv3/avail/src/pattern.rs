//! Patterns for names, with `*` and `?`.

/// Whether `name` matches a pattern of `*` and `?`, in any case.
pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    let name = name.as_bytes();
    // For each length, whether the pattern so far matches that much of the name.
    let mut reached = vec![false; name.len() + 1];
    reached[0] = true;
    for symbol in pattern.bytes() {
        if symbol == b'*' {
            let first = reached.iter().position(|&it| it).unwrap_or(reached.len());
            reached[first..].fill(true);
            continue;
        }
        for (index, byte) in name.iter().enumerate().rev() {
            reached[index + 1] =
                reached[index] && (symbol == b'?' || symbol.eq_ignore_ascii_case(byte));
        }
        reached[0] = false;
    }
    reached[name.len()]
}

pub(crate) fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?'])
}

/// Plain text matches anywhere in a name.
pub(crate) fn containing(typed: &str) -> String {
    if is_pattern(typed) {
        typed.to_owned()
    } else {
        format!("*{typed}*")
    }
}
