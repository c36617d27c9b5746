//! Builds the library of the C API, and gathers its headers.

mod api_header;

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    rocprof_embed::libraries(
        &[("rocprof-sdk-c", "librocprofiler_sdk.so", "SDK")],
        &[
            "metrics",
            "sdk/abi",
            "sdk/c",
            "sdk/client",
            "sdk/counting",
            "sdk/link",
            "sdk/live",
            "sdk/prototypes",
            "sdk/request",
            "sdk/text",
            "sdk/topology",
        ],
    )?;
    let (out, mut paths) = (env::var("OUT_DIR")?, Vec::new());
    for library in ["hip", "hsa", "marker", "rccl"] {
        let path = Path::new(&out).join(format!("{library}.h"));
        fs::write(&path, api_header::text(library)?)?;
        paths.push(path);
    }
    for entry in fs::read_dir("../../sdk/c/include/rocprofiler-sdk")? {
        paths.push(entry?.path().canonicalize()?);
    }
    paths.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
    let row = |path: &Path| {
        format!(
            "({:?}, include_bytes!({path:?})),",
            path.file_name().unwrap_or_default()
        )
    };
    let rows: String = paths.iter().map(|path| row(path)).collect();
    Ok(fs::write(
        Path::new(&out).join("headers.rs"),
        format!("&[{rows}]"),
    )?)
}
