//! Builds a process's tables as a reader meets their entries, and passes its events on.

use std::fmt::Display;
use std::path::Path;

use foldhash::HashMap;
use rocprof_events::{
    Agent, AgentIndex, AgentKind, Allocation, AllocationKind, ArgumentsIndex, Call, Category,
    CopyDirection, CorrelationId, Counter, CounterIndex, CounterValue, Dispatch, Domain, Event,
    Function, FunctionIndex, Kernel, KernelIndex, Marker, MarkerKind, MemoryCopy, Notice,
    Parameter, Process, Registers, Result, Sink, Span, Value,
};
use rocprof_text::{demangle, mask_secrets, strip_descriptor_suffix};
use serde::Deserialize;

use super::cells::Invalid;
use super::located;
use crate::activity::{Activity, graph_node_json};
use crate::facts::{self, Fact};
use crate::{Named, agent};

/// One pass over all inputs.
pub(super) struct Session<'a> {
    pub sink: &'a mut dyn Sink,
    pub warnings: Vec<String>,
    /// Without a kernel trace, the timed rows of counter files stand in for one. Beside one they
    /// must not, being further runs of the same kernels.
    pub has_kernel_trace: bool,
    /// For processes whose files do not say which counter pass they are of.
    pub pass: Option<u32>,
}

impl<'a> Session<'a> {
    pub fn new(sink: &'a mut dyn Sink, has_kernel_trace: bool) -> Self {
        Self {
            sink,
            warnings: Vec::new(),
            has_kernel_trace,
            pass: None,
        }
    }
}

/// What a call and a marker have in common.
#[derive(Clone, Copy, Default)]
pub(super) struct Region {
    pub tid: u32,
    pub correlation: CorrelationId,
    pub parent: CorrelationId,
    pub span: Span,
    pub unfinished: bool,
}

impl Region {
    pub fn call<'a>(self, function: FunctionIndex) -> Call<'a> {
        let Self {
            tid,
            correlation,
            parent,
            span,
            unfinished,
        } = self;
        Call {
            function,
            tid,
            correlation,
            parent,
            span,
            unfinished,
            ..Call::default()
        }
    }

    /// A marker of no known kind is a mark if it takes no time.
    pub fn marker(self, kind: Option<MarkerKind>, text: &str) -> Event<'_> {
        let Self {
            tid,
            correlation,
            parent,
            span,
            unfinished,
        } = self;
        let is_point = span.start_ns == span.end_ns;
        let kind = kind.unwrap_or(if is_point {
            MarkerKind::Mark
        } else {
            MarkerKind::ThreadRange
        });
        Event::Marker(Marker {
            kind,
            text,
            tid,
            correlation,
            parent,
            span,
            unfinished,
            ..Marker::default()
        })
    }
}

/// The id and register counts that tell kernels of one name apart.
type KernelVariant = (u64, Option<[u32; 3]>);

/// One process on its way in. Set who it is before its first event.
#[derive(Default)]
pub(super) struct Import {
    pub process: Process,
    /// How many have been numbered, where the file gives them no ids.
    pub dispatches: u64,
    /// From the first start to the last end so far.
    seen: Option<Span>,
    nodes: HashMap<u32, AgentIndex>,
    kind_counts: [u32; 2],
    kernels: HashMap<String, HashMap<KernelVariant, KernelIndex>>,
    functions: HashMap<String, Vec<FunctionIndex>>,
    counters: HashMap<String, CounterIndex>,
    /// By their JSON text.
    argument_sets: HashMap<Box<str>, ArgumentsIndex>,
    /// The owner and size of each block of memory not yet freed.
    blocks: HashMap<u64, (Option<AgentIndex>, u64)>,
}

impl Import {
    fn begin(&mut self, session: &mut Session<'_>) -> Result<()> {
        self.process.pass = self.process.pass.or(session.pass);
        self.process.command = mask_secrets(&self.process.command);
        session.sink.begin(&self.process)
    }

    #[inline]
    pub fn emit(&mut self, session: &mut Session<'_>, event: Event<'_>) -> Result<()> {
        let span = event.span();
        if self.seen.is_none() {
            self.begin(session)?;
        }
        let seen = self.seen.get_or_insert(span);
        seen.start_ns = seen.start_ns.min(span.start_ns);
        seen.end_ns = seen.end_ns.max(span.end_ns);
        session.sink.event(&self.process, &event)
    }

    /// `numbers` are the fields of the domain's [`Activity`].
    pub fn emit_activity(
        &mut self,
        session: &mut Session<'_>,
        (domain, name): (Domain, &str),
        region: Region,
        numbers: &[u64],
    ) -> Result<()> {
        let parameters = Activity::of(domain.into()).map(Activity::parameters);
        let function = self.function(domain, name, &parameters.unwrap_or_default());
        let arguments = Vec::from_iter(numbers.iter().copied().map(Value::Unsigned));
        self.emit(
            session,
            Event::Call(Call {
                arguments: &arguments,
                ..region.call(function)
            }),
        )
    }

