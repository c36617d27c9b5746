//! From the events that were asked for to the slots that count them.

use std::collections::BTreeMap;

use rocprof_test_registers::{Block, Family};

use crate::{Agent, ERROR, INVALID_ARGUMENT, Status};

const GRBM: u32 = 3;

/// `aqlprofile_pmc_event_t`.
#[repr(C)]
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Event {
    pub instance: u32,
    pub id: u32,
    /// 1 or 2 to accumulate, at low or high resolution.
    pub flags: u32,
    pub block: u32,
}

#[derive(Debug, Clone, Copy)]
pub struct Request {
    pub event: Event,
    /// Added by the library. It takes a slot and room in the results, and is not reported.
    pub hidden: bool,
}

/// Puts the level that each accumulated event adds up into the slot before it. That sorts them all.
pub fn with_levels(events: &[Event]) -> Vec<Request> {
    let mut requests: Vec<_> = events
        .iter()
        .map(|&event| Request {
            event,
            hidden: false,
        })
        .collect();
    if events.iter().all(|event| event.flags == 0) {
        return requests;
    }
    let order = |r: &Request| {
        (
            r.event.block,
            r.event.instance,
            r.event.id,
            r.event.flags,
            !r.hidden,
        )
    };
    requests.sort_by_key(order);
    for index in 0..requests.len() {
        let event = requests[index].event;
        let level = Event { flags: 0, ..event };
        if event.flags != 0 && (index == 0 || requests[index - 1].event != level) {
            requests.push(Request {
                event: level,
                hidden: true,
            });
        }
    }
    requests.sort_by_key(order);
    requests
}

/// One slot of one instance, and the event that it is set to.
pub struct Counter<'a> {
    pub block: &'a Block,
    pub instance: u32,
    pub slot: usize,
    pub event: u32,
}

pub fn assign_slots(
    agent: &Agent,
    events: impl IntoIterator<Item = Event>,
) -> Result<Vec<Counter<'_>>, Status> {
    let mut events = Vec::from_iter(events);
    if agent.chip.family == Family::Gfx10 && events.iter().all(|event| event.block != GRBM) {
        events.push(Event {
            block: GRBM,
            ..Event::default()
        });
    }
    let mut taken = BTreeMap::new();
    let assign = |event: Event| {
        let block = agent.chip.block(event.block).unwrap_or_else(|| segfault());
        let next: &mut usize = taken.entry((event.block, event.instance)).or_default();
        let slot = std::mem::replace(next, *next + 1);
        if slot >= agent.advertised_slots(block) as usize {
            return Err(ERROR);
        }
        if slot >= block.selects.len() {
            std::process::abort();
        }
        let selected = match (event.flags, block.name, agent.chip.accumulators) {
            (0, ..) => event.id,
            (1 | 2, "SQ", Some(ids)) => ids[event.flags as usize - 1],
            _ => return Err(INVALID_ARGUMENT),
        };
        Ok(Counter {
            block,
            instance: event.instance,
            slot,
            event: selected & block.event_mask,
        })
    };
    events.into_iter().map(assign).collect()
}

/// The original follows a null pointer when a target lacks the block.
#[allow(unsafe_code)]
fn segfault() -> ! {
    // SAFETY: neither call touches memory.
    unsafe {
        libc::signal(libc::SIGSEGV, libc::SIG_DFL);
        libc::raise(libc::SIGSEGV);
    }
    std::process::abort()
}
