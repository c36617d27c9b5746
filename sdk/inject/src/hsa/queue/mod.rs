//! Times a queue's dispatches by patching their packets in place.
//!
//! The program reserves slots from a write index of ours, so the GPU cannot see a packet early.
//! When it rings the doorbell we give each new dispatch a completion signal and only then move the
//! real index. No packet is added, removed or reordered. (The runtime's own intercept queue would
//! copy them, and overflows a buffer in doing so on ROCm 7.2.)

mod following;
mod waits;
mod watching;

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::{iter, mem};

use rocprof_abi::hsa::{Agent, PACKET_INVALID, Signal};
use rocprof_protocol::live::Tracing;
use rocprof_protocol::live::in_flight::Slots;
use rocprof_protocol::live::layout::Tally;

pub use self::following::follow_all;
pub use self::waits::note_waits;
use super::authors::Authors;
use super::completion::LiveSignal;
use super::counting::Relay;
use super::flights::{Collecting, Flight, Gone};
use super::ring::Ring;
use super::{agents, collector, is_active, pc_sampling};
use crate::numbering::Cache;
use crate::process::{self, is_locked, lock};
use crate::subscribers::{Audience, recorder};
use crate::thread;

/// How long valid packets may wait for a doorbell before we suppose that it bypassed the API.
const DOORBELL_PATIENCE_NS: u64 = 250_000_000;

/// With so many dispatches since the last collection, the launching thread collects. Else our signals
/// and flights would grow for as long as the polling thread is kept from a processor.
const UNCOLLECTED_LIMIT: usize = 1024;

static FIRST: OnceLock<&Queue> = OnceLock::new();

/// Never freed, so that any thread can walk the list without a lock; a vacant one is reused.
pub struct Queue {
    next: OnceLock<&'static Queue>,
    /// The queue that the program holds, or 0 while vacant.
    address: AtomicUsize,
    /// The runtime's, which is another only while counting.
    real_address: AtomicUsize,
    doorbell: AtomicU64,
    pub write_index: AtomicU64,
    is_followed: AtomicBool,
    pub authors: Authors,
    /// How many dispatches the GPU has been given, and how many of those we are done with. Each is
    /// changed only under one of the locks, which saves a launch an atomic addition.
    submitted: AtomicUsize,
    settled: AtomicUsize,
    /// How many of the outstanding ones have the program's signal.
    borrowed: AtomicUsize,
    submitting: Mutex<Option<Submitting>>,
    /// Taken before `submitting` where both are held.
    collecting: Mutex<Collecting>,
}

#[derive(Clone, Copy)]
pub struct Identity {
    pub id: u32,
    pub agent: u32,
    handle: Agent,
}

struct Submitting {
    /// The one that the program writes to.
    ring: Ring,
    relay: Option<Relay>,
    identity: Identity,
    /// A cooperative or counted queue is handed to several callers, and each gives it back.
    users: u32,
    published: u64,
    /// Packets before this index were the GPU's before the queue was followed.
    followed_from: u64,
    /// Slots before this index no longer hold a packet of the lap before.
    free_until: u64,
    /// Packets before this index have had their doorbell.
    rung_until: u64,
    /// Some producer has moved the real write index itself.
    is_bypassed: bool,
    is_sampled: bool,
    /// When the poll first saw `published` at this value with slots reserved beyond it.
    stalled: (u64, u64),
    /// A time before the last dispatch was submitted.
    submitted_ns: u64,
    kernels: Cache<64>,
    signals: Vec<LiveSignal>,
    fresh: Vec<Flight>,
    slots: Slots<'static>,
    wait: waits::Wait,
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

/// The runtime's queue behind one that the program holds, in a forked child too.
pub fn real_address(address: usize) -> usize {
    let followed = all().find(|queue| address != 0 && queue.address.load(Acquire) == address);
    followed.map_or(address, |queue| queue.real_address.load(Relaxed))
}

/// The queue that the runtime knows by this address.
pub fn behind(real_address: usize) -> Option<&'static Queue> {
    all().find(|queue| {
        queue.address.load(Acquire) != 0 && queue.real_address.load(Relaxed) == real_address
    })
}

