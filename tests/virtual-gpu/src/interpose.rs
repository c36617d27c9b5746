//! The functions of libc through which programs reach the driver.
//!
//! `open`, `openat` and `ioctl` are variadic. On x86-64 and AArch64 Linux a function with fixed
//! integer parameters receives the same registers.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_ulong, c_void};
use std::mem::{self, MaybeUninit};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::driver::Driver;
use crate::ioctl::{self, mmap_offset};
use crate::machine::{self, Device, GPUS};
use crate::memory::Backing;
use crate::view::View;
use crate::{buffers, device_info};

/// A device file is an empty `memfd` whose odd mode says which device it is: this for `/dev/kfd`,
/// and one more for each GPU's render node. `dup` and `close` then need no tracking.
const DEVICE_MODE: u32 = 0o7140;
const DEVICE_MODE_MASK: u32 = 0o37;

/// The definition of `$name` that ours hides.
macro_rules! next {
    ($name:ident: $signature:ty) => {{
        static FOUND: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
        if FOUND.load(Ordering::Relaxed).is_null() {
            let name = concat!(stringify!($name), "\0");
            FOUND.store(
                libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()),
                Ordering::Relaxed,
            );
        }
        mem::transmute::<*mut c_void, $signature>(FOUND.load(Ordering::Relaxed))
    }};
}

/// Defines functions that take a path, and serve the driver's files from the machine's folder.
/// `on_device` gives the result for a device file, or `None` to leave that to libc.
macro_rules! path_functions {
    ($($name:ident([$($dir:ident)?] $($arg:ident: $type:ty),*) -> $result:ty, $on_device:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($dir: c_int,)? path: *const c_char $(, $arg: $type)*) -> $result {
            // SAFETY: the caller passes what libc asks for: a C string, or else null for `statx`.
            let text = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) });
            let on_device: fn(Device) -> Option<$result> = $on_device;
            if let Some(result) = text.and_then(Device::at).and_then(on_device) {
                return result;
            }
            // A device file exists and may be read and written, just as this one.
            let null_device = text.and_then(Device::at).map(|_| c"/dev/null".to_owned());
            let ours = null_device.or_else(|| text.and_then(machine::redirect));
            let path = ours.as_ref().map_or(path, |ours| ours.as_ptr());
            // SAFETY: the same function, with the same arguments but for another valid path.
            unsafe {
                let real = next!($name: unsafe extern "C" fn($($dir: c_int,)? _: *const c_char $(, _: $type)*) -> $result);
                real($($dir,)? path $(, $arg)*)
            }
        }
    )*};
}

path_functions! {
    open([] flags: c_int, mode: c_uint) -> c_int, |device| Some(open_device(device));
    open64([] flags: c_int, mode: c_uint) -> c_int, |device| Some(open_device(device));
    openat([dir] flags: c_int, mode: c_uint) -> c_int, |device| Some(open_device(device));
    openat64([dir] flags: c_int, mode: c_uint) -> c_int, |device| Some(open_device(device));
    fopen([] mode: *const c_char) -> *mut c_void, |_| None;
    fopen64([] mode: *const c_char) -> *mut c_void, |_| None;
    opendir([]) -> *mut c_void, |_| None;
    access([] mode: c_int) -> c_int, |_| None;
    faccessat([dir] mode: c_int, flags: c_int) -> c_int, |_| None;
    lstat([] result: *mut c_void) -> c_int, |_| None;
    lstat64([] result: *mut c_void) -> c_int, |_| None;
    stat([] result: *mut c_void) -> c_int, |_| None;
    stat64([] result: *mut c_void) -> c_int, |_| None;
    statx([dir] flags: c_int, mask: c_uint, result: *mut c_void) -> c_int, |_| None;
}

pub fn open_device(device: Device) -> c_int {
    let mode = match device {
        Device::Kfd => {
            Driver::open();
            DEVICE_MODE
        }
        Device::Render(gpu) => DEVICE_MODE + 1 + gpu.index as u32,
    };
    // SAFETY: the name is a C string, and `fchmod` merely fails on a bad descriptor.
    unsafe {
        let fd = libc::memfd_create(c"virtual-gpu".as_ptr(), libc::MFD_CLOEXEC);
        libc::fchmod(fd, mode);
        fd
    }
}

