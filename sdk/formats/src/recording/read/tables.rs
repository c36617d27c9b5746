//! Builds a process and its tables from its header and definitions.

use std::collections::HashMap;

use rocprof_abi::descriptor::Resources;
use rocprof_events::{
    AgentIndex, ClockReading, CodeObject, Domain, Ending, Function, FunctionIndex,
};
use rocprof_events::{Gauge, GaugeIndex, StackIndex};
use rocprof_events::{Kernel, KernelIndex, Parameter, Process, Registers, Span};
use rocprof_protocol::live::definition::{Definition, Shape, domain, kind};
use rocprof_protocol::live::layout::header;
use rocprof_text::demangle_host;

use super::agents;
use super::chunks::Chunks;
use super::index::{Index, number, text, texts};
use crate::recording::{KernelNames, Manifest, Rank};

/// More rows than the table of functions will ever have.
const FUNCTION_LIMIT: u64 = 1 << 22;

/// From the numbers in records to the entries of the process's tables.
#[derive(Default)]
pub struct Tables {
    pub agents: HashMap<u32, AgentIndex>,
    /// By number and by the label that renames the kernel, or 0.
    pub kernels: HashMap<(u32, u64), KernelIndex>,
    pub functions: Vec<Option<Signature>>,
    pub stacks: foldhash::HashMap<u32, StackIndex>,
    pub gauges: HashMap<u32, GaugeIndex>,
}

#[derive(Clone)]
pub struct Signature {
    pub index: FunctionIndex,
    pub result: Shape,
    pub parameters: Vec<Shape>,
}

pub fn build(
    manifest: &Manifest,
    chunks: &Chunks,
    index: &Index,
    names: KernelNames,
) -> (Process, Tables) {
    let (mut process, mut tables) = (identity(manifest, chunks, index), Tables::default());
    (process.agents, tables.agents) = agents::build(&manifest.nodes, index);
    for definition in index.definitions_of(kind::CODE_OBJECT) {
        let agent = tables.agents.get(&(number(definition, 0) as u32));
        process.code_objects.extend(agent.map(|&agent| CodeObject {
            id: definition.id,
            agent,
            uri: text(definition, 0),
            load_base: number(definition, 1),
            load_size: number(definition, 2),
            load_delta: number(definition, 3) as i64,
            pieces: Vec::new(),
        }));
    }
    // Each GPU has its own copy of every kernel.
    let mut shown = HashMap::new();
    for definition in index.definitions_of(kind::KERNEL) {
        let agent = tables.agents.get(&(number(definition, 0) as u32));
        let mut kernel = kernel(definition, agent.map_or("", |&agent| &process[agent].name));
        let name = shown
            .entry(kernel.symbol.clone())
            .or_insert_with(|| names.show(&kernel.symbol));
        kernel.name.clone_from(name);
        kernel.category = kernel.category_by_name();
        tables.kernels.insert(
            (definition.id as u32, 0),
            KernelIndex(process.kernels.len() as u32),
        );
        process.kernels.push(kernel);
    }
    for definition in index
        .definitions_of(kind::FUNCTION)
        .filter(|row| row.id < FUNCTION_LIMIT)
    {
        tables.functions.resize(definition.id as usize, None);
        tables
            .functions
            .push(add_function(&mut process, definition));
    }
    for (definition, at) in index.definitions_of(kind::GAUGE).zip(0..) {
        tables.gauges.insert(definition.id as u32, GaugeIndex(at));
        let (name, unit) = (text(definition, 0), text(definition, 1));
        process.gauges.push(Gauge { name, unit });
    }
    (process, tables)
}

