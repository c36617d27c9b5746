//! What each thread keeps: its chunk, its clock, and what it is in the middle of.

use std::cell::{Cell, RefCell};
use std::mem;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use rocprof_protocol::live::definition::Definition;
use rocprof_protocol::live::layout::Tally;
use rocprof_protocol::live::record::{Close, Interval, Kind, Origin, Scratch};
use rocprof_protocol::live::{Place, Writer};

use crate::clock::Clock;
use crate::markers::Ranges;
use crate::numbering::Cache;
use crate::process::{self, Process};
use crate::sys::{self, tls};

pub use tls::current;

/// Correlation ids are handed to threads in blocks, so that they rarely meet on the counter.
const ID_BLOCK: u64 = 1024;
static NEXT_ID_BLOCK: AtomicU64 = AtomicU64::new(0);

/// The HIP call on whose behalf the thread is working.
#[derive(Clone, Copy, Default)]
pub struct Request {
    pub correlation: u64,
    /// One word, as it is saved and restored whole around every call.
    stream_and_manner: u64,
}

impl Request {
    /// An asynchronous call only queues work, so returning from it promises nothing about the GPU.
    #[inline]
    pub fn new(correlation: u64, stream: u32, is_asynchronous: bool) -> Self {
        Self {
            correlation,
            stream_and_manner: u64::from(is_asynchronous) << 32 | u64::from(stream),
        }
    }

    #[inline]
    pub fn is_asynchronous(self) -> bool {
        self.stream_and_manner >> 32 != 0
    }
}

#[derive(Default)]
pub struct Thread {
    pub tid: u32,
    pub process: Option<&'static Process>,
    pub errno: Option<sys::Errno>,
    pub clock: Clock,
    writer: RefCell<Option<Writer<'static>>>,
    /// Left behind by a fork: its chunk is the parent's.
    is_stale: Cell<bool>,
    /// The destructors of its thread-local storage have begun to run.
    pub is_ending: Cell<bool>,
    /// It is working for a tool, whose calls nobody is to see.
    pub is_muted: Cell<bool>,
    last_id: Cell<u64>,
    /// The innermost recorded or watched call.
    pub call: Cell<u64>,
    pub request: Cell<Request>,
    pub ranges: Ranges,
    pub streams: Cache<8>,
    /// The number of its `hipStreamPerThread`, once used.
    pub own_stream: Cell<u32>,
    pub last_queue: Cell<Option<&'static crate::hsa::Queue>>,
    /// The allocation, free and reclaim of scratch memory that have begun.
    pub scratch: [Cell<Option<Scratch>>; 3],
    pub launch_stacks: RefCell<crate::launch_stack::Known>,
}

impl Thread {
    pub fn new() -> Self {
        Self {
            tid: sys::tid(),
            errno: Some(sys::Errno::of_this_thread()),
            process: Some(process::current()),
            ..Self::default()
        }
    }

    #[inline]
    pub fn new_correlation(&self) -> u64 {
        let mut last = self.last_id.get();
        if last.is_multiple_of(ID_BLOCK) {
            last = NEXT_ID_BLOCK.fetch_add(ID_BLOCK, Relaxed);
        }
        self.last_id.set(last + 1);
        last + 1
    }

    pub fn muted(&self, work: impl FnOnce()) {
        let before = self.is_muted.replace(true);
        work();
        self.is_muted.set(before);
    }

    /// A call or range that begins now.
    #[inline(always)]
    pub fn begin(&self) -> Interval {
        self.begin_as(0)
    }

    /// The same under the correlation id that tools know it by, unless that is 0.
    #[inline(always)]
    pub fn begin_as(&self, watched: u64) -> Interval {
        let parent = match self.call.get() {
            0 => self.ranges.innermost().correlation,
            call => call,
        };
        Interval {
            correlation: if watched == 0 {
                self.new_correlation()
            } else {
                watched
            },
            parent,
            start_ns: self.clock.now_ns(),
            end_ns: 0,
        }
    }

    /// Who is asking for work now: the HIP call, or else the HSA call.
    #[inline]
    pub fn origin(&self) -> Origin {
        let request = self.request.get();
        let correlation = match (request.correlation, self.call.get()) {
            (0, 0) => self.new_correlation(),
            (0, call) | (call, _) => call,
        };
        Origin {
            correlation,
            tid: self.tid,
            stream: request.stream_and_manner as u32,
        }
    }

    /// `None` if there is nowhere to write, which has been counted.
    #[inline(always)]
    pub fn write<T>(&self, write: impl FnOnce(&mut Writer<'static>) -> Option<T>) -> Option<T> {
        // Borrowed only if a signal handler has interrupted a record with a traced call.
        let Ok(mut writer) = self.writer.try_borrow_mut() else {
            process::tally(Tally::RecordsInterrupted);
            return None;
        };
        if writer.is_none() {
            *writer = self.new_writer();
        }
        write(writer.as_mut()?)
    }

    /// The same, but it only returns `None` where that would have to do anything more.
    #[inline(always)]
    pub fn write_if_ready<T>(
        &self,
        write: impl FnOnce(&mut Writer<'static>) -> Option<T>,
    ) -> Option<T> {
        write(self.writer.try_borrow_mut().ok()?.as_mut()?)
    }

    #[cold]
    fn new_writer(&self) -> Option<Writer<'static>> {
        let arena = (!self.is_stale.get()).then(|| sys::uninterrupted(process::arena))??;
        Some(Writer::new(arena, self.tid))
    }

    pub fn define(&self, kind: u32, id: u64, numbers: Vec<u64>, texts: Vec<Vec<u8>>) {
        let definition = Definition {
            kind,
            id,
            numbers,
            texts,
        };
        // The thread's writer is held in any case, which keeps a signal handler from the lock.
        self.write(|writer| {
            match process::run()?.keeps_definitions() {
                true => {
                    let arena = process::arena()?;
                    process::lock(&self.process?.lasting)
                        .get_or_insert_with(|| Writer::lasting(arena))
                        .define(&definition);
                }
                false => writer.define(&definition),
            }
            Some(())
        });
    }

    /// Ends an interval: in place, where `complete` adds the rest, or else by a record of its own.
    #[inline(always)]
    pub fn finish(&self, place: Place, by: u32, close: Close, complete: impl FnOnce(&[AtomicU64])) {
        self.write(|writer| match writer.reopen(place) {
            Some(body) => {
                complete(body);
                body[Interval::END_WORD].store(close.end_ns, Release);
                None
            }
            None => writer.append_fixed(Kind::Close, by, &close),
        });
    }
}

pub fn restart_after_fork() {
    let parent = current();
    parent.is_stale.set(true);
    // The parent's chunk is not mapped here, so it must not be sealed.
    mem::forget(parent.writer.take());
    tls::replace(|| Thread {
        ranges: parent.ranges.inherited(),
        ..Thread::new()
    });
}
