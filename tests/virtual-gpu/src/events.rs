//! The driver's events, on which the runtime sleeps until a GPU interrupts.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex};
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
}

impl Events {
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
