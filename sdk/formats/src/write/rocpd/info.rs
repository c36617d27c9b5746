//! The `rocpd_info_*` rows of a process, and its strings.

use std::collections::BTreeSet;

use foldhash::HashMap;
use rocprof_events::{AgentIndex, AgentKind, Process};
use rusqlite::{Connection, Result};
use serde_json::json;

use super::batch::Batch;
use crate::write::symbols::{Ids, code_object_json, is_in_memory, kernel_json};
use crate::{Named, agent, facts};

/// What every row of one process has in common.
pub(super) struct Owner {
    uuid: String,
    guid: String,
    node: u32,
    pid: u32,
}

impl Owner {
    pub fn new(uuid: &str, guid: String, process: &Process) -> Self {
        let host = Process {
            host: process.host.clone(),
            ..Process::default()
        };
        Self {
            uuid: uuid.to_owned(),
            guid: format!("'{guid}'"),
            node: facts::identity(&host, 0) as u32 >> 1,
            pid: process.pid,
        }
    }

    /// A batch for a table whose rows do not name their process.
    pub fn batch(&self, table: &str, constants: &[(&str, &str)], columns: &str) -> Batch {
        let constants = [&[("guid", &*self.guid)], constants].concat();
        Batch::new(&format!("rocpd_{table}{}", self.uuid), &constants, columns)
    }

    pub fn process_batch(&self, table: &str, constants: &[(&str, &str)], columns: &str) -> Batch {
        let (node, pid) = (self.node.to_string(), self.pid.to_string());
        self.batch(
            table,
            &[&[("nid", &*node), ("pid", &*pid)], constants].concat(),
            columns,
        )
    }
}

/// What the events of a process have referred to.
#[derive(Default)]
pub(super) struct Referred {
    pub kernel_ids: Ids,
    pub threads: BTreeSet<u32>,
    pub queues: BTreeSet<u64>,
    pub streams: BTreeSet<u64>,
    /// The id of each thread's track of one name.
    pub tracks: HashMap<(u32, u32), u32>,
    pub has_host_events: bool,
    strings: HashMap<String, u32>,
}

impl Referred {
    pub fn string(&mut self, text: &str) -> u32 {
        if let Some(&id) = self.strings.get(text) {
            return id;
        }
        let id = self.strings.len() as u32 + 1;
        self.strings.insert(text.to_owned(), id);
        id
    }
}

pub(super) struct Info<'a> {
    pub connection: &'a Connection,
    pub owner: &'a Owner,
    pub process: &'a Process,
}

