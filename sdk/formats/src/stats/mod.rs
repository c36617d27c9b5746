//! Counts and durations by domain and name.

mod summary;

use std::collections::BTreeMap;

use foldhash::HashMap;
use rocprof_events::{
    AllocationKind, CopyDirection, Domain, Event, Process, Result, ScratchKind, Sink,
};

use crate::Named;
use crate::names::named;
pub use summary::{SummaryOptions, TimeUnit};

/// Programs that number their ranges would otherwise make the table as long as the trace.
const MARKER_NAME_LIMIT: usize = 100_000;
const OTHER_MARKERS: &str = "(markers beyond the first 100,000 names)";

/// What one stats file covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum StatsDomain {
    HsaApi,
    HipApi,
    MarkerApi,
    KernelDispatch,
    MemoryCopy,
    ScratchMemory,
    RcclApi,
    MemoryAllocation,
    RocDecodeApi,
    RocJpegApi,
    UserFunction,
    MpiApi,
    OpenMp,
    PthreadApi,
    Python,
    OpenClApi,
    HipEvent,
    HipGraph,
    Kfd,
}

named!(StatsDomain {
    HsaApi = "HSA_API" | "hsa_api",
    HipApi = "HIP_API" | "hip_api",
    MarkerApi = "MARKER_API" | "marker_api",
    KernelDispatch = "KERNEL_DISPATCH" | "kernel",
    MemoryCopy = "MEMORY_COPY" | "memory_copy",
    ScratchMemory = "SCRATCH_MEMORY" | "scratch_memory",
    RcclApi = "RCCL_API" | "rccl_api",
    MemoryAllocation = "MEMORY_ALLOCATION" | "memory_allocation",
    RocDecodeApi = "ROCDECODE_API" | "rocdecode_api",
    RocJpegApi = "ROCJPEG_API" | "rocjpeg_api",
    UserFunction = "USER_FUNCTION" | "user_function" | "USER_FUNCTION_API",
    MpiApi = "MPI_API" | "mpi_api",
    OpenMp = "OMPT" | "ompt" | "OMPT_API",
    PthreadApi = "PTHREAD_API" | "pthread_api",
    Python = "PYTHON_FUNCTION" | "python_function" | "PYTHON_API",
    OpenClApi = "OPENCL_API" | "opencl_api",
    HipEvent = "HIP_EVENT" | "hip_event",
    HipGraph = "HIP_GRAPH" | "hip_graph",
    Kfd = "KFD" | "kfd",
});

impl StatsDomain {
    /// The `X` of `X_trace.csv` and `X_stats.csv`.
    pub(crate) fn file_stem(self) -> &'static str {
        self.spellings()[1]
    }
}

