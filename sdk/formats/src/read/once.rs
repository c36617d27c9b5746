//! Lets each process through once, however many files hold it.

use std::collections::HashMap;
use std::path::Path;

use rocprof_events::{Event, Process, Result, Sink, Span};

use crate::recording::KernelFilter;

/// Host, pid, rank and start. The start is a reading of the wall clock where there is one, since a
/// merge shifts all other times.
type Key = (String, u32, Option<u32>, u64);

fn key(process: &Process) -> Option<Key> {
    let start_ns = process
        .clock
        .map_or(process.span.start_ns, |clock| clock.realtime_ns);
    // A file that merges ranks may give them all the first one's host.
    let host = process.rank.map_or(&*process.host, |_| "");
    (start_ns != 0).then(|| (host.to_owned(), process.pid, process.rank, start_ns))
}

fn wall_span(process: &Process) -> Span {
    let clock = process.clock.unwrap_or_default();
    let offset_ns = clock.realtime_ns.wrapping_sub(clock.boottime_ns);
    Span {
        start_ns: process.span.start_ns.wrapping_add(offset_ns),
        end_ns: process.span.end_ns.wrapping_add(offset_ns),
    }
}

/// The processes that have been read. The profiling windows of one share its key, but no time.
#[derive(Default)]
pub(super) struct Seen(HashMap<Key, Vec<Span>>);

impl Seen {
    fn has(&self, process: &Process) -> bool {
        let own = wall_span(process);
        let overlaps = |seen: &Span| seen.start_ns <= own.end_ns && own.start_ns <= seen.end_ns;
        let spans = key(process).and_then(|key| self.0.get(&key));
        spans.is_some_and(|spans| process.span == Span::default() || spans.iter().any(overlaps))
    }

    fn add(&mut self, process: &Process) {
        if let Some(key) = key(process) {
            self.0.entry(key).or_default().push(wall_span(process));
        }
    }
}

/// Stands between the reader of one source and the sink.
pub(super) struct Once<'a> {
    sink: &'a mut dyn Sink,
    seen: &'a mut Seen,
    /// `None` keeps the timelines of all passes. Else, whether the whole source is a later pass.
    is_repeat: Option<bool>,
    /// By run, for a file that merges passes.
    first_passes: HashMap<Option<String>, Option<u32>>,
    fresh_filter: Option<KernelFilter>,
    filter: Option<KernelFilter>,
    admitted: Admitted,
}

/// Which of the current process's events go on.
#[derive(Clone, Copy, PartialEq)]
enum Admitted {
    All,
    Counters,
    None,
}

impl<'a> Once<'a> {
    pub fn new(
        sink: &'a mut dyn Sink,
        seen: &'a mut Seen,
        is_repeat: Option<bool>,
        filter: Option<KernelFilter>,
    ) -> Self {
        Self {
            sink,
            seen,
            is_repeat,
            first_passes: HashMap::new(),
            fresh_filter: filter,
            filter: None,
            admitted: Admitted::All,
        }
    }
}

impl Sink for Once<'_> {
    fn wants_counter(&self, name: &str) -> bool {
        self.sink.wants_counter(name)
    }

    fn reading(&mut self, file: &Path, bytes_read: u64) -> Result<()> {
        self.sink.reading(file, bytes_read)
    }

    fn begin(&mut self, process: &Process) -> Result<()> {
        if self.seen.has(process) {
            self.admitted = Admitted::None;
            return Ok(());
        }
        let first_pass = self
            .first_passes
            .entry(process.run.clone())
            .or_insert(process.pass);
        let is_later_pass = *first_pass != process.pass;
        self.admitted = match self.is_repeat {
            Some(is_repeat) if is_repeat || is_later_pass => Admitted::Counters,
            _ => Admitted::All,
        };
        self.filter.clone_from(&self.fresh_filter);
        self.sink.begin(process)
    }

    #[inline]
    fn event(&mut self, process: &Process, event: &Event<'_>) -> Result<()> {
        let goes_on = match (self.admitted, &mut self.filter, event) {
            (Admitted::All, Some(filter), _) => filter.keeps(process, event),
            (Admitted::All, ..) | (Admitted::Counters, _, Event::Counters(_)) => true,
            _ => false,
        };
        if goes_on {
            self.sink.event(process, event)?;
        }
        Ok(())
    }

    fn end(&mut self, process: &Process) -> Result<()> {
        if self.admitted == Admitted::None {
            return Ok(());
        }
        self.seen.add(process);
        self.sink.end(process)
    }
}
