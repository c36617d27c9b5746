//! The event that each kind of row is.

use foldhash::HashSet;
use rocprof_events::{
    Agent, AgentIndex, AgentKind, Allocation, CopyDirection, CorrelationId, Dispatch, DispatchId,
    Domain, Event, FunctionIndex, KernelIndex, MemoryCopy, Origin, PcSample, QueueId, Result,
    Scratch, Span, StreamId, WaveIssue,
};
use rocprof_text::elide;

use super::batch::{Batch, Cells, Plan};
use super::columns::{Column, Table};
use super::counters::Gathering;
use crate::read::import::{Import, Region, Session, address, axes, ends_of};
use crate::read::unreadable::Unreadable;
use crate::{Named, delimited};

/// A machine has far fewer, and each is looked for among the others.
const AGENT_LIMIT: usize = 4096;

/// What a text of the current batch turned out to stand for.
#[derive(Clone, Copy, Default)]
pub(super) struct Meaning {
    agent: Option<AgentIndex>,
    kernel: Option<(u64, Option<[u32; 3]>, KernelIndex)>,
    /// With the position of its domain's text.
    function: Option<(u64, FunctionIndex)>,
}

pub(super) struct Rows<'a, 's> {
    pub import: &'a mut Import,
    pub session: &'a mut Session<'s>,
    pub table: Table,
    pub unfinished: &'a HashSet<u64>,
    /// What every GPU is, where the file only numbers them.
    pub gpu: Option<&'a Agent>,
    pub counters: Gathering,
    pub meanings: Vec<Meaning>,
    pub has_other_pids: bool,
    pub unreadable: Unreadable,
}

impl Rows<'_, '_> {
    pub fn read(&mut self, mut batch: Batch, plan: &Plan) -> Result<()> {
        self.counters.begin_batch(batch.text_count());
        self.meanings.clear();
        self.meanings
            .resize(batch.text_count() + 1, Meaning::default());
        for row in batch.rows(plan) {
            match self.row(row) {
                Ok(()) => self.unreadable.sound += 1,
                Err(fault) if fault.is::<delimited::Error>() && !self.table.is_counters() => {
                    self.unreadable.add(|| fault)?;
                }
                Err(error) => return Err(error),
            }
        }
        batch
            .faults
            .drain(..)
            .try_for_each(|fault| self.unreadable.add(|| fault))
    }

    #[inline]
    fn row(&mut self, row: Cells<'_>) -> Result<()> {
        self.note_pid(row)?;
        let event = match self.table {
            Table::Kernels => Event::Dispatch(self.dispatch(row)?),
            Table::Calls => self.call(row)?,
            Table::Copies => self.copy(row)?,
            Table::Allocations => self.allocation(row)?,
            Table::Scratch => self.scratch(row)?,
            Table::PcSamples => pc_sample(row)?,
            _ => {
                let dispatch = self.dispatch(row)?;
                return self.counters.add(row, dispatch, self.import, self.session);
            }
        };
        self.import.emit(self.session, event)
    }

    /// A file without process ids has the id of its first thread, which is most often the same.
    fn note_pid(&mut self, row: Cells<'_>) -> Result<()> {
        let (process, pid) = (&mut self.import.process, row.small(Column::Pid)?);
        if process.pid == 0 {
            process.pid = if pid > 0 {
                pid
            } else {
                row.small(Column::Tid)?
            };
        }
        self.has_other_pids |= pid != 0 && pid != process.pid;
        Ok(())
    }

    fn meaning(&mut self, row: Cells<'_>, column: Column) -> &mut Meaning {
        &mut self.meanings[row.get(column).map_or(0, |at| at as usize + 1)]
    }

