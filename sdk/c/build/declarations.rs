//! Translates the plain typedefs of our headers, without their `rocprofiler_` and `_t`.
//!
//! An enum gives its constants and a list of their names. Pointers become addresses, and handles and
//! unions of words become words. A structure that holds anything else is left to be written by hand.

use std::collections::HashMap;

const SCALARS: [(&str, &str); 8] = [
    ("uint16_t", "u16"),
    ("uint32_t", "u32"),
    ("uint64_t", "u64"),
    ("int32_t", "i32"),
    ("int64_t", "i64"),
    ("size_t", "usize"),
    ("double", "f64"),
    ("rocprofiler_agent_runtime_visiblity_t", "u32"),
];

type Types = HashMap<String, String>;

pub fn translate(headers: &str) -> String {
    let code = headers
        .split("/*")
        .map(|part| part.split_once("*/").map_or(part, |(_, code)| code));
    let code = code
        .flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ");
    let mut types: Types = SCALARS
        .map(|(c, rust)| (c.to_owned(), rust.to_owned()))
        .into();
    let typedefs = code.split("typedef ").skip(1);
    typedefs
        .filter_map(|text| typedef(text, &mut types))
        .collect()
}

fn typedef(text: &str, types: &mut Types) -> Option<String> {
    let (keyword, rest) = text.split_once(' ')?;
    let (name, rest) = rest.split_once([' ', ';'])?;
    let short = name.strip_prefix("rocprofiler_")?.strip_suffix("_t")?;
    let body = || {
        rest.strip_prefix("{ ")?
            .split_once('}')
            .map(|(body, _)| body.trim())
    };
    let (rust, source) = match keyword {
        "enum" => ("u32".to_owned(), Some(constants(short, body()?))),
        "union" => ("u64".to_owned(), None),
        "struct" if body()? == "uint64_t handle;" => ("u64".to_owned(), None),
        "struct" => (short.to_owned(), Some(structure(short, body()?, types)?)),
        other => (types.get(other)?.clone(), None),
    };
    types.insert(name.to_owned(), rust);
    source
}

fn constants(name: &str, body: &str) -> String {
    let (mut source, mut names, mut next) = (String::new(), String::new(), 0);
    for item in body.split_terminator(',').map(str::trim) {
        let (item, value) = item.split_once(" = ").unwrap_or((item, ""));
        let value = value.parse().unwrap_or(next);
        source += &format!(
            "pub const {}: u32 = {value};\n",
            &item["ROCPROFILER_".len()..]
        );
        if !item.ends_with("_LAST") {
            names += &format!("c{item:?}, ");
        }
        next = value + 1;
    }
    source
        + &format!(
            "pub const {}_NAMES: &[&CStr] = &[{names}];\n",
            name.to_uppercase()
        )
}

fn structure(name: &str, body: &str, types: &Types) -> Option<String> {
    let mut members = String::new();
    for member in body.split_terminator(';') {
        let (c_type, member) = member.trim().rsplit_once(' ')?;
        let rust = if c_type.ends_with('*') {
            "usize"
        } else {
            types.get(c_type)?
        };
        members += &match member.split_once('[') {
            Some((member, length)) => format!("pub r#{member}: [{rust}; {length},\n"),
            None => format!("pub r#{member}: {rust},\n"),
        };
    }
    Some(format!(
        "#[derive(Clone, Copy, Default)]\n#[repr(C)]\npub struct {name} {{\n{members}}}\n"
    ))
}
