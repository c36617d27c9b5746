//! The runtime's queue functions: creation, destruction, the write index and what a queue tells of itself.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, SeqCst};
use std::{env, slice};

use rocprof_abi::hsa::{Agent, ENGINE_COMPUTE, ENGINE_SDMA, INVALID_ARGUMENT, Queue, SUCCESS};
use rocprof_abi::hsa::{QUEUE_IN_DEVICE_MEMORY, QueueDescriptor, Signal, Status};
use rocprof_protocol::live::Tracing;

use super::real::forward;
use super::ring::{self, Ring};
use super::{Hook, has_loaded, is_active, queue};
use crate::process::{guarded, lock};
use crate::subscribers;

/// If it is 1 as the runtime starts, `hsa_queue_create` puts rings in device memory.
const DEVICE_RINGS_VARIABLE: &str = "HSA_ALLOCATE_QUEUE_DEV_MEM";

/// The address and doorbell of each queue of a copy engine that the program has made.
static COPY_QUEUES: Mutex<Vec<(usize, Signal)>> = Mutex::new(Vec::new());
/// All who share a counted queue get one address from us. These are the runtime's further handles,
/// each with that address.
static FURTHER_HANDLES: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());

pub fn lifetime_hooks() -> Vec<Hook> {
    super::hooks! {
        Core 7 => create;
        Core 9 => destroy;
        Amd 76 => acquire_counted;
        Amd 77 => release_counted;
        Amd 86 => create_described;
    }
}

pub fn index_hooks() -> Vec<Hook> {
    super::hooks! {
        Core 13 14 => load_index;
        Core 15 16 => store_index;
        Core 17 18 19 20 => swap_index;
        Core 21 22 23 24 => add_to_index;
        Amd 2 => set_profiling;
        Amd 68 => get_info;
    }
}

/// While counting, the program holds a shadow of each queue, which the runtime must never be given.
pub fn shadow_hooks() -> Vec<Hook> {
    super::hooks! {
        Core 11 12 => load_read_index;
        Core 10 25 26 => on_core_queue;
        Amd 10 39 52 87 88 => on_amd_queue;
    }
}

fn reads_packets() -> bool {
    subscribers::wanted().has(Tracing::KERNELS)
}

/// We read each packet and patch it. In device memory that would take several reads over PCIe for
/// each launch, so while we do, rings are kept in host memory.
pub fn keep_rings_on_host() {
    if !has_loaded() && reads_packets() && rings_are_in_device_memory() {
        // SAFETY: the variable exists, so the C library only replaces one pointer of its list.
        unsafe { env::set_var(DEVICE_RINGS_VARIABLE, "0") };
    }
}

fn rings_are_in_device_memory() -> bool {
    env::var_os(DEVICE_RINGS_VARIABLE).is_some_and(|value| value == "1")
}

pub fn is_copy_queue(doorbell: Signal) -> bool {
    lock(&COPY_QUEUES)
        .iter()
        .any(|&(_, known)| known == doorbell)
}

/// # Safety
/// `created` holds null, or a queue that the runtime has just returned.
unsafe fn adopt(created: &mut *mut Queue, agent: Agent, in_device_memory: bool) {
    let is_wanted = is_active() && subscribers::wanted().has(Tracing::KERNELS | Tracing::SCRATCH);
    // SAFETY: the caller's promise; `destroy` ends our use of the ring.
    let ring = unsafe { Ring::new(*created, agent, in_device_memory) };
    if let Some(ring) = ring.filter(|_| is_wanted)
        && let Some(address) = guarded(|| queue::adopt(ring))
    {
        *created = address as *mut Queue;
    }
}

