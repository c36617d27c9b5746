//! `hsa_ven_amd_aqlprofile_*`: agents are those of a running HSA runtime, and the caller owns the
//! buffers, which the host must be able to write.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::sync::{Arc, Mutex};
use std::{mem, slice};

use rocprof_test_aqlprofile::{
    Agent, Commands, ERROR, Event, INFO_BLOCK_COUNTERS, INFO_BLOCK_ID, INVALID_ARGUMENT, IdQuery,
    Packet, SUCCESS, Status, assign_slots, check, padded, per_queue, status_of,
};

const INFO_COMMAND_BUFFER_SIZE: u32 = 0;
const INFO_PMC_DATA_SIZE: u32 = 1;
const INFO_PMC_DATA: u32 = 2;
const INFO_ENABLE_CMD: u32 = 6;

/// A command buffer starts with the lengths of its parts: read, start and stop.
type Lengths = [u32; 3];

/// `hsa_ven_amd_aqlprofile_event_t`, whose fields are in another order than in v2.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct EventV1 {
    pub block: u32,
    pub instance: u32,
    pub id: u32,
}

#[repr(C)]
pub struct Descriptor {
    pub start: *mut u8,
    pub bytes: u32,
}

#[repr(C)]
pub struct Profile {
    pub agent: u64,
    pub kind: u32,
    pub events: *const EventV1,
    pub event_count: u32,
    pub parameters: *const c_void,
    pub parameter_count: u32,
    pub results: Descriptor,
    pub commands: Descriptor,
}

#[repr(C)]
pub struct Sample {
    pub id: u32,
    pub padding: u32,
    pub event: EventV1,
    pub value: u64,
}

type OnSample = unsafe extern "C" fn(u32, &Sample, *mut c_void) -> Status;

/// The agents that have been asked about, by their handles.
pub static AGENTS: Mutex<BTreeMap<u64, Arc<Agent>>> = Mutex::new(BTreeMap::new());

fn agent(handle: u64) -> Result<Arc<Agent>, Status> {
    if let Some(known) = AGENTS.lock().unwrap().get(&handle) {
        return Ok(known.clone());
    }
    let agent = Arc::new(ask_runtime(handle)?);
    AGENTS.lock().unwrap().insert(handle, agent.clone());
    Ok(agent)
}

fn ask_runtime(handle: u64) -> Result<Agent, Status> {
    type GetInfo = unsafe extern "C" fn(u64, u32, *mut c_void) -> Status;
    const NAME: u32 = 0;
    const COMPUTE_UNITS: u32 = 0xa002;
    const ENGINES: u32 = 0xa00c;
    const ARRAYS_PER_ENGINE: u32 = 0xa00d;
    const DIES: u32 = 0xa111;
    let (mut name, mut counts) = ([0u8; 64], [1u32, 0, 0, 0]);
    // SAFETY: that is the function's type, and each attribute gets a place of its size.
    unsafe {
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD;
        let runtime = libc::dlopen(c"libhsa-runtime64.so.1".as_ptr(), flags);
        let symbol = libc::dlsym(runtime, c"hsa_agent_get_info".as_ptr());
        let get_info = mem::transmute::<*mut c_void, Option<GetInfo>>(symbol).ok_or(ERROR)?;
        check(get_info(handle, NAME, name.as_mut_ptr().cast())).or(Err(ERROR))?;
        // A runtime from before GPUs had several dies fails the first, and leaves it at 1.
        let attributes = [DIES, ENGINES, COMPUTE_UNITS, ARRAYS_PER_ENGINE];
        for (attribute, count) in attributes.into_iter().zip(&mut counts) {
            get_info(handle, attribute, (&raw mut *count).cast());
        }
    }
    let name = CStr::from_bytes_until_nul(&name).or(Err(ERROR))?;
    Agent::new(&name.to_string_lossy(), counts)
}

impl Profile {
    unsafe fn events(&self) -> &[EventV1] {
        match self.event_count {
            0 => &[],
            // SAFETY: the caller passes that many events.
            count => unsafe { slice::from_raw_parts(self.events, count as usize) },
        }
    }

    /// Points `packet` at one part of the commands, and returns where that part lies.
    unsafe fn locate(&self, part: usize, packet: &mut Packet) -> Result<*mut u32, Status> {
        // SAFETY: `start` has written the lengths there, unless there is no buffer.
        let lengths = unsafe { self.commands.start.cast::<Lengths>().as_ref() }.ok_or(ERROR)?;
        let before: usize = lengths[..part]
            .iter()
            .map(|&words| padded(4 * words as usize))
            .sum();
        let start = self
            .commands
            .start
            .wrapping_add(padded(size_of::<Lengths>()) + before);
        packet.point_at(&*agent(self.agent)?, start as u64, lengths[part] as usize);
        Ok(start.cast())
    }
}

