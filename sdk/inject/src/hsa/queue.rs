//! Times a queue's dispatches by patching their packets in place.
//!
//! The program reserves slots from a write index of ours, so the GPU cannot see a packet early.
//! When it rings the doorbell we give each new dispatch a completion signal and only then move the
//! real index. No packet is added, removed or reordered. (The runtime's own intercept queue would
//! copy them, and overflows a buffer in doing so on ROCm 7.2.)

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::{iter, mem};

use rocprof_abi::hsa::{Agent, HEADER_BARRIER, PACKET_DISPATCH, PACKET_INVALID, Packet, Signal};
use rocprof_live::Arena;
use rocprof_live::layout::{Tally, header};
use rocprof_live::record::{Dispatch, Kind, Origin};

use super::completion::{Completion, LiveSignal};
use super::ring::Ring;
use super::{agents, code, is_active};
use crate::numbering::Cache;
use crate::process::{self, lock, tally};
use crate::thread::{self, Thread};

/// How far past the read index a packet might have finished, since the GPU reports it lazily.
const READ_INDEX_LAG: u64 = 256;
/// How long valid packets may wait for a doorbell before we suppose that it bypassed the API.
const DOORBELL_PATIENCE_NS: u64 = 250_000_000;

static FIRST: OnceLock<&Queue> = OnceLock::new();

/// Never freed, so that any thread can walk the list without a lock; a vacant one is reused.
pub struct Queue {
    next: OnceLock<&'static Queue>,
    /// The runtime's queue, or 0 while vacant.
    address: AtomicUsize,
    doorbell: AtomicU64,
    pub write_index: AtomicU64,
    /// Twice the ring's size, as slots are reserved before they are free.
    authors: Box<[Author]>,
    /// Dispatches given to the GPU and not yet recorded, and how many have the program's signal.
    outstanding: AtomicUsize,
    borrowed: AtomicUsize,
    submitting: Mutex<Option<Submitting>>,
    /// Taken before `submitting` where both are held.
    collecting: Mutex<Collecting>,
}

/// Who reserved a slot. Another thread may be the one to publish it.
#[derive(Default)]
struct Author {
    /// The slot's index plus 1.
    tag: AtomicU64,
    correlation: AtomicU64,
    tid_and_stream: AtomicU64,
    label: AtomicU64,
}

#[derive(Clone, Copy)]
pub struct Identity {
    pub id: u32,
    pub agent: u32,
    handle: Agent,
}

struct Submitting {
    ring: Ring,
    identity: Identity,
    /// A cooperative queue is handed to several callers, and each destroys it.
    users: u32,
    in_device_memory: bool,
    published: u64,
    /// Slots before this index no longer hold a packet of the lap before.
    free_until: u64,
    /// Packets before this index have had their doorbell.
    rung_until: u64,
    /// When the poll first saw `published` at this value with slots reserved beyond it.
    stalled: (u64, u64),
    kernels: Cache<64>,
    signals: Vec<LiveSignal>,
    fresh: Vec<Flight>,
}

#[derive(Default)]
struct Collecting {
    flights: VecDeque<Flight>,
    incoming: Vec<Flight>,
    signals: Vec<LiveSignal>,
}

struct Flight {
    completion: Completion,
    index: u64,
    has_barrier: bool,
    record: Dispatch,
}

pub fn all() -> impl Iterator<Item = &'static Queue> {
    iter::successors(FIRST.get().copied(), |queue| queue.next.get().copied())
}

#[inline]
fn find(matches: impl Fn(&Queue) -> bool) -> Option<&'static Queue> {
    let last = &is_active().then(thread::current)?.last_queue;
    last.get().filter(|queue| matches(queue)).or_else(|| {
        last.set(all().find(|queue| matches(queue)));
        last.get()
    })
}

#[inline]
pub fn at(address: usize) -> Option<&'static Queue> {
    find(|queue| address != 0 && queue.address.load(Acquire) == address)
}

