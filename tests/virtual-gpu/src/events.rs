//! The driver's events, on which the runtime sleeps until a GPU interrupts.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::os::fd::IntoRawFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::time::Duration;

/// Only so many events can be bound to signals. The runtime polls the signals beyond.
const SIGNAL_EVENTS: u32 = 4096;

/// ROCm 5.2 keeps no track of ages, so of two threads on one event either can take the other's
/// wake-up, and `hsa_queue_destroy` then never returns. Such a runtime is sent to look again.
const AGELESS_WAIT_LIMIT: Duration = Duration::from_millis(500);

struct Event {
    auto_reset: bool,
    pending: bool,
    /// Starts at 1 and grows each time that the event is set.
    age: u64,
    /// Each waiting thread has its own, so that an event wakes no thread that it is not for.
    waiters: Vec<Arc<Condvar>>,
}

/// One of the events that a thread waits for.
pub struct Wait {
    pub id: u32,
    /// The age that the caller saw last, or 0 if it keeps no track. Updated if the event fires.
    pub last_age: u64,
}

#[derive(Default)]
pub struct Events {
    table: Mutex<BTreeMap<u32, Event>>,
    /// The event that tells of memory faults, and the GPU and the address of the first.
    pub fault_event: AtomicU32,
    pub first_fault: OnceLock<(u32, u64)>,
    /// Our end of each descriptor of `AMDKFD_IOC_SMI_EVENTS`, with its GPU and its mask.
    readers: Mutex<Vec<(UnixStream, u32, u64)>>,
}

/// A line `driver NUMBER NS REST...` of a scenario: the driver's event of this number, so long after
/// the kernel starts. `GPU` in the rest stands for the GPU's id.
pub struct DriverEvent {
    number: u32,
    delay_ns: u64,
    rest: String,
}

impl DriverEvent {
    pub fn parse(words: &[&str]) -> Option<Self> {
        let [number, delay_ns, rest @ ..] = words else {
            return None;
        };
        Some(Self {
            number: number
                .parse()
                .ok()
                .filter(|number| (1..64).contains(number))?,
            delay_ns: delay_ns.parse().ok()?,
            rest: rest.join(" "),
        })
    }
}

impl Events {
    pub fn fault(&self, gpu_id: u32, address: u64) {
        self.first_fault.get_or_init(|| (gpu_id, address & !0xfff));
        self.set(self.fault_event.load(Relaxed));
    }

    /// Returns a descriptor that takes a mask and gives lines, and never waits.
    pub fn add_reader(&self, gpu_id: u32) -> io::Result<i32> {
        let (ours, theirs) = UnixStream::pair()?;
        [&ours, &theirs]
            .into_iter()
            .try_for_each(|end| end.set_nonblocking(true))?;
        let mut readers = self.readers.lock().unwrap();
        readers.retain_mut(|(stream, _, mask)| read_mask(stream, mask));
        readers.push((ours, gpu_id, 0));
        Ok(theirs.into_raw_fd())
    }

    pub fn tell<'a>(
        &self,
        gpu_id: u32,
        start_ns: u64,
        events: impl Iterator<Item = &'a DriverEvent>,
    ) {
        for event in events {
            let rest = event.rest.replace("GPU", &format!("{gpu_id:x}"));
            let line = format!(
                "{:x} {} -{} {rest}\n",
                event.number,
                start_ns + event.delay_ns,
                std::process::id()
            );
            for (stream, gpu, mask) in self.readers.lock().unwrap().iter_mut() {
                if read_mask(stream, mask) && *gpu == gpu_id && *mask >> (event.number - 1) & 1 == 1
                {
                    let _ = stream.write(line.as_bytes());
                }
            }
        }
    }

    pub fn create(&self, for_signal: bool, auto_reset: bool) -> Option<u32> {
        let mut ids = match for_signal {
            true => 1..SIGNAL_EVENTS,
            false => SIGNAL_EVENTS..u32::MAX,
        };
        let mut table = self.table.lock().unwrap();
        let after_last = table.range(ids.clone()).next_back().map(|(id, _)| id + 1);
        let id = match after_last.filter(|id| ids.contains(id)) {
            Some(id) => id,
            None if for_signal && table.range(ids.clone()).count() == ids.len() => return None,
            None => ids.find(|id| !table.contains_key(id))?,
        };
        let event = Event {
            auto_reset,
            pending: false,
            age: 1,
            waiters: Vec::new(),
        };
        table.insert(id, event);
        Some(id)
    }

    pub fn destroy(&self, id: u32) -> Option<()> {
        let event = self.table.lock().unwrap().remove(&id)?;
        event.waiters.iter().for_each(|waiter| waiter.notify_one());
        Some(())
    }

    pub fn set(&self, id: u32) -> Option<()> {
        let mut table = self.table.lock().unwrap();
        let event = table.get_mut(&id)?;
        let waiters = event.waiters.clone();
        event.age += 1;
        event.pending = !event.auto_reset || waiters.is_empty();
        drop(table);
        waiters.iter().for_each(|waiter| waiter.notify_one());
        Some(())
    }

    pub fn reset(&self, id: u32) -> Option<()> {
        self.table.lock().unwrap().get_mut(&id)?.pending = false;
        Some(())
    }

    /// Whether any (or `all`) of the events fired in time. `None` if one does not exist.
    pub fn wait(&self, waits: &mut [Wait], all: bool, timeout: Duration) -> Option<bool> {
        let mut table = self.table.lock().unwrap();
        if !waits.iter().all(|wait| table.contains_key(&wait.id)) {
            return None;
        }
        // An event has fired once its age differs from the one noted here.
        let mut quiet_ages = Vec::with_capacity(waits.len());
        let woken = Arc::new(Condvar::new());
        for wait in waits.iter() {
            let event = table.get_mut(&wait.id)?;
            let fired = event.pending || ![0, event.age].contains(&wait.last_age);
            quiet_ages.push(if fired { 0 } else { event.age });
            event.pending &= !event.auto_reset;
            event.waiters.push(woken.clone());
        }
        let timeout = match waits.iter().all(|wait| wait.last_age == 0) {
            true => timeout.min(AGELESS_WAIT_LIMIT),
            false => timeout,
        };
        let needed = if all { waits.len() } else { 1 };
        let too_few = |table: &mut BTreeMap<u32, Event>| {
            let ages = waits.iter().map(|w| table.get(&w.id).map(|e| e.age));
            let fired = ages
                .zip(&quiet_ages)
                .filter(|(now, quiet)| *now != Some(**quiet));
            fired.count() < needed
        };
        let (mut table, outcome) = woken.wait_timeout_while(table, timeout, too_few).unwrap();
        let mut all_exist = true;
        for (wait, quiet_age) in waits.iter_mut().zip(quiet_ages) {
            let Some(event) = table.get_mut(&wait.id) else {
                all_exist = false;
                continue;
            };
            event.waiters.retain(|other| !Arc::ptr_eq(other, &woken));
            if wait.last_age != 0 && event.age != quiet_age {
                wait.last_age = event.age;
            }
        }
        all_exist.then_some(!outcome.timed_out())
    }
}

/// Returns whether the other end is still open.
fn read_mask(stream: &mut UnixStream, mask: &mut u64) -> bool {
    let mut bytes = Vec::new();
    let is_open = stream.read_to_end(&mut bytes).is_err();
    *mask = bytes
        .last_chunk()
        .map_or(*mask, |&last| u64::from_ne_bytes(last));
    is_open
}
