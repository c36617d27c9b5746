//! One run of a program as typed columns, for every analysis and view.
//!
//! The shape is that of Perfetto's trace processor
//! (<https://perfetto.dev/docs/analysis/sql-tables>): one table of spans with a category, a name, a
//! parent and a set of arguments, edges between spans, and one table of strings.
//!
//! ```no_run
//! use std::ops::ControlFlow;
//!
//! use rocprof_run::{OpenOptions, Run};
//!
//! let run = Run::open("out".as_ref(), &OpenOptions::default(), &mut |_| ControlFlow::Continue(()))?;
//! for kernel in run.all_spans().filter(|span| span.dispatch().is_some()) {
//!     let operator = kernel.launch().and_then(|call| call.parent());
//!     let shapes = operator.and_then(|operator| operator.argument("Input Dims"));
//!     println!("{} took {:?} ns on {shapes:?}", kernel.name(), kernel.duration_ns());
//! }
//! # Ok::<(), rocprof_run::Error>(())
//! ```

mod arguments;
mod clocks;
mod collect;
pub mod counters;
mod error;
mod functions;
mod kernels;
mod open;
mod process;
mod selection;
mod spans;
mod strings;
mod table;
mod what_if;

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use rocprof_events::Listing;
use rocprof_events::stacks::Stacks;
use rocprof_text::strip_descriptor_suffix;

pub use arguments::Value;
pub use clocks::WallClock;
pub use error::{Error, Result};
pub use functions::{Function, Role};
pub use kernels::{Kernel, KernelKind, Variant};
pub use open::{Need, OpenOptions, Progress};
pub use process::{
    CodeAddress, Gauge, Gpu, Instruction, Overrun, PcSample, Process, StackSample, WaveState,
    Window,
};
pub use rocprof_events::{Category, EdgeKind};
pub use rocprof_formats::RunChoice;
pub use selection::{Filter, Moment, Selection, dispatch_ids};
pub use spans::{
    DRIVER_PREFIX, Dispatch, Edge, MemoryCopy, SpanRef, Stream, Track, TrackKind, direction_name,
};
pub use strings::Strings;
pub use table::{
    ArgumentsId, EdgeId, FunctionId, InstructionId, KernelId, ListingId, ProcessId, RowId, SpanId,
    SpanRows, SparseColumn, StringId, Table, TrackId, VariantId, WaveStateId,
};
pub use what_if::{Change, ChangeKind};

#[derive(Debug, Default)]
pub struct Run {
    pub path: PathBuf,
    /// All that were read.
    pub files: Vec<PathBuf>,
    /// What was wrong with the files, and what was done about it.
    pub warnings: Vec<String>,
    /// From the first record of any process to the last.
    pub duration_ns: u64,
    /// By rank.
    pub processes: Table<ProcessId, Process>,
    pub tracks: Table<TrackId, Track>,
    /// By the span that they end at.
    pub edges: Table<EdgeId, Edge>,
    /// Those of the trace, then those that only the counters know.
    pub kernels: Table<KernelId, Kernel>,
    pub variants: Table<VariantId, Variant>,
    pub functions: Table<FunctionId, Function>,
    /// Those at which waves were sampled.
    pub instructions: Table<InstructionId, Instruction>,
    pub wave_states: Table<WaveStateId, WaveState>,
    /// The code of kernels, once however many processes ran it, and decoded thread traces.
    pub listings: Table<ListingId, Arc<Listing>>,
    /// The call stacks of all processes' threads.
    pub stacks: Stacks,
    pub strings: Strings,
    /// The hardware counters, with the dispatches that they were read for.
    pub workload: Option<counters::Workload>,
    spans: spans::Spans,
    labels: Table<table::LabelId, spans::Label>,
    arguments: arguments::ArgumentSets,
    kernels_by_name: HashMap<StringId, KernelId>,
}

impl Run {
    pub fn kernel_name(&self, kernel: KernelId) -> &str {
        &self.strings[self.kernels[kernel].name]
    }

    /// The name may end in `.kd`.
    pub fn find_kernel(&self, name: &str) -> Option<KernelId> {
        let name = self.strings.find(strip_descriptor_suffix(name.trim()))?;
        self.kernels_by_name.get(&name).copied()
    }

    fn intern_kernel(&mut self, name: &str, kind: impl FnOnce(&str) -> KernelKind) -> KernelId {
        let text = strip_descriptor_suffix(name.trim());
        let name = self.strings.intern(text);
        *self.kernels_by_name.entry(name).or_insert_with(|| {
            let kind = kind(text);
            self.kernels.push(Kernel { name, kind })
        })
    }
}
