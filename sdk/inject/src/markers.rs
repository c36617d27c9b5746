//! Marks and ranges, from ROCTx and Kokkos.

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rocprof_protocol::live::layout::Tally;
use rocprof_protocol::live::record::{
    self, Close, Interval, Kind, TEXT_LIMIT_BYTES, close, marker,
};
use rocprof_protocol::live::{Place, Tracing};

use crate::process::{self, tally};
use crate::thread::{self, Thread};

/// Ranges nested deeper are counted and not recorded: such a program pushes and never pops.
const DEPTH_LIMIT: usize = 1 << 16;

#[derive(Clone, Copy, Default)]
pub struct Range {
    /// 0 if the range is not recorded.
    pub correlation: u64,
    pub label: u64,
    place: Place,
}

#[derive(Default)]
pub struct Ranges {
    innermost: Cell<Range>,
    outer: RefCell<Vec<Range>>,
    /// Those beyond the limit, and those pushed before a fork.
    unrecorded: Cell<usize>,
    inherited: Cell<usize>,
    /// The id and record of the last started range, which is usually the next to stop.
    started: Cell<(u64, Place)>,
}

impl Ranges {
    #[inline]
    pub fn innermost(&self) -> Range {
        self.innermost.get()
    }

    fn depth(&self) -> usize {
        self.outer.borrow().len() + self.unrecorded.get() + self.inherited.get()
    }

    /// For a forked child, which may pop its parent's ranges but does not record them.
    pub fn inherited(&self) -> Self {
        Self {
            inherited: Cell::new(self.depth()),
            ..Self::default()
        }
    }
}

/// The text to record for what the program passed.
pub fn checked_text(text: Option<&[u8]>) -> &[u8] {
    match text {
        None => {
            tally(Tally::NullMarkerText);
            b""
        }
        Some(text) if text.len() > TEXT_LIMIT_BYTES => {
            tally(Tally::TruncatedText);
            &text[..TEXT_LIMIT_BYTES]
        }
        Some(text) => text,
    }
}

#[inline]
pub fn store_text(words: &[AtomicU64], text: &[u8]) {
    for (slot, word) in words.iter().zip(record::text_words(text)) {
        slot.store(word, Relaxed);
    }
}

/// `watched` is the correlation id that tools know the call by, or 0.
fn begin(thread: &Thread, kind: u32, id: u64, text: Option<&[u8]>, watched: u64) -> Option<Range> {
    let run = process::run().filter(|run| run.is_collecting())?;
    // On standby every range comes here, so that its thread knows its depth.
    if run.is_standby() && !run.tracing().has(Tracing::MARKERS | Tracing::RANGE_LABELS) {
        return None;
    }
    let (text, mut interval) = (checked_text(text), thread.begin_as(watched));
    if kind == marker::MARK {
        interval.end_ns = interval.start_ns;
    }
    let words = Interval::REST_WORD + record::text_word_count(text);
    let place = thread.write(|writer| {
        writer.append(Kind::Marker, kind, words, |body| {
            interval.store(body, id);
            store_text(&body[Interval::REST_WORD..], text);
        })
    })?;
    let labelled = run.tracing().has(Tracing::RANGE_LABELS);
    Some(Range {
        correlation: interval.correlation,
        label: if labelled { record::label(text) } else { 0 },
        place,
    })
}

fn end(thread: &Thread, place: Place, by: u32, key: u64) {
    let close = Close {
        key,
        end_ns: thread.clock.now_ns(),
        ..Close::default()
    };
    thread.finish(place, by, close, |_| {});
}

pub fn mark(text: Option<&[u8]>, watched: u64) {
    begin(thread::current(), marker::MARK, 0, text, watched);
}

/// Returns the level of the new range, from 0.
pub fn push(text: Option<&[u8]>, watched: u64) -> usize {
    let thread = thread::current();
    let (ranges, level) = (&thread.ranges, thread.ranges.depth());
    if ranges.outer.borrow().len() >= DEPTH_LIMIT {
        ranges.unrecorded.update(|count| count + 1);
        tally(Tally::RangesTooDeep);
        return level;
    }
    let range = begin(thread, marker::THREAD_RANGE, 0, text, watched).unwrap_or_default();
    ranges
        .outer
        .borrow_mut()
        .push(ranges.innermost.replace(range));
    level
}

/// Returns the level of the range, or `None` if there was none to pop.
pub fn pop() -> Option<usize> {
    let thread = thread::current();
    let ranges = &thread.ranges;
    let take_one = |count: &Cell<usize>| count.replace(count.get().saturating_sub(1)) > 0;
    if take_one(&ranges.unrecorded) {
        return Some(ranges.depth());
    }
    let outer = ranges.outer.borrow_mut().pop();
    match outer.map(|outer| ranges.innermost.replace(outer)) {
        Some(Range { correlation: 0, .. }) => {}
        Some(range) => end(thread, range.place, close::CORRELATION, range.correlation),
        None if take_one(&ranges.inherited) => {}
        None => {
            tally(Tally::UnmatchedPop);
            return None;
        }
    }
    Some(ranges.depth())
}

/// An open range of PyTorch's. It is not among the program's ranges, whose levels and pops stay theirs.
pub struct Operator {
    tid: u32,
    range: Range,
}

impl Operator {
    pub fn begin(text: &[u8]) -> Option<Self> {
        let thread = thread::current();
        let range = begin(thread, marker::OPERATOR, 0, Some(text), 0)?;
        Some(Self {
            tid: thread.tid,
            range,
        })
    }

    pub fn end(&self) {
        let (thread, range) = (thread::current(), self.range);
        match thread.tid == self.tid {
            true => end(thread, range.place, close::CORRELATION, range.correlation),
            // `record_function` can end on another thread, or in a forked child.
            false => end(
                thread,
                Place::default(),
                close::CORRELATION,
                range.correlation,
            ),
        }
    }
}

/// An id for a started range that no ROCTx library has numbered, well clear of those that they give.
pub fn unused_range_id() -> u64 {
    1 << 62 | thread::current().new_correlation()
}

pub fn start(id: u64, text: Option<&[u8]>, watched: u64) {
    let thread = thread::current();
    if let Some(range) = begin(thread, marker::PROCESS_RANGE, id, text, watched) {
        thread.ranges.started.set((id, range.place));
    }
}

pub fn stop(id: u64) {
    let thread = thread::current();
    let (last_id, place) = thread.ranges.started.take();
    let place = if last_id == id {
        place
    } else {
        Place::default()
    };
    end(thread, place, close::RANGE_ID, id);
}
