//! The way to register an agent that came after ROCm 6.3.
#![allow(unsafe_code)]

use rocprof_test_aqlprofile::{INVALID_ARGUMENT, Status};

use crate::v2::{AgentInfo, register};

/// `aqlprofile_agent_info_v1_t`.
#[repr(C)]
pub struct LocatedAgentInfo {
    pub info: AgentInfo,
    /// The PCI domain and location.
    pub address: [u32; 2],
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn aqlprofile_register_agent_info(
    handle: &mut u64,
    info: *const AgentInfo,
    version: u32,
) -> Status {
    // SAFETY: the caller passes the structure that the version names.
    unsafe {
        match version {
            _ if info.is_null() => INVALID_ARGUMENT,
            1 => register(handle, &*info, [0, 0]),
            2 => register(handle, &*info, (*info.cast::<LocatedAgentInfo>()).address),
            _ => INVALID_ARGUMENT,
        }
    }
}