extern "C" fn create<const SLOT: usize>(
    agent: Agent,
    size: u32,
    kind: u32,
    callback: usize,
    data: usize,
    private_bytes: u32,
    group_bytes: u32,
    created: *mut *mut Queue,
) -> Status {
    let status =
        forward!(Core SLOT, agent, size, kind, callback, data, private_bytes, group_bytes, created);
    if status == SUCCESS {
        // SAFETY: on success the runtime has written the queue there.
        unsafe { adopt(&mut *created, agent, rings_are_in_device_memory()) };
    }
    status
}

/// `hsa_amd_queue_create`, through which newer releases of HIP create their queues.
extern "C" fn create_described<const SLOT: usize>(
    agent: Agent,
    descriptors: *mut QueueDescriptor,
    count: u32,
) -> Status {
    // SAFETY: every version of the descriptor begins with its version; only the first has this size.
    let known = || unsafe {
        let is_known = count > 0 && !descriptors.is_null() && descriptors.cast::<u16>().read() == 1;
        let all = is_known.then(|| slice::from_raw_parts_mut(descriptors, count as usize));
        all.into_iter()
            .flatten()
            .filter(|descriptor| descriptor.version == 1)
    };
    // HIP asks for device memory on gfx94x and later. See `keep_rings_on_host`.
    for descriptor in
        known().filter(|descriptor| descriptor.engine == ENGINE_COMPUTE && reads_packets())
    {
        descriptor.flags &= !QUEUE_IN_DEVICE_MEMORY;
    }
    let status = forward!(Amd SLOT, agent, descriptors, count);
    // Some queues may have been created even if the call failed.
    for descriptor in known().filter(|descriptor| !descriptor.queue.is_null()) {
        // SAFETY: the runtime has just returned this queue.
        unsafe {
            match descriptor.engine {
                ENGINE_COMPUTE => adopt(&mut descriptor.queue, agent, rings_are_in_device_memory()),
                ENGINE_SDMA => {
                    lock(&COPY_QUEUES)
                        .push((descriptor.queue as usize, (*descriptor.queue).doorbell));
                }
                _ => {}
            }
        }
    }
    status
}

/// `hsa_amd_counted_queue_acquire`, which hands out one of a few hardware queues.
extern "C" fn acquire_counted<const SLOT: usize>(
    agent: Agent,
    kind: u32,
    priority: u32,
    callback: usize,
    data: usize,
    flags: u64,
    acquired: *mut *mut Queue,
) -> Status {
    let status = forward!(Amd SLOT, agent, kind, priority, callback, data, flags, acquired);
    if status == SUCCESS {
        // SAFETY: on success the runtime has written the queue there.
        let (handle, address) = unsafe {
            let handle = *acquired as usize;
            adopt(&mut *acquired, agent, rings_are_in_device_memory());
            (handle, *acquired as usize)
        };
        if queue::real_address(address) != handle {
            lock(&FURTHER_HANDLES).push((address, handle));
        }
    }
    status
}

/// The handle through which we follow the queue is given back last.
extern "C" fn release_counted<const SLOT: usize>(address: usize) -> Status {
    let further = lock(&FURTHER_HANDLES)
        .extract_if(.., |(shared, _)| *shared == address)
        .next();
    let real = further.map_or_else(|| queue::real_address(address), |(_, handle)| handle);
    guarded(|| queue::at(address).map(queue::Queue::release));
    forward!(Amd SLOT, real)
}

extern "C" fn destroy<const SLOT: usize>(address: usize) -> Status {
    let real = queue::real_address(address);
    if is_active() {
        lock(&COPY_QUEUES).retain(|&(known, _)| known != address);
    }
    guarded(|| queue::at(address).map(queue::Queue::release));
    forward!(Core SLOT, real)
}

/// Functions that take a queue and at most two arguments more.
extern "C" fn on_core_queue<const SLOT: usize>(address: usize, a: u64, b: u64) -> u64 {
    forward!(Core SLOT, queue::real_address(address), a, b)
}

/// The same with at most five more.
extern "C" fn on_amd_queue<const SLOT: usize>(
    address: usize,
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    e: u64,
) -> u64 {
    forward!(Amd SLOT, queue::real_address(address), a, b, c, d, e)
}

