//! The JSON of each event, written straight to a buffer.

use foldhash::HashMap;
use rocprof_events::{
    AgentIndex, Call, CorrelationId, Counters, Dispatch, Domain, Event, FunctionIndex, Marker,
    PcSample, Process, Span, Value, Wave,
};

use crate::activity::{self, Activity};
use crate::write::cells;
use crate::write::symbols::{Ids, Instructions};
use crate::{Named, agent, names};

/// Appends each part as it stands. Users' text goes in as [`Quoted`].
macro_rules! put {
    ($buffer:expr, $($part:expr),+) => {{ $(Part::put($part, $buffer);)+ }};
}

trait Part {
    fn put(self, buffer: &mut Vec<u8>);
}

macro_rules! parts {
    ($($type:ty => |$value:pat_param, $buffer:ident| $body:expr;)+) => {$(
        impl Part for $type {
            #[inline]
            fn put(self, $buffer: &mut Vec<u8>) {
                let $value = self;
                $body
            }
        }
    )+};
}

struct Quoted<'a>(&'a str);
struct Handle(u64);

parts! {
    &str => |text, buffer| buffer.extend_from_slice(text.as_bytes());
    u64 => |number, buffer| itoa::Buffer::new().format(number).put(buffer);
    u32 => |number, buffer| u64::from(number).put(buffer);
    usize => |number, buffer| (number as u64).put(buffer);
    // Writing to memory cannot fail.
    Quoted<'_> => |Quoted(text), buffer| drop(serde_json::to_writer(buffer, text));
    Option<f64> => |value, buffer| drop(serde_json::to_writer(buffer, &value));
    Handle => |Handle(handle), buffer| put!(buffer, r#"{"handle":"#, handle, "}");
    AgentIndex => |index, buffer| Handle(agent::handle(index)).put(buffer);
    [u32; 3] => |[x, y, z], buffer| put!(buffer, r#"{"x":"#, x, r#","y":"#, y, r#","z":"#, z, "}");
    CorrelationId => |id, buffer| put!(buffer, r#"{"internal":"#, id.0, r#","external":0}"#);
    Span => |span, buffer| {
        put!(buffer, r#","start_timestamp":"#, span.start_ns, r#","end_timestamp":"#, span.end_ns)
    };
}

/// What the numbers in the records of one process stand for.
#[derive(Default)]
pub(super) struct Tables {
    pub kernel_ids: Ids,
    /// The position of each function among those of its domain.
    operations: Vec<usize>,
    domain_sizes: HashMap<Domain, usize>,
    pub instructions: Instructions,
}

impl Tables {
    pub fn write(&mut self, b: &mut Vec<u8>, process: &Process, event: &Event<'_>) {
        let kind = names::kind_number(names::kind_of(process, event));
        let head = |b: &mut Vec<u8>, size: usize, operation: usize, tid: u32| {
            put!(
                b,
                r#"{"size":"#,
                size,
                r#","kind":"#,
                kind,
                r#","operation":"#,
                operation
            );
            put!(
                b,
                r#","thread_id":"#,
                tid,
                event.span(),
                r#","correlation_id":"#
            );
        };
        match event {
            Event::Call(call) => {
                let activity = Activity::of_call(process, call);
                let mut numbered = activity.iter().flat_map(|activity| activity.operations);
                let operation = numbered.position(|&name| name == process[call.function].name);
                head(
                    b,
                    64,
                    operation.unwrap_or_else(|| self.operation(process, call.function)),
                    call.tid,
                );
                nested_call(b, call.correlation, call.parent, call.unfinished);
                if let Some(activity) = activity {
                    fields(b, process, call, activity);
                }
                arguments(b, process, call);
            }
            Event::Marker(marker) => {
                head(b, 64, marker.kind.position(), marker.tid);
                nested_call(b, marker.correlation, marker.parent, marker.unfinished);
                put!(b, r#","message":"#, Quoted(marker.text));
            }
            Event::Dispatch(dispatch) => {
                head(b, 184, 2, dispatch.origin.tid);
                dispatch.origin.correlation.put(b);
                self.dispatch_info(b, process, dispatch);
                put!(b, r#","stream_id":"#, Handle(dispatch.origin.stream.0));
            }
            Event::Copy(copy) => {
                head(b, 96, copy.direction.position() + 1, copy.origin.tid);
                put!(
                    b,
                    copy.origin.correlation,
                    r#","bytes":"#,
                    copy.bytes.unwrap_or(0)
                );
                put!(b, r#","dst_agent_id":"#, copy.destination_agent);
                put!(b, r#","src_agent_id":"#, copy.source_agent);
                put!(b, r#","dst_address":"#, Handle(copy.destination_address));
                put!(b, r#","src_address":"#, Handle(copy.source_address));
                put!(b, r#","stream_id":"#, Handle(copy.origin.stream.0));
            }
            Event::Allocation(block) => {
                head(b, 88, block.kind.position() + 1, block.origin.tid);
                let agent = Handle(block.agent.map_or(0, agent::handle));
                put!(b, block.origin.correlation, r#","agent_id":"#, agent);
                put!(
                    b,
                    r#","address":"#,
                    Quoted(&format!("{:#018x}", block.address))
                );
                put!(b, r#","allocation_size":"#, block.bytes);
                put!(b, r#","stream_id":"#, Handle(block.origin.stream.0));
            }
            Event::Scratch(scratch) => {
                head(b, 96, scratch.kind.position() + 1, scratch.tid);
                put!(b, CorrelationId(0), r#","agent_id":"#, scratch.agent);
                put!(b, r#","queue_id":"#, Handle(scratch.queue.0));
                put!(
                    b,
                    r#","flags":"#,
                    scratch.flags,
                    r#","allocation_size":"#,
                    scratch.bytes
                );
            }
            Event::Counters(counters) => self.counters(b, process, counters),
            Event::PcSample(sample) => return self.sample(b, sample),
            Event::Edge(edge) => put!(b, r#"{"kind":0"#, edge.span),
            Event::Stack(_) | Event::Reading(_) => return,
        }
        if let Some([graph, node]) = activity::graph_node(process, event) {
            put!(
                b,
                r#","graph_exec_id":"#,
                graph,
                r#","graph_node_id":"#,
                node
            );
        }
        if let Some(extra) = cells::extra_json(process, event) {
            put!(b, r#","extra":"#, &*extra);
        }
        b.push(b'}');
    }

    fn operation(&mut self, process: &Process, function: FunctionIndex) -> usize {
        for fresh in &process.functions[self.operations.len()..] {
            let size = self.domain_sizes.entry(fresh.domain).or_default();
            self.operations.push(*size);
            *size += 1;
        }
        self.operations[function.0 as usize]
    }

    fn dispatch_info(&mut self, b: &mut Vec<u8>, process: &Process, dispatch: &Dispatch) {
        let kernel_id = self.kernel_ids.of_kernel(process, dispatch.kernel);
        put!(
            b,
            r#","dispatch_info":{"size":72,"agent_id":"#,
            dispatch.agent
        );
        put!(b, r#","queue_id":"#, Handle(dispatch.queue.0));
        put!(
            b,
            r#","kernel_id":"#,
            kernel_id,
            r#","dispatch_id":"#,
            dispatch.id.0
        );
        put!(b, r#","private_segment_size":"#, dispatch.scratch_bytes);
        put!(b, r#","group_segment_size":"#, dispatch.lds_bytes);
        put!(b, r#","workgroup_size":"#, dispatch.workgroup);
        put!(b, r#","grid_size":"#, dispatch.grid, "}");
    }

    fn counters(&mut self, b: &mut Vec<u8>, process: &Process, counters: &Counters<'_>) {
        let (dispatch, origin) = (&counters.dispatch, counters.dispatch.origin);
        put!(
            b,
            r#"{"thread_id":"#,
            origin.tid,
            r#","stream_id":"#,
            Handle(origin.stream.0)
        );
        put!(
            b,
            r#","dispatch_data":{"size":112,"correlation_id":"#,
            origin.correlation
        );
        dispatch.span.put(b);
        self.dispatch_info(b, process, dispatch);
        put!(b, r#"},"records":["#);
        for (at, reading) in counters.values.iter().enumerate() {
            let id = Handle(u64::from(reading.counter.0) + 1);
            put!(
                b,
                comma(at),
                r#"{"counter_id":"#,
                id,
                r#","value":"#,
                reading.value,
                "}"
            );
        }
        b.push(b']');
    }

    /// AMD's record has a member for every field, so it needs no `extra`.
    fn sample(&mut self, b: &mut Vec<u8>, sample: &PcSample<'_>) {
        let (index, _) = self.instructions.position(sample);
        put!(
            b,
            r#"{"inst_index":"#,
            index,
            r#","record":{"exec_mask":"#,
            sample.exec_mask
        );
        put!(b, r#","timestamp":"#, sample.span.start_ns);
        put!(b, r#","pc":{"code_object_id":"#, sample.code_object);
        put!(b, r#","code_object_offset":"#, sample.offset, "}");
        put!(
            b,
            r#","dispatch_id":"#,
            sample.dispatch.0,
            r#","corr_id":"#,
            sample.correlation
        );
        if let Some(wave) = sample.wave {
            wave_fields(b, wave);
        }
        if let Some(issue) = sample.issue {
            put!(
                b,
                r#","flags":{"has_mem_cnt":0},"wave_issued":"#,
                u32::from(issue.issued)
            );
            put!(b, r#","inst_type":"#, Quoted(issue.instruction_type));
            put!(b, r#","wave_cnt":"#, issue.wave_count);
            put!(
                b,
                r#","snapshot":{"stall_reason":"#,
                Quoted(issue.stall_reason)
            );
            sample
                .wave
                .into_iter()
                .for_each(|wave| pipes(b, wave.snapshot));
            b.push(b'}');
        }
        put!(b, "}}");
    }
}

fn wave_fields(b: &mut Vec<u8>, wave: Wave) {
    /// The name, first bit and width of each field of CDNA's `HW_ID`. AMD's eighth name ends in a blank.
    const FIELDS: [(&str, u32, u32); 10] = [
        ("wave_id", 0, 4),
        ("simd_id", 4, 2),
        ("pipe_id", 6, 2),
        ("cu_or_wgp_id", 8, 4),
        ("shader_array_id", 12, 1),
        ("shader_engine_id", 13, 3),
        ("vm_id", 20, 4),
        ("workgroup_id ", 16, 4),
        ("queue_id", 24, 3),
        ("microengine_id", 30, 2),
    ];
    put!(
        b,
        r#","wrkgrp_id":"#,
        wave.workgroup,
        r#","wave_in_grp":"#,
        u32::from(wave.in_workgroup)
    );
    put!(b, r#","hw_id":{"chiplet":"#, u32::from(wave.die));
    for (register, (name, first, width)) in wave
        .hardware_id
        .into_iter()
        .flat_map(|id| FIELDS.map(|field| (id, field)))
    {
        put!(
            b,
            ",\"",
            name,
            "\":",
            register >> first & ((1 << width) - 1)
        );
    }
    b.push(b'}');
}

fn pipes(b: &mut Vec<u8>, snapshot: u32) {
    /// In the order of their bits. CDNA has neither of the last two.
    const PIPES: [&str; 10] = [
        "misc",
        "exp",
        "flat",
        "lds",
        "vmem_tex",
        "scalar",
        "matrix",
        "valu",
        "lds_direct",
        "brmsg",
    ];
    put!(b, r#","dual_issue_valu":"#, snapshot >> 2 & 1);
    for (state, bits) in [
        ("issue", snapshot >> 10 & 0xff),
        ("stall", snapshot >> 18 & 0xff),
    ] {
        for (pipe, bit) in PIPES.into_iter().zip(0..) {
            put!(
                b,
                r#","arb_state_"#,
                state,
                "_",
                pipe,
                "\":",
                bits >> bit & 1
            );
        }
    }
}

/// An entry of `strings.marker_api`, where AMD's readers look for a marker's text.
pub(super) fn marker_text(b: &mut Vec<u8>, marker: &Marker<'_>) {
    put!(
        b,
        r#"{"key":"#,
        marker.correlation.0,
        r#","value":"#,
        Quoted(marker.text),
        "}"
    );
}

fn nested_call(b: &mut Vec<u8>, id: CorrelationId, parent: CorrelationId, unfinished: bool) {
    put!(
        b,
        r#"{"internal":"#,
        id.0,
        r#","external":0,"ancestor":"#,
        parent.0,
        "}"
    );
    if unfinished {
        put!(b, r#","unfinished":true"#);
    }
}

fn fields(b: &mut Vec<u8>, process: &Process, call: &Call<'_>, activity: &Activity) {
    for (name, number) in activity.values(&process[call.function], call) {
        let Some(number) = number else { continue };
        put!(b, ",", Quoted(name), ":");
        let mut agents = (0..).zip(&process.agents);
        match name {
            _ if name.contains("agent") => {
                let found = agents.find(|(_, agent)| u64::from(agent.node_id) == number);
                Handle(found.map_or(0, |(at, _)| agent::handle(AgentIndex(at)))).put(b);
            }
            _ if name.ends_with("_id") || name.ends_with("_address") => Handle(number).put(b),
            _ => number.put(b),
        }
    }
}

fn arguments(b: &mut Vec<u8>, process: &Process, call: &Call<'_>) {
    put!(b, r#","args":["#);
    let parameters = &process[call.function].parameters;
    for (at, (parameter, value)) in parameters.iter().zip(call.arguments).enumerate() {
        put!(b, comma(at), r#"{"type":"#, Quoted(&parameter.type_name));
        put!(b, r#","name":"#, Quoted(&parameter.name));
        put!(b, r#","value":"#, Quoted(&value.to_string()), "}");
    }
    b.push(b']');
    let bits = match call.result {
        None => return,
        Some(Value::Signed(number)) => number as u64,
        Some(Value::Unsigned(bits) | Value::Address(bits)) => bits,
        Some(other) => return put!(b, r#","retval":{"text":"#, Quoted(&other.to_string()), "}"),
    };
    put!(b, r#","retval":{"uint64_t_retval":"#, bits, "}");
}

fn comma(position: usize) -> &'static str {
    if position == 0 { "" } else { "," }
}