impl Descriptor {
    /// Without a buffer, this is how the caller learns the size.
    fn require(&mut self, bytes: usize) -> Result<(), Status> {
        let short = (self.bytes as usize) < bytes;
        self.bytes = self.bytes.max(bytes as u32);
        if short && !self.start.is_null() {
            Err(INVALID_ARGUMENT)
        } else {
            Ok(())
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn hsa_ven_amd_aqlprofile_version_major() -> u32 {
    2
}

#[unsafe(no_mangle)]
pub extern "C" fn hsa_ven_amd_aqlprofile_version_minor() -> u32 {
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn hsa_ven_amd_aqlprofile_error_string(text: &mut *const c_char) -> Status {
    *text = c"".as_ptr();
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn hsa_ven_amd_aqlprofile_validate_event(
    handle: u64,
    event: &EventV1,
    valid: &mut u8,
) -> Status {
    *valid = 0;
    status_of(|| {
        *valid = agent(handle)?
            .block_at(event.block, event.instance)
            .is_ok()
            .into();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsa_ven_amd_aqlprofile_start(
    profile: &mut Profile,
    packet: Option<&mut Packet>,
) -> Status {
    status_of(|| {
        let agent = agent(profile.agent)?;
        if profile.kind != 0 {
            return Err(INVALID_ARGUMENT);
        }
        let mut events = Vec::new();
        // SAFETY: the caller's own profile.
        let asked = unsafe { profile.events() };
        for &EventV1 {
            block,
            instance,
            id,
        } in asked
        {
            agent.block_at(block, instance)?;
            events.push(Event {
                instance,
                id,
                flags: 0,
                block,
            });
        }
        let counters = assign_slots(&agent, events)?;
        let commands = Commands::new(&agent, &counters, profile.results.start as u64);
        profile.results.require(commands.result_bytes)?;
        let parts = [&commands.read, &commands.start, &commands.stop];
        let [read, start, stop] = parts.map(|words| 4 * words.len());
        // While it only measures, the original counts the read twice.
        let measuring = profile.commands.start.is_null();
        let sizes = [
            size_of::<Lengths>(),
            read,
            start + usize::from(measuring) * read,
            stop,
        ];
        profile
            .commands
            .require((sizes.map(padded).iter().sum::<usize>() + 0x1800) & !0xfff)?;
        if measuring {
            return Ok(());
        }
        // SAFETY: the buffer was found to have room for the lengths and all parts.
        unsafe {
            profile
                .commands
                .start
                .cast::<Lengths>()
                .write(parts.map(|words| words.len() as u32));
            for (part, words) in parts.into_iter().enumerate() {
                let place = profile.locate(part, &mut Packet::default())?;
                place.copy_from(words.as_ptr(), words.len());
            }
            profile.locate(1, packet.ok_or(ERROR)?).map(drop)
        }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsa_ven_amd_aqlprofile_read(
    profile: &Profile,
    packet: &mut Packet,
) -> Status {
    // SAFETY: the caller has started this profile.
    status_of(|| unsafe { profile.locate(0, packet) }.map(drop))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsa_ven_amd_aqlprofile_stop(
    profile: &Profile,
    packet: &mut Packet,
) -> Status {
    // SAFETY: the caller has started this profile.
    status_of(|| unsafe { profile.locate(2, packet) }.map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn hsa_ven_amd_aqlprofile_legacy_get_pm4(
    _: *const Packet,
    _: *mut c_void,
) -> Status {
    ERROR
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsa_ven_amd_aqlprofile_get_info(
    profile: &mut Profile,
    attribute: u32,
    value: *mut c_void,
) -> Status {
    status_of(|| {
        let agent = agent(profile.agent)?;
        let number = value.cast::<u32>();
        // SAFETY: the caller passes what the attribute asks for.
        unsafe {
            match attribute {
                INFO_ENABLE_CMD.. => {
                    let words = per_queue(&agent, attribute - INFO_ENABLE_CMD).ok_or(ERROR)?;
                    write_per_queue(&agent, &words, &mut profile.commands, value.cast())?;
                }
                _ if value.is_null() => return Err(ERROR),
                // Whatever the events are, and too small for many.
                INFO_COMMAND_BUFFER_SIZE => number.write(0x2000),
                INFO_PMC_DATA_SIZE => number.write(0x1800),
                INFO_BLOCK_COUNTERS => {
                    let event = *profile.events;
                    number.write(
                        agent.advertised_slots(agent.block_at(event.block, event.instance)?),
                    );
                }
                INFO_BLOCK_ID => {
                    let query = &mut *value.cast::<IdQuery>();
                    let name = CStr::from_ptr(query.name).to_string_lossy();
                    let block = agent.chip.block_named(&name).ok_or(ERROR)?;
                    (query.id, query.instances) = (block.id, block.instances);
                }
                _ => return Err(INVALID_ARGUMENT),
            }
        }
        Ok(())
    })
}

/// The buffer must have exactly the size that a call without one gives.
unsafe fn write_per_queue(
    agent: &Agent,
    words: &[u32],
    buffer: &mut Descriptor,
    packet: *mut Packet,
) -> Result<(), Status> {
    let bytes = size_of_val(words) as u32;
    if buffer.start.is_null() {
        buffer.bytes = bytes;
        return Ok(());
    }
    if buffer.bytes != bytes || packet.is_null() {
        return Err(ERROR);
    }
    // SAFETY: the buffer has that size, and the caller passes a packet.
    unsafe {
        buffer
            .start
            .copy_from(words.as_ptr().cast(), bytes as usize);
        (*packet).point_at(agent, buffer.start as u64, words.len());
    }
    Ok(())
}

/// Sample ids count from 0 for each event, and again on each die.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsa_ven_amd_aqlprofile_iterate_data(
    profile: &Profile,
    report: OnSample,
    user: *mut c_void,
) -> Status {
    status_of(|| {
        let agent = agent(profile.agent)?;
        // SAFETY: the caller's own profile, with a buffer of the size that it states.
        let (events, results) = unsafe {
            let start = profile.results.start.cast::<u64>();
            (
                profile.events(),
                slice::from_raw_parts(start, profile.results.bytes as usize / 8),
            )
        };
        let mut values = results.iter();
        for &event in (0..agent.dies).flat_map(|_| events) {
            for id in 0..agent.samples_per_die(agent.block_at(event.block, event.instance)?) {
                let sample = Sample {
                    id,
                    padding: 0,
                    event,
                    value: *values.next().ok_or(ERROR)?,
                };
                // SAFETY: the caller's own callback.
                check(unsafe { report(INFO_PMC_DATA, &sample, user) })?;
            }
        }
        Ok(())
    })
}
