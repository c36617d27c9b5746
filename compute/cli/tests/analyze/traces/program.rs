//! A model of a host thread that drives an MI300X, which writes the trace it would leave.
//! Times are microseconds.

use std::collections::HashMap;

use rocprof_events::*;
use rocprof_formats::{ExportOptions, Exporter, Format};
use tempfile::TempDir;

const BOOT_NS: u64 = 5_000_000_000;
/// A call takes this long, and its work starts as long after it at the earliest.
pub const CALL: u64 = 2;
pub const COLLECTIVE: &str = "ncclDevKernel_Generic(ncclDevComm*)";
const HOST: AgentIndex = AgentIndex(0);

pub struct Program {
    pub process: Process,
    pub events: Vec<Event<'static>>,
    pub now: u64,
    pub tid: u32,
    pub stream: u64,
    /// 1 or 2.
    pub gpu: u32,
    /// The resources of the next launches.
    pub launch: Dispatch,
    pub vgprs: u32,
    /// When each stream will be empty.
    drained: HashMap<u64, u64>,
    dispatches: u64,
}

pub fn span(start: u64, end: u64) -> Span {
    Span {
        start_ns: BOOT_NS + start * 1000,
        end_ns: BOOT_NS + end * 1000,
    }
}

fn agent(node_id: u32) -> Agent {
    let gpu = Agent {
        node_id,
        logical_node_id: node_id,
        kind_index: node_id.saturating_sub(1),
        name: "gfx942".into(),
        product_name: "AMD Instinct MI300X".into(),
        properties: [("simd_count".into(), 1216), ("simd_per_cu".into(), 4)].into(),
        ..Agent::default()
    };
    let cpu = || Agent {
        kind: AgentKind::Cpu,
        ..Agent::default()
    };
    if node_id == 0 { cpu() } else { gpu }
}

impl Program {
    pub fn new() -> Self {
        Self {
            process: Process {
                pid: 100,
                host: "node".into(),
                agents: [0, 1, 2].map(agent).into(),
                ..Process::default()
            },
            events: Vec::new(),
            now: 0,
            tid: 100,
            stream: 1,
            gpu: 1,
            launch: Dispatch {
                grid: [1 << 22, 1, 1],
                workgroup: [256, 1, 1],
                ..Dispatch::default()
            },
            vgprs: 32,
            drained: HashMap::new(),
            dispatches: 0,
        }
    }

    /// On a host of its own.
    pub fn of_rank(rank: u32) -> Self {
        let mut program = Self::new();
        program.process.rank = Some(rank);
        program.process.pid += rank;
        program.process.host = format!("node{rank}");
        program
    }

    pub fn repeat(mut self, times: usize, step: impl Fn(&mut Self) -> &mut Self) -> Self {
        for _ in 0..times {
            step(&mut self);
        }
        self
    }

    pub fn think(&mut self, time: u64) -> &mut Self {
        self.now += time;
        self
    }

    pub fn on(&mut self, stream: u64) -> &mut Self {
        self.stream = stream;
        self
    }

    fn origin(&self) -> Origin {
        Origin {
            tid: self.tid,
            correlation: CorrelationId(self.events.len() as u64 + 1),
            stream: StreamId(self.stream),
        }
    }

    pub fn call(&mut self, name: &str, time: u64) -> &mut Self {
        let function = Function {
            domain: if name.starts_with("hsa") {
                Domain::HsaAmd
            } else {
                Domain::HipRuntime
            },
            name: name.into(),
            parameters: Vec::new(),
        };
        self.events.push(Event::Call(Call {
            function: FunctionIndex(position(&mut self.process.functions, |_| function.clone())),
            tid: self.tid,
            correlation: self.origin().correlation,
            span: span(self.now, self.now + time),
            ..Call::default()
        }));
        self.think(time)
    }

    /// When work that is asked for now starts and ends.
    fn enqueue(&mut self, time: u64) -> (u64, u64) {
        let drained = self.drained.entry(self.stream).or_default();
        let start = (self.now + 2 * CALL).max(*drained);
        *drained = start + time;
        (start, start + time)
    }

