//! Workloads of any size for the benchmarks, kept in the target folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub fn workload(workloads: &Path, dispatches: u32) -> Result<PathBuf> {
    if dispatches == 3 {
        return Ok(workloads.join("no_roof/MI300X_A1"));
    }
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("mi200-{dispatches}"));
    if !folder.exists() {
        let unfinished = folder.with_extension("partial");
        if unfinished.exists() {
            fs::remove_dir_all(&unfinished)?;
        }
        let mut scale = Command::new(workloads.join("../../tools/scale-workload"));
        scale.arg(workloads.join("vcopy/MI200")).arg(&unfinished);
        scale.args([
            "--kernels=50",
            "--seed=1",
            "--complete",
            &format!("--dispatches={dispatches}"),
        ]);
        ensure!(
            scale
                .status()
                .context("cannot run scale-workload")?
                .success(),
            "scale-workload failed"
        );
        fs::rename(unfinished, &folder)?;
    }
    Ok(folder)
}
