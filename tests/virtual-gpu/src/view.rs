//! Bounds-checked access to memory that the program shares with the GPU.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};
use std::{io, ptr};

use crate::fault;

/// Types for which any bytes are a valid value.
///
/// # Safety
/// The type must hold nothing but integers.
pub unsafe trait Plain: Copy {}

macro_rules! plain {
    ($($name:ty),*) => {
        // SAFETY: an integer.
        $(unsafe impl Plain for $name {})*
    };
}
plain!(u8, u16, u32, u64, i32, i64);
// SAFETY: an array adds nothing to its elements.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

/// A range of this process's address space.
#[derive(Debug, Clone, Copy)]
pub struct View {
    address: u64,
    bytes: u64,
}

impl View {
    /// # Safety
    /// The range must be readable and writable for as long as the view or a part of it is used.
    pub unsafe fn new(address: u64, bytes: u64) -> Self {
        Self { address, bytes }
    }

    pub fn address(self) -> u64 {
        self.address
    }

    pub fn bytes(self) -> u64 {
        self.bytes
    }

    pub fn get(self, offset: u64, bytes: u64) -> Option<Self> {
        (offset.checked_add(bytes)? <= self.bytes).then(|| Self {
            address: self.address + offset,
            bytes,
        })
    }

    pub fn part(self, offset: u64, bytes: u64) -> Self {
        self.get(offset, bytes).unwrap_or_else(|| {
            let size = self.bytes;
            fault(format_args!(
                "{bytes} bytes at {offset} overrun a buffer of {size}"
            ))
        })
    }

    fn place<T>(self, offset: u64) -> *mut T {
        self.part(offset, size_of::<T>() as u64).address as *mut T
    }

    fn aligned<T>(self, offset: u64) -> *mut T {
        let place = self.place::<T>(offset);
        if !place.is_aligned() {
            fault(format_args!("misaligned atomic at {place:p}"));
        }
        place
    }

    pub fn read<T: Plain>(self, offset: u64) -> T {
        // SAFETY: the place is inside the view, and any bytes make a `T`.
        unsafe { self.place::<T>(offset).read_unaligned() }
    }

    pub fn write<T: Plain>(self, offset: u64, value: T) {
        // SAFETY: the place is inside the view.
        unsafe { self.place::<T>(offset).write_unaligned(value) }
    }

    pub fn atomic_u16(&self, offset: u64) -> &AtomicU16 {
        // SAFETY: the place is aligned and inside the view.
        unsafe { AtomicU16::from_ptr(self.aligned(offset)) }
    }

    pub fn atomic_u32(&self, offset: u64) -> &AtomicU32 {
        // SAFETY: the place is aligned and inside the view.
        unsafe { AtomicU32::from_ptr(self.aligned(offset)) }
    }

    pub fn atomic_u64(&self, offset: u64) -> &AtomicU64 {
        // SAFETY: the place is aligned and inside the view.
        unsafe { AtomicU64::from_ptr(self.aligned(offset)) }
    }

    /// Overwrites the start of this view with all of `source`.
    pub fn copy_from(self, source: Self) {
        let target = self.part(0, source.bytes).address as *mut u8;
        // SAFETY: both ranges are inside their views, and `copy` allows them to overlap.
        unsafe { ptr::copy(source.address as *const u8, target, source.bytes as usize) }
    }

    pub fn fill(self, pattern: &[u8]) {
        let mut done = self.bytes.min(pattern.len() as u64);
        for (offset, &byte) in (0..done).zip(pattern) {
            self.write(offset, byte);
        }
        while 0 < done && done < self.bytes {
            let more = done.min(self.bytes - done);
            self.part(done, more).copy_from(self.part(0, more));
            done += more;
        }
    }

    pub fn to_vec(self) -> Vec<u8> {
        (0..self.bytes).map(|offset| self.read(offset)).collect()
    }
}

/// Zeroed pages that belong to the virtual GPU.
pub struct Pages(View);

impl Pages {
    pub fn private(bytes: u64) -> io::Result<Self> {
        Self::map(bytes, libc::MAP_PRIVATE)
    }

    /// Pages that `mremap` can show at a second address.
    pub fn shared(bytes: u64) -> io::Result<Self> {
        Self::map(bytes, libc::MAP_SHARED)
    }

    fn map(bytes: u64, sharing: i32) -> io::Result<Self> {
        let flags = sharing | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new mapping, at an address of the kernel's choice.
        let pages = unsafe { libc::mmap(ptr::null_mut(), bytes as usize, access, flags, -1, 0) };
        if pages == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let address = pages as u64;
        Ok(Self(View { address, bytes }))
    }

    pub fn view(&self) -> View {
        self.0
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours. Views of it are used only under the lock that guards it.
        unsafe { libc::munmap(self.0.address as *mut _, self.0.bytes as usize) };
    }
}
