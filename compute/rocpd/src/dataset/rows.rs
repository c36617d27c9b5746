//! The tables of the dataset and their columns, as `docs/parquet.md` lists them.

use parquet::errors::Result;
use rocprof_events::{
    Agent, Call, Dispatch, Ending, Event, MarkerKind, Notice, Origin, Process, Span,
};
use rocprof_formats::Named;
use serde_json::{Map, json};

use super::part::Part;

pub fn table_of(event: &Event<'_>) -> &'static str {
    match event {
        Event::Call(_) => "calls",
        Event::Marker(_) => "markers",
        Event::Dispatch(_) => "kernels",
        Event::Copy(_) => "copies",
        Event::Allocation(_) => "allocations",
        Event::Scratch(_) => "scratch",
        Event::Counters(_) => "counters",
        Event::PcSample(_) => "pc_samples",
        Event::Stack(_) => "stacks",
        Event::Reading(_) => "readings",
    }
}

fn start<'a>(part: &'a mut Part, process: &Process) -> &'a mut Part {
    part.cell("host", &*process.host).cell("pid", process.pid)
}

fn times(row: &mut Part, span: Span) -> &mut Part {
    row.cell("start_ns", span.start_ns)
        .cell("end_ns", span.end_ns);
    row.cell("duration_ns", span.duration_ns())
}

/// An id that is 0 when there is none.
fn id(number: u64) -> Option<u64> {
    Some(number).filter(|number| *number != 0)
}

fn origin(row: &mut Part, origin: Origin) {
    row.cell("tid", id(origin.tid.into()))
        .cell("correlation_id", id(origin.correlation.0));
    row.cell("stream_id", origin.stream.0);
}

pub fn event(part: &mut Part, process: &Process, event: &Event<'_>) -> Result<()> {
    if let Event::Counters(counters) = event {
        let dispatch = &counters.dispatch;
        return counters.values.iter().try_for_each(|reading| {
            let row = times(start(part, process), dispatch.span);
            row.cell("kernel_name", &*process[dispatch.kernel].name);
            row.cell("dispatch_id", dispatch.id.0)
                .cell("agent_id", process[dispatch.agent].node_id);
            row.cell("name", &*process[reading.counter].name)
                .cell("value", reading.value);
            row.end_row()
        });
    }
    let row = times(start(part, process), event.span());
    match event {
        Event::Call(call) => call_cells(row, process, call),
        Event::Dispatch(dispatch) => dispatch_cells(row, process, dispatch),
        Event::Marker(marker) => {
            let kind = match marker.kind {
                MarkerKind::Mark => "mark",
                MarkerKind::ThreadRange => "thread_range",
                MarkerKind::ProcessRange => "process_range",
            };
            row.cell("name", marker.text)
                .cell("kind", kind)
                .cell("tid", marker.tid);
            row.cell("correlation_id", id(marker.correlation.0))
                .cell("parent_id", id(marker.parent.0));
            row.cell("unfinished", marker.unfinished);
        }
        Event::Copy(copy) => {
            origin(row.cell("name", copy.direction.name()), copy.origin);
            row.cell("src_agent_id", process[copy.source_agent].node_id);
            row.cell("dst_agent_id", process[copy.destination_agent].node_id);
            row.cell("bytes", copy.bytes);
        }
        Event::Allocation(block) => {
            origin(row.cell("name", block.kind.name()), block.origin);
            row.cell("agent_id", block.agent.map(|agent| process[agent].node_id));
            row.cell("address", block.address)
                .cell("bytes", block.bytes);
        }
        Event::Scratch(scratch) => {
            row.cell("name", scratch.kind.name())
                .cell("tid", scratch.tid);
            row.cell("agent_id", process[scratch.agent].node_id)
                .cell("queue_id", scratch.queue.0);
            row.cell("bytes", scratch.bytes);
        }
        Event::PcSample(sample) => {
            row.cell("dispatch_id", sample.dispatch.0)
                .cell("exec_mask", sample.exec_mask);
            row.cell("instruction", sample.instruction)
                .cell("source", sample.source);
            row.cell("issued", sample.issue.map(|issue| issue.issued));
            row.cell("stall_reason", sample.issue.map(|issue| issue.stall_reason));
        }
        Event::Stack(sample) => {
            row.cell("tid", sample.tid)
                .cell("activity", sample.activity.name());
            row.cell("weight_ns", sample.weight_ns)
                .cell("dispatch_id", id(sample.dispatch.0));
            row.cell("name", &*process[process[sample.stack].frame].function);
            row.cell("stack", &*process.folded(sample.stack));
        }
        Event::Reading(reading) => {
            let gauge = &process[reading.gauge];
            row.cell("name", &*gauge.name).cell("unit", &*gauge.unit);
            row.cell("value", Some(reading.value));
        }
        Event::Counters(_) => {}
    }
    row.end_row()
}

