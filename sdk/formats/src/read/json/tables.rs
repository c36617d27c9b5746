//! What the numbers in the records of one process stand for.

use foldhash::HashMap;
use rocprof_events::{
    AgentIndex, CodeObject, Counter, CounterIndex, Kernel, KernelIndex, Registers, Result, Span,
};
use rocprof_text::{demangle, strip_descriptor_suffix};
use serde_json::Value;

use super::shapes;
use super::stream::Stream;
use crate::read::import::Import;
use crate::{agent, facts};

#[derive(Default)]
pub(super) struct Tables {
    pub import: Import,
    pub agents: HashMap<u64, AgentIndex>,
    pub kernels: HashMap<u64, KernelIndex>,
    pub counters: HashMap<u64, CounterIndex>,
    pub kinds: Vec<shapes::Kind>,
    pub marker_texts: HashMap<u64, String>,
    /// What `--kernel-rename` named the dispatches with each external correlation id.
    pub renames: HashMap<u64, String>,
    pub instructions: Vec<String>,
    pub comments: Vec<String>,
    /// Our markers have their texts with them.
    is_ours: bool,
    code_objects: Vec<shapes::CodeObject>,
    /// How many of the members that records need have been read.
    needed_seen: usize,
}

impl Tables {
    const NEEDED: [&str; 6] = [
        "metadata",
        "agents",
        "counters",
        "strings",
        "code_objects",
        "kernel_symbols",
    ];

    pub fn are_complete(&self) -> bool {
        self.needed_seen >= Self::NEEDED.len()
    }

    /// Reads or skips one member of a process's object.
    pub fn read(&mut self, key: &str, stream: &mut Stream) -> Result<()> {
        self.needed_seen += usize::from(Self::NEEDED.contains(&key));
        match key {
            "metadata" => self
                .metadata(stream.value()?)
                .map_err(|cause| stream.error(cause))?,
            "agents" => stream.list()?.into_iter().for_each(|json| self.agent(json)),
            "counters" => stream
                .list()?
                .into_iter()
                .for_each(|json| self.counter(json)),
            "kernel_symbols" => stream.each(|symbol| {
                self.kernel(symbol);
                Ok(())
            })?,
            "code_objects" => self.code_objects = stream.list()?,
            "listings" => self.import.process.listings = stream.list()?,
            "strings" => self.strings(stream)?,
            _ => stream.skip()?,
        }
        Ok(())
    }

    /// Code objects name their agents, which may have come after them.
    pub fn settle(&mut self) {
        for object in self.code_objects.drain(..) {
            let Some(&agent) = self.agents.get(&object.agent_id.handle) else {
                continue;
            };
            let shapes::CodeObject {
                code_object_id: id,
                uri,
                load_base,
                load_size,
                load_delta,
                ..
            } = object;
            self.import.process.code_objects.push(CodeObject {
                id,
                agent,
                uri,
                load_base,
                load_size,
                load_delta,
                pieces: Vec::new(),
            });
        }
    }

    fn metadata(&mut self, metadata: shapes::Metadata) -> Result<()> {
        let process = &mut self.import.process;
        (process.pid, process.host) = (metadata.pid, metadata.node.hostname);
        (process.command, process.environment) = (metadata.command, metadata.environment);
        process.span = Span {
            start_ns: metadata.init_time,
            end_ns: metadata.fini_time,
        };
        self.is_ours = !metadata.facts.is_empty();
        if self.is_ours {
            facts::apply(&metadata.facts, process)?;
        }
        Ok(())
    }

    fn agent(&mut self, json: Value) {
        let index = self.import.add_agent(agent::from_json(&json));
        self.agents
            .extend(json["id"]["handle"].as_u64().map(|handle| (handle, index)));
    }

    fn counter(&mut self, counter: shapes::Counter) {
        let index = self.import.add_counter(Counter {
            name: counter.name,
            description: counter.description,
            event: counter.event.map(|event| (counter.block, event)),
            expression: Some(counter.expression).filter(|text| !text.is_empty()),
        });
        self.counters.insert(counter.id.handle, index);
    }

    fn kernel(&mut self, symbol: shapes::KernelSymbol) {
        if symbol.kernel_id == 0 {
            return;
        }
        let registers = Registers {
            vgpr: symbol.arch_vgpr_count,
            accum_vgpr: symbol.accum_vgpr_count,
            sgpr: symbol.sgpr_count,
        };
        let name = match &*symbol.formatted_kernel_name {
            "" => demangle(&symbol.kernel_name),
            name => strip_descriptor_suffix(name).to_owned(),
        };
        let index = self.import.add_kernel(Kernel {
            id: symbol.kernel_id,
            symbol: if symbol.kernel_name == name {
                String::new()
            } else {
                symbol.kernel_name
            },
            name,
            code_object: symbol.code_object_id,
            address: symbol.kernel_object,
            kernarg_bytes: symbol.kernarg_segment_size,
            kernarg_alignment: symbol.kernarg_segment_alignment,
            static_lds_bytes: symbol.group_segment_size,
            static_scratch_bytes: symbol.private_segment_size,
            registers: Some(registers).filter(|counts| *counts != Registers::default()),
            ..Kernel::default()
        });
        self.kernels.insert(symbol.kernel_id, index);
    }

    fn strings(&mut self, stream: &mut Stream) -> Result<()> {
        let by_key =
            |entries: Vec<shapes::Entry>| entries.into_iter().map(|e| (e.key, e.value)).collect();
        stream.enter(b'{')?;
        while let Some(key) = stream.next_key()? {
            match &*key {
                "buffer_records" => self.kinds = stream.list()?,
                "marker_api" if !self.is_ours => self.marker_texts = by_key(stream.list()?),
                "correlation_id" => {
                    let mut lists: HashMap<String, Vec<_>> = stream.value()?;
                    self.renames = by_key(lists.remove("external").unwrap_or_default());
                }
                "pc_sample_instructions" => self.instructions = stream.list()?,
                "pc_sample_comments" => self.comments = stream.list()?,
                _ => stream.skip()?,
            }
        }
        Ok(())
    }
}
