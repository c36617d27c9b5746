//! Copies made by the runtime's DMA engines, blit kernels or threads.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::slice;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use rocprof_abi::hsa::{Agent, CopyOperation, PitchedPointer, SUCCESS, Signal, Status, Times};
use rocprof_protocol::live::Tracing;
use rocprof_protocol::live::in_flight::{Slot, Slots, Work};
use rocprof_protocol::live::layout::{Tally, header};
use rocprof_protocol::live::record::MemoryCopy;
use rocprof_protocol::tool::Notice;

use super::completion::{Completion, LiveSignal};
use super::real::forward;
use super::skew::SkewCorrection;
use super::{Hook, agents, batches, is_active};
use crate::process::{self, guarded, lock};
use crate::subscribers::{Audience, recorder};
use crate::thread;

const HOST_TO_HOST: u32 = 0;

/// An address, or 0 if it is not known, and the agent that the caller named for it.
type End = (u64, Agent);

pub struct Transfer {
    pub source: End,
    pub destination: End,
    pub bytes: u64,
}

/// What one call moves with one signal. Its transfers have no times of their own, so those between
/// the same two agents make one record.
struct Flight {
    completion: Completion,
    routes: Vec<Route>,
}

struct Route {
    audience: Audience,
    direction: u32,
    /// Until it is published, its start is the time of its submission.
    record: MemoryCopy,
    slot: Option<Slot<'static>>,
}

impl Drop for Route {
    fn drop(&mut self) {
        if let Some(slot) = self.slot {
            slot.clear();
            lock(&SLOTS).free.push(slot);
        }
    }
}

static SLOTS: Mutex<Slots<'static>> = Mutex::new(Slots::new(Vec::new()));

/// By the signal that each will complete.
static FLIGHTS: Mutex<BTreeMap<LiveSignal, Flight>> = Mutex::new(BTreeMap::new());
static OUTSTANDING: AtomicUsize = AtomicUsize::new(0);

pub fn hooks() -> Vec<Hook> {
    super::hooks! {
        Amd 3 => set_profiling;
        Amd 15 16 => copy;
        Amd 40 => copy_rectangle;
        Amd 78 => copy_batch;
    }
}

pub fn outstanding() -> usize {
    OUTSTANDING.load(Acquire)
}

pub fn is_in_use() -> bool {
    process::is_locked(&FLIGHTS)
}

fn with_flights<T>(change: impl FnOnce(&mut BTreeMap<LiveSignal, Flight>) -> T) -> T {
    let mut flights = lock(&FLIGHTS);
    let result = change(&mut flights);
    OUTSTANDING.store(flights.len(), Release);
    result
}

/// Publishes the copy if it has finished, and returns whether it had.
fn land(flight: &mut Flight) -> bool {
    if !flight.completion.is_done() {
        return false;
    }
    let times = flight.completion.copy_times();
    flight
        .routes
        .iter_mut()
        .for_each(|route| route.publish(times));
    flight.completion.pass_on();
    true
}

impl Route {
    fn publish(&mut self, measured: Option<Times>) {
        let submitted_ns = self.record.start_ns;
        // Some runtimes do not time what their own threads copy. From submission to now holds it.
        let bounds = || Times {
            start_ns: submitted_ns,
            end_ns: thread::current().clock.now_ns(),
        };
        let times = measured.and_then(|times| SkewCorrection::default().apply(times, submitted_ns));
        if let Some(times) = times.or_else(|| (self.direction == HOST_TO_HOST).then(bounds)) {
            (self.record.start_ns, self.record.end_ns) = (times.start_ns, times.end_ns);
            self.audience
                .publish(&Notice::Copied(self.direction, &self.record));
        } else {
            self.audience.miss(Tally::UnseenCopies, 1);
        }
        recorder::count(header::COPIES_COLLECTED, self.audience.is_recorded.into());
    }
}

pub fn collect() {
    if outstanding() > 0 {
        with_flights(|flights| flights.retain(|_, flight| !land(flight)));
    }
}

pub fn collect_one(signal: LiveSignal) {
    if outstanding() > 0 {
        with_flights(|flights| {
            flights
                .get_mut(&signal)
                .is_some_and(land)
                .then(|| flights.remove(&signal))
        });
    }
}

/// The program is about to destroy this signal.
pub fn forget(signal: LiveSignal) {
    if outstanding() > 0 {
        with_flights(|flights| flights.remove(&signal).as_mut().map(land));
    }
}

/// The runtime is closing. What has not finished stays in flight.
pub fn forget_all() {
    with_flights(|flights| std::mem::forget(std::mem::take(flights)));
}

fn is_wanted() -> bool {
    is_active() && !Audience::of(Tracing::COPIES).is_empty()
}

fn routes_of(transfers: &[Transfer]) -> Vec<Route> {
    let mut routes = Vec::<Route>::new();
    for transfer in transfers.iter().filter(|transfer| transfer.bytes != 0) {
        let [from, to] = [transfer.source, transfer.destination]
            .map(|(address, agent)| agents::owner_of_memory(address, agent));
        let same = routes
            .iter_mut()
            .map(|route| &mut route.record)
            .find(|record| {
                (record.source_agent, record.destination_agent) == (from.number, to.number)
            });
        if let Some(record) = same {
            record.bytes = record.bytes.saturating_add(transfer.bytes);
            continue;
        }
        routes.push(Route {
            slot: None,
            audience: Audience::of(Tracing::COPIES),
            direction: u32::from(from.is_gpu) * 2 + u32::from(to.is_gpu),
            record: MemoryCopy {
                start_ns: thread::current().clock.now_ns(),
                end_ns: 0,
                origin: thread::current().origin(),
                bytes: transfer.bytes,
                source: transfer.source.0,
                destination: transfer.destination.0,
                source_agent: from.number,
                destination_agent: to.number,
            },
        });
    }
    routes
}