fn call_cells(row: &mut Part, process: &Process, call: &Call<'_>) {
    let function = &process[call.function];
    row.cell("name", &*function.name)
        .cell("domain", function.domain.name())
        .cell("tid", call.tid);
    row.cell("correlation_id", id(call.correlation.0))
        .cell("parent_id", id(call.parent.0));
    row.cell("unfinished", call.unfinished);
    row.cell(
        "result",
        call.result.map(|value| value.to_string()).as_deref(),
    );
    let pairs = function.parameters.iter().zip(call.arguments);
    let all: Map<_, _> = pairs
        .map(|(parameter, value)| (parameter.name.clone(), json!(value.to_string())))
        .collect();
    row.cell(
        "arguments",
        (!all.is_empty()).then(|| json!(all).to_string()).as_deref(),
    );
}

fn dispatch_cells(row: &mut Part, process: &Process, dispatch: &Dispatch) {
    let (kernel, [x, y, z]) = (&process[dispatch.kernel], dispatch.grid);
    origin(row.cell("name", &*kernel.name), dispatch.origin);
    row.cell("dispatch_id", dispatch.id.0)
        .cell("kernel_id", id(kernel.id));
    row.cell("agent_id", process[dispatch.agent].node_id)
        .cell("queue_id", dispatch.queue.0);
    row.cell("grid_x", x).cell("grid_y", y).cell("grid_z", z);
    let [x, y, z] = dispatch.workgroup;
    row.cell("workgroup_x", x)
        .cell("workgroup_y", y)
        .cell("workgroup_z", z);
    row.cell("lds_bytes", dispatch.lds_bytes)
        .cell("scratch_bytes", dispatch.scratch_bytes);
    row.cell("vgpr_count", kernel.registers.map(|counts| counts.vgpr));
    row.cell(
        "accum_vgpr_count",
        kernel.registers.map(|counts| counts.accum_vgpr),
    );
    row.cell("sgpr_count", kernel.registers.map(|counts| counts.sgpr));
    row.cell("runtime_internal", kernel.is_runtime_internal());
}

pub fn process(part: &mut Part, process: &Process) -> Result<()> {
    let row = times(start(part, process), process.span);
    row.cell("parent_pid", id(process.parent_pid.into()));
    row.cell("command", &*process.command.join(" "));
    let (ending, signal) = match process.ending {
        Ending::Unknown => (None, None),
        Ending::Exited => (Some("exited"), None),
        Ending::Signal(number) => (Some("signal"), Some(i64::from(number))),
        Ending::Abrupt => (Some("abrupt"), None),
        Ending::StillRunning => (Some("still_running"), None),
    };
    let offset_ns = process
        .clock
        .map(|clock| clock.realtime_ns.wrapping_sub(clock.boottime_ns));
    row.cell("ending", ending)
        .cell("signal", signal)
        .cell("wall_offset_ns", offset_ns);
    row.end_row()
}

pub fn agent(part: &mut Part, process: &Process, agent: &Agent) -> Result<()> {
    let row = start(part, process).cell("agent_id", agent.node_id);
    row.cell("kind", agent.kind.name())
        .cell("kind_index", agent.kind_index);
    row.cell("name", &*agent.name)
        .cell("product_name", &*agent.product_name);
    row.cell("properties", &*json!(agent.properties).to_string())
        .end_row()
}

pub fn notice(part: &mut Part, process: &Process, notice: &Notice) -> Result<()> {
    let row = start(part, process).cell("name", &*notice.name);
    row.cell("count", notice.count)
        .cell("meaning", &*notice.meaning)
        .end_row()
}
