//! The runtime's queue functions: creation, destruction and the write index.
#![allow(unsafe_code)]

use std::slice;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use rocprof_abi::hsa::{Agent, Queue, QueueDescriptor, SUCCESS, Status};

use super::real::forward;
use super::ring::Ring;
use super::{Hook, is_active, queue};
use crate::process::guarded;

pub fn lifetime_hooks() -> Vec<Hook> {
    super::hooks! {
        Core 7 => create;
        Core 9 => destroy;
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
    }
}

/// While counting, the program holds a shadow of each queue, which the runtime must never be given.
pub fn shadow_hooks() -> Vec<Hook> {
    super::hooks! {
        Core 11 12 => load_read_index;
        Core 10 25 26 => on_core_queue;
        Amd 10 39 52 68 => on_amd_queue;
    }
}

/// # Safety
/// `created` holds null, or a queue that the runtime has just returned.
unsafe fn adopt(created: &mut *mut Queue, agent: Agent, in_device_memory: bool) {
    // SAFETY: the caller's promise; `destroy` ends our use of the ring.
    if let Some(ring) = unsafe { Ring::new(*created, in_device_memory) }.filter(|_| is_active())
        && let Some(address) = guarded(|| queue::adopt(ring, agent))
    {
        *created = address as *mut Queue;
    }
}

/// Whether `hsa_queue_create` has been asked to put rings in device memory.
fn rings_are_in_device_memory() -> bool {
    std::env::var_os("HSA_ALLOCATE_QUEUE_DEV_MEM").is_some_and(|value| value == "1")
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
    let status = forward!(Amd SLOT, agent, descriptors, count);
    // SAFETY: every version of the descriptor begins with its version; only the first has this size.
    unsafe {
        if count > 0 && !descriptors.is_null() && descriptors.cast::<u16>().read() == 1 {
            // Some queues may have been created even if the call failed.
            let all = slice::from_raw_parts_mut(descriptors, count as usize);
            for descriptor in all
                .iter_mut()
                .filter(|one| one.version == 1 && one.engine == 0)
            {
                adopt(&mut descriptor.queue, agent, true);
            }
        }
    }
    status
}

extern "C" fn destroy<const SLOT: usize>(address: usize) -> Status {
    let real = queue::real_address(address);
    guarded(|| queue::at(address).map(queue::Queue::release));
    forward!(Core SLOT, real)
}

/// Functions that take a queue and at most two arguments more.
extern "C" fn on_core_queue<const SLOT: usize>(address: usize, a: u64, b: u64) -> u64 {
    forward!(Core SLOT, queue::real_address(address), a, b)
}

extern "C" fn on_amd_queue<const SLOT: usize>(address: usize, a: u64, b: u64) -> u64 {
    forward!(Amd SLOT, queue::real_address(address), a, b)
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
    queue.write_index.store(index, Release);
}

extern "C" fn swap_index<const SLOT: usize>(address: usize, expected: u64, index: u64) -> u64 {
    let Some(queue) = queue::at(address) else {
        return forward!(Core SLOT, queue::real_address(address), expected, index);
    };
    let swapped = queue
        .write_index
        .compare_exchange(expected, index, AcqRel, Acquire);
    swapped
        .inspect(|&first| queue.authors.claim(first, index.saturating_sub(first)))
        .unwrap_or_else(|found| found)
}

extern "C" fn add_to_index<const SLOT: usize>(address: usize, count: u64) -> u64 {
    let Some(queue) = queue::at(address) else {
        return forward!(Core SLOT, queue::real_address(address), count);
    };
    let first = queue.write_index.fetch_add(count, AcqRel);
    queue.authors.claim(first, count);
    first
}
