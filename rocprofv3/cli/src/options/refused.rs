//! Options of AMD's `rocprofv3` that we know and do not have.

use super::Usage;
use super::values::{TRUE, boolean};

/// The feature, and the names of its options. One that ends in `-` stands for all that begin so.
const MISSING: [(&str, &[&str]); 4] = [
    (
        "capturing a thread trace",
        &["att", "att-", "advanced-thread-trace"],
    ),
    ("streaming counters", &["spm", "spm-"]),
    ("kernel replay", &["replay-mode", "kernel-replay-"]),
    ("this kind of trace", &["rocshmem-trace", "hipfile-trace"]),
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

/// Scripts and jobs turn off what `--sys-trace` would include, and that much we can do.
pub fn is_switched_off(name: &str, value: &str) -> bool {
    let is_switch = name.ends_with("-trace") || name.ends_with("-enabled") || name == "att";
    is_switch && boolean(value).is_some_and(|on| on != TRUE)
}
