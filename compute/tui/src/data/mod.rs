//! What the views show, and the queries that work it out away from the keyboard's thread.

pub mod counters;
pub mod dispatches;
pub mod flame;
pub mod lists;
mod load;
pub mod matches;
mod pairing;
mod queries;
mod run;
pub mod source;
mod summary;
pub mod what_if;

use std::ops::Range;

pub use load::{Progress, Stage};
pub use pairing::{Pairing, PairingOf};
pub use queries::{Query, QueryCache, Waker};
pub use run::OpenRun;
pub use summary::{Entry, FindingRow, Summary};

use crate::index::Event;

pub const RECORD_SAMPLES: &str = "rocprofv3 --pc-sampling -d out -- ./app";
pub const RECORD_TRACE: &str = "rocprofv3 --runtime-trace -d out -- ./app";

/// A part of one run.
#[derive(Debug, Clone, PartialEq)]
pub struct Scope {
    pub run: usize,
    /// If none, all.
    pub gpus: Vec<u64>,
    pub window: Option<Range<u64>>,
}

/// A kernel in a scope, or one of its dispatches.
#[derive(Debug, Clone, PartialEq)]
pub struct Focus {
    pub scope: Scope,
    /// A position in [`OpenRun::kernels`].
    pub kernel: usize,
    pub dispatch: Option<Dispatch>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dispatch {
    Traced(Event),
    /// A position among the workload's dispatches.
    Counted(usize),
}

impl Scope {
    pub fn has_gpu(&self, gpu: u64) -> bool {
        self.gpus.is_empty() || self.gpus.contains(&gpu)
    }
}

impl Focus {
    pub fn of_kernel(&self) -> Self {
        Self {
            dispatch: None,
            ..self.clone()
        }
    }
}

/// Whether a text in lower case has each word of a search.
pub fn fits(search: &str) -> impl Fn(&str) -> bool + use<> {
    let words: Vec<String> = search.split_whitespace().map(str::to_lowercase).collect();
    move |text| words.iter().all(|word| text.contains(word))
}