impl Info<'_> {
    pub fn write(&self, mut referred: Referred) -> Result<()> {
        self.node_and_process()?;
        self.agents()?;
        self.code_objects()?;
        self.kernels(&mut referred.kernel_ids)?;
        self.counters()?;
        let batch = self.owner.process_batch("listing", &[], "symbol listing");
        self.fill(batch, &self.process.listings, |row, listing| {
            row.text(&listing.symbol).text(json!(listing))
        })?;
        if referred.has_host_events {
            self.stacks_and_gauges()?;
        }
        self.threads(referred.threads)?;
        self.numbered("info_queue", "Queue", referred.queues)?;
        self.numbered("info_stream", "Stream", referred.streams)?;
        let batch = self.owner.process_batch("track", &[], "id tid name_id");
        self.fill(batch, referred.tracks, |row, ((tid, name), id)| {
            row.number(id).number(tid).number(name)
        })?;
        let batch = self.owner.batch("string", &[], "id string");
        self.fill(batch, referred.strings, |row, (text, id)| {
            row.number(id).text(text)
        })
    }

    fn fill<T>(
        &self,
        mut batch: Batch,
        rows: impl IntoIterator<Item = T>,
        cells: impl Fn(&mut Batch, T) -> &mut Batch,
    ) -> Result<()> {
        for row in rows {
            cells(&mut batch, row).end_row(self.connection)?;
        }
        batch.flush(self.connection)
    }

    fn node_and_process(&self) -> Result<()> {
        let (owner, process) = (self.owner, self.process);
        let linux = [("system_name", "'Linux'")];
        let mut node = owner.batch("info_node", &linux, "id hash machine_id hostname");
        node.number(owner.node).number(owner.node);
        node.text(format_args!("{:032x}", owner.node))
            .text(&process.host);
        node.flush(self.connection)?;
        let columns = "id ppid init fini start end command environment extdata";
        let mut row = owner.process_batch("info_process", &[], columns);
        row.number(process.pid).number(process.parent_pid);
        row.span(process.span).span(process.span);
        row.text(process.command.join(" "))
            .text(json!(process.environment));
        row.text(json!({"facts": facts::of(process)}));
        row.flush(self.connection)
    }

    fn threads(&self, mut threads: BTreeSet<u32>) -> Result<()> {
        let names = &self.process.thread_names;
        threads.extend(names.keys());
        let batch = self
            .owner
            .process_batch("info_thread", &[], "id tid ppid name");
        self.fill(batch, threads, |row, tid| {
            row.number(tid).number(tid).number(self.process.parent_pid);
            match names.get(&tid) {
                Some(name) => row.text(name),
                None => row.optional(None),
            }
        })
    }

    fn numbered(&self, table: &str, noun: &str, mut ids: BTreeSet<u64>) -> Result<()> {
        ids.insert(0);
        let batch = self.owner.process_batch(table, &[], "id name");
        self.fill(batch, ids, |row, id| match id {
            0 => row.number(id).text(format_args!("Default {noun}")),
            _ => row.number(id).text(format_args!("{noun} {id}")),
        })
    }

    fn agents(&self) -> Result<()> {
        let columns = "id type absolute_index logical_index type_index uuid name model_name \
                       vendor_name product_name user_name extdata";
        let batch = self.owner.process_batch("info_agent", &[], columns);
        self.fill(
            batch,
            self.process.agents.iter().zip(0..),
            |row, (agent, index)| {
                row.number(agent.node_id).text(agent.kind.name());
                row.numbers([agent.node_id, agent.logical_node_id, agent.kind_index]);
                row.number(agent::property(agent, "device_id"))
                    .text(&agent.name);
                row.text(&agent.model_name).text(&agent.vendor_name);
                row.text(&agent.product_name).text(&agent.product_name);
                row.text(agent::to_json(self.process, AgentIndex(index)))
            },
        )
    }

    fn code_objects(&self) -> Result<()> {
        let columns = "id agent_id uri load_base load_size load_delta storage_type extdata";
        let batch = self.owner.process_batch("info_code_object", &[], columns);
        let (objects, mut ids) = (&self.process.code_objects, Ids::default());
        let rows = objects.iter().zip(ids.update(objects, |object| object.id));
        self.fill(batch, rows, |row, (object, &id)| {
            let agent = self.process.agents.get(object.agent.0 as usize);
            row.number(id).optional(agent.map(|agent| agent.node_id));
            row.text(&object.uri).number(object.load_base);
            row.number(object.load_size)
                .number(object.load_delta as u64);
            row.text(if is_in_memory(object) {
                "MEMORY"
            } else {
                "FILE"
            });
            row.text(code_object_json(object, id))
        })
    }

    fn kernels(&self, ids: &mut Ids) -> Result<()> {
        let columns = "id code_object_id kernel_name display_name kernel_object \
                       kernarg_segment_size kernarg_segment_alignment group_segment_size \
                       private_segment_size sgpr_count arch_vgpr_count accum_vgpr_count extdata";
        let batch = self.owner.process_batch("info_kernel_symbol", &[], columns);
        let kernels = &self.process.kernels;
        let rows = kernels.iter().zip(ids.update(kernels, |kernel| kernel.id));
        self.fill(batch, rows, |row, (kernel, &id)| {
            row.number(id).number(kernel.code_object);
            row.text(&kernel.symbol)
                .text(&kernel.name)
                .number(kernel.address);
            row.number(kernel.kernarg_bytes)
                .number(kernel.kernarg_alignment);
            row.number(kernel.static_lds_bytes)
                .number(kernel.static_scratch_bytes);
            row.optional(kernel.registers.map(|registers| registers.sgpr));
            row.optional(kernel.registers.map(|registers| registers.vgpr));
            row.optional(kernel.registers.map(|registers| registers.accum_vgpr));
            row.text(kernel_json(kernel, id))
        })
    }

    fn stacks_and_gauges(&self) -> Result<()> {
        let (batch, process) = (
            |table, columns| self.owner.process_batch(table, &[], columns),
            self.process,
        );
        let frames = batch("info_frame", "id function module file line inlined");
        self.fill(
            frames,
            process.frames.iter().zip(1u32..),
            |row, (frame, id)| {
                row.number(id).text(&frame.function).text(&frame.module);
                row.text(&frame.file)
                    .number(frame.line)
                    .number(frame.is_inlined)
            },
        )?;
        let stacks = batch("info_stack", "id frame_id caller_id");
        self.fill(
            stacks,
            process.stacks.iter().zip(1u32..),
            |row, (stack, id)| {
                row.number(id).number(stack.frame.0 + 1);
                row.optional(stack.caller.map(|caller| caller.0 + 1))
            },
        )?;
        let gauges = batch("info_gauge", "id name unit");
        self.fill(
            gauges,
            process.gauges.iter().zip(1u32..),
            |row, (gauge, id)| row.number(id).text(&gauge.name).text(&gauge.unit),
        )
    }

    fn counters(&self) -> Result<()> {
        let constants = [
            ("target_arch", "'GPU'"),
            ("component", "'rocm'"),
            ("value_type", "'ABS'"),
            ("is_constant", "0"),
        ];
        let columns = "id agent_id event_code name symbol description block expression is_derived";
        let batch = self.owner.process_batch("info_pmc", &constants, columns);
        let gpu = self
            .process
            .agents
            .iter()
            .find(|a| a.kind == AgentKind::Gpu);
        self.fill(
            batch,
            self.process.counters.iter().zip(1u32..),
            |row, (counter, id)| {
                let event = counter.event.as_ref();
                row.number(id).optional(gpu.map(|agent| agent.node_id));
                row.optional(event.map(|(_, code)| *code));
                row.text(&counter.name)
                    .text(&counter.name)
                    .text(&counter.description);
                row.text(event.map_or("", |(block, _)| block));
                row.text(counter.expression.as_deref().unwrap_or(""));
                row.number(counter.expression.is_some())
            },
        )
    }
}
