//! Says why a GPU had nothing to do.
//!
//! A gap is ended by one piece of work. Until the call that launched it returned, the GPU was
//! waiting for the host, and what that thread was doing meanwhile is the cause. After that the work
//! was in a queue, held by another stream if one was running, or by the time that a launch takes.

use foldhash::HashMap;
use rocprof_events::Span;
use rocprof_run::{Gpu, Process, Role, Run, SpanRef, SpanRows};

use super::intervals::Intervals;
use crate::traces::report::Cause;

/// A host that is this late is not merely slow at launching.
const LONG_PAUSE_NS: u64 = 1_000_000;
const BRIEF_NS: u64 = 100_000;
/// After a wait has drained the queue, so much of the time until the next launch is the wait's.
const REFILL_NS: u64 = 50_000;

/// What the threads of a process were doing.
pub(super) struct Host<'a> {
    run: &'a Run,
    calls: SpanRows,
    threads: HashMap<u32, Thread<'a>>,
    /// Stands for each thread that made only quick, plain calls.
    plain_thread: Thread<'a>,
    /// When any of its GPUs was at work, if a stream of one can have waited for another.
    working: Intervals,
    /// The program was running before the trace began.
    began_late: bool,
}

/// Whether the program was running before this work of it.
pub(super) fn began_late<'a>(process: &Process, work: impl Iterator<Item = SpanRef<'a>>) -> bool {
    // Dispatches are numbered from 1, and threads may swap the first few.
    process.info.is_pytorch || work.filter_map(SpanRef::dispatch_id).min() > Some(16)
}

#[derive(Default)]
struct Thread<'a> {
    synchronising: Intervals,
    copying: Intervals,
    allocating: Intervals,
    /// Its other calls that took long, in order.
    slow_calls: Vec<SpanRef<'a>>,
    /// When it told a stream to wait.
    stream_waits: Vec<u64>,
}

/// A gap, and the work around it.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub gap: Span,
    /// What ended it.
    pub work: SpanRef<'a>,
    /// The last work of that one's stream.
    pub previous: Option<SpanRef<'a>>,
}

fn is_plain(call: &SpanRef<'_>) -> bool {
    matches!(call.role(), Role::Other | Role::Pin | Role::StreamWait) && call.is_outermost_call()
}

impl<'a> Host<'a> {
    pub fn new(run: &'a Run, process: &'a Process) -> Self {
        let mut threads: HashMap<u32, Thread<'_>> = HashMap::default();
        let is_slow = |call: &SpanRef<'_>| call.times().duration_ns() >= Some(BRIEF_NS);
        let is_notable = |call: &SpanRef<'_>| call.role() != Role::Other || is_slow(call);
        for call in run
            .spans(process.calls)
            .filter(|call| is_notable(call) && call.is_outermost_call())
        {
            let (thread, times) = (threads.entry(call.track().tid).or_default(), call.times());
            match call.role() {
                Role::Synchronise => thread.synchronising.add(times),
                Role::Copy | Role::AsyncCopy => thread.copying.add(times),
                Role::Allocate | Role::Free => thread.allocating.add(times),
                Role::StreamWait => thread.stream_waits.push(times.start_ns),
                Role::Pin | Role::Other => {}
            }
            if is_plain(&call) && is_slow(&call) {
                thread.slow_calls.push(call);
            }
        }
        let has_waits = threads
            .values()
            .any(|thread| !thread.stream_waits.is_empty());
        let gpus = process
            .gpus
            .iter()
            .filter(|_| has_waits && process.gpus.len() > 1);
        let work = process
            .gpus
            .iter()
            .flat_map(|gpu| run.spans(gpu.work).next());
        Self {
            run,
            calls: process.calls,
            threads,
            plain_thread: Thread::default(),
            working: working(run, gpus),
            began_late: began_late(process, work),
        }
    }

    fn thread(&self, call: SpanRef<'_>) -> &Thread<'a> {
        self.threads
            .get(&call.track().tid)
            .unwrap_or(&self.plain_thread)
    }

    /// Whether the GPU was running work that was launched before the trace began: a stream's first
    /// work stood in its queue for long, and the host had not yet seen the GPU finish anything.
    pub fn is_unrecorded(&self, around: Surroundings<'_>) -> bool {
        let Surroundings {
            gap,
            work,
            previous,
        } = around;
        let is_held = |call: SpanRef<'_>| {
            let until_launch = Span {
                start_ns: 0,
                end_ns: call.times().start_ns,
            };
            gap.end_ns
                .saturating_sub(call.times().end_ns.max(gap.start_ns))
                >= LONG_PAUSE_NS
                && self.thread(call).synchronising.covered_ns(until_launch) == 0
                && self.working.covered_ns(gap) == 0
        };
        previous.is_none() && self.began_late && work.launch().is_some_and(is_held)
    }

    /// Shares out a gap. Gives the longest of the calls that it blames.
    #[inline]
    pub fn explain(
        &self,
        around: Surroundings<'_>,
        blame: &mut impl FnMut(Cause, u64),
    ) -> Option<SpanRef<'a>> {
        let Surroundings {
            gap,
            work,
            previous,
        } = around;
        let length_ns = gap.end_ns - gap.start_ns;
        let is_copy = work.copy().is_some();
        let Some(call) = work.launch() else {
            let cause = match length_ns {
                BRIEF_NS.. => Cause::Unknown,
                _ if is_copy => Cause::Copy,
                _ => Cause::Brief,
            };
            blame(cause, length_ns);
            return None;
        };
        let start_ns = call.times().end_ns.clamp(gap.start_ns, gap.end_ns);
        let slow_call = self.explain_lateness(
            call,
            Span {
                end_ns: start_ns,
                ..gap
            },
            is_copy,
            blame,
        );

