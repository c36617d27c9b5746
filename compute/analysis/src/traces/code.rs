//! Inside a kernel: where its time goes by instruction, source line and loop.

use std::ops::{AddAssign, RangeInclusive};
use std::sync::Arc;

use rocprof_events::{Instruction, Listing, STALL_REASONS};

use crate::Finding;
use crate::traces::timing::percent;

/// For each of [`STALL_REASONS`].
const STALL_WORDS: [&str; STALL_REASONS.len()] = [
    "no reason given",
    "fetching instructions",
    "an earlier result",
    "memory",
    "an internal step",
    "a barrier",
    "another wave's turn",
    "a full pipe",
    "something else",
    "sleep",
];

#[derive(Debug, Clone)]
pub struct KernelCode {
    /// `None` for samples whose dispatch is not in the trace.
    pub kernel: Option<String>,
    pub listing: Arc<Listing>,
    pub basis: Basis,
    /// Otherwise the listing has only the instructions that were sampled.
    pub is_whole: bool,
    /// AMD's CSV files give none.
    pub has_addresses: bool,
    /// One for each instruction of the listing.
    pub rows: Vec<Row>,
    /// By file and line.
    pub lines: Vec<SourceLine>,
    /// By their first instruction.
    pub loops: Vec<Loop>,
    pub total: Cost,
    /// Of a dispatch.
    pub mean_ns: Option<f64>,
    /// What stands between the kernel and one more wave, as a sentence.
    pub occupancy: Option<String>,
    pub findings: Vec<Finding>,
}

/// What the figures rest on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    Code,
    HostTrap,
    Stochastic,
    ThreadTrace,
}

#[derive(Debug, Clone, Default)]
pub struct Row {
    pub cost: Cost,
    /// A position in [`KernelCode::lines`].
    pub line: Option<usize>,
    /// How many loops it is in.
    pub depth: usize,
    /// For a wait, the rows of the accesses that it waits for.
    pub awaited: Vec<usize>,
}

/// The program's own line: code from the headers of ROCm and of C++ counts for the line that uses it.
#[derive(Debug, Clone, Default)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    pub text: Option<String>,
    /// Empty for a line that only stands between others.
    pub rows: Vec<usize>,
    pub cost: Cost,
}

#[derive(Debug, Clone)]
pub struct Loop {
    pub rows: RangeInclusive<usize>,
    pub cost: Cost,
}

#[derive(Debug, Clone, Default)]
pub struct Cost {
    /// Samples or cycles, with those of waits given to the accesses that they wait for.
    pub charged: f64,
    /// The part of that which waits gave.
    pub waited: f64,
    pub samples: u64,
    /// The samples that say how many lanes were active, and the sum of those numbers.
    pub lane_samples: u64,
    pub lanes: u64,
    pub stalls: [u64; STALL_REASONS.len()],
    pub hits: u64,
    pub latency_cycles: u64,
    pub stall_cycles: u64,
}

impl AddAssign<&Cost> for Cost {
    fn add_assign(&mut self, other: &Self) {
        self.charged += other.charged;
        self.waited += other.waited;
        let own = [
            &mut self.samples,
            &mut self.lane_samples,
            &mut self.lanes,
            &mut self.hits,
            &mut self.latency_cycles,
            &mut self.stall_cycles,
        ];
        let others = [
            other.samples,
            other.lane_samples,
            other.lanes,
            other.hits,
            other.latency_cycles,
            other.stall_cycles,
        ];
        for (own, other) in own
            .into_iter()
            .chain(&mut self.stalls)
            .zip(others.into_iter().chain(other.stalls))
        {
            *own = own.saturating_add(other);
        }
    }
}

impl Cost {
    pub fn mean_lanes(&self) -> Option<f64> {
        (self.lane_samples > 0).then(|| self.lanes as f64 / self.lane_samples as f64)
    }

    /// The position of the commonest reason for not issuing, and its share of the samples in percent.
    pub fn main_stall(&self) -> Option<(usize, f64)> {
        let (reason, &count) = self
            .stalls
            .iter()
            .enumerate()
            .max_by_key(|&(_, count)| count)?;
        (count > 0).then(|| (reason, percent(count as f64, self.samples as f64)))
    }

