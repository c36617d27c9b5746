//! A hardware queue's memory and indices.
#![allow(unsafe_code)]

use std::hint;
use std::sync::atomic::Ordering::{Release, SeqCst};
use std::sync::atomic::{AtomicU64, fence};

use rocprof_abi::hsa::{self, Agent, PACKET_INVALID, Packet, PacketWords, SUCCESS, Signal};

use super::counting::memory::{self, Purpose};
use super::real;

/// Used only between the queue's creation and its destruction.
#[derive(Clone, Copy)]
pub struct Ring {
    queue: *const hsa::Queue,
    packets: *const Packet,
    pub agent: Agent,
    pub doorbell: Signal,
    pub size: u64,
    in_device_memory: bool,
}

// SAFETY: any thread may use an HSA queue.
unsafe impl Send for Ring {}

impl Ring {
    /// # Safety
    /// The runtime has just returned `queue`, and the ring is not used once it is destroyed.
    pub unsafe fn new(
        queue: *const hsa::Queue,
        agent: Agent,
        in_device_memory: bool,
    ) -> Option<Self> {
        // SAFETY: the caller's promise.
        let fields = unsafe { queue.as_ref() }?;
        fields.size.is_power_of_two().then_some(Self {
            queue,
            packets: fields.ring,
            agent,
            doorbell: fields.doorbell,
            size: fields.size.into(),
            in_device_memory,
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
        unsafe { &*self.slot(index) }
    }

    #[inline]
    fn slot(&self, index: u64) -> *const Packet {
        self.packets
            .wrapping_add((index & (self.size - 1)) as usize)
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

    pub fn raise_write_index(&self, end: u64) {
        // SAFETY: the queue exists.
        unsafe { raise_write_index(self.queue, self.write_index(), end) };
    }

    /// Stores to device memory are write-combined, and only a full fence orders them.
    #[inline]
    fn order_stores(&self) {
        if self.in_device_memory {
            fence(SeqCst);
        }
    }

    /// Fills a free slot, its header last.
    pub fn write(&self, index: u64, words: &PacketWords) {
        // SAFETY: a slot is eight aligned words, which the GPU leaves alone while it is invalid.
        let slot = unsafe { &*self.slot(index).cast::<[AtomicU64; 8]>() };
        slot.iter()
            .zip(words)
            .skip(1)
            .for_each(|(slot, &word)| slot.store(word, Release));
        self.order_stores();
        slot[0].store(words[0], Release);
    }

    /// Takes a valid packet out of its slot, as the GPU does.
    pub fn consume(&self, index: u64) -> PacketWords {
        // SAFETY: its producer has finished with it.
        let words = unsafe { self.slot(index).cast::<PacketWords>().read() };
        self.packet(index)
            .header
            .store(PACKET_INVALID.into(), Release);
        words
    }

    /// Hands the GPU all packets before `end`.
    #[inline]
    pub fn submit(&self, end: u64) {
        if self.in_device_memory {
            // Over PCIe a store may land after the doorbell, unless a read has followed it.
            fence(SeqCst);
            hint::black_box(self.packet(end - 1).completion_signal.load(SeqCst));
        }
        // SAFETY: the queue exists.
        unsafe { real::queue_store_write_index(self.queue, end) };
        self.ring_doorbell(end - 1);
    }

    #[inline]
    pub fn ring_doorbell(&self, last_packet: u64) {
        // SAFETY: the queue exists.
        unsafe { real::signal_store(self.doorbell, last_packet as i64) };
    }
}

/// Moves the write index that the GPU sees up to `end`. It is most likely at `expected`.
///
/// # Safety
/// The queue exists.
#[inline]
pub unsafe fn raise_write_index(queue: *const hsa::Queue, mut expected: u64, end: u64) {
    while expected < end {
        // SAFETY: the caller's promise.
        let found = unsafe { real::queue_swap_write_index(queue, expected, end) };
        expected = if found == expected { end } else { found };
    }
}

/// The part of `amd_queue_t` that programs read: the public fields and the apertures after them.
const DESCRIPTOR_WORDS: usize = 32;

/// A queue's twin in host memory, for the program to write to while we write to the real one.
pub struct Shadow {
    /// Its own indices are never used.
    pub ring: Ring,
    /// HIP gives kernels the address of their queue, so the descriptor lies where the GPU can read it.
    reachable_descriptor: Option<usize>,
    /// It lies here if the runtime had no such memory.
    _descriptor: Box<[Line]>,
    _packets: Box<[Line]>,
}

#[derive(Default)]
#[repr(align(64))]
struct Line([AtomicU64; 8]);

impl Shadow {
    pub fn of(real: &Ring) -> Self {
        let lines = |count| {
            std::iter::repeat_with(Line::default)
                .take(count)
                .collect::<Box<[_]>>()
        };
        let (descriptor, packets) = (lines(DESCRIPTOR_WORDS / 8), lines(real.size as usize));
        packets
            .iter()
            .for_each(|packet| packet.0[0].store(PACKET_INVALID.into(), Release));
        let reachable_descriptor =
            memory::allocate(real.agent, 8 * DESCRIPTOR_WORDS, Purpose::Results);
        let queue = reachable_descriptor.unwrap_or(descriptor.as_ptr() as usize) as *mut hsa::Queue;
        let slots = packets.as_ptr().cast();
        // SAFETY: both descriptors have this many words, and ours may be written.
        unsafe {
            queue
                .cast::<u64>()
                .copy_from(real.queue.cast(), DESCRIPTOR_WORDS);
            (*queue).ring = <*const Packet>::cast_mut(slots);
        }
        Self {
            ring: Ring {
                queue,
                packets: slots,
                in_device_memory: false,
                ..*real
            },
            reachable_descriptor,
            _descriptor: descriptor,
            _packets: packets,
        }
    }
}

impl Drop for Shadow {
    fn drop(&mut self) {
        if let Some(address) = self.reachable_descriptor {
            // SAFETY: a shadow goes with its queue, while the runtime is up.
            unsafe { real::pool_free(address) };
        }
    }
}
