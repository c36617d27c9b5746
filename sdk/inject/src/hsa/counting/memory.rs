//! Host memory that a GPU can reach, for aqlprofile's commands and results.
#![allow(unsafe_code)]

use rocprof_abi::hsa::{Agent, Pool, SUCCESS, pool};

use crate::hsa::{agents, real};

const PAGE_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Commands,
    /// In uncached memory, so that the host sees at once what the GPU wrote.
    Results,
}

/// The global pools of the CPUs, with their flags.
fn host_pools() -> Vec<(Pool, u32)> {
    // SAFETY: the runtime is up, each visitor gets its own data, and these attributes are 32 bits.
    unsafe {
        let is_cpu = |&agent: &Agent| !agents::of(agent).is_gpu;
        let cpus = real::list(|visit, data| real::iterate_agents(visit, data))
            .into_iter()
            .filter(is_cpu);
        let pools = cpus
            .flat_map(|cpu| real::list(|visit, data| real::agent_iterate_pools(cpu, visit, data)));
        let number = |pool, attribute| {
            real::info::<u32>(|value| real::pool_get_info(pool, attribute, value))
        };
        let global = pools.filter(|&found| number(found, pool::SEGMENT) == Some(0));
        global
            .map(|found| (found, number(found, pool::GLOBAL_FLAGS).unwrap_or(0)))
            .collect()
    }
}

/// The address of zeroed memory, which lasts as long as the runtime.
pub fn allocate(agent: Agent, bytes: usize, purpose: Purpose) -> Option<usize> {
    let pools = host_pools();
    let with_flags = |wanted| {
        pools
            .iter()
            .find(|(_, flags)| flags & (pool::KERNARG | pool::FINE_GRAINED) == wanted)
    };
    let cached = with_flags(pool::FINE_GRAINED).filter(|_| purpose == Purpose::Commands);
    let &(chosen, _) =
        cached.or_else(|| pools.iter().find(|(_, flags)| flags & pool::KERNARG != 0))?;
    let (bytes, mut address) = (bytes.max(1).next_multiple_of(PAGE_BYTES), 0);
    // SAFETY: `address` is valid for the write, and on success is the start of `bytes` bytes.
    unsafe {
        // Newer runtimes need the flag for what the GPU is to execute, and older ones refuse it.
        let mut flags = [pool::ALLOCATE_EXECUTABLE, 0].into_iter();
        flags.find(|&flags| real::pool_allocate(chosen, bytes, flags, &mut address) == SUCCESS)?;
        (address as *mut u8).write_bytes(0, bytes);
        (real::allow_access(1, &agent, 0, address) == SUCCESS).then_some(address)
    }
}
