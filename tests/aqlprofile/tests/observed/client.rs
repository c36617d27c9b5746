//! A caller of the v2 API.

use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{ptr, slice};

use rocprof_test_aqlprofile::{Event, IdQuery, Packet, SUCCESS, Status, check};

use crate::v2::{self, AgentInfo, Packets, Profile};
use crate::v2_agent_info::{LocatedAgentInfo, aqlprofile_register_agent_info};

#[derive(Clone, Copy)]
pub struct Gpu(pub u64);

impl Gpu {
    /// At a PCI address of its own.
    pub fn new(target: &str, counts: [u32; 4]) -> Self {
        static LOCATION: AtomicU32 = AtomicU32::new(1);
        let (target, mut handle) = (CString::new(target).unwrap(), 0);
        let located = LocatedAgentInfo {
            info: AgentInfo {
                target: target.as_ptr(),
                counts,
            },
            address: [0, LOCATION.fetch_add(1, Ordering::Relaxed)],
        };
        // SAFETY: version 2 names that structure.
        let status =
            unsafe { aqlprofile_register_agent_info(&mut handle, (&raw const located).cast(), 2) };
        assert_eq!(status, SUCCESS);
        Self(handle)
    }

    fn profile(self, events: &[Event]) -> Profile {
        Profile {
            agent: self.0,
            events: events.as_ptr(),
            count: events.len() as u32,
        }
    }

    /// A block's number and instances.
    pub fn block(self, name: &str) -> Result<(u32, u32), Status> {
        let name = CString::new(name).unwrap();
        let mut query = IdQuery {
            name: name.as_ptr(),
            id: 0,
            instances: 0,
        };
        // SAFETY: attribute 5 takes a query.
        check(unsafe {
            v2::aqlprofile_get_pmc_info(&self.profile(&[]), 5, (&raw mut query).cast())
        })?;
        Ok((query.id, query.instances))
    }

    pub fn slots(self, event: Event) -> u32 {
        let mut slots = 0u32;
        // SAFETY: attribute 4 takes a number.
        unsafe { v2::aqlprofile_get_pmc_info(&self.profile(&[event]), 4, (&raw mut slots).cast()) };
        slots
    }

    /// The name, extent and coordinate of each axis.
    pub fn coordinates(self, event: Event, sample_id: u64) -> Vec<(String, i32, i32)> {
        type Axes = Vec<(String, i32, i32)>;
        unsafe extern "C" fn note(
            _: i32,
            _: i32,
            extent: i32,
            at: i32,
            name: *const c_char,
            axes: *mut c_void,
        ) -> Status {
            // SAFETY: a C string, and the list that is passed below.
            unsafe {
                (*axes.cast::<Axes>()).push((
                    CStr::from_ptr(name).to_string_lossy().into(),
                    extent,
                    at,
                ))
            };
            SUCCESS
        }
        let mut axes = Axes::new();
        // SAFETY: `note` takes that list.
        unsafe {
            v2::aqlprofile_iterate_event_coord(
                self.0,
                event,
                sample_id,
                note,
                (&raw mut axes).cast(),
            )
        };
        axes
    }

    pub fn create(self, events: &[Event]) -> Result<Set, Status> {
        let mut set = Set::default();
        let (profile, user) = (self.profile(events), (&raw mut set.buffers).cast());
        // SAFETY: `allocate` takes that list, and `free` takes nothing.
        check(unsafe {
            v2::aqlprofile_pmc_create_packets(
                &mut set.handle,
                &mut set.packets,
                profile,
                allocate,
                free,
                copy,
                user,
            )
        })?;
        Ok(set)
    }
}

pub struct Buffer {
    pub address: u64,
    pub bytes: u64,
    pub flags: u32,
    _memory: Vec<u64>,
}

/// On a boundary of 256 bytes, and with its own offset in each word, so that a sample tells where
/// it lay.
unsafe extern "C" fn allocate(
    start: &mut *mut u8,
    bytes: u64,
    flags: u32,
    user: *mut c_void,
) -> Status {
    let mut memory = vec![0u64; bytes as usize / 8 + 32];
    let skipped = memory.as_ptr().align_offset(256);
    memory[skipped..]
        .iter_mut()
        .zip(0..)
        .for_each(|(word, n)| *word = 8 * n);
    *start = memory[skipped..].as_mut_ptr().cast();
    let buffer = Buffer {
        address: *start as u64,
        bytes,
        flags,
        _memory: memory,
    };
    // SAFETY: `create` passes the list.
    unsafe { (*user.cast::<Vec<Buffer>>()).push(buffer) };
    SUCCESS
}

extern "C" fn free(_: *mut u8, _: *mut c_void) {}

unsafe extern "C" fn copy(
    target: *mut u8,
    source: *const u8,
    bytes: usize,
    _: *mut c_void,
) -> Status {
    // SAFETY: the library copies into a buffer that it has asked for.
    unsafe { ptr::copy(source, target, bytes) };
    SUCCESS
}

#[derive(Default)]
pub struct Set {
    handle: u64,
    pub packets: Packets,
    /// The results, then the commands.
    pub buffers: Vec<Buffer>,
}

pub fn address_of(packet: &Packet) -> u64 {
    u64::from(packet.jump[2]) << 32 | u64::from(packet.jump[1])
}

impl Set {
    pub fn words(&self, packet: &Packet) -> &[u32] {
        // SAFETY: the packet points into one of the buffers.
        unsafe {
            slice::from_raw_parts(address_of(packet) as _, packet.jump[3] as usize & 0xf_ffff)
        }
    }

    /// The event, the id and the offset of each sample.
    pub fn samples(&self) -> Vec<(Event, u64, u64)> {
        type Samples = Vec<(Event, u64, u64)>;
        unsafe extern "C" fn note(
            event: Event,
            id: u64,
            value: u64,
            samples: *mut c_void,
        ) -> Status {
            // SAFETY: the list that is passed below.
            unsafe { (*samples.cast::<Samples>()).push((event, id, value)) };
            SUCCESS
        }
        let mut samples = Samples::new();
        // SAFETY: `note` takes that list.
        let status = unsafe {
            v2::aqlprofile_pmc_iterate_data(self.handle, note, (&raw mut samples).cast())
        };
        assert_eq!(status, SUCCESS);
        samples
    }
}

impl Drop for Set {
    fn drop(&mut self) {
        v2::aqlprofile_pmc_delete_packets(self.handle);
    }
}
