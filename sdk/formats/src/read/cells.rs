//! The event that a set of named cells is.

use std::fmt;

use rocprof_events::{
    AgentIndex, AgentKind, Allocation, Call, CopyDirection, CorrelationId, Dispatch, DispatchId,
    Event, MarkerKind, MemoryCopy, Origin, Parameter, PcSample, QueueId, Scratch, Span, StreamId,
    WaveIssue,
};
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};

use super::import::{Import, Region, Session, ends_of};
use super::value;
use crate::Named;
use crate::cells::{Cell, GRID, Key, REGISTERS, Table, WORKGROUP, marker_word};

/// What is wrong with a record. Its reader adds the file and the place.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Invalid(pub String);

type Result<T> = std::result::Result<T, Invalid>;

/// By [`Key`].
pub(super) struct Record<'a>([Option<Cell<'a>>; Key::ALL.len()]);

impl<'a> Record<'a> {
    pub fn new() -> Self {
        Self([None; _])
    }

    pub fn set(&mut self, key: Key, cell: impl Into<Cell<'a>>) {
        self.0[key as usize] = Some(cell.into());
    }

    fn get(&self, key: Key) -> Result<Option<u64>> {
        match self.0[key as usize] {
            None => Ok(None),
            Some(Cell::Whole(number)) => Ok(number),
            Some(Cell::Truth(truth)) => Ok(truth.map(u64::from)),
            Some(_) => Err(invalid(key, "is not a whole number")),
        }
    }

    fn number(&self, key: Key) -> Result<u64> {
        Ok(self.get(key)?.unwrap_or(0))
    }

    fn small(&self, key: Key) -> Result<u32> {
        u32::try_from(self.number(key)?).map_err(|_| invalid(key, "is out of range"))
    }

    fn three(&self, [x, y, z]: [Key; 3]) -> Result<[u32; 3]> {
        Ok([self.small(x)?, self.small(y)?, self.small(z)?])
    }

    pub fn real(&self, key: Key) -> Result<Option<f64>> {
        match self.0[key as usize] {
            Some(Cell::Real(number)) => Ok(number),
            _ => Err(invalid(key, "is not a double")),
        }
    }

