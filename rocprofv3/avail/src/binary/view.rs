//! The report as text and as CSV rows.

use rocprof_text::{counted, printable};

use super::Report;
use super::contents::{KernelRow, Target};
use crate::output::{self, cells};

pub(super) fn text(report: &Report) -> String {
    let summary: Vec<_> = report
        .targets
        .iter()
        .map(|it| cells([&it.target, &holdings(it)]))
        .collect();
    let count = counted(summary.len() as u64, "target", "targets");
    let mut text = format!("{} carries code for {count}:\n", printable(&report.file));
    text += &output::table(2, "<", &summary);
    for target in report
        .targets
        .iter()
        .filter(|target| !target.kernels.is_empty())
    {
        let header = cells([
            "VGPRs",
            "AGPRs",
            "SGPRs",
            "LDS",
            "scratch",
            "spills",
            "wave",
            "group",
            "occupancy",
            "limit",
            "kernel",
        ]);
        let rows: Vec<_> = [header]
            .into_iter()
            .chain(target.kernels.iter().map(kernel))
            .collect();
        text += &format!(
            "\n{}\n{}",
            printable(&target.target),
            output::table(2, ">>>>>>>>><", &rows)
        );
    }
    if report
        .targets
        .iter()
        .any(|target| !target.kernels.is_empty())
    {
        text += "\nLDS: bytes a workgroup, before any that the launch adds (but with Triton's). Scratch: bytes a work-item.\n\
                 Spills: VGPRs + SGPRs. Occupancy: waves a SIMD at most, for workgroups of that size.\n";
    }
    text.push('\n');
    for verdict in &report.gpus {
        text += &output::table(
            0,
            "",
            &[cells([&format!("{} {}", verdict.gpu, verdict.explanation)])],
        );
    }
    if report.gpus.is_empty() {
        text += "No AMD GPU is present. To check against one, name it with --arch.\n";
    }
    text
}

fn holdings(target: &Target) -> String {
    let mut parts = Vec::new();
    if target.code_objects > 0 {
        let versions: Vec<String> = target
            .code_object_versions
            .iter()
            .map(u32::to_string)
            .collect();
        let objects = counted(target.code_objects as u64, "code object", "code objects");
        let kernels = match target.code_object_versions.contains(&2) {
            true => "kernels not listed".to_owned(),
            false => counted(target.kernel_count as u64, "kernel", "kernels"),
        };
        parts.push(format!(
            "{kernels} in {objects} of version {}",
            versions.join(" and ")
        ));
    }
    if target.intermediate > 0 {
        let modules = counted(target.intermediate as u64, "module", "modules");
        parts.push(format!(
            "{modules} of {}",
            if target.id.is_spirv() {
                "SPIR-V"
            } else {
                "LLVM bitcode"
            }
        ));
    }
    parts.extend(target.compressed.then(|| "compressed".to_owned()));
    parts.join(", ")
}

fn kernel(row: &KernelRow) -> Vec<String> {
    let mut cells = [
        row.vgprs,
        row.agprs,
        row.sgprs,
        row.lds_bytes,
        row.scratch_bytes,
    ]
    .map(|n| n.to_string())
    .to_vec();
    cells.extend([
        format!("{}+{}", row.vgpr_spills, row.sgpr_spills),
        row.wave_size.to_string(),
        row.workgroup_size.to_string(),
        match row.waves_per_simd.zip(row.max_waves_per_simd) {
            Some((waves, most)) => format!("{waves} of {most}"),
            None => "unknown".to_owned(),
        },
        row.limited_by.clone().unwrap_or_else(|| "-".to_owned()),
        row.name.clone(),
    ]);
    cells
}

/// The fields of a kernel in JSON, after its target.
pub(super) fn rows(report: &Report) -> anyhow::Result<Vec<Vec<String>>> {
    let header = [
        "target",
        "name",
        "symbol",
        "vgprs",
        "agprs",
        "sgprs",
        "lds_bytes",
        "scratch_bytes",
        "vgpr_spills",
        "sgpr_spills",
        "wave_size",
        "workgroup_size",
        "waves_per_simd",
        "max_waves_per_simd",
        "limited_by",
    ];
    let mut rows = vec![cells(header)];
    for target in &report.targets {
        let kernels = target.kernels.iter().map(serde_json::to_value);
        // A target without kernels to show still gets its row.
        for fields in kernels.chain(
            target
                .kernels
                .is_empty()
                .then_some(Ok(serde_json::Value::Null)),
        ) {
            let fields = fields?;
            let cell = |name: &&str| cell(&fields[name]);
            rows.push(
                [target.target.clone()]
                    .into_iter()
                    .chain(header[1..].iter().map(cell))
                    .collect(),
            );
        }
    }
    Ok(rows)
}

pub(super) fn cell(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::String(text) => text.clone(),
        serde_json::Value::Null => String::new(),
        number => number.to_string(),
    }
}