#[inline]
pub fn with_doorbell(doorbell: Signal) -> Option<&'static Queue> {
    find(|queue| queue.doorbell.load(Acquire) == doorbell.0)
}

/// Starts to follow a queue that the runtime has just handed out.
pub fn adopt(ring: Ring, handle: Agent, in_device_memory: bool) {
    static LAST_ID: Mutex<u32> = Mutex::new(0);
    let mut last_id = lock(&LAST_ID);
    if let Some(shared) = at(ring.address()) {
        return lock(&shared.submitting)
            .iter_mut()
            .for_each(|state| state.users += 1);
    }
    if !ring.enable_profiling() {
        return;
    }
    *last_id += 1;
    let (queue, published) = (vacancy(ring.size as usize * 2), ring.write_index());
    *lock(&queue.submitting) = Some(Submitting {
        ring,
        identity: Identity {
            id: *last_id,
            agent: agents::of(handle).number,
            handle,
        },
        users: 1,
        in_device_memory,
        published,
        free_until: 0,
        rung_until: 0,
        stalled: (u64::MAX, 0),
        kernels: Cache::default(),
        signals: Vec::new(),
        fresh: Vec::new(),
    });
    queue.write_index.store(published, Relaxed);
    queue.doorbell.store(ring.doorbell.0, Release);
    queue.address.store(ring.address(), Release);
}

fn vacancy(authors: usize) -> &'static Queue {
    let fits = |queue: &&Queue| queue.authors.len() == authors && lock(&queue.submitting).is_none();
    if let Some(queue) = all().find(fits) {
        queue
            .authors
            .iter()
            .for_each(|author| author.tag.store(0, Relaxed));
        return queue;
    }
    let queue = Box::leak(Box::new(Queue {
        next: OnceLock::new(),
        address: AtomicUsize::new(0),
        doorbell: AtomicU64::new(0),
        write_index: AtomicU64::new(0),
        authors: iter::repeat_with(Author::default).take(authors).collect(),
        outstanding: AtomicUsize::new(0),
        borrowed: AtomicUsize::new(0),
        submitting: Mutex::new(None),
        collecting: Mutex::default(),
    }));
    all()
        .last()
        .map_or(&FIRST, |last| &last.next)
        .get_or_init(|| queue)
}

impl Queue {
    pub fn identity(&self) -> Option<Identity> {
        lock(&self.submitting).as_ref().map(|state| state.identity)
    }

    pub fn outstanding(&self) -> usize {
        self.outstanding.load(Acquire)
    }

    pub fn has_borrowed_signals(&self) -> bool {
        self.borrowed.load(Acquire) > 0
    }

    #[inline]
    fn author(&self, index: u64) -> &Author {
        &self.authors[index as usize & (self.authors.len() - 1)]
    }

    /// Notes that the calling thread has reserved `count` slots from `first`.
    #[inline]
    pub fn claim(&self, first: u64, count: u64) {
        let thread = thread::current();
        let (origin, label) = (thread.origin(), thread.ranges.innermost().label);
        for index in (first..).take(count.min(self.authors.len() as u64) as usize) {
            let author = self.author(index);
            author.correlation.store(origin.correlation, Relaxed);
            author.tid_and_stream.store(
                u64::from(origin.tid) << 32 | u64::from(origin.stream),
                Relaxed,
            );
            author.label.store(label, Relaxed);
            author.tag.store(index.wrapping_add(1), Release);
        }
    }

    /// Who wrote a packet, and in which range: failing a claim, the calling thread.
    #[inline]
    fn provenance(&self, index: u64, thread: &Thread) -> (Origin, u64) {
        let author = self.author(index);
        if author.tag.load(Acquire) != index + 1 {
            return (thread.origin(), thread.ranges.innermost().label);
        }
        let both = author.tid_and_stream.load(Relaxed);
        let origin = Origin {
            correlation: author.correlation.load(Relaxed),
            tid: (both >> 32) as u32,
            stream: both as u32,
        };
        (origin, author.label.load(Relaxed))
    }

