//! The requests of `/dev/kfd`. Offsets are those of the structures in `<linux/kfd_ioctl.h>`.
//!
//! A request is known by its number alone, since the sizes of the structures differ by release.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use libc::{EINVAL, EIO, ENOMEM, ENOTTY};

use crate::aql::descriptor;
use crate::buffers;
use crate::clock::now_ns;
use crate::counters::power;
use crate::driver::Driver;
use crate::engine::{QueueKind, Request, Ring, SILENT};
use crate::events::Wait;
use crate::machine::{GPUS, Gpu};
use crate::memory::Backing;
use crate::sampling;
use crate::view::{Pages, View};

/// Offsets for `mmap` on a device file, which say what is being mapped.
pub mod mmap_offset {
    pub const PLAIN: u64 = 1 << 46;
    const BUFFER: u64 = 2 << 46;
    pub const DOORBELLS: u64 = 3 << 46;

    /// For a buffer whose pages are the driver's.
    pub fn of_buffer(handle: u64) -> u64 {
        BUFFER + (handle << 12)
    }

    pub fn buffer_at(offset: u64) -> Option<u64> {
        (BUFFER..DOORBELLS)
            .contains(&offset)
            .then(|| (offset - BUFFER) >> 12)
    }
}

const QUEUE_TYPE_AQL: u32 = 2;
const EVENT_TYPE_SIGNAL: u32 = 0;
const EVENT_TYPE_MEMORY: u32 = 8;
const ALLOC_VRAM: u32 = 1 << 0;
const ALLOC_USERPTR: u32 = 1 << 2;
const ALLOC_COHERENT: u32 = 1 << 26;

/// Fails with an `errno`.
type Outcome = Result<(), c_int>;

pub fn answer(driver: &Driver, number: u8, args: View) -> Outcome {
    match number {
        0x01 if power::has_profiler_request() => args.write(0, [1u32, 23]),
        // The runtimes offer the virtual memory API from 1.15 on.
        0x01 if GPUS.iter().any(|gpu| gpu.pc_sampling == "none") => args.write(0, [1u32, 15]),
        0x01 => args.write(0, [1u32, 16]),
        0x02 => create_queue(driver, args)?,
        0x03 => driver.destroy_queue(args.read(0)).ok_or(EINVAL)?,
        0x05 => read_clocks(args)?,
        0x07 => update_queue(driver, args),
        0x08 => create_event(driver, args)?,
        0x09 => driver.events.destroy(args.read(0)).ok_or(EINVAL)?,
        0x0a => driver.events.set(args.read(0)).ok_or(EINVAL)?,
        0x0b => driver.events.reset(args.read(0)).ok_or(EINVAL)?,
        0x0c => wait_events(driver, args)?,
        0x13 => sampling::set_trap_memory(gpu(args.read(16))?, args.read(8)),
        0x14 => list_apertures(args),
        0x16 => allocate(driver, args)?,
        0x17 => driver
            .memory
            .write()
            .unwrap()
            .remove(args.read(0))
            .ok_or(EINVAL)?,
        0x18 => set_mapped(driver, args, true)?,
        0x19 => set_mapped(driver, args, false)?,
        0x1f => args.write(
            4,
            driver
                .events
                .add_reader(gpu(args.read(0))?.gpu_id)
                .map_err(|_| ENOMEM)?,
        ),
        // XNACK mode: always off.
        0x21 if args.read::<i32>(0) > 0 => return Err(EINVAL),
        0x21 => args.write(0, 0i32),
        0x23 => args.write(0, gpu(args.read(8))?.memory_bytes),
        0x24 => args.write(12, buffers::export(args.read(0)).map_err(|_| ENOMEM)?),
        0x28 if power::has_profiler_request() => power::answer_profiler(args)?,
        // Memory policy, scratch, tiling, acquire VM, CU mask, and the global wave
        // sync of cooperative launches: nothing to model.
        0x04 | 0x11 | 0x12 | 0x15 | 0x1a | 0x1e => {}
        // A runtime announces itself to debuggers. Where it cannot, ROCm 7 never closes the driver
        // at its shutdown, and so cannot start again.
        0x25 => {}
        0x85 => {
            let entries = Vec::from_iter(array(args.read(0), args.read(8), 40));
            sampling::answer(gpu(args.read(16))?, args, &entries)?;
        }
        _ => return Err(ENOTTY),
    }
    Ok(())
}

fn gpu(gpu_id: u32) -> Result<&'static Gpu, c_int> {
    GPUS.iter().find(|gpu| gpu.gpu_id == gpu_id).ok_or(EINVAL)
}

/// The array that a request points to.
fn array(address: u64, count: u32, entry_bytes: u64) -> impl Iterator<Item = View> + Clone {
    // SAFETY: the caller of `ioctl` lends the array for the length of the call.
    let all = unsafe { View::new(address, u64::from(count) * entry_bytes) };
    (0..u64::from(count)).map(move |n| all.part(n * entry_bytes, entry_bytes))
}

