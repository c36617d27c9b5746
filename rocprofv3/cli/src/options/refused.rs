//! Options of AMD's `rocprofv3` that we know and do not have.

use super::Usage;

/// The feature, and the names of its options. One that ends in `-` stands for all that begin so.
const MISSING: [(&str, &[&str]); 7] = [
    ("PC sampling", &["pc-sampling-"]),
    ("thread trace", &["att", "att-", "advanced-thread-trace"]),
    (
        "attaching to a running process",
        &["pid", "attach", "attach-"],
    ),
    (
        "tracing of the media APIs",
        &["rocdecode-trace", "rocjpeg-trace"],
    ),
    ("streaming counters", &["spm", "spm-"]),
    ("kernel replay", &["replay-mode", "kernel-replay-"]),
    (
        "this kind of trace",
        &[
            "kfd-",
            "hip-graph-trace",
            "hip-event-trace",
            "rocshmem-trace",
            "hipfile-trace",
            "ompt-trace",
        ],
    ),
];

/// The error for an option that we lack, if this is one.
pub fn check(name: &str) -> Result<(), Usage> {
    let matches =
        |known: &&str| name == *known || (known.ends_with('-') && name.starts_with(known));
    match MISSING.iter().find(|(_, names)| names.iter().any(matches)) {
        Some((feature, _)) => Err(Usage(format!("--{name}: {feature} is not supported"))),
        None => Ok(()),
    }
}