fn watch(transfers: &[Transfer], signal: Signal) -> Option<Completion> {
    let theirs = LiveSignal::passed(signal).filter(|_| is_wanted())?;
    let mut routes = Some(routes_of(transfers)).filter(|routes| !routes.is_empty())?;
    for route in &mut routes {
        route
            .audience
            .publish(&Notice::Copying(route.direction, &route.record));
        route.slot = route
            .audience
            .is_recorded
            .then(|| lock(&SLOTS).take(process::arena))
            .flatten();
        route.slot.inspect(|slot| {
            slot.fill(
                route.record.start_ns,
                Work::Copy(route.direction),
                &route.record,
            )
        });
    }
    with_flights(|flights| {
        let is_taken = flights.contains_key(&theirs);
        let completion = if is_taken {
            Completion::relayed(theirs)
        } else {
            Completion::through(theirs)
        }?;
        flights.insert(completion.signal(), Flight { completion, routes });
        Some(completion)
    })
}

/// Has `start` begin the transfers with the signal that we can time them by.
fn traced(transfers: &[Transfer], signal: Signal, start: impl FnOnce(Signal) -> Status) -> Status {
    let completion = guarded(|| watch(transfers, signal)).flatten();
    let status = start(completion.map_or(signal, |completion| completion.signal().handle()));
    if let Some(refused) = completion.filter(|_| status != SUCCESS) {
        let flight = with_flights(|flights| flights.remove(&refused.signal()));
        for route in flight.into_iter().flat_map(|flight| flight.routes) {
            recorder::count(
                header::COPIES_SUBMITTED,
                -i64::from(route.audience.is_recorded),
            );
        }
        refused.cancel();
    }
    status
}

/// The bytes of a rectangular copy.
pub fn volume(sides: &[u32; 3]) -> u64 {
    sides
        .iter()
        .fold(1, |bytes: u64, &side| bytes.saturating_mul(side.into()))
}

/// Profiling stays on, whatever the program asks for.
extern "C" fn set_profiling<const SLOT: usize>(_: bool) -> Status {
    forward!(Amd SLOT, true)
}

/// Also `copy_on_engine`, which takes two arguments more; the plain copy ignores them.
extern "C" fn copy<const SLOT: usize>(
    to: u64,
    to_agent: Agent,
    from: u64,
    from_agent: Agent,
    bytes: u64,
    dependency_count: u32,
    dependencies: usize,
    signal: Signal,
    engine: u64,
    force: u64,
) -> Status {
    let transfer = Transfer {
        source: (from, from_agent),
        destination: (to, to_agent),
        bytes,
    };
    traced(
        &[transfer],
        signal,
        |signal| forward!(Amd SLOT, to, to_agent, from, from_agent, bytes, dependency_count, dependencies, signal, engine, force),
    )
}

extern "C" fn copy_rectangle<const SLOT: usize>(
    to: Option<&PitchedPointer>,
    to_offset: usize,
    from: Option<&PitchedPointer>,
    from_offset: usize,
    range: Option<&[u32; 3]>,
    agent: Agent,
    direction: u32,
    dependency_count: u32,
    dependencies: usize,
    signal: Signal,
) -> Status {
    let [source, destination] = [from, to].map(|end| (end.map_or(0, |end| end.base), agent));
    let transfer = Transfer {
        source,
        destination,
        bytes: range.map_or(0, volume),
    };
    traced(
        &[transfer],
        signal,
        |signal| forward!(Amd SLOT, to, to_offset, from, from_offset, range, agent, direction, dependency_count, dependencies, signal),
    )
}

/// Operations that share a signal would overwrite each other's times, so each is submitted alone.
extern "C" fn copy_batch<const SLOT: usize>(
    operations: *const CopyOperation,
    count: u32,
    dependency_count: u32,
    dependencies: usize,
) -> Status {
    let submit = |operations: *const CopyOperation, count: u32| -> Status {
        forward!(Amd SLOT, operations, count, dependency_count, dependencies)
    };
    if count == 0 || operations.is_null() || guarded(is_wanted) != Some(true) {
        return submit(operations, count);
    }
    // SAFETY: every version of an operation begins with its version; only the first has this size.
    let known = unsafe {
        (operations.cast::<u16>().read() == 1)
            .then(|| slice::from_raw_parts(operations, count as usize))
    };
    let Some(known) = known.filter(|all| all.iter().all(batches::is_known)) else {
        let status = submit(operations, count);
        if status == SUCCESS {
            guarded(|| Audience::of(Tracing::COPIES).miss(Tally::UnseenCopies, count.into()));
        }
        return status;
    };
    let mut statuses = known.iter().map(|operation| {
        // SAFETY: it is known, and the program's.
        let transfers = guarded(|| unsafe { batches::transfers(operation) }).unwrap_or_default();
        traced(&transfers, operation.completion_signal, |signal| {
            let mut timed = *operation;
            timed.completion_signal = signal;
            submit(&timed, 1)
        })
    });
    statuses
        .find(|&status| status != SUCCESS)
        .unwrap_or(SUCCESS)
}
