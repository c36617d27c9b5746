//! Turns records into events.

use std::borrow::Cow;
use std::collections::HashMap;

use rocprof_events::{
    Activity, ArgumentsIndex, Category, Reading, Span, StackSample, StreamId, Value,
};
use rocprof_events::{AgentIndex, Allocation, AllocationKind, Call, CopyDirection, CorrelationId};
use rocprof_events::{Dispatch, DispatchId, Event, Kernel, KernelIndex, Marker, MarkerKind};
use rocprof_events::{MemoryCopy, Origin, Process, QueueId, Result, Scratch, ScratchKind, Sink};
use rocprof_protocol::live::definition::Shape;
use rocprof_protocol::live::record::{self, Close, Head, Interval, Kind, close, marker};

use super::counters::Evaluator;
use super::cut::Cut;
use super::hip::Hip;
use super::in_flight::InFlight;
use super::index::Index;
use super::notices::{self, Irregular};
use super::pc_samples::Sampled;
use super::tables::Tables;
use super::{agents, driver};

/// No function of the tables has as many.
const ARGUMENT_LIMIT: usize = 20;

pub struct Decoder<'a> {
    process: Process,
    tables: Tables,
    index: &'a Index,
    /// The owner and size of each live allocation, by whether it is virtual and by its address.
    allocated: HashMap<(bool, u64), (AgentIndex, u64)>,
    argument_sets: HashMap<Box<str>, ArgumentsIndex>,
    irregular: Irregular,
    evaluator: Evaluator<'a>,
    hip: Hip,
    in_flight: InFlight,
    cut: Cut,
    sampled: Sampled,
}

/// How a call or range ended.
struct Outcome<'a> {
    span: Span,
    /// Its `Close` record, unless it was ended in place.
    close: Option<&'a Close>,
    unfinished: bool,
}

impl<'a> Decoder<'a> {
    pub fn new(
        process: Process,
        tables: Tables,
        index: &'a Index,
        (evaluator, hip, in_flight): (Evaluator<'a>, Hip, InFlight),
        cut: Cut,
    ) -> Self {
        let stops = index
            .closes
            .iter()
            .filter(|(by, _)| *by == close::RANGE_ID && cut.from_ns == 0);
        Self {
            process,
            tables,
            index,
            evaluator,
            hip,
            in_flight,
            cut,
            sampled: Sampled::default(),
            allocated: HashMap::new(),
            argument_sets: HashMap::new(),
            irregular: Irregular {
                unmatched_stops: stops.count() as u64,
                ..Irregular::default()
            },
        }
    }

    pub fn finish(mut self, sink: &mut dyn Sink) -> Result<Process> {
        self.in_flight.emit_until(u64::MAX, &self.process, sink)?;
        self.process
            .notices
            .extend(notices::of_events(&self.irregular));
        self.process.notices.extend(self.evaluator.finish());
        Ok(self.process)
    }

    /// Whether a record from before the cut is of a call or a range of a thread that lasts beyond it.
    #[cold]
    fn crosses_cut(&self, head: Head, body: &[u64]) -> bool {
        let is_nested = head.kind == Kind::Call
            || (head.kind == Kind::Marker && head.detail != marker::PROCESS_RANGE);
        let end_ns = match *body {
            [start_ns, 0, id, ..] => self
                .index
                .close(close::CORRELATION, id, start_ns)
                .map_or(u64::MAX, |close| close.end_ns),
            [_, end_ns, ..] => end_ns,
            _ => 0,
        };
        self.cut.has_ends && is_nested && end_ns > self.cut.from_ns
    }

    #[inline]
    pub fn emit(&mut self, tid: u32, head: Head, body: &[u64], sink: &mut dyn Sink) -> Result<()> {
        if body[0] < self.cut.from_ns && !self.crosses_cut(head, body) {
            return Ok(());
        }
        self.in_flight.emit_until(body[0], &self.process, sink)?;
        let mut send = |process: &Process, event: Event<'_>| sink.event(process, &event);
        let sent = match head.kind {
            Kind::Call => self.call(tid, head.detail, body, sink),
            Kind::Barrier => record::fixed(body).map(|barrier: &record::Dispatch| {
                let agent = self.agent(barrier.agent);
                let node = self.process[agent].node_id;
                self.hip.barrier(&mut self.process, node, barrier, sink)
            }),
            Kind::Driver => record::fixed(body)
                .and_then(|event| driver::emit_event(&mut self.process, head.detail, event, sink)),
            Kind::Slot => record::fixed(body)
                .map(|&slot| self.sampled.submit(head.detail, slot))
                .map(Ok),
            Kind::PcSample => record::fixed(body).map(|sample| {
                let agent = (self.agent(head.detail / 2), head.detail);
                let sent = self
                    .sampled
                    .emit(&self.process, &self.tables, agent, sample, sink);
                self.irregular.invalid_samples += u64::from(sent.is_none());
                sent.unwrap_or(Ok(()))
            }),
            Kind::Marker => self.marker(tid, head.detail, body, send),
            Kind::Dispatch => {
                record::fixed(body).map(|record| self.emit_dispatch(head.detail, record, sink))
            }
            Kind::Samples => self
                .evaluator
                .add_samples(head.detail, body)
                .map(|id| self.evaluator.emit(id, &mut self.process, sink)),
            _ => self
                .work(head, body)
                .map(|event| send(&self.process, event)),
        };
        self.irregular.unreadable += u64::from(sent.is_none());
        sent.unwrap_or(Ok(()))
    }

    fn emit_dispatch(
        &mut self,
        flags: u32,
        record: &record::Dispatch,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let dispatch = self.dispatch(record);
        self.sampled.start(record);
        if flags & record::dispatch::UNTRACED == 0 {
            sink.event(&self.process, &Event::Dispatch(dispatch))?;
        }
        if flags & record::dispatch::COUNTED == 0 {
            return Ok(());
        }
        self.evaluator.add_dispatch(dispatch);
        self.evaluator.emit(dispatch.id, &mut self.process, sink)
    }

    fn outcome(&mut self, interval: &Interval, by: u32, key: u64) -> Outcome<'a> {
        let is_open = interval.end_ns == 0;
        let close = is_open
            .then(|| self.index.close(by, key, interval.start_ns))
            .flatten();
        let unfinished = is_open && close.is_none();
        // An attach nearly always ends in the middle of some.
        self.irregular.unfinished += u64::from(unfinished && self.cut.has_ends);
        let end_ns = if unfinished {
            self.process.span.end_ns
        } else {
            interval.end_ns
        };
        Outcome {
            span: span(
                interval.start_ns.max(self.cut.from_ns),
                close.map_or(end_ns, |close| close.end_ns),
            ),
            close,
            unfinished,
        }
    }