        let mut queued_ns = gap.end_ns - start_ns;
        if self.thread(call).made_stream_wait(previous, call) {
            // It was held when another stream's work ended, and handing over takes a moment.
            let was_held = start_ns == gap.start_ns
                && previous.is_none_or(|previous| previous.times().end_ns < gap.start_ns);
            let elsewhere_ns = self.working.covered_ns(Span { start_ns, ..gap });
            let handover_ns = if was_held || elsewhere_ns > 0 {
                BRIEF_NS
            } else {
                0
            };
            let held_ns = queued_ns.min(elsewhere_ns + handover_ns);
            blame(Cause::OtherStream, held_ns);
            queued_ns -= held_ns;
        }
        blame(
            if is_copy { Cause::Copy } else { Cause::Latency },
            queued_ns,
        );
        slow_call
    }

    fn explain_lateness(
        &self,
        launch: SpanRef<'_>,
        late: Span,
        is_for_copy: bool,
        blame: &mut impl FnMut(Cause, u64),
    ) -> Option<SpanRef<'a>> {
        let (thread, mut rest_ns) = (self.thread(launch), late.end_ns - late.start_ns);
        let mut take = |cause: Cause, ns: u64| {
            let taken = ns.min(rest_ns);
            blame(cause, taken);
            rest_ns -= taken;
            rest_ns
        };
        take(Cause::Copy, thread.copying.covered_ns(late));
        let mut left_ns = take(Cause::Allocation, thread.allocating.covered_ns(late));
        let waited_ns = thread.synchronising.covered_ns(late);
        if waited_ns > 0 {
            left_ns = take(Cause::Synchronisation, waited_ns.saturating_add(REFILL_NS));
        }
        let mut slow_call = None;
        if left_ns >= BRIEF_NS {
            let (in_calls_ns, longest) = self.calls_in(launch, late);
            // Quick calls in a short gap are the ordinary cost of launching.
            let is_slow = longest.is_some_and(|call| call.times().duration_ns() >= Some(BRIEF_NS));
            if in_calls_ns >= BRIEF_NS && (is_slow || left_ns >= LONG_PAUSE_NS) {
                (left_ns, slow_call) = (take(Cause::Call, in_calls_ns), longest);
            }
        }
        let cause = match left_ns {
            LONG_PAUSE_NS.. => Cause::Host,
            ..BRIEF_NS if is_for_copy => Cause::Copy,
            _ => Cause::Launching,
        };
        take(cause, left_ns);
        slow_call
    }

    /// The time that the thread of `launch` spent in plain calls, and the one with most of it.
    fn calls_in(&self, launch: SpanRef<'_>, late: Span) -> (u64, Option<SpanRef<'a>>) {
        let slow = &self.thread(launch).slow_calls;
        let earlier =
            slow[..slow.partition_point(|call| call.times().start_ns < late.start_ns)].last();
        let begun = self.run.spans(self.run.starting_in(self.calls, late));
        let own = begun.filter(|call| call.track().tid == launch.track().tid && is_plain(call));
        let (mut total_ns, mut longest) = (0, (0, None));
        for call in earlier.copied().into_iter().chain(own) {
            let Span { start_ns, end_ns } = call.times();
            let inside_ns = end_ns
                .min(late.end_ns)
                .saturating_sub(start_ns.max(late.start_ns));
            total_ns = inside_ns.saturating_add(total_ns);
            if inside_ns > longest.0 {
                longest = (inside_ns, Some(call));
            }
        }
        (total_ns, longest.1)
    }
}

impl Thread<'_> {
    /// Whether it told a stream to wait between the launch of some work and a later call.
    #[inline]
    fn made_stream_wait(&self, since: Option<SpanRef<'_>>, until: SpanRef<'_>) -> bool {
        let waits_before = |call: SpanRef<'_>| {
            (self.stream_waits).partition_point(|&wait_ns| wait_ns < call.times().start_ns)
        };
        !self.stream_waits.is_empty()
            && since.and_then(SpanRef::launch).map_or(0, waits_before) < waits_before(until)
    }
}

/// When any of these GPUs was at work.
fn working<'a>(run: &Run, gpus: impl IntoIterator<Item = &'a Gpu>) -> Intervals {
    let spans = gpus.into_iter().flat_map(|gpu| run.times(gpu.work));
    let mut spans: Vec<Span> = spans.copied().collect();
    spans.sort_by_key(|span| span.start_ns);
    let mut union = Intervals::default();
    spans.into_iter().for_each(|span| union.add(span));
    union
}

/// When GPUs that several processes used were at work for any of them.
pub(super) struct SharedGpus<'a>(HashMap<(&'a str, u32), Intervals>);

impl<'a> SharedGpus<'a> {
    pub fn new(run: &'a Run) -> Self {
        let mut users: HashMap<(&str, u32), Vec<&Gpu>> = HashMap::default();
        // Without the name of its host, GPU 2 of one process need not be GPU 2 of another.
        for process in run
            .processes
            .iter()
            .filter(|process| !process.info.host.is_empty())
        {
            for gpu in &process.gpus {
                let place = (process.info.host.as_str(), gpu.node);
                users.entry(place).or_default().push(gpu);
            }
        }
        let shared = users.into_iter().filter(|(_, gpus)| gpus.len() > 1);
        Self(
            shared
                .map(|(place, gpus)| (place, working(run, gpus)))
                .collect(),
        )
    }

    pub fn of(&self, process: &'a Process, gpu: &Gpu) -> Option<&Intervals> {
        self.0.get(&(process.info.host.as_str(), gpu.node))
    }
}
