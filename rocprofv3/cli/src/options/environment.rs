//! The `ROCPROF_*` variables, which give an option where neither the command line nor a job does.

use std::ffi::OsString;

use anyhow::Result;

use super::definition::{command, is_switch, named};
use super::values::{TRUE, boolean};
use super::{Given, Usage, refused};

/// Variables that are named as their option is: `ROCPROF_KERNEL_TRACE` for `--kernel-trace`.
const NAMESAKES: &str = "agent-index group-by-queue kernel-rename kernel-trace log-level \
    memory-allocation-trace memory-copy-trace output-format pc-sampling-interval \
    pc-sampling-method pc-sampling-unit scratch-memory-trace selected-regions \
    stats truncate-kernels";

/// The others, without their `ROCPROF_`.
const OTHERS: [(&str, &str); 29] = [
    ("HIP_COMPILER_API_TRACE", "hip-compiler-trace"),
    ("HIP_RUNTIME_API_TRACE", "hip-runtime-trace"),
    ("HSA_AMD_EXT_API_TRACE", "hsa-amd-trace"),
    ("HSA_CORE_API_TRACE", "hsa-core-trace"),
    ("HSA_FINALIZER_EXT_API_TRACE", "hsa-finalizer-trace"),
    ("HSA_IMAGE_EXT_API_TRACE", "hsa-image-trace"),
    ("MARKER_API_TRACE", "marker-trace"),
    ("RCCL_API_TRACE", "rccl-trace"),
    ("KERNEL_FILTER_EXCLUDE_REGEX", "kernel-exclude-regex"),
    ("KERNEL_FILTER_INCLUDE_REGEX", "kernel-include-regex"),
    ("KERNEL_FILTER_RANGE", "kernel-iteration-range"),
    ("OUTPUT_CONFIG_FILE", "output-config"),
    ("OUTPUT_FILE_NAME", "output-file"),
    ("OUTPUT_PATH", "output-directory"),
    ("STATS_SUMMARY", "summary"),
    ("STATS_SUMMARY_GROUPS", "summary-groups"),
    ("STATS_SUMMARY_OUTPUT", "summary-output-file"),
    ("STATS_SUMMARY_PER_DOMAIN", "summary-per-domain"),
    ("STATS_SUMMARY_UNITS", "summary-units"),
    ("PRELOAD", "preload"),
    ("COUNTERS", "pmc"),
    ("COUNTER_GROUPS", "pmc"),
    ("COUNTER_GROUPS_INTERVAL", "pmc-group-interval"),
    ("COLLECTION_PERIOD", "collection-period"),
    ("DEMANGLE_KERNELS", "mangled-kernels"),
    ("MINIMUM_OUTPUT_BYTES", "minimum-output-data"),
    ("ADVANCED_THREAD_TRACE", "att"),
    ("ROCDECODE_API_TRACE", "rocdecode-trace"),
    ("ROCJPEG_API_TRACE", "rocjpeg-trace"),
];

pub fn read(variable: impl Fn(&str) -> Option<OsString>) -> Result<Given> {
    let namesakes = NAMESAKES
        .split(' ')
        .map(|name| (name.to_uppercase().replace('-', "_"), name));
    let mut given = Given::default();
    for (suffix, name) in namesakes.chain(OTHERS.map(|(suffix, name)| (suffix.to_owned(), name))) {
        let source = format!("ROCPROF_{suffix}");
        let Some(value) = variable(&source).filter(|value| !value.is_empty()) else {
            continue;
        };
        let blame = |cause: &dyn std::fmt::Display| Usage(format!("{source}: {cause}"));
        let one = option(name, value).map_err(|cause| blame(&cause))?;
        one.parse()
            .map_err(|cause| blame(&super::job_file::first_line(&cause)))?;
        given = one.over(&given);
    }
    Ok(given)
}

fn option(name: &str, value: OsString) -> Result<Given, Usage> {
    let text = value.to_string_lossy().into_owned();
    if boolean(&text) == Some("false") && refused::check(name).is_err() {
        return Ok(Given::default());
    }
    refused::check(name)?;
    let list = |separators: &[char]| {
        text.split(separators)
            .filter(|part| !part.is_empty())
            .map(OsString::from)
            .collect()
    };
    let values = match name {
        "output-format" => list(&[',', ';', ':', ' ']),
        "preload" => list(&[':']),
        "pmc" => text
            .lines()
            .map(|line| line.trim().trim_start_matches("pmc:").into())
            .collect(),
        "summary-groups" => text.split("##@@##").map(OsString::from).collect(),
        // In nanoseconds here, whatever the unit of the option.
        "collection-period" => text
            .split(';')
            .map(|triplet| in_seconds(triplet).into())
            .collect(),
        "mangled-kernels" => {
            vec![boolean(&text).map_or(value, |on| (on != TRUE).to_string().into())]
        }
        "minimum-output-data" => vec![
            text.parse()
                .map_or(value, |bytes: u64| (bytes / 1024).to_string().into()),
        ],
        _ if named(&command(), name).is_some_and(is_switch) => {
            vec![boolean(&text).map_or(value, OsString::from)]
        }
        _ => vec![value],
    };
    Ok(Given([(name.to_owned(), values)].into()))
}

fn in_seconds(triplet: &str) -> String {
    let field = |(at, text): (usize, &str)| match text.parse::<f64>() {
        Ok(ns) if at < 2 => (ns / 1e9).to_string(),
        _ => text.to_owned(),
    };
    triplet
        .split(':')
        .enumerate()
        .map(field)
        .collect::<Vec<_>>()
        .join(":")
}