    fn optional_text(&self, key: Key) -> Result<Option<&'a str>> {
        match self.0[key as usize] {
            None => Ok(None),
            Some(Cell::Text(text)) => Ok(text),
            Some(_) => Err(invalid(key, "is not text")),
        }
    }

    pub fn text(&self, key: Key) -> Result<&'a str> {
        (self.optional_text(key)?).ok_or_else(|| invalid(key, "is missing"))
    }

    fn named<T: Named>(&self, key: Key) -> Result<T> {
        T::parse(self.text(key)?, key.name()).map_err(Invalid)
    }

    fn span(&self) -> Result<Span> {
        let time = |key| self.get(key)?.ok_or_else(|| invalid(key, "is missing"));
        Ok(Span {
            start_ns: time(Key::Start)?,
            end_ns: self.get(Key::MeasuredEnd)?.unwrap_or(time(Key::End)?),
        })
    }

    fn origin(&self) -> Result<Origin> {
        Ok(Origin {
            tid: self.small(Key::Tid)?,
            correlation: CorrelationId(self.number(Key::Correlation)?),
            stream: StreamId(self.number(Key::Stream)?),
        })
    }

    fn region(&self) -> Result<Region> {
        Ok(Region {
            tid: self.small(Key::Tid)?,
            correlation: CorrelationId(self.number(Key::Correlation)?),
            parent: CorrelationId(self.number(Key::Parent)?),
            span: self.span()?,
            unfinished: self.number(Key::Unfinished)? != 0,
        })
    }

    fn agent(&self, import: &mut Import, key: Key, kind: AgentKind) -> Result<AgentIndex> {
        Ok(import.node(self.small(key)?, kind))
    }

    /// Counters take several records, so their reader emits them. Tables of no events give none.
    pub fn emit(
        &self,
        table: Table,
        import: &mut Import,
        session: &mut Session<'_>,
    ) -> rocprof_events::Result<()> {
        let event = match table {
            Table::Calls => return self.call(import, session),
            Table::Markers => self.marker()?,
            Table::Kernels => Event::Dispatch(self.dispatch(import, Key::Name)?),
            Table::Copies => self.copy(import)?,
            Table::Allocations => self.allocation(import)?,
            Table::Scratch => self.scratch(import)?,
            Table::PcSamples => self.pc_sample()?,
            _ => return Ok(()),
        };
        import.emit(session, event)
    }

    fn call(&self, import: &mut Import, session: &mut Session<'_>) -> rocprof_events::Result<()> {
        let pairs = self.optional_text(Key::Arguments)?.map(|json| {
            let pairs = serde_json::Deserializer::from_str(json).deserialize_map(Pairs);
            pairs.map_err(|cause| invalid(Key::Arguments, format!("cannot be read: {cause}")))
        });
        let (parameters, texts) = pairs.transpose()?.unwrap_or_default();
        let arguments: Vec<_> = texts.iter().map(|text| value::parse(text)).collect();
        let (domain, name) = (self.named(Key::Domain)?, self.text(Key::Name)?);
        let function = import.function(domain, name, &parameters);
        let call = Call {
            result: self.optional_text(Key::Result)?.map(value::parse),
            arguments: &arguments,
            ..self.region()?.call(function)
        };
        import.emit(session, Event::Call(call))
    }

    fn marker(&self) -> Result<Event<'a>> {
        let (word, mut all) = (self.text(Key::Kind)?, MarkerKind::ALL.iter().copied());
        let kind = all.find(|&kind| marker_word(kind) == word);
        let kind = kind.ok_or_else(|| invalid(Key::Kind, "is no kind of marker"))?;
        Ok(self.region()?.marker(Some(kind), self.text(Key::Name)?))
    }

    pub fn dispatch(&self, import: &mut Import, name: Key) -> Result<Dispatch> {
        let registers = self.get(Key::Vgpr)?.and(Some(self.three(REGISTERS)?));
        Ok(Dispatch {
            id: DispatchId(self.number(Key::Dispatch)?),
            kernel: import.kernel(self.number(Key::Kernel)?, self.text(name)?, registers),
            agent: self.agent(import, Key::Agent, AgentKind::Gpu)?,
            queue: QueueId(self.number(Key::Queue)?),
            origin: self.origin()?,
            span: self.span()?,
            grid: self.three(GRID)?,
            workgroup: self.three(WORKGROUP)?,
            lds_bytes: self.small(Key::Lds)?,
            scratch_bytes: self.small(Key::Scratch)?,
        })
    }

    fn copy(&self, import: &mut Import) -> Result<Event<'a>> {
        let direction: CopyDirection = self.named(Key::Name)?;
        let [from, to] = ends_of(direction);
        Ok(Event::Copy(MemoryCopy {
            direction,
            source_agent: self.agent(import, Key::SourceAgent, from)?,
            destination_agent: self.agent(import, Key::DestinationAgent, to)?,
            source_address: self.number(Key::SourceAddress)?,
            destination_address: self.number(Key::DestinationAddress)?,
            bytes: self.get(Key::Bytes)?,
            origin: self.origin()?,
            span: self.span()?,
        }))
    }

    fn allocation(&self, import: &mut Import) -> Result<Event<'a>> {
        let agent = self.get(Key::Agent)?;
        let agent = agent.map(|_| self.agent(import, Key::Agent, AgentKind::Gpu));
        Ok(Event::Allocation(Allocation {
            kind: self.named(Key::Name)?,
            agent: agent.transpose()?,
            address: self.number(Key::Address)?,
            bytes: self.number(Key::Bytes)?,
            origin: self.origin()?,
            span: self.span()?,
        }))
    }

    fn scratch(&self, import: &mut Import) -> Result<Event<'a>> {
        Ok(Event::Scratch(Scratch {
            kind: self.named(Key::Name)?,
            agent: self.agent(import, Key::Agent, AgentKind::Gpu)?,
            queue: QueueId(self.number(Key::Queue)?),
            tid: self.small(Key::Tid)?,
            flags: self.small(Key::Flags)?,
            bytes: self.number(Key::Bytes)?,
            span: self.span()?,
        }))
    }

    fn pc_sample(&self) -> Result<Event<'a>> {
        let issue = self.get(Key::Issued)?.map(|issued| {
            Ok(WaveIssue {
                issued: issued != 0,
                instruction_type: self.text(Key::InstructionType)?,
                stall_reason: self.text(Key::StallReason)?,
                wave_count: self.small(Key::WaveCount)?,
            })
        });
        Ok(Event::PcSample(PcSample {
            span: self.span()?,
            dispatch: DispatchId(self.number(Key::Dispatch)?),
            correlation: CorrelationId(self.number(Key::Correlation)?),
            exec_mask: self.number(Key::ExecMask)?,
            instruction: self.text(Key::Instruction)?,
            source: self.text(Key::Source)?,
            issue: issue.transpose()?,
        }))
    }
}

fn invalid(key: Key, cause: impl fmt::Display) -> Invalid {
    Invalid(format!("{} {cause}", key.name()))
}

/// Takes the names and values of arguments in their order, which a map would lose.
struct Pairs;

impl<'de> Visitor<'de> for Pairs {
    type Value = (Vec<Parameter>, Vec<String>);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of texts")
    }

    fn visit_map<A: MapAccess<'de>>(
        self,
        mut map: A,
    ) -> std::result::Result<Self::Value, A::Error> {
        let mut pairs = Self::Value::default();
        while let Some((name, text)) = map.next_entry()? {
            let type_name = String::new();
            pairs.0.push(Parameter { name, type_name });
            pairs.1.push(text);
        }
        Ok(pairs)
    }
}