    #[inline]
    fn agent(&mut self, row: Cells<'_>, column: Column, kind: AgentKind) -> Result<AgentIndex> {
        if row.get(column).is_none() {
            let agent = match self.table.is_counters() && self.import.process.agents.is_empty() {
                true => self.import.node(0, kind),
                false => self.import.of_kind(kind, 0),
            };
            return Ok(self.described(agent));
        }
        if let Some(known) = self.meaning(row, column).agent {
            return Ok(known);
        }
        let text = row.text(column);
        let agent = self.labelled(text, kind).ok_or_else(|| {
            let (text, name) = (elide(text, 40), column.name());
            row.error(format!(
                "'{text}' in column {name} is not an agent like 2, Agent 2 or GPU 0"
            ))
        })?;
        if self.import.process.agents.len() > AGENT_LIMIT {
            // As text, it is no fault of this row alone.
            return Err(row
                .error(format!("more than {AGENT_LIMIT} different agents"))
                .to_string()
                .into());
        }
        self.meaning(row, column).agent = Some(agent);
        Ok(self.described(agent))
    }

    fn described(&mut self, index: AgentIndex) -> AgentIndex {
        let agent = &mut self.import.process.agents[index.0 as usize];
        if let Some(gpu) = self.gpu.filter(|_| agent.name.is_empty()) {
            agent.name.clone_from(&gpu.name);
            agent.product_name.clone_from(&gpu.product_name);
            agent.properties.clone_from(&gpu.properties);
        }
        index
    }

    fn labelled(&mut self, label: &str, kind: AgentKind) -> Option<AgentIndex> {
        let (word, number) = label.split_at(label.find(|c: char| c.is_ascii_digit())?);
        let number: f64 = number.trim().parse().ok()?;
        let number =
            (number.fract() == 0.0 && number <= u32::MAX.into()).then_some(number as u32)?;
        if let Some(kind) = AgentKind::from_name(word) {
            return Some(self.import.of_kind(kind, number));
        }
        let word = word.trim();
        if !word.is_empty() && !word.eq_ignore_ascii_case("Agent") {
            return None;
        }
        // The files do not say which numbering they use. `Agent N` is relative by default.
        let mut agents = self.import.process.agents.iter();
        let relative = agents.position(|agent| agent.logical_node_id == number && !word.is_empty());
        Some(relative.map_or_else(
            || self.import.node(number, kind),
            |at| AgentIndex(at as u32),
        ))
    }

    #[inline]
    fn kernel(&mut self, row: Cells<'_>) -> Result<KernelIndex> {
        let id = row.whole(Column::KernelId);
        let counts = [
            row.resource(Column::Vgpr)?.unwrap_or(0),
            row.resource(Column::AccumVgpr)?.unwrap_or(0),
            row.resource(Column::Sgpr)?.unwrap_or(0),
        ];
        let registers = Some(counts).filter(|counts| *counts != [0; 3]);
        match self.meaning(row, Column::KernelName).kernel {
            Some((known, counts, index)) if (known, counts) == (id, registers) => Ok(index),
            _ => {
                let index = self
                    .import
                    .kernel(id, row.text(Column::KernelName).trim(), registers);
                self.meaning(row, Column::KernelName).kernel = Some((id, registers, index));
                Ok(index)
            }
        }
    }

    #[inline]
    fn dispatch(&mut self, row: Cells<'_>) -> Result<Dispatch> {
        Ok(Dispatch {
            id: DispatchId(row.whole(Column::DispatchId)),
            kernel: self.kernel(row)?,
            agent: self.agent(row, Column::Agent, AgentKind::Gpu)?,
            queue: QueueId(row.whole(Column::Queue)),
            origin: origin(row)?,
            span: span(row),
            grid: size(row, [Column::GridX, Column::GridY, Column::GridZ])?,
            workgroup: size(
                row,
                [Column::WorkgroupX, Column::WorkgroupY, Column::WorkgroupZ],
            )?,
            lds_bytes: row.resource(Column::Lds)?.unwrap_or(0),
            scratch_bytes: row.resource(Column::Scratch)?.unwrap_or(0),
            arguments: None,
        })
    }