/// Withholds the addresses with which a program could submit past our hooks.
///
/// With `DEBUG_CLR_DIRECT_DOORBELL=1` HIP asks for the doorbell's, and rings through the API if it is
/// refused. The metadata ring has the slot numbers of the hardware's ring, which a shadow's are not.
extern "C" fn get_info<const SLOT: usize>(
    address: usize,
    attribute: u32,
    value: *mut c_void,
) -> Status {
    use rocprof_abi::hsa::queue_info::*;
    let real = queue::real_address(address);
    let is_shadow = real != address;
    match attribute {
        DOORBELL_ID | WRITE_POINTER if queue::at(address).is_some() => return INVALID_ARGUMENT,
        READ_POINTER if is_shadow => return INVALID_ARGUMENT,
        _ => {}
    }
    let status = forward!(Amd SLOT, real, attribute, value);
    if status == SUCCESS && is_shadow {
        // SAFETY: the runtime has just written a value of this size there.
        unsafe {
            match attribute {
                FIRST_METADATA_VERSION..=LAST_METADATA_VERSION => value.cast::<u8>().write(0xff),
                METADATA_RING => value.cast::<u64>().write_unaligned(0),
                _ => {}
            }
        }
    }
    status
}

extern "C" fn load_read_index<const SLOT: usize>(address: usize) -> u64 {
    let shadowed = queue::at(address).and_then(|queue| guarded(|| queue.shadow_read_index())?);
    shadowed.unwrap_or_else(|| forward!(Core SLOT, queue::real_address(address)))
}

/// Profiling stays on, whatever the program asks for.
extern "C" fn set_profiling<const SLOT: usize>(address: usize, enable: i32) -> Status {
    let enable = if queue::at(address).is_some() {
        1
    } else {
        enable
    };
    forward!(Amd SLOT, queue::real_address(address), enable)
}

extern "C" fn load_index<const SLOT: usize>(address: usize) -> u64 {
    match queue::at(address) {
        Some(queue) => queue.write_index.load(Acquire),
        None => forward!(Core SLOT, queue::real_address(address)),
    }
}

extern "C" fn store_index<const SLOT: usize>(address: usize, index: u64) {
    let Some(queue) = queue::at(address) else {
        return forward!(Core SLOT, queue::real_address(address), index);
    };
    let first = queue.write_index.load(Acquire);
    queue.authors.claim(first, index.saturating_sub(first));
    queue.write_index.store(index, SeqCst);
    if !queue.is_followed() {
        reserve(queue, first, index.saturating_sub(first));
    }
}

/// The slots of a queue that is not followed are the GPU's to see at once, as they are without us.
#[inline(always)]
fn reserve(queue: &queue::Queue, first: u64, count: u64) {
    if queue.is_followed() {
        return queue.authors.claim(first, count);
    }
    // SAFETY: the program is using this queue.
    unsafe { ring::raise_write_index(queue.real_address() as *const Queue, first, first + count) };
}

extern "C" fn swap_index<const SLOT: usize>(address: usize, expected: u64, index: u64) -> u64 {
    let Some(queue) = queue::at(address) else {
        return forward!(Core SLOT, queue::real_address(address), expected, index);
    };
    let swapped = queue
        .write_index
        .compare_exchange(expected, index, SeqCst, Acquire);
    swapped
        .inspect(|&first| reserve(queue, first, index.saturating_sub(first)))
        .unwrap_or_else(|found| found)
}

extern "C" fn add_to_index<const SLOT: usize>(address: usize, count: u64) -> u64 {
    let Some(queue) = queue::at(address) else {
        return forward!(Core SLOT, queue::real_address(address), count);
    };
    let first = queue.write_index.fetch_add(count, SeqCst);
    reserve(queue, first, count);
    first
}