/// Starts to follow a queue that the runtime has just handed out. Returns what the program is to get.
pub fn adopt(hardware: Ring) -> usize {
    static LAST_ID: AtomicU32 = AtomicU32::new(0);
    // Queues are adopted one at a time.
    let are_followed = lock(&following::ARE_FOLLOWED);
    let handle = hardware.agent;
    // Each caller's handle of a counted queue is another, but the doorbell is the hardware's.
    if let Some(shared) = with_doorbell(hardware.doorbell) {
        lock(&shared.submitting)
            .iter_mut()
            .for_each(|state| state.users += 1);
        return shared.address.load(Acquire);
    }
    if !hardware.enable_profiling() {
        return hardware.address();
    }

    let is_sampled = pc_sampling::start(handle);
    let (queue, published) = (vacancy(hardware.size), hardware.write_index());
    let relay = Relay::new(hardware, handle);
    let ring = relay.as_ref().map_or(hardware, Relay::shadow);
    let slots = mem::take(&mut lock(&queue.collecting).slots);
    *lock(&queue.submitting) = Some(Submitting {
        ring,
        relay,
        identity: Identity {
            id: LAST_ID.fetch_add(1, Relaxed) + 1,
            agent: agents::of(handle).number,
            handle,
        },
        users: 1,
        published,
        followed_from: 0,
        slots: Slots::new(slots),
        wait: waits::Wait::default(),
        free_until: 0,
        rung_until: 0,
        is_bypassed: false,
        is_sampled,
        stalled: (u64::MAX, 0),
        submitted_ns: 0,
        kernels: Cache::default(),
        signals: Vec::new(),
        fresh: Vec::new(),
    });
    queue.write_index.store(published, Relaxed);
    queue.is_followed.store(*are_followed, Relaxed);
    queue.real_address.store(hardware.address(), Relaxed);
    queue.doorbell.store(ring.doorbell.0, Release);
    queue.address.store(ring.address(), Release);
    ring.address()
}