impl From<Domain> for StatsDomain {
    fn from(domain: Domain) -> Self {
        match domain {
            Domain::HipRuntime | Domain::HipCompiler => Self::HipApi,
            Domain::HsaCore | Domain::HsaAmd | Domain::HsaImage | Domain::HsaFinalizer => {
                Self::HsaApi
            }
            Domain::Rccl => Self::RcclApi,
            Domain::MarkerControl | Domain::MarkerName => Self::MarkerApi,
            Domain::RocDecode => Self::RocDecodeApi,
            Domain::RocJpeg => Self::RocJpegApi,
            Domain::UserFunction => Self::UserFunction,
            Domain::Mpi => Self::MpiApi,
            Domain::OpenMp => Self::OpenMp,
            Domain::Pthread => Self::PthreadApi,
            Domain::Python => Self::Python,
            Domain::OpenCl => Self::OpenClApi,
            Domain::HipEvent => Self::HipEvent,
            Domain::HipGraph => Self::HipGraph,
            Domain::KfdPageMigrate
            | Domain::KfdPageFault
            | Domain::KfdQueue
            | Domain::KfdUnmap
            | Domain::KfdDropped => Self::Kfd,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Durations {
    pub calls: u64,
    pub total_ns: u64,
    pub min_ns: u64,
    pub max_ns: u64,
    pub(crate) squares: u128,
}

impl Durations {
    fn add(&mut self, ns: u64) {
        self.merge(&Self {
            calls: 1,
            total_ns: ns,
            min_ns: ns,
            max_ns: ns,
            squares: u128::from(ns) * u128::from(ns),
        });
    }

    fn merge(&mut self, other: &Self) {
        if other.calls == 0 {
            return;
        }
        if self.calls == 0 || other.min_ns < self.min_ns {
            self.min_ns = other.min_ns;
        }
        self.calls += other.calls;
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
        self.max_ns = self.max_ns.max(other.max_ns);
        self.squares = self.squares.saturating_add(other.squares);
    }

    pub fn mean_ns(&self) -> f64 {
        self.total_ns as f64 / self.calls.max(1) as f64
    }

    /// The sample deviation. The steps are AMD's, so that even the last digit agrees.
    pub fn deviation_ns(&self) -> f64 {
        if self.calls < 2 {
            return 0.0;
        }
        let (calls, total) = (self.calls as f64, u128::from(self.total_ns));
        let spread = self.squares as f64 - (total * total) as f64 / calls;
        (spread / (calls - 1.0)).abs().sqrt()
    }

    pub fn percent_of(&self, total_ns: u64) -> f64 {
        self.total_ns as f64 / total_ns.max(1) as f64 * 100.0
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StatsRow<'a> {
    pub domain: StatsDomain,
    pub name: &'a str,
    pub durations: Durations,
}

impl StatsRow<'_> {
    /// Whether this is one of the runtime's own copy and fill kernels.
    pub fn is_runtime_internal(&self) -> bool {
        self.domain == StatsDomain::KernelDispatch && self.name.starts_with("__amd_rocclr_")
    }
}

/// A sink that sums durations. A process counts from its [`end`](Sink::end).
///
/// An event that ends before it starts has no duration: it is counted as impossible and in no row.
#[derive(Debug, Clone, Default)]
pub struct Stats {
    /// Every event, of any kind.
    pub events: u64,
    pub impossible_spans: u64,
    /// Dispatches that came with hardware counters.
    pub counted_dispatches: u64,
    pub pc_samples: u64,
    named: BTreeMap<StatsDomain, HashMap<String, Durations>>,
    open: OpenProcess,
}

/// Sums by table position, so that an event costs no look-up of a name.
#[derive(Debug, Clone, Default)]
struct OpenProcess {
    kernels: Vec<Durations>,
    functions: Vec<Durations>,
    copies: Vec<Durations>,
    allocations: Vec<Durations>,
    scratch: Vec<Durations>,
}

fn slot(table: &mut Vec<Durations>, index: u32) -> &mut Durations {
    let index = index as usize;
    if table.len() <= index {
        table.resize(index + 1, Durations::default());
    }
    &mut table[index]
}

impl Stats {
    /// The domains that have rows.
    pub fn domains(&self) -> impl Iterator<Item = StatsDomain> + '_ {
        self.named.keys().copied()
    }

    /// The rows of one domain, by total descending.
    pub fn rows(&self, domain: StatsDomain) -> Vec<StatsRow<'_>> {
        self.rows_of(&[domain])
    }

    /// The rows of several domains together, by total descending.
    pub fn rows_of(&self, domains: &[StatsDomain]) -> Vec<StatsRow<'_>> {
        let mut rows = Vec::new();
        for (&domain, names) in self.named.iter().filter(|(d, _)| domains.contains(d)) {
            rows.extend(names.iter().map(|(name, &durations)| StatsRow {
                domain,
                name,
                durations,
            }));
        }
        rows.sort_by_key(|row| (u64::MAX - row.durations.total_ns, row.domain, row.name));
        rows
    }

    pub fn total(&self, domain: StatsDomain) -> Durations {
        let mut total = Durations::default();
        let rows = self.named.get(&domain).into_iter().flatten();
        rows.for_each(|(_, durations)| total.merge(durations));
        total
    }

