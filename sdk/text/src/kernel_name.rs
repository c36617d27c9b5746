//! The three spellings of a kernel's name: mangled, demangled and truncated.

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// Template libraries nest far deeper than the demangler's default allows.
const NESTING_LIMIT: u32 = 512;

/// Removes the mark of a kernel descriptor symbol, in each form that ROCm's tools print it.
pub fn strip_descriptor_suffix(name: &str) -> &str {
    [" [clone .kd]", " (.kd)", ".kd"]
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))
        .unwrap_or(name)
}

/// The source-level name of a kernel symbol. A name that is not mangled comes back as it is.
pub fn demangle(symbol: &str) -> String {
    let symbol = strip_descriptor_suffix(symbol);
    // Without this check a C function named `f` or `i` would be read as a type.
    if !symbol.starts_with("_Z") {
        return symbol.to_owned();
    }
    let parse = ParseOptions::default().recursion_limit(NESTING_LIMIT);
    let print = DemangleOptions::default().recursion_limit(NESTING_LIMIT);
    Symbol::new_with_options(symbol, &parse)
        .ok()
        .and_then(|parsed| parsed.demangle_with_options(&print).ok())
        .unwrap_or_else(|| symbol.to_owned())
}

/// The bare function name of a demangled kernel: no return type, scope, template or arguments.
pub fn truncate_kernel_name(demangled: &str) -> &str {
    let name = strip_descriptor_suffix(demangled);
    let mut depth = 0usize;
    let mut end = None;
    for (at, byte) in name.bytes().enumerate().rev() {
        match (byte, end) {
            (b' ' | b':' | b'*' | b'&', Some(end)) => return &name[at + 1..end],
            (_, Some(_)) => {}
            (b')' | b'>' | b']', None) => depth += 1,
            (b'(' | b'<' | b'[', None) => depth = depth.saturating_sub(1),
            (b' ', None) => {}
            (_, None) if depth == 0 => end = Some(at + 1),
            (_, None) => {}
        }
    }
    end.map_or(name, |end| &name[..end])
}