    fn call<'r>(&mut self, row: Cells<'r>) -> Result<Event<'r>> {
        let Origin {
            tid, correlation, ..
        } = origin(row)?;
        let unfinished = self.unfinished.contains(&correlation.0);
        let region = Region {
            tid,
            correlation,
            span: span(row),
            unfinished,
            ..Region::default()
        };
        let (domain_at, name) = (row.whole(Column::Domain), row.text(Column::Function));
        let function = match self.meaning(row, Column::Function).function {
            Some((known, function)) if known == domain_at => function,
            _ if name.is_empty() && !row.text(Column::Domain).starts_with("MARKER") => {
                return Err(row.error("the row names no function".to_owned()));
            }
            _ => match Domain::from_name(row.text(Column::Domain)) {
                Some(domain) => self.import.function(domain, name.trim(), &[]),
                // ROCTx, and any API that the model lacks.
                None => return Ok(region.marker(None, name)),
            },
        };
        self.meaning(row, Column::Function).function = Some((domain_at, function));
        Ok(Event::Call(region.call(function)))
    }

    fn copy(&mut self, row: Cells<'_>) -> Result<Event<'static>> {
        let direction: CopyDirection = named(row, Column::Direction)?;
        let [from, to] = ends_of(direction);
        Ok(Event::Copy(MemoryCopy {
            direction,
            source_agent: self.agent(row, Column::SourceAgent, from)?,
            destination_agent: self.agent(row, Column::DestinationAgent, to)?,
            bytes: row.get(Column::Bytes),
            origin: origin(row)?,
            span: span(row),
            ..MemoryCopy::default()
        }))
    }

    fn allocation(&mut self, row: Cells<'_>) -> Result<Event<'static>> {
        let text = row.text(Column::Address).trim();
        let address = address(text)
            .ok_or_else(|| row.error(format!("'{}' is not an address", elide(text, 40))))?;
        let has_agent = !row.text(Column::Agent).trim().is_empty();
        let agent = has_agent.then(|| self.agent(row, Column::Agent, AgentKind::Gpu));
        Ok(Event::Allocation(self.import.paired(Allocation {
            kind: named(row, Column::Operation)?,
            agent: agent.transpose()?,
            address,
            bytes: row.whole(Column::Bytes),
            origin: origin(row)?,
            span: span(row),
        })))
    }

    fn scratch(&mut self, row: Cells<'_>) -> Result<Event<'static>> {
        Ok(Event::Scratch(Scratch {
            kind: named(row, Column::Operation)?,
            agent: self.agent(row, Column::Agent, AgentKind::Gpu)?,
            queue: QueueId(row.whole(Column::Queue)),
            tid: row.small(Column::Tid)?,
            flags: row.small(Column::Flags)?,
            bytes: row.whole(Column::Bytes),
            span: span(row),
        }))
    }
}

fn pc_sample(row: Cells<'_>) -> Result<Event<'_>> {
    let (ns, wave_count) = (row.whole(Column::Start), row.small(Column::WaveCount)?);
    Ok(Event::PcSample(PcSample {
        span: Span {
            start_ns: ns,
            end_ns: ns,
        },
        dispatch: DispatchId(row.whole(Column::DispatchId)),
        correlation: CorrelationId(row.whole(Column::Correlation)),
        exec_mask: row.whole(Column::ExecMask),
        instruction: row.text(Column::Instruction).trim(),
        source: row.text(Column::Comment),
        issue: row.get(Column::Issued).map(|issued| WaveIssue {
            issued: issued != 0,
            instruction_type: row.text(Column::InstructionType),
            stall_reason: row.text(Column::StallReason),
            wave_count,
        }),
        ..PcSample::default()
    }))
}

fn named<T: Named>(row: Cells<'_>, column: Column) -> Result<T> {
    T::parse(row.text(column), column.name()).map_err(|cause| row.error(cause.to_string()))
}

#[inline]
fn span(row: Cells<'_>) -> Span {
    Span {
        start_ns: row.whole(Column::Start),
        end_ns: row.whole(Column::End),
    }
}

#[inline]
fn origin(row: Cells<'_>) -> Result<Origin> {
    Ok(Origin {
        tid: row.small(Column::Tid)?,
        correlation: CorrelationId(row.whole(Column::Correlation)),
        stream: StreamId(row.whole(Column::Stream)),
    })
}

#[inline]
fn size(row: Cells<'_>, [x, y, z]: [Column; 3]) -> Result<[u32; 3]> {
    if row.get(y).is_none() {
        return Ok(axes(row.whole(x)));
    }
    Ok([
        row.small(x)?,
        row.small(y)?,
        row.small(z)?.max(u32::from(row.get(z).is_none())),
    ])
}