pub fn device_of(fd: c_int) -> Option<Device> {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: `status` is a valid place for the result, and is read only once it holds one.
    let status = unsafe {
        (fd >= 0 && libc::fstat(fd, status.as_mut_ptr()) == 0).then(|| status.assume_init())?
    };
    if status.st_nlink != 0 || status.st_mode & 0o7777 & !DEVICE_MODE_MASK != DEVICE_MODE {
        return None;
    }
    match status.st_mode & DEVICE_MODE_MASK {
        0 => Some(Device::Kfd),
        n => GPUS.get(n as usize - 1).map(Device::Render),
    }
}

fn fail(errno: c_int) -> c_int {
    // SAFETY: the location is this thread's own.
    unsafe { *libc::__errno_location() = errno };
    -1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(fd: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    let [number, kind, ..] = request.to_le_bytes();
    let Some(device) = matches!(kind, b'K' | b'd').then(|| device_of(fd)).flatten() else {
        // SAFETY: the caller's own call.
        return unsafe { libc::syscall(libc::SYS_ioctl, fd, request, argument) } as c_int;
    };
    // SAFETY: a request encodes the size of the structure that comes with it.
    let args = unsafe { View::new(argument as u64, request >> 16 & 0x3fff) };
    let outcome = match (kind, device, Driver::current()) {
        (b'd', _, _) if number == buffers::GEM_MMAP => {
            args.write(0, mmap_offset::of_buffer(args.read::<u32>(0).into()));
            Ok(())
        }
        (b'd', Device::Render(gpu), _) => device_info::answer(gpu, number, args),
        (b'K', _, Some(driver)) => ioctl::answer(driver, number, args),
        (b'K', _, None) => Err(libc::EBADF),
        _ => Err(libc::ENOTTY),
    };
    outcome.map_or_else(fail, |()| 0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    address: *mut c_void,
    bytes: usize,
    access: c_int,
    flags: c_int,
    fd: c_int,
    offset: i64,
) -> *mut c_void {
    // Not through `dlsym`: allocators call this function, and `dlsym` allocates.
    let map = |access: c_int, flags: c_int, fd: c_int, offset: i64| {
        let [access, flags, fd] = [access, flags, fd].map(i64::from);
        // SAFETY: the range is the one that the caller asked to have mapped.
        unsafe {
            libc::syscall(libc::SYS_mmap, address, bytes, access, flags, fd, offset) as *mut c_void
        }
    };
    if flags & libc::MAP_ANONYMOUS != 0 || device_of(fd).is_none() {
        return map(access, flags, fd, offset);
    }
    let anonymous = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    let new_pages = |access| map(access, anonymous | flags & libc::MAP_FIXED, -1, 0);
    let show_with = |shared: View, access: c_int| {
        let pages = new_pages(libc::PROT_NONE);
        if pages == libc::MAP_FAILED || access == libc::PROT_NONE {
            return pages;
        }
        let shared = shared.part(0, bytes as u64).address() as *mut c_void;
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        // SAFETY: with an old size of 0 the shared pages stay, and also replace the new ones.
        unsafe { libc::mremap(shared, 0, bytes, flags, pages) }
    };
    match (Driver::current(), mmap_offset::buffer_at(offset as u64)) {
        (Some(driver), Some(handle)) => {
            let backing = driver.memory.read().unwrap().backing(handle);
            match backing.as_deref() {
                Some(Backing::Visible(pages)) => show_with(pages.view(), access),
                Some(Backing::FineGrained(pages)) => show_with(pages.view(), libc::PROT_READ),
                _ => new_pages(libc::PROT_NONE),
            }
        }
        (Some(driver), None) if offset as u64 == mmap_offset::DOORBELLS => {
            show_with(driver.doorbells(), access)
        }
        // Host memory that the runtime never touches is still there for the GPU.
        _ => new_pages(libc::PROT_READ | libc::PROT_WRITE),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap64(
    address: *mut c_void,
    bytes: usize,
    access: c_int,
    flags: c_int,
    fd: c_int,
    offset: i64,
) -> *mut c_void {
    // SAFETY: the two are one function on 64-bit systems.
    unsafe { mmap(address, bytes, access, flags, fd, offset) }
}

/// Runs `spawn` so that a thread which it starts takes none of the program's signals, and wakes
/// from a sleep on time.
pub fn as_hardware<T>(spawn: impl FnOnce() -> T) -> T {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled before it is read, and only the calling thread is affected.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let slack_ns = libc::prctl(libc::PR_GET_TIMERSLACK);
        libc::prctl(libc::PR_SET_TIMERSLACK, 1000 as c_ulong);
        let spawned = spawn();
        libc::prctl(libc::PR_SET_TIMERSLACK, slack_ns as c_ulong);
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
        spawned
    }
}