    /// Adds the ended processes of `other`.
    pub fn merge(&mut self, other: &Stats) {
        self.events += other.events;
        self.impossible_spans += other.impossible_spans;
        self.counted_dispatches += other.counted_dispatches;
        self.pc_samples += other.pc_samples;
        for (&domain, names) in &other.named {
            for (name, durations) in names {
                self.update(domain, name, |row| row.merge(durations));
            }
        }
    }

    fn update(&mut self, domain: StatsDomain, name: &str, change: impl FnOnce(&mut Durations)) {
        let names = self.named.entry(domain).or_default();
        if let Some(row) = names.get_mut(name) {
            return change(row);
        }
        let is_full = domain == StatsDomain::MarkerApi && names.len() >= MARKER_NAME_LIMIT;
        let name = if is_full { OTHER_MARKERS } else { name };
        change(names.entry(name.to_owned()).or_default());
    }

    fn name_rows<'a>(
        &mut self,
        sums: &[Durations],
        names: impl Iterator<Item = (usize, StatsDomain, &'a str)>,
    ) {
        for (index, domain, name) in names {
            if let Some(sum) = sums.get(index).filter(|sum| sum.calls > 0) {
                self.update(domain, name, |row| row.merge(sum));
            }
        }
    }
}

impl Sink for Stats {
    #[inline]
    fn event(&mut self, _: &Process, event: &Event<'_>) -> Result<()> {
        self.events += 1;
        if let Event::Counters(_) = event {
            self.counted_dispatches += 1;
            return Ok(());
        }
        let Some(ns) = event.span().duration_ns() else {
            self.impossible_spans += 1;
            return Ok(());
        };
        let open = &mut self.open;
        match event {
            Event::Call(call) => slot(&mut open.functions, call.function.0).add(ns),
            Event::Dispatch(dispatch) => slot(&mut open.kernels, dispatch.kernel.0).add(ns),
            Event::Copy(copy) => slot(&mut open.copies, copy.direction as u32).add(ns),
            Event::Allocation(block) => slot(&mut open.allocations, block.kind as u32).add(ns),
            Event::Scratch(scratch) => slot(&mut open.scratch, scratch.kind as u32).add(ns),
            Event::Marker(marker) if !marker.is_named_range() => {}
            Event::Marker(marker) => {
                self.update(StatsDomain::MarkerApi, marker.text, |r| r.add(ns))
            }
            Event::PcSample(_) => self.pc_samples += 1,
            Event::Counters(_) | Event::Stack(_) | Event::Reading(_) | Event::Edge(_) => {}
        }
        Ok(())
    }

    fn end(&mut self, process: &Process) -> Result<()> {
        use StatsDomain::{KernelDispatch, MemoryAllocation, MemoryCopy, ScratchMemory};
        let open = std::mem::take(&mut self.open);
        let kernels = process.kernels.iter().enumerate();
        let kernels = kernels.map(|(at, kernel)| (at, KernelDispatch, &*kernel.name));
        self.name_rows(&open.kernels, kernels);
        let functions = process.functions.iter().enumerate();
        let functions = functions.map(|(at, f)| (at, f.domain.into(), &*f.name));
        self.name_rows(&open.functions, functions);
        let copies = CopyDirection::ALL.iter();
        let copies = copies.map(|&kind| (kind as usize, MemoryCopy, kind.name()));
        self.name_rows(&open.copies, copies);
        let allocations = AllocationKind::ALL.iter();
        let allocations = allocations.map(|&kind| (kind as usize, MemoryAllocation, kind.name()));
        self.name_rows(&open.allocations, allocations);
        let scratch = ScratchKind::ALL.iter();
        let scratch = scratch.map(|&kind| (kind as usize, ScratchMemory, kind.name()));
        self.name_rows(&open.scratch, scratch);
        Ok(())
    }
}

/// A number as C's `%.*e` prints it, with a signed exponent of two digits or more.
pub(crate) fn scientific(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$e}");
    let Some((digits, exponent)) = text.split_once('e') else {
        return text.to_ascii_lowercase();
    };
    format!("{digits}e{:+03}", exponent.parse().unwrap_or(0))
}
