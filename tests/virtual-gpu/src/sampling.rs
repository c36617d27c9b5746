//! PC sampling: the driver's sessions, and the trap handler that stores each sample.
//!
//! No shader runs, so a scenario says where the waves of a kernel are found.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::Ordering::AcqRel;

use libc::{EBUSY, EEXIST, EINVAL, ENOSPC, EOPNOTSUPP};

use crate::engine::Context;
use crate::machine::Gpu;
use crate::view::View;

const HOST_TRAP: u64 = 1;
const STOCHASTIC: u64 = 2;
const REVISION: u32 = 1 << 16 | 5;
/// That at which the other process of `pc_sampling busy` samples.
const FOREIGN_INTERVAL: u64 = 4096;
const SAMPLE_BYTES: u64 = 64;
const TYPES: &str = "VALU MATRIX SCALAR TEX LDS FLAT EXPORT MESSAGE BARRIER BRANCH_NOT_TAKEN BRANCH_TAKEN JUMP OTHER NO_INST";
const REASONS: &str = "NO_INSTRUCTION_AVAILABLE ALU_DEPENDENCY WAITCNT INTERNAL_INSTRUCTION BARRIER_WAIT ARBITER_NOT_WIN ARBITER_WIN_EX_STALL OTHER_WAIT";

#[derive(Default, Clone, Copy)]
struct State {
    /// The second address of `SET_TRAP_HANDLER`, at which lies a pointer for each method.
    trap_memory: u64,
    /// The method and the interval.
    session: Option<(u64, u64)>,
    is_running: bool,
}

/// By the GPU's index.
static STATES: Mutex<BTreeMap<usize, State>> = Mutex::new(BTreeMap::new());

fn with_state<T>(gpu: &Gpu, change: impl FnOnce(&mut State) -> T) -> T {
    change(STATES.lock().unwrap().entry(gpu.index).or_default())
}

pub fn set_trap_memory(gpu: &Gpu, address: u64) {
    with_state(gpu, |state| state.trap_memory = address);
}

/// `AMDKFD_IOC_PC_SAMPLE`, as `kfd_pc_sampling.c` of AMD's driver answers it.
pub fn answer(gpu: &Gpu, args: View, entries: &[View]) -> Result<(), c_int> {
    let host_trap = |least: u64| [0, least, u64::MAX, 0, HOST_TRAP];
    let stochastic = [0, 256, 1 << 31, 1, 1 << 32 | STOCHASTIC];
    let mut offers = match gpu.target.as_str() {
        _ if gpu.pc_sampling == "debugged" => return Err(EBUSY),
        "gfx90a" => vec![host_trap(1)],
        "gfx942" | "gfx950" => vec![host_trap(1), stochastic],
        "gfx1200" | "gfx1201" => vec![host_trap(512)],
        _ => return Err(EOPNOTSUPP),
    };
    if gpu.pc_sampling == "busy" {
        offers.truncate(1);
        offers[0][0] = FOREIGN_INTERVAL;
    }
    args.write(28, REVISION);
    with_state(gpu, |state| {
        match (args.read::<u32>(12), state.session) {
            (0, _) => {
                args.write(8, offers.len() as u32);
                if (1..offers.len()).contains(&entries.len()) {
                    return Err(ENOSPC);
                }
                entries
                    .iter()
                    .zip(offers)
                    .for_each(|(entry, offer)| entry.write(0, offer));
            }
            (1, None) => {
                let [interval, .., kind]: [u64; 5] = entries.first().ok_or(EINVAL)?.read(0);
                let offer = offers.iter().find(|offer| offer[4] == kind);
                let &[in_use, least, most, is_power_of_two, _] = offer.ok_or(EOPNOTSUPP)?;
                if !(least..=most).contains(&interval)
                    || (is_power_of_two == 1 && !interval.is_power_of_two())
                {
                    return Err(EINVAL);
                } else if ![0, interval].contains(&in_use) {
                    return Err(EEXIST);
                }
                state.session = Some((kind & 0xff, interval));
                args.write(20, 1u32);
            }
            (2, Some(_)) if !state.is_running => state.session = None,
            (operation @ (3 | 4), Some(_)) => state.is_running = operation == 3,
            _ => return Err(EINVAL),
        }
        Ok(())
    })
}

/// A line `sample OFFSET ...` of a scenario.
#[derive(Clone, Copy)]
pub struct Planted {
    /// From the kernel's first instruction.
    offset: u64,
    count: u64,
    exec_mask: Option<u64>,
    snapshot: u32,
}

