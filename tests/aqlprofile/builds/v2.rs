//! `aqlprofile_*`: agents are descriptions, and buffers come from the caller's callbacks.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::{ptr, slice};

use rocprof_test_aqlprofile::{
    Agent, Commands, ERROR, Event, INFO_BLOCK_COUNTERS, INFO_BLOCK_ID, INVALID_ARGUMENT, IdQuery,
    Packet, Request, SUCCESS, Status, assign_slots, check, padded, status_of, with_levels,
};

/// Both may be reached by the host and the device. Results are uncached.
const RESULT_FLAGS: u32 = 0x0b;
const COMMAND_FLAGS: u32 = 0x13;

#[repr(C)]
pub struct AgentInfo {
    pub target: *const c_char,
    /// Dies, shader engines, compute units, and arrays in an engine.
    pub counts: [u32; 4],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Profile {
    pub agent: u64,
    pub events: *const Event,
    pub count: u32,
}

#[repr(C)]
#[derive(Default)]
pub struct Packets {
    pub start: Packet,
    pub stop: Packet,
    pub read: Packet,
}

type Allocate = unsafe extern "C" fn(&mut *mut u8, u64, u32, *mut c_void) -> Status;
type Free = unsafe extern "C" fn(*mut u8, *mut c_void);
type CopyTo = unsafe extern "C" fn(*mut u8, *const u8, usize, *mut c_void) -> Status;
type OnSample = unsafe extern "C" fn(Event, u64, u64, *mut c_void) -> Status;
type OnCoordinate = unsafe extern "C" fn(i32, i32, i32, i32, *const c_char, *mut c_void) -> Status;

struct Registered {
    address: [u32; 2],
    agent: Result<Arc<Agent>, Status>,
}

static AGENTS: Mutex<Vec<Registered>> = Mutex::new(Vec::new());
static SETS: Mutex<BTreeMap<u64, Arc<PacketSet>>> = Mutex::new(BTreeMap::new());
static NEXT_SET: AtomicU64 = AtomicU64::new(1);

/// Accepts any target: it is the first query that fails.
pub unsafe fn register(handle: &mut u64, info: &AgentInfo, address: [u32; 2]) -> Status {
    // SAFETY: the caller passes a C string.
    let target = unsafe { CStr::from_ptr(info.target) }.to_string_lossy();
    let agent = Agent::new(&target, info.counts).map(Arc::new);
    let mut agents = AGENTS.lock().unwrap();
    *handle = agents.len() as u64;
    agents.push(Registered { address, agent });
    SUCCESS
}

/// The original was seen to serve a later agent the tables of an earlier one, depending on its
/// build. Here that happens to every agent whose PCI address does not tell it from an earlier one.
fn agent(handle: u64) -> Result<Arc<Agent>, Status> {
    let agents = AGENTS.lock().unwrap();
    let asked = agents.get(handle as usize).ok_or(ERROR)?;
    let first = agents.iter().find(|other| other.address == asked.address);
    asked
        .agent
        .clone()
        .and(first.unwrap_or(asked).agent.clone())
}

/// Memory from the caller, which goes back when it is dropped.
struct Buffer {
    start: *mut u8,
    free: Free,
    user: *mut c_void,
}

// SAFETY: the API lets any thread read the results and delete the packets.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the caller keeps `user` alive until it deletes the packets.
        unsafe { (self.free)(self.start, self.user) }
    }
}

