//! Requests to the amdgpu driver.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::time::Duration;

/// `AMDKFD_IOC_GET_VERSION` of `kfd_ioctl.h`.
const KFD_VERSION_IOCTL: libc::Ioctl = 0x8008_4b01;

/// `AMDKFD_IOC_SMI_EVENTS`.
const EVENTS_IOCTL: libc::Ioctl = 0xc008_4b1f;

pub fn open(path: &str) -> io::Result<File> {
    File::options().read(true).write(true).open(path)
}

pub fn kfd_version(kfd: &File) -> io::Result<[u32; 2]> {
    ask(kfd, KFD_VERSION_IOCTL, [0; 2])
}

/// A descriptor that gives the [events](crate::kfd) of one GPU.
pub fn open_events(kfd: &File, gpu_id: u32) -> io::Result<File> {
    let [_, descriptor] = ask(kfd, EVENTS_IOCTL, [gpu_id, 0])?;
    // SAFETY: the driver has just made it for us, without marking it to be closed on `exec`.
    unsafe {
        libc::fcntl(descriptor as i32, libc::F_SETFD, libc::FD_CLOEXEC);
        Ok(File::from_raw_fd(descriptor as i32))
    }
}

/// Waits until one of them has an event. It is an error if the program has closed one.
pub fn await_events(sources: &[File], timeout: Duration) -> io::Result<()> {
    let mut all = Vec::from_iter(sources.iter().map(|source| libc::pollfd {
        fd: source.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    }));
    // SAFETY: the list has that length.
    unsafe {
        libc::poll(
            all.as_mut_ptr(),
            all.len() as libc::nfds_t,
            timeout.as_millis() as i32,
        )
    };
    match all
        .iter()
        .any(|source| source.revents & libc::POLLNVAL != 0)
    {
        true => Err(io::Error::from_raw_os_error(libc::EBADF)),
        false => Ok(()),
    }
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
