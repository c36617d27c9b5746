//! What the replay of a trace says: its critical path, and its time after a change.

use rocprof_run::{EdgeKind, SpanId};

/// Times are those of the mean step, or without steps of the whole selection. The most comes first.
#[derive(Debug, Clone, Default)]
pub struct CriticalPath {
    pub is_of_step: bool,
    pub causes: Vec<(PathCause, f64)>,
    pub kernels: Vec<(String, f64)>,
    /// With their calls and their work.
    pub operators: Vec<(String, f64)>,
    /// For each kind, how many edges it crosses, and how many of those were inferred.
    pub edges: Vec<(EdgeKind, [u64; 2])>,
    /// The calls and the work on it, in order.
    pub spans: Vec<SpanId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum PathCause {
    Kernels,
    Collectives,
    Copies,
    Latency,
    Calls,
    Host,
    Unknown,
}

impl PathCause {
    /// Its name for programs, and for readers.
    pub fn words(self) -> [&'static str; 2] {
        match self {
            Self::Kernels => ["kernels", "kernels"],
            Self::Collectives => ["collectives", "collectives"],
            Self::Copies => ["copies", "copies"],
            Self::Latency => ["latency", "starting work"],
            Self::Calls => ["calls", "the host in API calls"],
            Self::Host => ["host", "the host between calls"],
            Self::Unknown => ["unknown", "gaps of unknown cause"],
        }
    }
}

impl CriticalPath {
    pub fn total_ns(&self) -> f64 {
        self.causes.iter().map(|(_, ns)| ns).sum()
    }
}

/// A time before and after a change: that of the step, or without steps of the whole selection.
#[derive(Debug, Clone, Copy)]
pub struct Prediction {
    pub is_of_step: bool,
    pub before_ns: f64,
    pub after_ns: f64,
}

impl Prediction {
    pub fn step_ns(&self) -> Option<f64> {
        self.is_of_step.then_some(self.after_ns)
    }

    /// Such as `the step goes from 64.8 ms to 39.6 ms`.
    pub fn describe(&self) -> String {
        let [before, after] = [self.before_ns, self.after_ns].map(rocprof_text::duration);
        let what = if self.is_of_step {
            "the step"
        } else {
            "the run"
        };
        match before == after {
            true => format!("{what} stays at {before}"),
            false => format!("{what} goes from {before} to {after}"),
        }
    }
}

#[derive(Debug, Clone)]
pub struct WhatIf {
    /// As the user wrote them.
    pub changes: Vec<String>,
    /// The trace then does not show when the host would become the limit.
    pub lacks_calls: bool,
    /// The error says why the trace cannot be replayed.
    pub outcome: Result<(Prediction, CriticalPath), String>,
}

#[derive(Debug, Clone, Default)]
pub struct Predictions {
    pub critical_path: Option<CriticalPath>,
    pub what_if: Option<WhatIf>,
    /// Of the first findings that name a change, with their number, if there are several.
    pub together: Option<(usize, Prediction)>,
}