fn create_queue(driver: &Driver, args: View) -> Outcome {
    let [packets, write_index, read_index]: [u64; 3] = args.read(0);
    let [ring_bytes, gpu_id, queue_type]: [u32; 3] = args.read(32);
    let gpu = gpu(gpu_id)?;
    let id = driver.claim_queue_id().ok_or(ENOMEM)?;
    let allocations = driver.memory.read().unwrap();
    let memory = allocations.seen_by(gpu);
    let ring = Ring {
        packets: memory.view(packets, ring_bytes.into()),
        read_index: memory.view(read_index, 8),
        write_index: memory.view(write_index, 8),
        doorbell: driver.doorbells().part(8 * u64::from(id), 8),
    };
    let kind = match queue_type {
        QUEUE_TYPE_AQL => {
            QueueKind::Aql(memory.view(read_index - descriptor::READ_INDEX, descriptor::BYTES))
        }
        _ => QueueKind::Sdma,
    };
    drop(allocations);
    ring.doorbell.write(0, SILENT);
    driver.tell_engine(id, Request::Create(gpu, kind, ring));
    args.write(24, mmap_offset::DOORBELLS + 8 * u64::from(id));
    args.write(52, id);
    Ok(())
}

fn update_queue(driver: &Driver, args: View) {
    let [id, _ring_bytes, percentage]: [u32; 3] = args.read(8);
    let active = percentage & 0xff != 0;
    driver.tell_engine(id, Request::Remap { active });
}

fn read_clocks(args: View) -> Outcome {
    let now_ns = now_ns();
    // The runtime asks the CPU's node, too, for the frequency of system time.
    let ticks = match args.read(32) {
        0 => 0,
        gpu_id => gpu(gpu_id)?.clock.ticks(now_ns),
    };
    args.write(0, [ticks, now_ns, now_ns, 1_000_000_000]);
    Ok(())
}

fn create_event(driver: &Driver, args: View) -> Outcome {
    let [event_type, auto_reset]: [u32; 2] = args.read(12);
    let created = driver
        .events
        .create(event_type == EVENT_TYPE_SIGNAL, auto_reset != 0);
    let id = created.ok_or(ENOMEM)?;
    if event_type == EVENT_TYPE_MEMORY {
        driver.events.fault_event.store(id, Relaxed);
    }
    args.write(0, mmap_offset::PLAIN);
    args.write(8, id);
    args.write(24, [id, id]);
    Ok(())
}

fn wait_events(driver: &Driver, args: View) -> Outcome {
    let [count, all, timeout_ms]: [u32; 3] = args.read(8);
    let entries = array(args.read(0), count, 48);
    let read = |entry: View| Wait {
        id: entry.read(40),
        last_age: entry.read(0),
    };
    let mut waits: Vec<_> = entries.clone().map(read).collect();
    let timeout = Duration::from_millis(timeout_ms.into());
    let fired = driver
        .events
        .wait(&mut waits, all != 0, timeout)
        .ok_or(EIO)?;
    for (entry, wait) in entries.zip(waits) {
        entry.write(0, wait.last_age);
        // `kfd_hsa_memory_exception_data`, for a page that is not present.
        if let Some(&(gpu_id, address)) = driver
            .events
            .first_fault
            .get()
            .filter(|_| wait.id == driver.events.fault_event.load(Relaxed))
        {
            entry.write(0, [1, 0, address, gpu_id.into()]);
        }
    }
    args.write(20, u32::from(!fired));
    Ok(())
}

fn list_apertures(args: View) {
    for (entry, gpu) in array(args.read(0), args.read(8), 56).zip(GPUS.iter()) {
        let aperture = |base: u64| [base, base + u64::from(u32::MAX)];
        let (lds, scratch) = (aperture(1 << 48), aperture(2 << 48));
        entry.write(0, [lds, scratch, [16 << 20, (1 << 47) - 1]]);
        entry.write(48, gpu.gpu_id);
    }
    args.write(8, GPUS.len() as u32);
}

fn allocate(driver: &Driver, args: View) -> Outcome {
    let [address, bytes, _, user_address]: [u64; 4] = args.read(0);
    let [gpu_id, flags]: [u32; 2] = args.read(32);
    let shared = || Pages::shared(bytes).map_err(|_| ENOMEM);
    let backing = if flags & ALLOC_VRAM != 0 {
        match gpu(gpu_id)? {
            gpu if bytes > gpu.memory_bytes => return Err(ENOMEM),
            gpu if gpu.has_large_bar => Backing::Visible(shared()?),
            _ if flags & ALLOC_COHERENT != 0 && address != 0 => Backing::FineGrained(shared()?),
            _ => Backing::Device(Pages::private(bytes).map_err(|_| ENOMEM)?),
        }
    } else if address == 0 {
        Backing::Visible(shared()?)
    } else {
        let host_address = if flags & ALLOC_USERPTR != 0 {
            user_address
        } else {
            address
        };
        // SAFETY: the runtime maps host memory before a GPU may use it, and keeps it until freed.
        Backing::Host(unsafe { View::new(host_address, bytes) })
    };
    let is_host = matches!(backing, Backing::Host(_));
    let address = (address != 0).then_some(address);
    let handle = driver.memory.write().unwrap().insert(address, backing);
    let offset = match is_host {
        true => mmap_offset::PLAIN,
        false => mmap_offset::of_buffer(handle),
    };
    args.write(16, [handle, offset]);
    Ok(())
}

fn set_mapped(driver: &Driver, args: View, mapped: bool) -> Outcome {
    let count: u32 = args.read(16);
    let mut memory = driver.memory.write().unwrap();
    for entry in array(args.read(8), count, 4) {
        memory
            .set_mapped(args.read(0), gpu(entry.read(0))?, mapped)
            .ok_or(EINVAL)?;
    }
    args.write(20, count);
    Ok(())
}
