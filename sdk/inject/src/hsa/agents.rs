//! The runtime's agents and their memory pools, numbered from 1.
#![allow(unsafe_code)]

use std::sync::{PoisonError, RwLock};

use rocprof_abi::hsa::{Agent, POINTER_LOCKED, POINTER_UNKNOWN, PointerInfo, Pool, agent_info};
use rocprof_protocol::tool::{Notice, Slice};

use super::real;
use crate::subscribers;

const NAME_BYTES: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct Known {
    /// 0 for an agent that the runtime did not list.
    pub number: u32,
    pub is_gpu: bool,
}

/// By the handles of agents and of their pools, which are all distinct addresses.
static KNOWN: RwLock<Vec<(u64, Known)>> = RwLock::new(Vec::new());

pub fn discover() {
    let mut known = Vec::new();
    // SAFETY: the runtime is up, and `list` gives a visitor with its data.
    let agents = real::list(|visit, data| unsafe { real::iterate_agents(visit, data) });
    for (agent, number) in agents.into_iter().zip(1..) {
        let is_gpu = announce(agent, number);
        // SAFETY: as above.
        let pools = real::list(|visit, data| unsafe {
            real::agent_iterate_regions(agent, visit, data);
            real::agent_iterate_pools(agent, visit, data)
        });
        let handles = pools.iter().map(|pool| pool.0).chain([agent.0]);
        known.extend(handles.map(|handle| (handle, Known { number, is_gpu })));
    }
    *KNOWN.write().unwrap_or_else(PoisonError::into_inner) = known;
}

/// Publishes what it takes to find the agent in the driver's topology. Returns whether it is a GPU.
fn announce(agent: Agent, number: u32) -> bool {
    use agent_info::*;
    let (is_gpu, (gpu_id, (pci_domain, pci_location))) =
        (number_of(agent, DEVICE) == 1, driver_identity(agent));
    // SAFETY: both of these attributes are names of 64 bytes.
    let get = |attribute, value| unsafe { real::agent_get_info(agent, attribute, value) };
    let [name, product] =
        [NAME, PRODUCT_NAME].map(|name| real::text(NAME_BYTES, |value| get(name, value)));
    subscribers::announce(&Notice::Agent(&rocprof_protocol::tool::Agent {
        number,
        handle: agent.0,
        is_gpu,
        gpu_id,
        pci_domain,
        pci_location,
        family: number_of(agent, FAMILY_ID),
        name: Slice::new(&name),
        product: Slice::new(&product),
    }));
    is_gpu
}

fn find(matches: impl Fn(u64, Known) -> bool) -> Known {
    let all = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
    let found = all.iter().find(|&&(handle, known)| matches(handle, known));
    found.map(|&(_, known)| known).unwrap_or_default()
}

pub fn of(agent: Agent) -> Known {
    find(|handle, _| handle == agent.0)
}

/// Regions appear under every agent that can reach them; the first is their owner, a CPU.
pub fn owner_of_pool(pool: Pool) -> Known {
    find(|handle, _| handle == pool.0)
}

/// The agent whose memory is at `address`.
///
/// The agents that a copy names only choose its engine: HIP names the GPU on both sides of a copy
/// from pinned memory when it wants that GPU to do it.
pub fn owner_of_memory(address: u64, named: Agent) -> Known {
    let mut info = PointerInfo::default();
    info.size = size_of::<PointerInfo>() as u32;
    // SAFETY: the runtime writes at most `size` bytes, and no list of agents is asked for.
    unsafe { real::pointer_info(address, &mut info, 0, 0, 0) };
    let (owner, named) = (of(info.owner), of(named));
    match info.kind {
        POINTER_LOCKED if named.is_gpu => find(|_, known| !known.is_gpu),
        POINTER_LOCKED | POINTER_UNKNOWN => named,
        _ if owner.number == 0 => named,
        _ => owner,
    }
}

pub fn gpu_ids() -> Vec<u32> {
    // SAFETY: the runtime is up, and `list` gives a visitor with its data.
    let agents = real::list(|visit, data| unsafe { real::iterate_agents(visit, data) });
    agents
        .into_iter()
        .filter(|&agent| of(agent).is_gpu)
        .map(|agent| driver_identity(agent).0)
        .collect()
}

/// The driver's id of a GPU, which is 0 before ROCm 6, and its PCI domain and location.
pub fn driver_identity(agent: Agent) -> (u32, (u32, u32)) {
    use agent_info::*;
    let [id, domain, location] =
        [GPU_ID, PCI_DOMAIN, PCI_LOCATION].map(|attribute| number_of(agent, attribute));
    (id, (domain, location))
}

/// A 32-bit attribute, or 0 if this runtime does not have it.
pub fn number_of(agent: Agent, attribute: u32) -> u32 {
    // SAFETY: callers name attributes of that size.
    real::info(|value| unsafe { real::agent_get_info(agent, attribute, value) }).unwrap_or(0)
}
