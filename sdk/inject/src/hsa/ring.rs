//! A hardware queue's memory and indices.
#![allow(unsafe_code)]

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use rocprof_abi::hsa::{self, Packet, SUCCESS, Signal};

use super::real;

/// Used only between the queue's creation and its destruction.
#[derive(Clone, Copy)]
pub struct Ring {
    queue: *const hsa::Queue,
    packets: *const Packet,
    pub doorbell: Signal,
    pub size: u64,
}

// SAFETY: any thread may use an HSA queue.
unsafe impl Send for Ring {}

impl Ring {
    /// # Safety
    /// The runtime has just returned `queue`, and the ring is not used once it is destroyed.
    pub unsafe fn new(queue: *const hsa::Queue) -> Option<Self> {
        // SAFETY: the caller's promise.
        let fields = unsafe { queue.as_ref() }?;
        fields.size.is_power_of_two().then_some(Self {
            queue,
            packets: fields.ring,
            doorbell: fields.doorbell,
            size: fields.size.into(),
        })
    }

    pub fn address(&self) -> usize {
        self.queue as usize
    }

    /// Has the GPU write times into completion signals. It must be on before the first packet.
    pub fn enable_profiling(&self) -> bool {
        // SAFETY: the queue exists.
        unsafe { real::set_profiler_enabled(self.queue, 1) == SUCCESS }
    }

    /// The slot of a packet. Its plain fields may be read once its header is valid.
    #[inline]
    pub fn packet(&self, index: u64) -> &Packet {
        // SAFETY: the ring has `size` slots.
        unsafe { &*self.packets.add((index & (self.size - 1)) as usize) }
    }

    pub fn read_index(&self) -> u64 {
        // SAFETY: the queue exists.
        unsafe { real::queue_load_read_index(self.queue) }
    }

    /// The write index that the GPU sees.
    pub fn write_index(&self) -> u64 {
        // SAFETY: the queue exists.
        unsafe { real::queue_load_write_index(self.queue) }
    }

    /// Hands the GPU all packets before `end`.
    #[inline]
    pub fn submit(&self, end: u64, in_device_memory: bool) {
        if in_device_memory {
            // Stores to device memory are write-combined, and only a full fence orders them.
            fence(SeqCst);
        }
        // SAFETY: the queue exists. A doorbell takes the index of the last packet.
        unsafe {
            real::queue_store_write_index(self.queue, end);
            real::signal_store(self.doorbell, end as i64 - 1);
        }
    }
}
