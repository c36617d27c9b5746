//! Requests to the amdgpu driver.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

/// `AMDKFD_IOC_GET_VERSION` of `kfd_ioctl.h`.
const KFD_VERSION_IOCTL: libc::Ioctl = 0x8008_4b01;

pub fn open(path: &str) -> io::Result<File> {
    File::options().read(true).write(true).open(path)
}

pub fn kfd_version(kfd: &File) -> io::Result<[u32; 2]> {
    ask(kfd, KFD_VERSION_IOCTL, [0; 2])
}

/// An ioctl whose argument is `N` words without a pointer, which the answer replaces.
pub fn ask<const N: usize>(
    device: &File,
    ioctl: libc::Ioctl,
    words: [u32; N],
) -> io::Result<[u32; N]> {
    // SAFETY: there is no pointer to follow.
    unsafe { ask_with_pointer(device, ioctl, words) }
}

/// # Safety
/// Any pointer among the words is valid for what the request does with it.
pub unsafe fn ask_with_pointer<const N: usize>(
    device: &File,
    ioctl: libc::Ioctl,
    mut words: [u32; N],
) -> io::Result<[u32; N]> {
    debug_assert_eq!((ioctl >> 16 & 0x3fff) as usize, size_of_val(&words));
    // SAFETY: an ioctl's number holds the size of its argument; for the rest, the caller's promise.
    match unsafe { libc::ioctl(device.as_raw_fd(), ioctl, words.as_mut_ptr()) } {
        0 => Ok(words),
        _ => Err(io::Error::last_os_error()),
    }
}