    /// Gives a dispatch or a copy the graph and the node that AMD's files have beside it. Graph 0 is none.
    #[inline]
    pub fn place_in_graph(&mut self, event: &mut Event<'_>, node: [u64; 2]) {
        if let Event::Dispatch(Dispatch { arguments, .. })
        | Event::Copy(MemoryCopy { arguments, .. }) = event
            && node[0] != 0
            && arguments.is_none()
        {
            *arguments = self.argument_set(&graph_node_json(node)).ok();
        }
    }

    pub fn end(mut self, session: &mut Session<'_>) -> Result<()> {
        match self.seen {
            None => self.begin(session)?,
            Some(seen) if self.process.span == Span::default() => self.process.span = seen,
            Some(_) => {}
        }
        session.sink.end(&self.process)
    }

    pub fn has_begun(&self) -> bool {
        self.seen.is_some()
    }

    /// Takes in what [`facts::description`] wrote.
    pub fn describe(&mut self, json: &[u8]) -> std::result::Result<(), Invalid> {
        #[derive(Deserialize)]
        struct Description {
            facts: Vec<Fact>,
            agents: Vec<serde_json::Value>,
        }
        let description: Description = serde_json::from_slice(json)
            .map_err(|cause| Invalid(format!("the description of a process: {cause}")))?;
        for json in &description.agents {
            self.add_agent(agent::from_json(json));
        }
        facts::apply(&description.facts, &mut self.process)
            .map_err(|cause| Invalid(cause.to_string()))
    }

    /// Notes, for the user and for every later reader, that a file stops short.
    pub fn cut_short(&mut self, session: &mut Session<'_>, path: &Path, place: impl Display) {
        let cause = format!("the file breaks off at {place}; what comes before was read");
        session.warnings.push(located(path, cause));
        self.process.notices.push(Notice {
            name: "input_cut_short".to_owned(),
            count: 1,
            meaning: "input file broke off, so records are missing".to_owned(),
        });
    }

    /// An agent with a node number that is taken is that agent again.
    pub fn add_agent(&mut self, agent: Agent) -> AgentIndex {
        *self.nodes.entry(agent.node_id).or_insert_with(|| {
            self.kind_counts[agent.kind.position()] += 1;
            self.process.agents.push(agent);
            AgentIndex(self.process.agents.len() as u32 - 1)
        })
    }

    /// The agent with this node number. One that no table described is taken to be of `kind`.
    pub fn node(&mut self, node_id: u32, kind: AgentKind) -> AgentIndex {
        if let Some(&known) = self.nodes.get(&node_id) {
            return known;
        }
        let kind_index = self
            .process
            .agents
            .iter()
            .filter(|a| a.kind == kind)
            .count() as u32;
        self.add_agent(Agent {
            kind,
            node_id,
            logical_node_id: node_id,
            kind_index,
            ..Agent::default()
        })
    }

    /// The agent that is the `kind_index`th of its kind.
    pub fn of_kind(&mut self, kind: AgentKind, kind_index: u32) -> AgentIndex {
        let mut agents = self.process.agents.iter();
        if let Some(at) = agents.position(|a| (a.kind, a.kind_index) == (kind, kind_index)) {
            return AgentIndex(at as u32);
        }
        // The driver numbers CPUs first.
        let wanted = kind_index.saturating_add(u32::from(kind == AgentKind::Gpu));
        let mut free = (wanted..u32::MAX)
            .chain(0..)
            .filter(|id| !self.nodes.contains_key(id));
        let node_id = free.next().unwrap_or(wanted);
        self.add_agent(Agent {
            kind,
            node_id,
            logical_node_id: node_id,
            kind_index,
            ..Agent::default()
        })
    }

    /// The source and destination of a copy of which only the GPU is known.
    pub fn copy_ends(&mut self, direction: CopyDirection, gpu: AgentIndex) -> [AgentIndex; 2] {
        ends_of(direction).map(|kind| match kind {
            AgentKind::Cpu => self.of_kind(kind, 0),
            AgentKind::Gpu => gpu,
        })
    }

    /// Gives a free the owner and size of its allocation, which AMD's files leave out.
    pub fn paired(&mut self, mut block: Allocation) -> Allocation {
        if matches!(
            block.kind,
            AllocationKind::Allocate | AllocationKind::VirtualAllocate
        ) {
            self.blocks
                .insert(block.address, (block.agent, block.bytes));
        } else if let Some(taken) = self
            .blocks
            .remove(&block.address)
            .filter(|_| block.bytes == 0)
        {
            (block.agent, block.bytes) = taken;
        }
        block
    }

