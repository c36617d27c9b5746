//! Arguments and environments, from the text that files keep of them.

use std::collections::BTreeMap;

use rocprof_events::{Process, Value};

use super::import::address;

const RANK_VARIABLES: [&str; 6] = [
    "SLURM_PROCID",
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "MV2_COMM_WORLD_RANK",
    "RANK",
];
const STEERING_PREFIXES: [&str; 9] = [
    "HIP_",
    "HSA_",
    "ROC",
    "AMD_",
    "GPU_",
    "NCCL_",
    "RCCL_",
    "OMP_",
    "SLURM_JOB_ID",
];
const SECRET_WORDS: [&str; 6] = ["TOKEN", "KEY", "SECRET", "PASS", "AUTH", "CREDENTIAL"];

/// A value that prints as this text again.
pub(super) fn parse(text: &str) -> Value<'_> {
    let typed = match text.as_bytes() {
        [b'0', b'x', ..] => address(text).map(Value::Address),
        [b'{', ..] => dim3(text).map(Value::Dim3),
        _ => (text.parse().map(Value::Signed).ok())
            .or_else(|| text.parse().map(Value::Unsigned).ok()),
    };
    typed
        .filter(|value| value.to_string() == text)
        .unwrap_or(Value::Text(text))
}

fn dim3(text: &str) -> Option<[u32; 3]> {
    let mut numbers = text
        .split(|c: char| !c.is_ascii_digit())
        .filter(|part| !part.is_empty());
    let mut next = || numbers.next()?.parse().ok();
    Some([next()?, next()?, next()?])
}

/// AMD's files hold the whole environment. Only what steers ROCm or names the rank goes further.
pub(super) fn adopt_environment(process: &mut Process, mut all: BTreeMap<String, String>) {
    process.rank = RANK_VARIABLES
        .iter()
        .find_map(|name| all.get(*name)?.parse().ok());
    all.retain(|name, _| {
        let steers = STEERING_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix));
        let is_secret = SECRET_WORDS.iter().any(|word| name.contains(word));
        RANK_VARIABLES.contains(&name.as_str()) || (steers && !is_secret)
    });
    process.environment = all;
}
