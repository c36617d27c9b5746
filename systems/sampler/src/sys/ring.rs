//! The buffer through which the kernel hands over the records of one CPU.

use std::os::fd::RawFd;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::{io, ptr};

use super::PAGE_BYTES;
use super::event::Event;

const HEAD_OFFSET: usize = 1024;
const TAIL_OFFSET: usize = 1032;

pub struct Ring {
    start: *mut u8,
    /// Of the records, after the first page. A power of two.
    bytes: u64,
    /// The records from `tail` to `head` are ours until we move the kernel's copy of `tail`.
    head: u64,
    tail: u64,
    event: Event,
}

// SAFETY: the mapping belongs to this value alone.
unsafe impl Send for Ring {}

impl Ring {
    pub fn map(event: Event, bytes: u64) -> io::Result<Self> {
        let (length, access) = (
            (PAGE_BYTES + bytes) as usize,
            libc::PROT_READ | libc::PROT_WRITE,
        );
        // SAFETY: the kernel chooses the address, so no existing memory changes.
        let start = unsafe {
            libc::mmap(
                ptr::null_mut(),
                length,
                access,
                libc::MAP_SHARED,
                event.descriptor(),
                0,
            )
        };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self {
            start: start.cast(),
            bytes,
            head: 0,
            tail: 0,
            event,
        })
    }

    pub fn descriptor(&self) -> RawFd {
        self.event.descriptor()
    }

    fn shared(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: both offsets are aligned words of the first page.
        unsafe { AtomicU64::from_ptr(self.start.add(offset).cast()) }
    }

    /// Takes note of the records that have been written since the last time.
    pub fn refresh(&mut self) {
        self.head = self.shared(HEAD_OFFSET).load(Acquire);
    }

    /// The bytes that are waiting, in two pieces as they wrap round.
    pub fn waiting(&self) -> [&[u8]; 2] {
        let (offset, length) = (
            self.tail % self.bytes,
            (self.head - self.tail).min(self.bytes),
        );
        let first = length.min(self.bytes - offset);
        [(offset, first), (0, length - first)].map(|(offset, length)| {
            // SAFETY: this is inside the mapping, and the kernel leaves it alone until `consume`.
            unsafe {
                std::slice::from_raw_parts(
                    self.start.add((PAGE_BYTES + offset) as usize),
                    length as usize,
                )
            }
        })
    }

    pub fn consume(&mut self, bytes: usize) {
        self.tail = self.head.min(self.tail + bytes as u64);
        self.shared(TAIL_OFFSET).store(self.tail, Release);
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: this is our own mapping, and no borrow of it outlives `self`.
        unsafe { libc::munmap(self.start.cast(), (PAGE_BYTES + self.bytes) as usize) };
    }
}