    /// The program has rung the doorbell for the packet at `index`.
    #[inline]
    pub fn ring(&self, index: u64) {
        let mut state = lock(&self.submitting);
        let Some(state) = state.as_mut() else { return };
        state.rung_until = state.rung_until.max(index.saturating_add(1));
        if self.publish(state) {
            return;
        }
        // A producer that moves the real index itself has shown the GPU its packets already.
        let real_index = state.ring.write_index();
        if real_index > state.published {
            state.published = real_index;
            self.write_index.fetch_max(real_index, Relaxed);
            state.ring.submit(real_index, state.in_device_memory);
            tally(Tally::UnseenDoorbells);
        }
    }

    /// Publishes what the hardware would have found by itself: a packet whose header was written
    /// after its doorbell, or whose doorbell was not rung through the API.
    pub fn nudge(&self, now_ns: u64) {
        let mut state = lock(&self.submitting);
        let reserved = self.write_index.load(Acquire);
        let Some(state) = state.as_mut().filter(|state| state.published < reserved) else {
            return;
        };
        let (index, since_ns) = state.stalled;
        if index != state.published {
            state.stalled = (state.published, now_ns);
        } else if state.rung_until > index || now_ns - since_ns > DOORBELL_PATIENCE_NS {
            self.publish(state);
        }
    }

    /// Hands the GPU every packet that is ready. Returns whether there was one.
    #[inline]
    fn publish(&self, state: &mut Submitting) -> bool {
        let (ring, first, reserved) = (state.ring, state.published, self.write_index.load(Acquire));
        if reserved > state.free_until {
            state.free_until = ring.read_index() + ring.size;
        }
        let arena = process::is_collecting().then(process::arena).flatten();
        while state.published < reserved.min(state.free_until) {
            let packet = ring.packet(state.published);
            let header = packet.header.load(Acquire);
            match (header as u8, arena) {
                (PACKET_INVALID, _) => break,
                (PACKET_DISPATCH, Some(arena)) => {
                    // Whatever goes wrong in our own work, the packet must still be published.
                    process::guarded(|| self.watch(state, arena, packet, header));
                }
                _ => {}
            }
            state.published += 1;
        }
        if state.published > first {
            ring.submit(state.published, state.in_device_memory);
        }
        state.published > first
    }

    #[inline]
    fn watch(&self, state: &mut Submitting, arena: &Arena, packet: &Packet, header: u16) {
        let completion = match LiveSignal::passed(Signal(packet.completion_signal.load(Relaxed))) {
            None => state
                .signals
                .pop()
                .or_else(LiveSignal::for_polling)
                .map(Completion::Pooled),
            Some(theirs) => Completion::through(theirs),
        };
        let Some(completion) = completion else {
            return tally(Tally::UntimedDispatches);
        };
        let (origin, label) = self.provenance(state.published, thread::current());
        state.fresh.push(Flight {
            completion,
            index: state.published,
            has_barrier: header & HEADER_BARRIER != 0,
            record: Dispatch {
                id: arena
                    .header(header::DISPATCHES_SUBMITTED)
                    .fetch_add(1, Relaxed)
                    + 1,
                origin,
                label,
                kernel: code::KERNELS
                    .find(packet.kernel_object, &state.kernels)
                    .unwrap_or(0),
                queue: state.identity.id,
                agent: state.identity.agent,
                lds_bytes: packet.group_segment_bytes,
                scratch_bytes: packet.private_segment_bytes,
                grid: packet.grid,
                workgroup: packet.workgroup,
                ..Dispatch::default()
            },
        });
        packet
            .completion_signal
            .store(completion.signal().handle().0, Relaxed);
        if let Completion::Borrowed(_) = completion {
            self.borrowed.fetch_add(1, Release);
        }
        self.outstanding.fetch_add(1, Release);
    }