struct PacketSet {
    agent: Arc<Agent>,
    requests: Vec<Request>,
    results: Buffer,
    _commands: Buffer,
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn aqlprofile_register_agent(handle: &mut u64, info: &AgentInfo) -> Status {
    // SAFETY: the caller's own arguments.
    unsafe { register(handle, info, [0, 0]) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn aqlprofile_get_pmc_info(
    profile: &Profile,
    attribute: u32,
    value: *mut c_void,
) -> Status {
    status_of(|| {
        let agent = agent(profile.agent)?;
        match attribute {
            // SAFETY: the caller passes a query that holds a C string.
            INFO_BLOCK_ID => unsafe {
                let query = &mut *value.cast::<IdQuery>();
                let name = CStr::from_ptr(query.name).to_string_lossy();
                let block = agent.chip.block_named(&name).ok_or(ERROR)?;
                (query.id, query.instances) = (block.id, agent.instances(block));
            },
            // SAFETY: the caller passes an event, and a place for the number.
            INFO_BLOCK_COUNTERS => unsafe {
                let event = *profile.events;
                let block = agent.block_at(event.block, event.instance)?;
                value.cast::<u32>().write(agent.advertised_slots(block));
            },
            _ => return Err(INVALID_ARGUMENT),
        }
        Ok(())
    })
}

/// Any event number passes.
#[unsafe(no_mangle)]
pub extern "C" fn aqlprofile_validate_pmc_event(
    handle: u64,
    event: &Event,
    valid: &mut u8,
) -> Status {
    let status = status_of(|| {
        agent(handle)?
            .block_at(event.block, event.instance)
            .map(drop)
    });
    *valid = (status == SUCCESS).into();
    status
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn aqlprofile_pmc_create_packets(
    handle: &mut u64,
    packets: &mut Packets,
    profile: Profile,
    allocate: Allocate,
    free: Free,
    copy: CopyTo,
    user: *mut c_void,
) -> Status {
    let buffer = |bytes: usize, flags| {
        let mut start = ptr::null_mut();
        // SAFETY: the caller's own callback.
        check(unsafe { allocate(&mut start, bytes as u64, flags, user) })?;
        Ok::<_, Status>(Buffer { start, free, user })
    };
    status_of(|| {
        let agent = agent(profile.agent)?;
        if profile.count == 0 {
            return Err(ERROR);
        }
        // SAFETY: the caller passes that many events.
        let events = unsafe { slice::from_raw_parts(profile.events, profile.count as usize) };
        let requests = with_levels(events);
        let counters = assign_slots(&agent, requests.iter().map(|request| request.event))?;
        // One more for the clock that gfx10 adds. The results are not zeroed.
        let asked = counters[..requests.len()].iter();
        let samples: u32 = asked
            .map(|counter| agent.samples_per_die(counter.block))
            .sum();
        let results = buffer(8 * (samples * agent.dies + 1) as usize, RESULT_FLAGS)?;
        let commands = Commands::new(&agent, &counters, results.start as u64);
        let parts = [
            (&commands.read, &mut packets.read),
            (&commands.start, &mut packets.start),
            (&commands.stop, &mut packets.stop),
        ];
        let bytes = parts.iter().map(|(words, _)| padded(4 * words.len())).sum();
        let memory = buffer(bytes, COMMAND_FLAGS)?;
        let mut next = memory.start;
        for (words, packet) in parts {
            // SAFETY: the caller's own callback, within its buffer. Its status is not looked at.
            unsafe { copy(next, words.as_ptr().cast(), 4 * words.len(), user) };
            packet.point_at(&agent, next as u64, words.len());
            next = next.wrapping_add(padded(4 * words.len()));
        }
        *handle = NEXT_SET.fetch_add(1, Ordering::Relaxed);
        let set = PacketSet {
            agent,
            requests,
            results,
            _commands: memory,
        };
        SETS.lock().unwrap().insert(*handle, Arc::new(set));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aqlprofile_pmc_delete_packets(handle: u64) {
    let set = SETS.lock().unwrap().remove(&handle);
    drop(set);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn aqlprofile_pmc_iterate_data(
    handle: u64,
    report: OnSample,
    user: *mut c_void,
) -> Status {
    let set = SETS.lock().unwrap().get(&handle).cloned();
    status_of(|| {
        let set = set.ok_or(ERROR)?;
        let mut next = set.results.start.cast::<u64>();
        for die in 0..set.agent.dies {
            for &Request { event, hidden } in &set.requests {
                let block = set.agent.chip.block(event.block).ok_or(ERROR)?;
                let samples = set.agent.samples_per_die(block);
                let first = (die * set.agent.instances(block) + event.instance) * samples;
                for id in first..first + samples {
                    if !hidden {
                        // SAFETY: the results have room for each sample, and the host can read them.
                        check(unsafe { report(event, id.into(), next.read_volatile(), user) })?;
                    }
                    next = next.wrapping_add(1);
                }
            }
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn aqlprofile_iterate_event_coord(
    handle: u64,
    event: Event,
    sample_id: u64,
    report: OnCoordinate,
    user: *mut c_void,
) -> Status {
    status_of(|| {
        let agent = agent(handle)?;
        let axes = agent.dimensions(agent.chip.block(event.block).ok_or(ERROR)?);
        for (position, axis) in axes.iter().enumerate() {
            let inner = axes[position + 1..]
                .iter()
                .map(|axis| u64::from(axis.extent));
            let at = sample_id / inner.product::<u64>() % u64::from(axis.extent);
            let (extent, name) = (axis.extent as i32, axis.name.as_ptr());
            // SAFETY: the caller's own callback.
            unsafe { report(position as i32, axis.id, extent, at as i32, name, user) };
        }
        Ok(())
    })
}
