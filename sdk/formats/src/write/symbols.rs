//! Kernels and code objects as JSON and rocpd files list them: by an id that is theirs alone.

use foldhash::HashSet;
use rocprof_events::{CodeObject, Kernel, KernelIndex, Process};
use rocprof_text::{demangle, truncate_kernel_name};
use serde_json::{Value, json};

use crate::agent;

/// JSON lists these by id with a filler for each gap, so an id must stay near the count.
const ID_LIMIT: u64 = 1 << 20;

/// The ids of a growing table. An entry keeps its own, unless that is missing, huge or taken.
#[derive(Default)]
pub(super) struct Ids {
    by_position: Vec<u64>,
    taken: HashSet<u64>,
    largest: u64,
}

impl Ids {
    /// Gives an id to each entry that is new since the last call.
    pub fn update<T>(&mut self, table: &[T], own_id: impl Fn(&T) -> u64) -> &[u64] {
        let fresh = &table[self.by_position.len()..];
        // Fresh ids start above all that are wanted, so that they displace none.
        let wanted = fresh.iter().map(&own_id).filter(|id| *id < ID_LIMIT);
        self.largest = wanted.fold(self.largest, u64::max);
        for entry in fresh {
            let mut id = own_id(entry);
            if !(1..ID_LIMIT).contains(&id) || !self.taken.insert(id) {
                self.largest += 1;
                id = self.largest;
                self.taken.insert(id);
            }
            self.by_position.push(id);
        }
        &self.by_position
    }

    #[inline]
    pub fn of_kernel(&mut self, process: &Process, index: KernelIndex) -> u64 {
        self.update(&process.kernels, |kernel| kernel.id)[index.0 as usize]
    }
}

pub(super) fn kernel_json(kernel: &Kernel, id: u64) -> Value {
    let registers = kernel.registers.unwrap_or_default();
    let (symbol, demangled) = match &*kernel.symbol {
        "" => (&kernel.name, kernel.name.clone()),
        symbol => (&kernel.symbol, demangle(symbol)),
    };
    json!({
        "size": if id == 0 { 0 } else { 88 },
        "kernel_id": id,
        "code_object_id": kernel.code_object,
        "kernel_name": symbol,
        "kernel_object": kernel.address,
        "kernarg_segment_size": kernel.kernarg_bytes,
        "kernarg_segment_alignment": kernel.kernarg_alignment,
        "group_segment_size": kernel.static_lds_bytes,
        "private_segment_size": kernel.static_scratch_bytes,
        "sgpr_count": registers.sgpr,
        "arch_vgpr_count": registers.vgpr,
        "accum_vgpr_count": registers.accum_vgpr,
        "formatted_kernel_name": kernel.name,
        "demangled_kernel_name": demangled,
        "truncated_kernel_name": truncate_kernel_name(&demangled),
        "runtime_internal": kernel.is_runtime_internal(),
    })
}

pub(super) fn code_object_json(object: &CodeObject, id: u64) -> Value {
    let (size, agent, storage) = match id {
        0 => (0, 0, 0),
        _ => (
            88,
            agent::handle(object.agent),
            1 + u8::from(is_in_memory(object)),
        ),
    };
    json!({
        "size": size,
        "code_object_id": id,
        "agent_id": {"handle": agent},
        "uri": object.uri,
        "load_base": object.load_base,
        "load_size": object.load_size,
        "load_delta": object.load_delta,
        "storage_type": storage,
    })
}

pub(super) fn is_in_memory(object: &CodeObject) -> bool {
    !object.uri.starts_with("file:")
}

/// Numbers the instructions at which samples were taken.
#[derive(Default)]
pub(super) struct Instructions {
    /// The text and the source line of each.
    pub all: Vec<(String, String)>,
    /// By the hash of those and of the address.
    positions: foldhash::HashMap<u64, usize>,
}

impl Instructions {
    /// The position of a sample's instruction, and whether that is new.
    pub fn position(&mut self, sample: &rocprof_events::PcSample<'_>) -> (usize, bool) {
        use std::hash::BuildHasher;
        let texts = (sample.instruction, sample.source);
        let hash = self
            .positions
            .hasher()
            .hash_one((texts, sample.code_object, sample.offset));
        let position = self.positions.entry(hash).or_insert(self.all.len());
        let is_new = self
            .all
            .get(*position)
            .is_none_or(|(text, line)| (&**text, &**line) != texts);
        if is_new {
            *position = self.all.len();
            self.all.push((texts.0.to_owned(), texts.1.to_owned()));
        }
        (*position, is_new)
    }
}
