//! The library that is preloaded into a traced program. It observes and publishes, no more.
//!
//! There are two ways in. HIP, RCCL and ROCTx calls arrive at exported stubs ([`api`]); the HSA
//! runtime hands over its function tables ([`hsa`]). Both publish to the [`subscribers`]: the
//! recorder, which writes the process's live file, and any tools.
//!
//! The program always gets its call: our own work runs inside [`process::guarded`], and where it
//! cannot be done the call passes through and the loss is counted.

#[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")))]
compile_error!("tracing needs x86-64 Linux with glibc, as ROCm does");

mod api;
mod children;
mod clock;
mod hsa;
mod kokkos;
mod launch_stack;
mod markers;
mod numbering;
mod ompt;
mod opencl;
mod process;
mod subscribers;
mod sys;
mod thread;
mod torch;

/// For a library that holds this one and records through the same threads and live file.
#[doc(hidden)]
pub mod extension {
    pub use crate::process::{guarded, is_collecting, is_locked, lock, run, tally};
    pub use crate::sys::{Errno, bytes_of, elf, tid, tls, uninterrupted};
    pub use crate::thread::Thread;

    pub mod ompt {
        pub use crate::ompt::{Data, Lookup, Tool, set_callbacks};
    }
}

/// The program's allocator may hold its lock while it calls a traced function, so we bring our own.
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;
