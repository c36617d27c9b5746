//! Resolves a selection against a trace.

use std::collections::BTreeSet;
use std::ops::Range;

use rocprof_events::Span;
use rocprof_run::{Gpu, KernelId, Process, Run, Selection, SpanRef, SpanRows, StringId, Table};
use rocprof_text::{duration, elide};

use super::ranges;
use crate::{Error, Filter, Result};

pub(crate) struct Scope<'a> {
    pub run: &'a Run,
    pub parts: Vec<Part<'a>>,
    pub filter: &'a Filter,
    /// For each kernel, whether `-k` picked it. `None` without `-k`.
    pub kernels: Option<Table<KernelId, bool>>,
    /// Whether the windows are those of `--range`.
    pub is_of_range: bool,
}

/// A selected process.
pub(crate) struct Part<'a> {
    pub process: &'a Process,
    /// On its own clock. The end is not part of it.
    pub window: Span,
    pub gpus: Vec<&'a Gpu>,
}

impl Part<'_> {
    #[inline]
    pub fn has(&self, time_ns: u64) -> bool {
        (self.window.start_ns..self.window.end_ns).contains(&time_ns)
    }
}

impl<'a> Scope<'a> {
    pub fn new(run: &'a Run, selection: &'a Selection) -> Result<Self> {
        let filter = &selection.filter;
        let processes = processes(run, selection)?;
        let used = processes.iter().flat_map(|process| &process.gpus);
        require("GPU", &filter.gpus, used.map(|gpu| gpu.id.into()))?;
        let bounds = bounds(run, selection)?;
        let part = |process: &'a Process| {
            let part = Part {
                process,
                window: window(process, &bounds),
                gpus: process
                    .gpus
                    .iter()
                    .filter(|gpu| filter.has_gpu(gpu.id))
                    .collect(),
            };
            (filter.gpus.is_empty() || !part.gpus.is_empty()).then_some(part)
        };
        let mut scope = Self {
            run,
            parts: processes.into_iter().filter_map(part).collect(),
            filter,
            kernels: None,
            is_of_range: selection.range.is_some(),
        };
        if let Some(name) = &selection.range {
            scope.narrow_to_range(name)?;
        }
        Ok(scope)
    }

    fn narrow_to_range(&mut self, name: &str) -> Result<()> {
        let (run, text) = (self.run, self.run.strings.find(name));
        self.parts.retain_mut(|part| {
            let Some(extent) = text.and_then(|text| ranges::extent(run, part.process, text)) else {
                return false;
            };
            let start_ns = part.window.start_ns.max(extent.start_ns);
            let end_ns = part.window.end_ns.min(extent.end_ns).max(start_ns);
            part.window = Span { start_ns, end_ns };
            true
        });
        if !self.parts.is_empty() {
            return Ok(());
        }
        Err(Error::Request(self.no_such_range(name)))
    }

    pub fn no_such_range(&self, name: &str) -> String {
        let run = self.run;
        let all = run
            .processes
            .iter()
            .flat_map(|process| run.spans(process.ranges));
        let names: BTreeSet<StringId> = all.map(SpanRef::name_id).collect();
        let name_of = |id: StringId| format!("{:?}", elide(&run.strings[id], 40));
        format!(
            "no range is named {name:?}; {}",
            offer(names.into_iter().map(name_of))
        )
    }

    #[inline]
    pub fn picks(&self, work: SpanRef<'_>) -> bool {
        let picks_kernel = |kernel| self.kernels.as_ref().is_none_or(|picked| picked[kernel]);
        !self.filter.picks_dispatches()
            || (work.kernel().is_some_and(picks_kernel)
                && work
                    .dispatch_id()
                    .is_some_and(|id| self.filter.has_dispatch(id)))
    }

    /// Those of a process's spans that start in its window.
    pub fn starting(&self, part: &Part<'_>, rows: SpanRows) -> SpanRows {
        self.run.starting_in(rows, part.window)
    }

    /// The selected work of one GPU.
    #[inline]
    pub fn work_on(&self, part: &Part<'_>, gpu: &Gpu) -> impl Iterator<Item = SpanRef<'a>> {
        let all = self.run.spans(self.starting(part, gpu.work));
        all.filter(|&work| self.picks(work))
    }

    /// The selected work of one process, one GPU after another.
    pub fn work_of(&self, part: &Part<'_>) -> impl Iterator<Item = SpanRef<'a>> {
        part.gpus.iter().flat_map(|gpu| self.work_on(part, gpu))
    }

    /// The windows of all processes together, counted from the start of the trace.
    pub fn window_ns(&self) -> Range<u64> {
        let elapsed = |pick: fn(Span) -> u64| {
            self.parts.iter().map(move |part| {
                let time_ns = pick(part.window).min(part.process.span.end_ns);
                part.process.elapsed_ns(time_ns)
            })
        };
        let start = elapsed(|span| span.start_ns).min().unwrap_or(0);
        start..elapsed(|span| span.end_ns).max().unwrap_or(0)
    }
}

fn processes<'a>(run: &'a Run, selection: &Selection) -> Result<Vec<&'a Process>> {
    let (all, ranks, pids) = (&run.processes, &selection.ranks, &selection.pids);
    if all.is_empty() && run.listings.is_empty() {
        let cause = "the trace holds no records. Did the program use the GPU while it was traced?";
        return Err(Error::Request(cause.to_owned()));
    }
    require(
        "rank",
        ranks,
        all.iter().filter_map(|process| process.info.rank),
    )?;
    require("pid", pids, all.iter().map(|process| process.info.pid))?;
    Ok(all
        .iter()
        .filter(|process| selection.has_process(process))
        .collect())
}

fn require<T: Ord + std::fmt::Display>(
    noun: &str,
    wanted: &[T],
    present: impl Iterator<Item = T>,
) -> Result<()> {
    let present: BTreeSet<T> = present.collect();
    match wanted.iter().find(|value| !present.contains(value)) {
        None => Ok(()),
        Some(missing) => Err(Error::Request(format!(
            "the trace has nothing of {noun} {missing}; {}",
            offer(present.iter().map(T::to_string))
        ))),
    }
}

fn offer(choices: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 12;
    let count = choices.len();
    let shown = choices.take(SHOWN).collect::<Vec<_>>().join(", ");
    match count {
        0 => "it names none".to_owned(),
        1..=SHOWN => format!("it has {shown}"),
        _ => format!("it has {shown} and {} more", count - SHOWN),
    }
}

/// Counted from the start of the trace.
fn bounds(run: &Run, selection: &Selection) -> Result<Range<u64>> {
    let [start, end] =
        [selection.start, selection.end].map(|moment| Some(moment?.elapsed_ns(run.duration_ns)));
    // What starts at the very end is part of a window that reaches it.
    let end = end.filter(|&end| end < run.duration_ns);
    let bounds = start.unwrap_or(0)..end.unwrap_or(u64::MAX);
    if bounds.is_empty() || bounds.start > run.duration_ns {
        return Err(Error::Request(format!(
            "the window is empty: it starts at {} and ends at {}",
            duration(bounds.start as f64),
            duration(bounds.end.min(run.duration_ns) as f64)
        )));
    }
    Ok(bounds)
}

fn window(process: &Process, bounds: &Range<u64>) -> Span {
    // From 0, so that work without times is counted too.
    let own = |elapsed_ns: u64| match elapsed_ns.checked_sub(process.delay_ns) {
        None | Some(0) => 0,
        Some(ns) => ns.saturating_add(process.span.start_ns),
    };
    Span {
        start_ns: own(bounds.start),
        end_ns: own(bounds.end),
    }
}
