//! `binary`: the GPU code that a file carries, and whether the GPUs can run it.

mod contents;
mod listing;
mod triton;
mod verdict;
mod view;

use std::path::PathBuf;

use anyhow::Context;
use rocprof_binary::code_object::TargetId;
use rocprof_binary::disassembly::Disassembler;
use rocprof_text::demangle;

use crate::Warn;
use crate::gpus::Selection;
use crate::output::{self, Answer, Format};
use crate::pattern;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// A program, library, object file, offload bundle, code object or .kpack archive, or a folder of Triton's cache
    file: PathBuf,
    /// Only kernels whose names contain this, in any case; with * or ?, names that match it whole
    #[arg(short, long, value_name = "PATTERN")]
    kernel: Option<String>,
    /// Only the targets and the verdict, without the kernels
    #[arg(short, long, conflicts_with = "kernel")]
    summary: bool,
    /// Also disassemble the kernels, with their source lines; with --arch, only the code for that GPU
    #[arg(short, long, conflicts_with = "summary")]
    listing: bool,
    /// Work out occupancy for workgroups of this many work-items [default: 256, or the kernel's limit if lower]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    workgroup_size: Option<u32>,
    /// Exit with 1 unless every GPU can run the file
    #[arg(long)]
    check: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(serde::Serialize)]
struct Report {
    file: String,
    targets: Vec<contents::Target>,
    gpus: Vec<verdict::Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<Vec<serde_json::Value>>,
}

pub(crate) fn run(
    options: &Options,
    selection: &Selection,
    warn: Warn<'_>,
) -> anyhow::Result<Answer> {
    let file = options.file.display().to_string();
    let user = selection.user_definitions()?;
    let pattern = options.kernel.as_deref().map(pattern::containing);
    let candidates = verdict::candidates(selection, &user)?;
    let disassembler = options.listing.then(|| Disassembler::find(None));
    let mut errors = Vec::from_iter(
        disassembler
            .iter()
            .filter_map(|found| Some(found.as_ref().err()?.to_string())),
    );
    let is_wanted = |symbol: &str, _| {
        pattern.as_ref().is_none_or(|it| {
            pattern::matches(it, symbol) || pattern::matches(it, &demangle(symbol))
        })
    };
    let mut list = |target: &TargetId, bytes: &[u8]| {
        let is_chosen =
            selection.arch.is_empty() || candidates.iter().any(|gpu| target.runs_on(&gpu.id));
        let usable = disassembler.iter().flatten().next().filter(|_| is_chosen);
        let listed = usable.map_or(Ok(Vec::new()), |usable| {
            usable.listings(bytes.to_vec(), &is_wanted)
        });
        listed
            .map_err(|cause| errors.push(cause.to_string()))
            .unwrap_or_default()
    };
    let mut targets = contents::read(&options.file, &mut list).context(file.clone())?;
    errors.sort();
    errors.dedup();
    anyhow::ensure!(
        !targets.is_empty() || !options.file.is_dir(),
        "{file} is a folder without .hsaco files; give a file, or Triton's cache"
    );
    anyhow::ensure!(
        !targets.is_empty(),
        "{file} carries no AMD GPU code; if it launches kernels, they are in a library that it loads or are compiled as it runs"
    );
    let gpus = verdict::judge(&targets, &candidates);
    for target in &mut targets {
        if !options.summary {
            target.describe_kernels(pattern.as_deref(), options.workgroup_size, &user);
        }
    }
    if let Some(typed) = options
        .kernel
        .as_ref()
        .filter(|_| targets.iter().all(|it| it.kernels.is_empty()))
    {
        warn(&format!("no kernel matches {typed:?}"));
    }
    if options.check {
        let failing = gpus.iter().filter(|verdict| !verdict.runs);
        errors.extend(failing.map(|verdict| format!("{} cannot run {file}", verdict.gpu)));
        errors.extend(
            gpus.is_empty()
                .then(|| "no AMD GPU is present to check; name one with --arch".to_owned()),
        );
    }
    let report = Report {
        file,
        targets,
        gpus,
        instructions: None,
    };
    let text = match options.format {
        Format::Text => view::text(&report) + &listing::text(&report),
        Format::Csv if options.listing => {
            output::csv(!selection.spreadsheet, listing::rows(&report))?
        }
        Format::Csv => output::csv(!selection.spreadsheet, view::rows(&report)?)?,
        Format::Json => output::json(&Report {
            instructions: options.listing.then(|| listing::objects(&report)),
            ..report
        })?,
    };
    Ok(Answer { text, errors })
}