fn identity(manifest: &Manifest, chunks: &Chunks, index: &Index) -> Process {
    let field = |at: usize| chunks.header[at];
    let last_seen = [
        header::START_NS,
        header::WAITED_NS,
        header::EXIT_NS,
        header::LEFT_RUNNING_NS,
    ];
    // We notice a little late that a process has gone, so that time serves only for want of an exit.
    let gone_ns = match field(header::EXIT_NS) | field(header::LEFT_RUNNING_NS) {
        0 if chunks.is_running => rocprof_protocol::live::boottime_ns(),
        0 => field(header::GONE_NS),
        _ => 0,
    };
    let mut process = Process {
        pid: field(header::PID) as u32,
        parent_pid: field(header::PARENT_PID) as u32,
        host: manifest.host.clone(),
        run: manifest.run.clone(),
        pass: manifest.pass,
        span: Span {
            start_ns: field(header::START_NS),
            end_ns: last_seen
                .map(field)
                .into_iter()
                .fold(index.latest_ns.max(gone_ns), u64::max),
        },
        ending: match field(header::SIGNAL) {
            0 if field(header::EXIT_NS) != 0 => Ending::Exited,
            0 if chunks.is_running || field(header::LEFT_RUNNING_NS) != 0 => Ending::StillRunning,
            0 if chunks.is_only_sampled => Ending::Unknown,
            0 => Ending::Abrupt,
            signal => Ending::Signal(signal as i32),
        },
        ..Process::default()
    };
    if let Some(definition) = index.definitions_of(kind::PROCESS).next() {
        process.host = text(definition, 0);
        process.command = texts(definition).skip(1).collect();
        process.clock = Some(ClockReading {
            boottime_ns: number(definition, 0),
            realtime_ns: number(definition, 1),
        });
    }
    for variable in index.definitions_of(kind::ENVIRONMENT).flat_map(texts) {
        let pair = variable.split_once('=');
        process
            .environment
            .extend(pair.map(|(name, value)| (name.to_owned(), value.to_owned())));
    }
    let rank = Rank::from_variables(|name| process.environment.get(name).cloned());
    process.rank = rank.map(|rank| rank.number);
    let names = index.definitions_of(kind::THREAD_NAME);
    process.thread_names = names.map(|name| (name.id as u32, text(name, 0))).collect();
    process
}

fn kernel(definition: &Definition, target: &str) -> Kernel {
    let small = |at| number(definition, at) as u32;
    let resources = (definition.numbers.len() >= 10).then(|| Resources {
        rsrc1: small(7),
        rsrc3: small(8),
        code_properties: small(9),
    });
    let allocation = resources.and_then(|resources| resources.allocation(target));
    Kernel {
        id: definition.id,
        symbol: text(definition, 0),
        code_object: number(definition, 1),
        address: number(definition, 2),
        kernarg_bytes: small(3),
        kernarg_alignment: small(4),
        static_lds_bytes: small(5),
        static_scratch_bytes: small(6),
        registers: allocation.map(|allocation| Registers {
            vgpr: allocation.vgpr,
            accum_vgpr: allocation.accum_vgpr,
            sgpr: allocation.sgpr,
        }),
        ..Kernel::default()
    }
}

fn add_function(process: &mut Process, definition: &Definition) -> Option<Signature> {
    let (&[domain, result], parameters) = definition.numbers.split_first_chunk()?;
    let domain = match domain {
        domain::HIP_RUNTIME => Domain::HipRuntime,
        domain::HIP_COMPILER => Domain::HipCompiler,
        domain::HSA_CORE => Domain::HsaCore,
        domain::HSA_AMD => Domain::HsaAmd,
        domain::HSA_IMAGE => Domain::HsaImage,
        domain::HSA_FINALIZER => Domain::HsaFinalizer,
        domain::RCCL => Domain::Rccl,
        domain::MARKER_CONTROL => Domain::MarkerControl,
        domain::MARKER_NAME => Domain::MarkerName,
        domain::USER_FUNCTION => Domain::UserFunction,
        domain::MPI => Domain::Mpi,
        domain::OPENMP => Domain::OpenMp,
        domain::PTHREAD => Domain::Pthread,
        domain::PYTHON => Domain::Python,
        domain::OPENCL => Domain::OpenCl,
        domain::ROCDECODE => Domain::RocDecode,
        domain::ROCJPEG => Domain::RocJpeg,
        _ => return None,
    };
    let signature = Signature {
        index: FunctionIndex(process.functions.len() as u32),
        result: Shape::from_number(result)?,
        parameters: parameters
            .iter()
            .map(|&shape| Shape::from_number(shape))
            .collect::<Option<_>>()?,
    };
    let mut texts = texts(definition);
    let mut next = || texts.next().unwrap_or_default();
    let name = match domain {
        Domain::UserFunction => demangle_host(&next()),
        _ => next(),
    };
    let parameters = parameters.iter().map(|_| Parameter {
        name: next(),
        type_name: next(),
    });
    process.functions.push(Function {
        domain,
        name,
        parameters: parameters.collect(),
    });
    Some(signature)
}
