//! A stand-in for AMD's `libhsa-amd-aqlprofile64.so.1`, which no package registry carries.
//!
//! Like the original it only writes PM4 commands and walks the results, and knows nothing of the
//! virtual GPU. It keeps the original's defects, since guarding against those is what gets tested.
//! The C functions are in `builds/`; `docs/virtual-gpu.md` lists the builds and the defects.

mod agent;
mod commands;
mod events;
mod stream;

use std::ffi::c_char;

pub use agent::{Agent, Dimension};
pub use commands::{Commands, Packet, per_queue};
pub use events::{Counter, Event, Request, assign_slots, with_levels};

/// `hsa_status_t`.
pub type Status = u32;
pub const SUCCESS: Status = 0;
pub const BREAK: Status = 1;
pub const ERROR: Status = 0x1000;
pub const INVALID_ARGUMENT: Status = 0x1001;

pub fn status_of(work: impl FnOnce() -> Result<(), Status>) -> Status {
    match work() {
        Ok(()) | Err(BREAK) => SUCCESS,
        Err(status) => status,
    }
}

pub fn check(status: Status) -> Result<(), Status> {
    if status == SUCCESS {
        Ok(())
    } else {
        Err(status)
    }
}

/// Attributes that both versions of the API answer.
pub const INFO_BLOCK_COUNTERS: u32 = 4;
pub const INFO_BLOCK_ID: u32 = 5;

/// `hsa_ven_amd_aqlprofile_id_query_t`.
#[repr(C)]
pub struct IdQuery {
    pub name: *const c_char,
    pub id: u32,
    pub instances: u32,
}

/// Each part of a command buffer starts on such a boundary.
pub fn padded(bytes: usize) -> usize {
    bytes.next_multiple_of(256)
}