    pub fn kernel(&mut self, name: &str, time: u64) -> &mut Self {
        let (origin, (start, end)) = (self.origin(), self.enqueue(time));
        let kernel = position(&mut self.process.kernels, |at| Kernel {
            id: u64::from(at) + 1,
            name: name.into(),
            registers: Some(Registers {
                vgpr: self.vgprs,
                accum_vgpr: 0,
                sgpr: 32,
            }),
            ..Kernel::default()
        });
        self.dispatches += 1;
        self.call("hipLaunchKernel", CALL);
        self.events.push(Event::Dispatch(Dispatch {
            id: DispatchId(self.dispatches),
            kernel: KernelIndex(kernel),
            agent: AgentIndex(self.gpu),
            queue: QueueId(self.stream),
            origin,
            span: span(start, end),
            ..self.launch
        }));
        self
    }

    /// To the GPU. If it `blocks`, the call returns only once the copy is done.
    pub fn copy(&mut self, function: &str, bytes: u64, time: u64, blocks: bool) -> &mut Self {
        let (origin, (start, end)) = (self.origin(), self.enqueue(time));
        self.call(function, if blocks { end + CALL - self.now } else { CALL });
        self.events.push(Event::Copy(MemoryCopy {
            source_agent: HOST,
            destination_agent: AgentIndex(self.gpu),
            bytes: Some(bytes),
            origin,
            span: span(start, end),
            ..MemoryCopy::default()
        }));
        self
    }

    pub fn synchronise(&mut self) -> &mut Self {
        let end = self.drained.values().fold(self.now, |a, &b| a.max(b));
        self.call("hipDeviceSynchronize", end + 5 - self.now)
    }

    pub fn wait_for(&mut self, other: u64) -> &mut Self {
        let ready = self.drained[&other];
        self.drained
            .entry(self.stream)
            .and_modify(|own| *own = ready.max(*own))
            .or_insert(ready);
        self.call("hipStreamWaitEvent", CALL)
    }

    pub fn memory(&mut self, kind: AllocationKind, address: u64, bytes: u64) -> &mut Self {
        self.events.push(Event::Allocation(Allocation {
            kind,
            agent: Some(AgentIndex(self.gpu)),
            address,
            bytes,
            origin: self.origin(),
            span: span(self.now, self.now + 1),
        }));
        self.think(1)
    }

    pub fn range(
        &mut self,
        text: &'static str,
        body: impl Fn(&mut Self) -> &mut Self,
    ) -> &mut Self {
        self.range_of(MarkerKind::ThreadRange, text, body)
    }

    pub fn range_of(
        &mut self,
        kind: MarkerKind,
        text: &'static str,
        body: impl Fn(&mut Self) -> &mut Self,
    ) -> &mut Self {
        let (start, at) = (self.now, self.events.len());
        self.events.push(Event::Marker(Marker {
            kind,
            text,
            tid: self.tid,
            correlation: self.origin().correlation,
            ..Marker::default()
        }));
        body(self);
        *self.events[at].span_mut() = span(start, self.now);
        self
    }

    pub fn dispatches(&mut self) -> impl Iterator<Item = &mut Dispatch> {
        self.events.iter_mut().filter_map(|event| match event {
            Event::Dispatch(dispatch) => Some(dispatch),
            _ => None,
        })
    }

    pub fn without_calls(mut self) -> Self {
        self.events.retain(|event| !matches!(event, Event::Call(_)));
        self
    }

    pub fn save(&self) -> TempDir {
        save(std::slice::from_ref(self), Format::Json)
    }
}

/// Where an entry is in a table, to which it is added if need be.
fn position<T: PartialEq>(table: &mut Vec<T>, entry: impl Fn(u32) -> T) -> u32 {
    let found = (0..)
        .zip(table.iter())
        .find(|(at, known)| **known == entry(*at));
    found.map(|(at, _)| at).unwrap_or_else(|| {
        table.push(entry(table.len() as u32));
        table.len() as u32 - 1
    })
}

pub fn save(programs: &[Program], format: Format) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().to_owned();
    let options = ExportOptions {
        formats: vec![format],
        ..ExportOptions::default()
    };
    let prefix = Box::new(move |process: &Process| root.join(process.pid.to_string()));
    let mut exporter = Exporter::new(options, folder.path().join("all"), prefix).unwrap();
    for Program {
        process, events, ..
    } in programs
    {
        let mut events = events.clone();
        events.sort_by_key(|event| (event.span().start_ns, u64::MAX - event.span().end_ns));
        exporter.begin(process).unwrap();
        for event in &events {
            exporter.event(process, event).unwrap();
        }
        exporter.end(process).unwrap();
    }
    exporter.finish().unwrap();
    folder
}
