//! The three spellings of a kernel's name: mangled, demangled and truncated.

mod libstdcxx;

use std::{fmt, thread};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// Any caller's stack has room for this. Template libraries nest deeper, and get their own.
const SHALLOW_NESTING: u32 = 96;
const NESTING_LIMIT: u32 = 1024;
const DEEP_STACK_BYTES: usize = 32 << 20;

/// A short symbol can double its text with each back reference. Real names stay below 100 kB.
const NAME_LIMIT_BYTES: usize = 1 << 20;

/// C++ writes literals of these types with a suffix.
const LITERAL_SUFFIXES: [(&str, &str); 5] = [
    ("(unsigned int)", "u"),
    ("(long)", "l"),
    ("(unsigned long)", "ul"),
    ("(long long)", "ll"),
    ("(unsigned long long)", "ull"),
];

/// Removes the mark of a kernel descriptor symbol, in each form that ROCm's tools print it.
pub fn strip_descriptor_suffix(name: &str) -> &str {
    [" [clone .kd]", " (.kd)", ".kd"]
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))
        .unwrap_or(name)
}

/// The source-level name of a kernel symbol. One that is not mangled, or that is beyond the limits
/// of size and nesting, comes back as it is.
///
/// AMD's tools print what the system's libstdc++ makes of a symbol, and so does this. That library
/// has no limit of size, so it sees only symbols that a demangler with one has passed. The latter's
/// text serves where libstdc++ is missing or too old for the symbol, as for `_Float16`.
pub fn demangle(symbol: &str) -> String {
    let symbol = strip_descriptor_suffix(symbol);
    // Without this check a C function named `f` or `i` would be read as a type.
    if !symbol.starts_with("_Z") || symbol.len() > NAME_LIMIT_BYTES {
        return symbol.to_owned();
    }
    match demangle_within_limits(symbol) {
        Some(name) => libstdcxx::demangle(symbol).unwrap_or_else(|| in_gnu_style(name)),
        None => symbol.to_owned(),
    }
}

/// The same for a function of the host, which may also be Rust's.
pub fn demangle_host(symbol: &str) -> String {
    // Rust's older scheme is C++'s, with a hash as the last part of the name.
    let bare = symbol.split(".llvm.").next().unwrap_or(symbol).as_bytes();
    let has_hash = bare.len() > 20 && bare[bare.len() - 20..].starts_with(b"17h");
    let rust = (has_hash || symbol.starts_with("_R")).then(|| rustc_demangle::try_demangle(symbol));
    match rust {
        Some(Ok(name)) => format!("{name:#}"),
        _ => demangle(symbol),
    }
}

struct Limited(String);

impl fmt::Write for Limited {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        (self.0.len() <= NAME_LIMIT_BYTES)
            .then_some(())
            .ok_or(fmt::Error)
    }
}

fn demangle_within_limits(symbol: &str) -> Option<String> {
    demangle_to_depth(symbol, SHALLOW_NESTING).or_else(|| {
        let deep = thread::Builder::new().stack_size(DEEP_STACK_BYTES);
        let symbol = symbol.to_owned();
        deep.spawn(move || demangle_to_depth(&symbol, NESTING_LIMIT))
            .ok()?
            .join()
            .ok()?
    })
}

fn demangle_to_depth(symbol: &str, depth: u32) -> Option<String> {
    let parse = ParseOptions::default().recursion_limit(depth);
    let print = DemangleOptions::default().recursion_limit(depth);
    let (parsed, mut name) = (
        Symbol::new_with_options(symbol, &parse).ok()?,
        Limited(String::new()),
    );
    parsed.structured_demangle(&mut name, &print).ok()?;
    Some(name.0)
}

/// `256u` for `(unsigned int)256`, and no comma before an empty pack.
fn in_gnu_style(mut name: String) -> String {
    for (cast, suffix) in LITERAL_SUFFIXES {
        let mut parts = name.split(cast);
        let mut respelt = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let unsigned = part.strip_prefix('-').unwrap_or(part);
            let rest = unsigned.trim_start_matches(|c: char| c.is_ascii_digit());
            match rest.len() < unsigned.len() {
                true => respelt.extend([&part[..part.len() - rest.len()], suffix, rest]),
                false => respelt.extend([cast, part]),
            }
        }
        name = respelt;
    }
    name.replace(", >", ">").replace(", )", ")")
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

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::io::BufReader;

    use flate2::read::GzDecoder;

    use super::*;

    #[test]
    fn both_demanglers_write_literals_with_suffixes() {
        let (symbol, name) = ("_Z1fILj256ELln3ELm2EEvl", "void f<256u, -3l, 2ul>(long)");
        assert_eq!(demangle(symbol), name);
        assert_eq!(in_gnu_style(demangle_within_limits(symbol).unwrap()), name);
        assert_eq!(demangle("_Z1fIDF16_Lj2EEvv.kd"), "void f<_Float16, 2u>()");
    }

    #[test]
    fn hostile_symbols_come_back_as_they_are() {
        let step = |digit| format!("S_IS{digit}_S{digit}_E");
        let doubling: String = ('1'..='9').chain('A'..='Z').map(step).collect();
        for rest in [
            format!("1aI1bE{doubling}"),
            "P".repeat(99_999) + "i",
            "1aI".repeat(9999),
            "\0i".into(),
            "9é".into(),
        ] {
            let symbol = format!("_Z1f{rest}");
            assert_eq!(demangle(&symbol), symbol);
        }
    }

    #[test]
    fn names_equal_those_that_amds_tool_printed() {
        let Some(path) = rocprof_test_data::data("traces/v3-7x-json-pytorch/908_results.json.gz")
        else {
            return;
        };
        let text = BufReader::new(GzDecoder::new(File::open(path).unwrap()));
        let json: serde_json::Value = serde_json::from_reader(text).unwrap();
        let kernels = json["rocprofiler-sdk-tool"][0]["kernel_symbols"]
            .as_array()
            .unwrap();
        let mut compared = 0;
        for kernel in &kernels[1..] {
            let [symbol, amds, truncated] = [
                "kernel_name",
                "formatted_kernel_name",
                "truncated_kernel_name",
            ]
            .map(|key| kernel[key].as_str().unwrap());
            // It gave up on a dozen symbols that have a suffix from the linker.
            if !amds.starts_with("_Z") {
                assert_eq!(demangle(symbol), amds);
                assert_eq!(
                    truncate_kernel_name(amds),
                    strip_descriptor_suffix(truncated)
                );
                compared += 1;
            }
        }
        assert_eq!(compared, 9876);
    }
}