fn vacancy(ring_size: u64) -> &'static Queue {
    let fits = |queue: &&Queue| queue.authors.suit(ring_size) && lock(&queue.submitting).is_none();
    if let Some(queue) = all().find(fits) {
        queue.authors.forget();
        return queue;
    }
    let queue = Box::leak(Box::new(Queue {
        next: OnceLock::new(),
        address: AtomicUsize::new(0),
        real_address: AtomicUsize::new(0),
        doorbell: AtomicU64::new(0),
        write_index: AtomicU64::new(0),
        is_followed: AtomicBool::new(false),
        authors: Authors::new(ring_size),
        submitted: AtomicUsize::new(0),
        settled: AtomicUsize::new(0),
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

    #[inline]
    pub fn real_address(&self) -> usize {
        self.real_address.load(Relaxed)
    }

    pub fn outstanding(&self) -> usize {
        let settled = self.settled.load(Acquire);
        self.submitted.load(Acquire) - settled
    }

    /// Whether some thread is submitting to this queue, or collecting from it.
    pub fn is_in_use(&self) -> bool {
        is_locked(&self.submitting) || is_locked(&self.collecting)
    }

    pub fn has_borrowed_signals(&self) -> bool {
        self.borrowed.load(Acquire) > 0
    }

    /// The program has rung the doorbell for the packet at `index`.
    #[inline]
    pub fn ring(&self, index: u64) {
        let mut guard = lock(&self.submitting);
        let Some(state) = guard.as_mut() else { return };
        self.answer(state, index);
        let is_neglected = state.fresh.len() >= UNCOLLECTED_LIMIT;
        drop(guard);
        if is_neglected {
            self.collect();
        }
    }

    #[inline]
    fn answer(&self, state: &mut Submitting, index: u64) {
        if !self.is_followed() {
            return state.ring.ring_doorbell(index);
        }
        state.rung_until = state.rung_until.max(index.saturating_add(1));
        if self.publish(state) || state.relay.is_some() {
            return;
        }
        self.notice_bypass(state);
        if state.is_bypassed || index < state.followed_from {
            state.ring.ring_doorbell(index.min(state.published - 1));
        }
    }

    /// A producer that moves the real index itself has shown the GPU its packets already, so they
    /// can only be counted. Such a producer may write the hardware's doorbell too, and call no hook.
    fn notice_bypass(&self, state: &mut Submitting) {
        let real_index = match state.relay {
            None if self.is_followed() => state.ring.write_index(),
            _ => return,
        };
        if real_index > state.published {
            let packets = real_index - state.published;
            (state.published, state.is_bypassed) = (real_index, true);
            self.write_index.fetch_max(real_index, Relaxed);
            Audience::of(Tracing::KERNELS).miss(Tally::UnseenDoorbells, packets);
        }
    }

    /// Publishes what the hardware would have found by itself: a packet whose header was written
    /// after its doorbell, or whose doorbell was not rung through the API.
    pub fn nudge(&self, now_ns: u64) {
        let mut state = lock(&self.submitting);
        let Some(state) = state.as_mut().filter(|_| self.is_followed()) else {
            return;
        };
        // Launches into a busy queue do not read the clock, and their age must still be known.
        state.submitted_ns = state.submitted_ns.max(now_ns);
        state
            .relay
            .iter_mut()
            .for_each(|relay| relay.pass_on(state.published));
        self.notice_bypass(state);
        let (index, since_ns) = state.stalled;
        if state.published >= self.write_index.load(Acquire) {
            return;
        }
        if index != state.published {
            state.stalled = (state.published, now_ns);
        } else if state.rung_until > index || now_ns.saturating_sub(since_ns) > DOORBELL_PATIENCE_NS
        {
            self.publish(state);
        }
    }

    /// How far a shadow ring has been emptied. A program that asks may be waiting for room.
    pub fn shadow_read_index(&self) -> Option<u64> {
        let mut state = lock(&self.submitting);
        let Submitting {
            relay, published, ..
        } = state.as_mut()?;
        relay.as_mut()?.pass_on(*published);
        relay.as_ref().map(Relay::read_index)
    }

    /// Hands the GPU every packet that is ready. Returns whether there was one.
    #[inline]
    fn publish(&self, state: &mut Submitting) -> bool {
        let (ring, first, reserved) = (state.ring, state.published, self.write_index.load(Acquire));
        if reserved > state.free_until {
            state.free_until = state
                .relay
                .as_ref()
                .map_or_else(|| ring.read_index(), Relay::read_index)
                + ring.size;
        }
        while state.published < reserved.min(state.free_until) {
            let packet = ring.packet(state.published);
            let header = packet.header.load(Acquire);
            if header as u8 == PACKET_INVALID {
                break;
            }
            if packet.is_dispatch(header) {
                // Whatever goes wrong in our own work, the packet must still be published.
                process::guarded(|| self.watch(state, packet, header));
            } else if recorder::is_taking(Tracing::HIP_EVENTS) && state.relay.is_none() {
                process::guarded(|| self.watch_barrier(state, packet, header));
            }
            state.published += 1;
        }
        match &mut state.relay {
            _ if state.published == first => return false,
            Some(relay) => relay.pass_on(state.published),
            None => ring.submit(state.published),
        }
        true
    }

    /// Publishes every dispatch that has finished. Once this returns they are in the live file.
    pub fn collect(&self) {
        if self.outstanding() > 0 {
            self.collect_locked(&mut lock(&self.collecting));
        }
    }

    fn collect_locked(&self, collecting: &mut Collecting) {
        if let Some((agent, read_index)) = self.exchange(collecting) {
            self.settle(collecting.land(agent, read_index));
        }
    }

    fn settle(&self, gone: Gone) {
        self.borrowed.fetch_sub(gone.borrowed, Release);
        self.settled
            .store(self.settled.load(Relaxed) + gone.all, Release);
    }

    /// Trades spent signals for new flights, holding up the launching threads for no longer.
    fn exchange(&self, collecting: &mut Collecting) -> Option<(Agent, u64)> {
        let mut guard = lock(&self.submitting);
        let state = guard.as_mut()?;
        mem::swap(&mut state.fresh, &mut collecting.incoming);
        state.signals.append(&mut collecting.signals);
        state.slots.free.append(&mut collecting.slots);
        let read_index = state
            .relay
            .as_ref()
            .map_or_else(|| state.ring.read_index(), Relay::read_index);
        Some((state.identity.handle, read_index))
    }

    /// Gives up on an unfinished dispatch whose signal the program is about to destroy.
    pub fn forget(&self, signal: LiveSignal) {
        let mut collecting = lock(&self.collecting);
        self.collect_locked(&mut collecting);
        self.settle(collecting.abandon(|flight| flight.completion.signal() == signal));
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
        self.settle(collecting.abandon(|_| true));
        let Collecting {
            signals: spent,
            mut slots,
            ..
        } = mem::take(&mut *collecting);
        let mut state = lock(&self.submitting).take();
        if let Some(state) = &mut state {
            self.notice_bypass(state);
            if !collector::is_stopping() {
                state.end_wait();
            }
            slots.append(&mut state.slots.free);
        }
        // The next queue in this place takes them.
        collecting.slots = slots;
        let unused = state.map(|state| state.signals);
        spent
            .into_iter()
            .chain(unused.into_iter().flatten())
            .for_each(LiveSignal::destroy);
    }
}