    /// What the time goes to, where that is not the work itself.
    pub fn cause(&self) -> Option<String> {
        let share = |share: f64| crate::quantity(share, "%");
        match self.main_stall() {
            _ if self.waited > 0.5 * self.charged => Some("its data".to_owned()),
            Some((reason, percent)) => Some(format!("{} {}", STALL_WORDS[reason], share(percent))),
            None => (self.stall_cycles > 0).then(|| {
                format!(
                    "stalled {}",
                    share(percent(
                        self.stall_cycles as f64,
                        self.latency_cycles as f64
                    ))
                )
            }),
        }
    }
}

impl Basis {
    /// Stable, for programs.
    pub fn name(self) -> &'static str {
        ["code", "host_trap", "stochastic", "thread_trace"][self as usize]
    }

    pub fn has_samples(self) -> bool {
        matches!(self, Self::HostTrap | Self::Stochastic)
    }
}

impl SourceLine {
    /// Without the file's folders.
    pub fn label(&self) -> String {
        format!(
            "{}:{}",
            self.file.rsplit('/').next().unwrap_or_default(),
            self.line
        )
    }
}

impl KernelCode {
    pub fn name(&self) -> &str {
        self.kernel.as_deref().unwrap_or("unknown_kernel")
    }

    pub fn instruction(&self, row: usize) -> &Instruction {
        &self.listing.instructions[row]
    }

    pub fn address(&self, row: usize) -> Option<u64> {
        self.has_addresses.then(|| self.instruction(row).address)
    }

    pub fn line_of(&self, row: usize) -> Option<&SourceLine> {
        self.lines.get(self.rows[row].line?)
    }

    /// Of the kernel's time, in percent. `None` where nothing was measured.
    pub fn share(&self, cost: &Cost) -> Option<f64> {
        (self.total.charged > 0.0).then(|| percent(cost.charged, self.total.charged))
    }

    /// The rows that have any time, the most first.
    pub fn hottest(&self) -> Vec<usize> {
        let charged = |row: &usize| self.rows[*row].cost.charged;
        let mut rows = Vec::from_iter((0..self.rows.len()).filter(|row| charged(row) > 0.0));
        rows.sort_by(|a, b| charged(b).total_cmp(&charged(a)));
        rows
    }

    /// What was measured, in a few words.
    pub fn measured(&self) -> String {
        use rocprof_text::counted;
        match self.basis {
            Basis::Code => "from the code alone".to_owned(),
            Basis::HostTrap => format!(
                "from {}",
                counted(self.total.samples, "host-trap sample", "host-trap samples")
            ),
            Basis::Stochastic => format!(
                "from {}",
                counted(
                    self.total.samples,
                    "stochastic sample",
                    "stochastic samples"
                )
            ),
            Basis::ThreadTrace => format!(
                "from a thread trace of {}",
                counted(self.total.latency_cycles, "cycle", "cycles")
            ),
        }
    }

    /// What a reader must know of the figures, and how to get more.
    pub fn notes(&self) -> Vec<&'static str> {
        let notes = [
            (
                self.total.waited > 0.0,
                "Time at a wait is charged to the accesses that it waits for.",
            ),
            (
                self.basis == Basis::HostTrap && self.is_whole,
                "Host-trap samples land up to two instructions late, so a surplus just after a wait counts as the wait's.",
            ),
            (
                self.basis == Basis::HostTrap && !self.is_whole,
                "Host-trap samples land up to two instructions late: many on one cheap instruction belong to a wait before it.",
            ),
            (
                !self.is_whole,
                "Only the sampled instructions are known, so waits cannot be traced to their loads.",
            ),
            (
                self.lines.is_empty(),
                "Build with -gline-tables-only, or -g, for source lines.",
            ),
            (
                self.basis == Basis::Code,
                "rocprofv3 --pc-sampling shows where the time goes.",
            ),
        ];
        notes
            .into_iter()
            .filter_map(|(applies, note)| applies.then_some(note))
            .collect()
    }
}