    fn call(
        &mut self,
        tid: u32,
        row: u32,
        body: &[u64],
        sink: &mut dyn Sink,
    ) -> Option<Result<()>> {
        let mut padded = [0; Interval::REST_WORD];
        let body = if body.len() == Interval::BRIEF_WORDS {
            padded[..body.len()].copy_from_slice(body);
            &padded
        } else {
            body
        };
        let (interval, mut rest) = (
            record::fixed::<Interval>(body)?,
            body.get(Interval::REST_WORD..)?,
        );
        let outcome = self.outcome(interval, close::CORRELATION, interval.correlation);
        let signature = self.tables.functions.get(row as usize)?.as_ref()?;
        let mut arguments = [Value::Unsigned(0); ARGUMENT_LIMIT];
        let arguments = arguments.get_mut(..signature.parameters.len())?;
        for (argument, &shape) in arguments.iter_mut().zip(&signature.parameters) {
            let mut word = || rest.split_off_first().copied();
            *argument = match (shape, outcome.close) {
                (Shape::Text, _) => continue,
                (Shape::Dim3, _) => {
                    let (both, z) = (word()?, word()?);
                    Value::Dim3([both as u32, (both >> 32) as u32, z as u32])
                }
                (Shape::Output, Some(close)) => word().and(value(shape, close.output))?,
                (Shape::Output, None) if outcome.unfinished => word().and(value(shape, 0))?,
                _ => value(shape, word()?)?,
            };
        }
        let text_at = signature
            .parameters
            .iter()
            .position(|&shape| shape == Shape::Text);
        let text = text_at.and_then(|_| text(rest));
        if let Some(at) = text_at {
            arguments[at] = Value::Text(text.as_deref()?);
        }
        let result = outcome
            .close
            .map_or(body[Interval::VALUE_WORD], |close| close.result);
        let call = Call {
            function: signature.index,
            tid,
            correlation: CorrelationId(interval.correlation),
            parent: CorrelationId(interval.parent),
            span: outcome.span,
            unfinished: outcome.unfinished,
            result: value(signature.result, result).filter(|_| !outcome.unfinished),
            arguments,
        };
        let sent = sink.event(&self.process, &Event::Call(call));
        Some(match self.hip.is_wanted() {
            true => sent.and_then(|()| self.hip.call(&mut self.process, &self.tables, &call, sink)),
            false => sent,
        })
    }