    /// The set of arguments that a JSON object holds. It is parsed only the first time.
    pub fn argument_set(&mut self, json: &str) -> serde_json::Result<ArgumentsIndex> {
        if let Some(&known) = self.argument_sets.get(json) {
            return Ok(known);
        }
        let index = ArgumentsIndex(self.process.argument_sets.len() as u32);
        self.process.argument_sets.push(serde_json::from_str(json)?);
        self.argument_sets.insert(json.into(), index);
        Ok(index)
    }

    pub fn add_kernel(&mut self, mut kernel: Kernel) -> KernelIndex {
        if kernel.category == Category::Kernel {
            kernel.category = kernel.category_by_name();
        }
        self.process.kernels.push(kernel);
        KernelIndex(self.process.kernels.len() as u32 - 1)
    }

    /// A kernel known by what its dispatches say. The name may be mangled or end in `.kd`.
    pub fn kernel(&mut self, id: u64, name: &str, registers: Option<[u32; 3]>) -> KernelIndex {
        let known = self
            .kernels
            .get(name)
            .and_then(|all| all.get(&(id, registers)));
        if let Some(&known) = known {
            return known;
        }
        let bare = strip_descriptor_suffix(name);
        let index = self.add_kernel(Kernel {
            id,
            name: demangle(name),
            symbol: if bare.starts_with("_Z") {
                format!("{bare}.kd")
            } else {
                String::new()
            },
            registers: registers.map(|[vgpr, accum_vgpr, sgpr]| Registers {
                vgpr,
                accum_vgpr,
                sgpr,
            }),
            ..Kernel::default()
        });
        let all = self.kernels.entry(name.to_owned()).or_default();
        *all.entry((id, registers)).or_insert(index)
    }

    /// The kernel under the name of the range that it was launched in.
    pub fn renamed(&mut self, kernel: KernelIndex, name: &str) -> KernelIndex {
        let id = self.process[kernel].id;
        if let Some(&known) = self.kernels.get(name).and_then(|all| all.get(&(id, None))) {
            return known;
        }
        let index = self.add_kernel(Kernel {
            name: name.to_owned(),
            ..self.process[kernel].clone()
        });
        let all = self.kernels.entry(name.to_owned()).or_default();
        *all.entry((id, None)).or_insert(index)
    }

    /// The function with these parameters, or with any if none are given.
    pub fn function(
        &mut self,
        domain: Domain,
        name: &str,
        parameters: &[Parameter],
    ) -> FunctionIndex {
        let fits = |&&index: &&FunctionIndex| {
            let known = &self.process[index];
            let names = known.parameters.iter().map(|parameter| &parameter.name);
            let given = parameters.iter().map(|parameter| &parameter.name);
            known.domain == domain && (parameters.is_empty() || names.eq(given))
        };
        if let Some(&known) = self
            .functions
            .get(name)
            .and_then(|all| all.iter().find(fits))
        {
            return known;
        }
        let index = FunctionIndex(self.process.functions.len() as u32);
        self.functions
            .entry(name.to_owned())
            .or_default()
            .push(index);
        let (name, parameters) = (name.to_owned(), parameters.to_vec());
        self.process.functions.push(Function {
            domain,
            name,
            parameters,
        });
        index
    }

    pub fn add_counter(&mut self, counter: Counter) -> CounterIndex {
        *self
            .counters
            .entry(counter.name.clone())
            .or_insert_with(|| {
                self.process.counters.push(counter);
                CounterIndex(self.process.counters.len() as u32 - 1)
            })
    }

    pub fn counter(&mut self, name: &str) -> CounterIndex {
        let known = self.counters.get(name).copied();
        known.unwrap_or_else(|| {
            self.add_counter(Counter {
                name: name.to_owned(),
                ..Counter::default()
            })
        })
    }
}

/// The kinds of a copy's source and destination.
pub(super) fn ends_of(direction: CopyDirection) -> [AgentKind; 2] {
    let at = direction.position();
    [AgentKind::ALL[at / 2], AgentKind::ALL[at % 2]]
}

/// Files list a counter once for each hardware instance. Its value is their sum.
pub(super) fn sum_instances(values: &mut Vec<CounterValue>) {
    values.sort_by_key(|reading| reading.counter);
    values.dedup_by(|next, sum| {
        if next.counter == sum.counter {
            sum.value = sum.value.zip(next.value).map(|(a, b)| a + b);
        }
        next.counter == sum.counter
    });
}

/// A size of which only the product is known, in one axis where it fits.
pub fn axes(product: u64) -> [u32; 3] {
    if let Ok(x) = u32::try_from(product) {
        return [x, 1, 1];
    }
    let least = product.div_ceil(u32::MAX.into());
    let y = (least..least + 1024)
        .find(|&y| product.is_multiple_of(y))
        .unwrap_or(least);
    [product / y, y, 1].map(|axis| axis.try_into().unwrap_or(u32::MAX))
}

pub(super) fn address(text: &str) -> Option<u64> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
