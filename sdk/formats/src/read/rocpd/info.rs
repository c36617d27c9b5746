//! The `rocpd_info_*` rows of a process, and what their ids stand for.

use foldhash::HashMap;
use rocprof_events::{
    Agent, AgentIndex, AgentKind, CodeObject, Counter, CounterIndex, Kernel, KernelIndex,
    Registers, Result,
};
use rocprof_text::strip_descriptor_suffix;
use serde::Deserialize;

use super::Scope;
use crate::facts::{self, Fact};
use crate::read::database::Fault;
use crate::read::import::Import;
use crate::read::value::adopt_environment;
use crate::{Named, agent};

/// The rows of a table, by id.
pub(super) struct Rows<T>(pub HashMap<u64, T>);

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T> Rows<T> {
    pub fn get(&self, id: u64) -> Option<&T> {
        self.0.get(&id)
    }

    pub fn need(&self, id: u64, what: &str) -> std::result::Result<&T, Fault> {
        self.get(id)
            .ok_or_else(|| Fault(format!("a row refers to {what} {id}, which is missing")))
    }
}

#[derive(Default)]
pub(super) struct Tables {
    pub import: Import,
    pub strings: Rows<String>,
    pub threads: Rows<u32>,
    pub agents: Rows<AgentIndex>,
    pub kernels: Rows<KernelIndex>,
    pub counters: Rows<CounterIndex>,
    /// The rows of each track's thread and name.
    pub tracks: Rows<(u64, u64)>,
}

impl Tables {
    pub fn read(scope: &mut Scope<'_, '_>) -> Result<Self> {
        let mut tables = Self::default();
        tables.process(scope)?;
        tables.agents(scope)?;
        tables.kernels(scope)?;
        tables.counters(scope)?;
        scope.each("string", "id, string", "", |row| {
            tables.strings.0.insert(row.number()?, row.text()?.into());
            Ok(())
        })?;
        scope.each("track", "id, tid, name_id", "OWN", |row| {
            tables
                .tracks
                .0
                .insert(row.number()?, (row.number()?, row.number()?));
            Ok(())
        })?;
        Ok(tables)
    }

    pub fn tid(&self, row: u64) -> u32 {
        self.threads.get(row).copied().unwrap_or(0)
    }

    fn process(&mut self, scope: &mut Scope<'_, '_>) -> Result<()> {
        let process = &mut self.import.process;
        scope.each("info_node", "hostname", "", |row| {
            process.host = row.text()?.into();
            Ok(())
        })?;
        scope.each("info_thread", "id, tid, name", "OWN", |row| {
            let (id, tid) = (row.number()?, row.small()?);
            self.threads.0.insert(id, tid);
            process
                .thread_names
                .extend(row.get()?.map(|name| (tid, name)));
            Ok(())
        })?;
        let columns = "pid, ppid, start, t.end, command, environment, extdata";
        scope.each(
            "info_process",
            columns,
            &format!("AND id = {}", scope.id),
            |row| {
                (process.pid, process.parent_pid, process.span) =
                    (row.small()?, row.small()?, row.span()?);
                process.command = row.text()?.split_whitespace().map(String::from).collect();
                let environment = serde_json::from_value(row.json()?).unwrap_or_default();
                match Vec::<Fact>::deserialize(&row.json()?["facts"]) {
                    Ok(all) => {
                        process.environment = environment;
                        facts::apply(&all, process).map_err(Fault)?;
                    }
                    Err(_) => adopt_environment(process, environment),
                }
                Ok(())
            },
        )
    }

    fn agents(&mut self, scope: &mut Scope<'_, '_>) -> Result<()> {
        let columns = "id, type, absolute_index, logical_index, type_index, name, vendor_name, \
                       product_name, model_name, extdata";
        scope.each("info_agent", columns, "OWN", |row| {
            // Later schemas also list network cards.
            let (id, Some(kind)) = (row.number()?, AgentKind::from_name(&row.text()?)) else {
                return Ok(());
            };
            let agent = Agent {
                kind,
                node_id: row.small()?,
                logical_node_id: row.small()?,
                kind_index: row.small()?,
                name: row.text()?.into(),
                vendor_name: row.text()?.into(),
                product_name: row.text()?.into(),
                model_name: row.text()?.into(),
                properties: agent::from_json(&row.json()?).properties,
            };
            self.agents.0.insert(id, self.import.add_agent(agent));
            Ok(())
        })
    }

    fn kernels(&mut self, scope: &mut Scope<'_, '_>) -> Result<()> {
        let columns = "id, agent_id, uri, load_base, load_size, load_delta";
        scope.each("info_code_object", columns, "OWN", |row| {
            self.import.process.code_objects.push(CodeObject {
                id: row.number()?,
                agent: self.agents.get(row.number()?).copied().unwrap_or_default(),
                uri: row.text()?.into(),
                load_base: row.number()?,
                load_size: row.number()?,
                load_delta: row.number()? as i64,
                pieces: Vec::new(),
            });
            Ok(())
        })?;
        let columns = "arch_vgpr_count, accum_vgpr_count, sgpr_count, id, display_name, \
            kernel_name, code_object_id, kernel_object, kernarg_segment_size, \
            kernarg_segment_alignment, group_segment_size, private_segment_size";
        scope.each("info_kernel_symbol", columns, "OWN", |row| {
            let counts = Some(row.size()?).filter(|counts| *counts != [0; 3]);
            let kernel = Kernel {
                id: row.number()?,
                name: strip_descriptor_suffix(&row.text()?).to_owned(),
                symbol: row.text()?.into(),
                code_object: row.number()?,
                address: row.number()?,
                kernarg_bytes: row.small()?,
                kernarg_alignment: row.small()?,
                static_lds_bytes: row.small()?,
                static_scratch_bytes: row.small()?,
                registers: counts.map(|[vgpr, accum_vgpr, sgpr]| Registers {
                    vgpr,
                    accum_vgpr,
                    sgpr,
                }),
                ..Kernel::default()
            };
            self.kernels
                .0
                .insert(kernel.id, self.import.add_kernel(kernel));
            Ok(())
        })
    }

    fn counters(&mut self, scope: &mut Scope<'_, '_>) -> Result<()> {
        let columns = "id, name, description, block, event_code, expression";
        scope.each("info_pmc", columns, "OWN", |row| {
            let id = row.number()?;
            let counter = Counter {
                name: row.text()?.into(),
                description: row.text()?.into(),
                event: Some(row.text()?.into()).zip(row.get().ok().flatten()),
                expression: Some(row.text()?.into_owned()).filter(|text| !text.is_empty()),
            };
            self.counters.0.insert(id, self.import.add_counter(counter));
            Ok(())
        })
    }
}
