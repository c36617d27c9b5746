//! One perf event.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};

use perf_event_open_sys::bindings::{PERF_FLAG_FD_CLOEXEC, perf_event_attr};
use perf_event_open_sys::{ioctls, perf_event_open};

pub struct Event(File);

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(result)
    }
}

impl Event {
    /// On a thread and all that it starts from now on. Without `tid` that is the calling thread, and
    /// the event stays off in each until it calls `exec`: so only a launched program is measured.
    pub fn open(
        mut attributes: perf_event_attr,
        tid: Option<u32>,
        cpu: Option<u32>,
    ) -> io::Result<Self> {
        attributes.size = size_of::<perf_event_attr>() as u32;
        attributes.set_inherit(1);
        attributes.set_exclude_hv(1);
        attributes.set_disabled(tid.is_none().into());
        attributes.set_enable_on_exec(tid.is_none().into());
        let (tid, cpu) = (tid.unwrap_or(0) as i32, cpu.map_or(-1, |cpu| cpu as i32));
        // SAFETY: the attributes are valid, and say their own size.
        let opened =
            unsafe { perf_event_open(&mut attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC.into()) };
        // SAFETY: the descriptor is new, and nothing else owns it.
        checked(opened).map(|fd| Self(unsafe { File::from_raw_fd(fd) }))
    }

    pub fn descriptor(&self) -> RawFd {
        self.0.as_raw_fd()
    }

    /// The number that its records carry.
    pub fn id(&self) -> io::Result<u64> {
        let mut id = 0;
        // SAFETY: `id` is valid for the write.
        checked(unsafe { ioctls::ID(self.descriptor(), &mut id) }).map(|_| id)
    }

    /// Sends its records to the buffer of another event of the same CPU.
    pub fn write_to(&self, other: RawFd) -> io::Result<()> {
        // SAFETY: takes no pointers.
        checked(unsafe { ioctls::SET_OUTPUT(self.descriptor(), other) }).map(drop)
    }

    /// The count, and for how long the event was enabled and counting.
    pub fn read(&self) -> io::Result<[u64; 3]> {
        let mut words = [0u64; 3];
        (&self.0).read_exact(bytemuck::cast_slice_mut(&mut words))?;
        Ok(words)
    }
}
