//! What we know of a process that AMD's formats have no field for, as one list that each can hold.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rocprof_events::{Ending, Process};
use serde::{Deserialize, Serialize};

/// Raised only by a change that an older reader would misread.
const VERSION: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fact {
    pub key: String,
    pub value: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

impl Fact {
    pub fn new(key: impl Into<String>, value: impl ToString, detail: &str) -> Self {
        Self {
            key: key.into(),
            value: value.to_string(),
            detail: detail.to_owned(),
        }
    }
}

pub(crate) fn of(process: &Process) -> Vec<Fact> {
    let mut facts = vec![
        Fact::new("version", VERSION, ""),
        Fact::new("host", &process.host, ""),
        Fact::new("pid", process.pid, ""),
        Fact::new("parent_pid", process.parent_pid, ""),
        Fact::new("start_ns", process.span.start_ns, ""),
        Fact::new("end_ns", process.span.end_ns, ""),
    ];
    facts.extend(process.rank.map(|rank| Fact::new("rank", rank, "")));
    if let Some(clock) = process.clock {
        facts.push(Fact::new("clock_boottime_ns", clock.boottime_ns, ""));
        facts.push(Fact::new("clock_realtime_ns", clock.realtime_ns, ""));
    }
    facts.extend(match process.ending {
        Ending::Unknown => None,
        Ending::Exited => Some(Fact::new("ending", "exited", "")),
        Ending::Signal(number) => Some(Fact::new("ending", "signal", &number.to_string())),
        Ending::Abrupt => Some(Fact::new("ending", "abrupt", "")),
        Ending::StillRunning => Some(Fact::new("ending", "still_running", "")),
    });
    for (at, word) in process.command.iter().enumerate() {
        facts.push(Fact::new(format!("command.{at}"), word, ""));
    }
    for (tid, name) in &process.thread_names {
        facts.push(Fact::new(format!("thread.{tid}"), name, ""));
    }
    for notice in &process.notices {
        let key = format!("notice.{}", notice.name);
        facts.push(Fact::new(key, notice.count, &notice.meaning));
    }
    facts
}

/// Whether a reader of the trace alone would miss something that matters.
pub(crate) fn are_notable(process: &Process) -> bool {
    process.rank.is_some()
        || !process.notices.is_empty()
        || !matches!(process.ending, Ending::Unknown | Ending::Exited)
}

/// A short name for a timeline: `app (rank 3, node01, pid 4711)`.
pub(crate) fn title(process: &Process) -> String {
    let program = process.command.first().and_then(|p| p.rsplit('/').next());
    let mut parts = Vec::new();
    parts.extend(process.rank.map(|rank| format!("rank {rank}")));
    parts.extend((!process.host.is_empty()).then(|| process.host.clone()));
    parts.push(format!("pid {}", process.pid));
    format!("{} ({})", program.unwrap_or("process"), parts.join(", "))
}

/// A number that tells this process from every other, the same on each export.
pub(crate) fn identity(process: &Process, salt: usize) -> u64 {
    let clock = process.clock.map(|clock| clock.realtime_ns);
    let start_ns = process.span.start_ns;
    let key = (
        &process.host,
        process.pid,
        process.rank,
        start_ns,
        clock,
        salt,
    );
    BuildHasherDefault::<DefaultHasher>::default().hash_one(key)
}