    fn marker<T>(
        &mut self,
        tid: u32,
        kind: u32,
        body: &[u64],
        send: impl FnOnce(&Process, Event<'_>) -> T,
    ) -> Option<T> {
        let (interval, text) = (
            record::fixed::<Interval>(body)?,
            text(body.get(Interval::REST_WORD..)?)?,
        );
        let is_operator = kind == marker::OPERATOR;
        let (kind, by, key) = match kind {
            marker::MARK => (MarkerKind::Mark, close::CORRELATION, interval.correlation),
            marker::THREAD_RANGE | marker::OPERATOR => (
                MarkerKind::ThreadRange,
                close::CORRELATION,
                interval.correlation,
            ),
            marker::PROCESS_RANGE => (
                MarkerKind::ProcessRange,
                close::RANGE_ID,
                body[Interval::VALUE_WORD],
            ),
            _ => return None,
        };
        let outcome = self.outcome(interval, by, key);
        if by == close::RANGE_ID && outcome.close.is_some() {
            self.irregular.unmatched_stops = self.irregular.unmatched_stops.saturating_sub(1);
        }
        let marker = Marker {
            kind,
            text: &text,
            tid,
            correlation: CorrelationId(interval.correlation),
            parent: CorrelationId(interval.parent),
            span: outcome.span,
            unfinished: outcome.unfinished,
            ..Marker::default()
        };
        let marker = if is_operator {
            self.operator(marker)?
        } else {
            marker
        };
        Some(send(&self.process, Event::Marker(marker)))
    }

    /// Takes the text of a [`marker::OPERATOR`] apart.
    fn operator<'m>(&mut self, marker: Marker<'m>) -> Option<Marker<'m>> {
        let (head, rest) = marker.text.split_once('\n')?;
        let (text, json) = rest.rsplit_once('\n')?;
        let arguments = self.argument_sets.get(json).copied().or_else(|| {
            let index = ArgumentsIndex(self.process.argument_sets.len() as u32);
            self.process
                .argument_sets
                .push(serde_json::from_str(json).ok()?);
            self.argument_sets.insert(json.into(), index);
            Some(index)
        });
        let category = match head.starts_with('o') {
            _ if text.starts_with("ProfilerStep#") => Category::Step,
            true => Category::Operator,
            false => Category::Marker,
        };
        Some(Marker {
            text,
            category,
            sequence: head.get(1..)?.parse().ok(),
            arguments,
            ..marker
        })
    }

    fn work(&mut self, head: Head, body: &[u64]) -> Option<Event<'static>> {
        Some(match head.kind {
            Kind::Copy => Event::Copy(self.copy(head.detail, record::fixed(body)?)?),
            Kind::Allocation => {
                Event::Allocation(self.allocation(head.detail, record::fixed(body)?)?)
            }
            Kind::Scratch => Event::Scratch(self.scratch(head.detail, record::fixed(body)?)?),
            Kind::StackSample => Event::Stack(self.stack(head.detail, record::fixed(body)?)?),
            Kind::Reading => Event::Reading(Reading {
                gauge: *self.tables.gauges.get(&head.detail)?,
                span: span(body[0], body[0]),
                value: f64::from_bits(*body.get(1)?),
            }),
            _ => return None,
        })
    }

    fn stack(&self, activity: u32, record: &record::StackSample) -> Option<StackSample> {
        use Activity::*;
        let activity = *[Running, Waiting, Preempted, Launching].get(activity as usize)?;
        let (weight_ns, dispatch) = match activity {
            Launching => (0, record.value),
            _ => (record.value, 0),
        };
        Some(StackSample {
            tid: record.tid,
            stack: *self.tables.stacks.get(&record.stack)?,
            activity,
            span: span(record.start_ns, record.end_ns),
            weight_ns,
            dispatch: DispatchId(dispatch),
        })
    }

    /// All agents whose definitions were lost share one entry.
    fn agent(&mut self, number: u32) -> AgentIndex {
        let (numbers, all) = (&mut self.tables.agents, &mut self.process.agents);
        let known = numbers.get(&number).copied();
        known.unwrap_or_else(|| {
            *numbers
                .entry(0)
                .or_insert_with(|| agents::add_unlisted(all, true))
        })
    }

    fn kernel(&mut self, number: u32, label: u64) -> KernelIndex {
        if let Some(&known) = self.tables.kernels.get(&(number, label)) {
            return known;
        }
        let kernel = match (label, self.index.labels.get(&label)) {
            (0, _) => Kernel {
                id: number.into(),
                name: "(unknown kernel)".to_owned(),
                ..Kernel::default()
            },
            (_, None) => return self.kernel(number, 0),
            (_, Some(name)) => {
                let unlabelled = self.kernel(number, 0);
                Kernel {
                    name: name.clone(),
                    ..self.process[unlabelled].clone()
                }
            }
        };
        let added = KernelIndex(self.process.kernels.len() as u32);
        self.process.kernels.push(kernel);
        self.tables.kernels.insert((number, label), added);
        added
    }

    fn dispatch(&mut self, record: &record::Dispatch) -> Dispatch {
        Dispatch {
            id: DispatchId(record.id),
            kernel: self.kernel(record.kernel, record.label),
            agent: self.agent(record.agent),
            queue: QueueId(record.queue.into()),
            origin: origin(record.origin),
            span: span(record.start_ns, record.end_ns),
            grid: record.grid,
            workgroup: record.workgroup.map(u32::from),
            lds_bytes: record.lds_bytes,
            scratch_bytes: record.scratch_bytes,
            arguments: self.hip.node(
                &mut self.process,
                record.origin.correlation,
                Some(record.id),
            ),
        }
    }

    fn copy(&mut self, direction: u32, record: &record::MemoryCopy) -> Option<MemoryCopy> {
        use CopyDirection::*;
        Some(MemoryCopy {
            direction: *[HostToHost, HostToDevice, DeviceToHost, DeviceToDevice]
                .get(direction as usize)?,
            source_agent: self.agent(record.source_agent),
            destination_agent: self.agent(record.destination_agent),
            source_address: record.source,
            destination_address: record.destination,
            bytes: Some(record.bytes),
            arguments: self
                .hip
                .node(&mut self.process, record.origin.correlation, None),
            origin: origin(record.origin),
            span: span(record.start_ns, record.end_ns),
        })
    }

    fn allocation(&mut self, kind: u32, record: &record::Allocation) -> Option<Allocation> {
        use AllocationKind::*;
        let kind = *[Allocate, Free, VirtualAllocate, VirtualFree].get(kind as usize)?;
        let key = (
            matches!(kind, VirtualAllocate | VirtualFree),
            record.address,
        );
        let memory = if matches!(kind, Free | VirtualFree) {
            self.allocated.remove(&key)
        } else {
            let memory = (self.agent(record.agent), record.bytes);
            self.allocated.insert(key, memory);
            Some(memory)
        };
        Some(Allocation {
            kind,
            agent: memory.map(|(agent, _)| agent),
            address: record.address,
            bytes: memory.map_or(0, |(_, bytes)| bytes),
            origin: origin(record.origin),
            span: span(record.start_ns, record.end_ns),
        })
    }

    fn scratch(&mut self, kind: u32, record: &record::Scratch) -> Option<Scratch> {
        use ScratchKind::*;
        Some(Scratch {
            kind: *[Allocate, Free, AsyncReclaim].get(kind as usize)?,
            agent: self.agent(record.agent),
            queue: QueueId(record.queue.into()),
            tid: record.tid,
            flags: record.flags,
            bytes: record.bytes,
            span: span(record.start_ns, record.end_ns),
        })
    }
}

fn span(start_ns: u64, end_ns: u64) -> Span {
    Span { start_ns, end_ns }
}

fn origin(origin: record::Origin) -> Origin {
    Origin {
        tid: origin.tid,
        correlation: CorrelationId(origin.correlation),
        stream: StreamId(origin.stream.into()),
    }
}

fn text(words: &[u64]) -> Option<Cow<'_, str>> {
    record::split_text(words).map(|(text, _)| String::from_utf8_lossy(text))
}

/// The value of one word; `None` for the shapes that are not one word.
fn value(shape: Shape, word: u64) -> Option<Value<'static>> {
    Some(match shape {
        Shape::U8 => Value::Unsigned((word as u8).into()),
        Shape::U16 => Value::Unsigned((word as u16).into()),
        Shape::U32 => Value::Unsigned((word as u32).into()),
        Shape::U64 => Value::Unsigned(word),
        Shape::I32 => Value::Signed((word as i32).into()),
        Shape::I64 => Value::Signed(word as i64),
        Shape::Address | Shape::Output => Value::Address(word),
        Shape::Nothing | Shape::Dim3 | Shape::Text => return None,
    })
}