    /// Records every dispatch that has finished. Once this returns they are in the live file.
    pub fn collect(&self) {
        if self.outstanding() > 0 {
            self.collect_locked(&mut lock(&self.collecting));
        }
    }

    fn collect_locked(&self, collecting: &mut Collecting) {
        let Some((agent, read_index)) = self.exchange(collecting) else {
            return;
        };
        let (thread, mut waiting, mut collected) = (thread::current(), 0, 0);
        while let Some(flight) = collecting.flights.get(waiting) {
            // Behind an unfinished dispatch, only those that may overtake it can have finished.
            if waiting > 0 && (flight.has_barrier || flight.index > read_index + READ_INDEX_LAG) {
                break;
            }
            if !flight.completion.is_done() {
                waiting += 1;
                continue;
            }
            record(thread, flight, agent);
            flight.completion.pass_on();
            match flight.completion {
                Completion::Pooled(signal) => {
                    signal.rearm();
                    collecting.signals.push(signal);
                }
                Completion::Borrowed(_) => drop(self.borrowed.fetch_sub(1, Release)),
                Completion::Relayed { .. } => {}
            }
            collecting.flights.remove(waiting);
            collected += 1;
        }
        if let Some(arena) = process::arena() {
            arena
                .header(header::DISPATCHES_COLLECTED)
                .fetch_add(collected, Relaxed);
        }
        self.outstanding.fetch_sub(collected as usize, Release);
    }

    /// Trades spent signals for new flights, holding up the launching threads for no longer.
    fn exchange(&self, collecting: &mut Collecting) -> Option<(Agent, u64)> {
        let mut guard = lock(&self.submitting);
        let state = guard.as_mut()?;
        mem::swap(&mut state.fresh, &mut collecting.incoming);
        state.signals.append(&mut collecting.signals);
        let (agent, ring) = (state.identity.handle, state.ring);
        drop(guard);
        collecting.flights.extend(collecting.incoming.drain(..));
        Some((agent, ring.read_index()))
    }

    /// Gives up on an unfinished dispatch whose signal the program is about to destroy.
    pub fn forget(&self, signal: LiveSignal) {
        let mut collecting = lock(&self.collecting);
        self.collect_locked(&mut collecting);
        let before = collecting.flights.len();
        collecting
            .flights
            .retain(|flight| flight.completion.signal() != signal);
        let forgotten = before - collecting.flights.len();
        self.borrowed.fetch_sub(forgotten, Release);
        self.outstanding.fetch_sub(forgotten, Release);
    }

    /// One user is about to destroy the queue.
    pub fn release(&self) {
        let users = lock(&self.submitting).as_mut().map(|state| {
            state.users -= 1;
            state.users
        });
        if users == Some(0) {
            self.vacate();
        }
    }

    /// Stops following the queue. The signals of unfinished dispatches are left for the GPU to write.
    pub fn vacate(&self) {
        let mut collecting = lock(&self.collecting);
        self.collect_locked(&mut collecting);
        self.address.store(0, Release);
        self.doorbell.store(0, Release);
        self.outstanding.store(0, Release);
        self.borrowed.store(0, Release);
        let spent = mem::take(&mut *collecting).signals;
        let unused = lock(&self.submitting).take().map(|state| state.signals);
        spent
            .into_iter()
            .chain(unused.into_iter().flatten())
            .for_each(LiveSignal::destroy);
    }
}

#[inline]
fn record(thread: &Thread, flight: &Flight, agent: Agent) {
    let Some(times) = flight.completion.dispatch_times(agent) else {
        return tally(Tally::UntimedDispatches);
    };
    let record = Dispatch {
        start_ns: times.start_ns,
        end_ns: times.end_ns,
        ..flight.record
    };
    thread.write(|writer| writer.append_fixed(Kind::Dispatch, 0, &record));
}