impl Planted {
    const ISSUED: Self = Self {
        offset: 0,
        count: 1,
        exec_mask: None,
        snapshot: 0b11 | 7 << 7,
    };

    pub fn parse(offset: &str, words: &[&str]) -> Option<Self> {
        let number = |names: &str, name| {
            names
                .split(' ')
                .position(|known| known == name)
                .map(|at| at as u32)
        };
        let mut planted = Self {
            offset: offset.parse().ok()?,
            ..Self::ISSUED
        };
        for word in words {
            match word.split_once('=')? {
                ("count", count) => planted.count = count.parse().ok()?,
                ("exec", mask) => planted.exec_mask = Some(u64::from_str_radix(mask, 16).ok()?),
                ("issued", name) => planted.snapshot |= number(TYPES, name)? << 3,
                ("stall", "INVALID") => planted.snapshot = 0,
                ("stall", name) => planted.snapshot = 1 | 13 << 3 | number(REASONS, name)? << 7,
                _ => return None,
            }
        }
        Some(planted)
    }
}

/// The samples of one dispatch, spread evenly over its time.
pub struct Series {
    lines: Vec<Planted>,
    method: u64,
    entry: u64,
    /// The queue's doorbell and the packet's slot.
    correlation: u64,
    start_ns: u64,
    step_ns: f64,
    taken: u64,
}

impl Series {
    /// `None` unless the GPU is being sampled. Without `lines`, a wave is at the entry in each interval.
    pub fn new(
        gpu: &Gpu,
        mut lines: Vec<Planted>,
        entry: u64,
        correlation: u64,
        [start_ns, end_ns]: [u64; 2],
    ) -> Option<Self> {
        let (method, interval) =
            with_state(gpu, |state| state.session.filter(|_| state.is_running))?;
        if lines.is_empty() {
            let interval_ns = (interval.saturating_mul(1000)
                / if method == HOST_TRAP {
                    1
                } else {
                    gpu.engine_mhz
                })
            .max(1);
            lines.push(Planted {
                count: end_ns / interval_ns - start_ns / interval_ns,
                ..Planted::ISSUED
            });
        }
        let count: u64 = lines.iter().map(|line| line.count).sum();
        let step_ns = (end_ns - start_ns) as f64 / count as f64;
        lines.reverse();
        Some(Self {
            lines,
            method,
            entry,
            correlation,
            start_ns,
            step_ns,
            taken: 0,
        })
    }

    /// Stores those that are due, as the runtime's `trap_handler.s` does.
    pub fn advance(&mut self, now_ns: u64, context: &Context) {
        let state = with_state(context.gpu, |state| *state);
        while let Some(line) = self.lines.last_mut().filter(|_| state.is_running) {
            let time_ns = self.start_ns + ((self.taken as f64 + 0.5) * self.step_ns) as u64;
            if line.count == 0 {
                self.lines.pop();
                continue;
            } else if time_ns > now_ns {
                return;
            }
            line.count -= 1;
            let snapshot = if self.method == STOCHASTIC {
                line.snapshot
            } else {
                0
            };
            let sample = [
                self.entry + line.offset,
                line.exec_mask
                    .unwrap_or(u64::MAX >> (64 - context.gpu.wave_size)),
                self.taken % 7,
                1 << 32,
                u64::from(snapshot) << 32 | 0x2312,
                4,
                context.gpu.clock.ticks(time_ns),
                self.correlation,
            ];
            let block = context
                .memory
                .view(state.trap_memory, 16)
                .read(8 * (self.method - 1));
            store(block, sample, context);
            self.taken += 1;
        }
    }
}

fn store(block: u64, sample: [u64; 8], context: &Context) {
    let head = context.memory.view(block, SAMPLE_BYTES);
    let (cursor, capacity) = (
        head.atomic_u64(0).fetch_add(1, AcqRel),
        u64::from(head.read::<u32>(8)),
    );
    let (half, position) = (cursor >> 63, cursor << 1 >> 1);
    if position >= capacity {
        return;
    }
    let place = block + SAMPLE_BYTES * (1 + half * capacity + position);
    context.memory.view(place, SAMPLE_BYTES).write(0, sample);
    let own = head.part(0x10 + 0x10 * half, 0x10);
    if own.atomic_u32(0).fetch_add(1, AcqRel) == own.read::<u32>(4) {
        crate::aql::change_signal(own.read(8), |_| 0, context);
    }
}
