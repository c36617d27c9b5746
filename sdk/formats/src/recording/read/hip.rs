//! Joins HIP's calls with the barriers of its events, and with the work of its graphs.

use std::ops::Range;

use foldhash::HashMap;
use rocprof_events::{
    ArgumentsIndex, Call, CorrelationId, Domain, Event, Function, FunctionIndex, Process, Result,
    Sink, Span, Value,
};
use rocprof_protocol::live::Tracing;
use rocprof_protocol::live::record::{self, Dispatch, Interval, Kind};

use super::chunks::Chunks;
use super::index::Index;
use super::tables::Tables;
use crate::activity::{Activity, GRAPH_NODE, HIP_EVENT, HIP_GRAPH};

const LAUNCH: &str = "hipGraphLaunch";

#[derive(Default)]
pub struct Hip {
    has_events: bool,
    /// By the call's correlation id, each record and wait that has had no barrier yet.
    awaited: HashMap<u64, EventCall>,
    /// By an event's handle, the queue that last recorded it.
    sources: HashMap<u64, u64>,
    /// By the launch's correlation id.
    launches: HashMap<u64, Launch>,
    /// By their handles, graphs are numbered from 1.
    graphs: HashMap<u64, u64>,
    last_graph: u64,
    nodes: HashMap<[u64; 2], ArgumentsIndex>,
}

#[derive(Clone, Copy)]
struct EventCall {
    is_wait: bool,
    event: u64,
    tid: u32,
}

#[derive(Default)]
struct Launch {
    graph: u64,
    /// Those of its first dispatch.
    agent: u32,
    queue: u32,
    /// The ids of its dispatches. Other threads may have had those in between.
    dispatches: Vec<Range<u64>>,
    copies: u64,
}

impl Launch {
    fn dispatches_before(&self, id: u64) -> u64 {
        self.dispatches
            .iter()
            .map(|ids| id.clamp(ids.start, ids.end) - ids.start)
            .sum()
    }
}

impl Hip {
    /// A launch's record comes before its dispatches and counts them, so graphs take passes of their own.
    pub fn new(
        tracing: Tracing,
        chunks: &Chunks,
        index: &Index,
        process: &Process,
        tables: &Tables,
    ) -> Result<Self> {
        let mut hip = Self {
            has_events: tracing.has(Tracing::HIP_EVENTS),
            ..Self::default()
        };
        let is_launch = |row: u32| {
            let signature = tables.functions.get(row as usize).and_then(Option::as_ref);
            signature.is_some_and(|signature| process[signature.index].name.starts_with(LAUNCH))
        };

        for kind in [Kind::Call, Kind::Dispatch]
            .into_iter()
            .filter(|_| tracing.has(Tracing::HIP_GRAPHS))
        {
            index.each_record(chunks, |_, head, body| match head.kind {
                Kind::Call if kind == Kind::Call && is_launch(head.detail) => {
                    let call = record::fixed::<Interval>(body);
                    hip.launches
                        .extend(call.map(|call| (call.correlation, Launch::default())));
                }
                Kind::Dispatch if kind == Kind::Dispatch => {
                    record::fixed(body).into_iter().for_each(|it| hip.count(it))
                }
                _ => {}
            })?;
        }
        Ok(hip)
    }

    fn count(&mut self, dispatch: &Dispatch) {
        let Some(launch) = self.launches.get_mut(&dispatch.origin.correlation) else {
            return;
        };
        if launch.dispatches.is_empty() {
            (launch.agent, launch.queue) = (dispatch.agent, dispatch.queue);
        }
        match launch.dispatches.last_mut() {
            Some(ids) if ids.end == dispatch.id => ids.end = ids.end.saturating_add(1),
            _ => launch
                .dispatches
                .push(dispatch.id..dispatch.id.saturating_add(1)),
        }
    }

    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.has_events || !self.launches.is_empty()
    }

    /// Notes a call, and gives the sink the record of a graph's launch.
    pub fn call(
        &mut self,
        process: &mut Process,
        tables: &Tables,
        call: &Call<'_>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let function = &process[call.function];
        let handle = |name: &str| {
            let at = function
                .parameters
                .iter()
                .position(|parameter| parameter.name == name);
            match at.and_then(|at| call.arguments.get(at)) {
                Some(&Value::Address(handle)) => handle,
                _ => 0,
            }
        };
        let (id, is_wait) = (
            call.correlation.0,
            function.name.starts_with("hipStreamWaitEvent"),
        );
        if self.has_events && (is_wait || function.name.starts_with("hipEventRecord")) {
            self.awaited.insert(
                id,
                EventCall {
                    is_wait,
                    event: handle("event"),
                    tid: call.tid,
                },
            );
        } else if function.name == "hipGraphExecDestroy" {
            self.graphs.remove(&handle("graphExec"));
        } else if let Some(launch) = self.launches.get_mut(&id) {
            launch.graph = *self.graphs.entry(handle("graphExec")).or_insert_with(|| {
                self.last_graph += 1;
                self.last_graph
            });
            let node = tables
                .agents
                .get(&launch.agent)
                .map_or(0, |&agent| process[agent].node_id);
            let numbers = [
                node.into(),
                launch.queue.into(),
                launch.graph,
                launch.dispatches_before(u64::MAX),
            ];
            let launched = (call.tid, call.correlation, call.span);
            return emit(
                process,
                (Domain::HipGraph, HIP_GRAPH.operations[1], HIP_GRAPH.fields),
                launched,
                &numbers,
                sink,
            );
        }
        Ok(())
    }

    /// Gives the sink the record or the wait that a barrier was for, if it was for one.
    pub fn barrier(
        &mut self,
        process: &mut Process,
        node: u32,
        barrier: &Dispatch,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let id = barrier.origin.correlation;
        let Some(call) = self.awaited.remove(&id) else {
            return Ok(());
        };
        let queue = u64::from(barrier.queue);
        let source = match call.is_wait {
            true => self.sources.get(&call.event).copied().unwrap_or(0),
            false => *self.sources.entry(call.event).insert_entry(queue).get(),
        };
        let numbers = [
            node.into(),
            queue,
            barrier.origin.stream.into(),
            call.event,
            source,
        ];
        let name = HIP_EVENT.operations[1 + usize::from(call.is_wait)];
        let span = Span {
            start_ns: barrier.start_ns,
            end_ns: barrier.end_ns,
        };
        emit(
            process,
            (Domain::HipEvent, name, HIP_EVENT.fields),
            (call.tid, CorrelationId(id), span),
            &numbers,
            sink,
        )
    }

    /// The arguments of work that a graph launched. Its kernels are numbered from 0 as they were
    /// submitted, and its copies after them.
    #[inline]
    pub fn node(
        &mut self,
        process: &mut Process,
        correlation: u64,
        dispatch: Option<u64>,
    ) -> Option<ArgumentsIndex> {
        let launch = self.launches.get_mut(&correlation)?;
        let node = dispatch
            .map(|id| launch.dispatches_before(id))
            .unwrap_or_else(|| {
                launch.copies += 1;
                launch.dispatches_before(u64::MAX) + launch.copies - 1
            });
        Some(
            *self
                .nodes
                .entry([launch.graph, node])
                .or_insert_with_key(|numbers| {
                    let members = GRAPH_NODE
                        .map(str::to_owned)
                        .into_iter()
                        .zip(numbers.map(Into::into));
                    process.argument_sets.push(members.collect());
                    ArgumentsIndex(process.argument_sets.len() as u32 - 1)
                }),
        )
    }
}

/// Gives the sink a record of what a GPU or the driver did, with these fields.
pub fn emit(
    process: &mut Process,
    (domain, name, fields): (Domain, &str, &[&str]),
    (tid, correlation, span): (u32, CorrelationId, Span),
    numbers: &[u64],
    sink: &mut dyn Sink,
) -> Result<()> {
    let known = process
        .functions
        .iter()
        .rposition(|function| function.name == name);
    let position = known.unwrap_or_else(|| {
        let parameters = Activity::parameters_of(fields);
        process.functions.push(Function {
            domain,
            name: name.to_owned(),
            parameters,
        });
        process.functions.len() - 1
    });
    let arguments = Vec::from_iter(numbers.iter().copied().map(Value::Unsigned));
    let call = Call {
        function: FunctionIndex(position as u32),
        tid,
        correlation,
        span,
        arguments: &arguments,
        ..Call::default()
    };
    sink.event(process, &Event::Call(call))
}
