//! The rows of the dataset's tables.

use parquet::errors::Result;
use rocprof_events::{Agent, Ending, Event, Notice, Process, Span};
use serde_json::json;

use super::part::Part;
use crate::Named;
use crate::cells::Key;
use crate::write::cells::{self, Row, id};

fn start<'a>(part: &'a mut Part, process: &Process) -> &'a mut Part {
    part.cell(Key::Host, &*process.host)
        .cell(Key::Pid, process.pid)
}

fn times(row: &mut Part, span: Span) -> &mut Part {
    row.cell(Key::Start, span.start_ns)
        .cell(Key::End, span.end_ns)
        .cell(Key::Duration, span.duration_ns())
}

pub fn event(part: &mut Part, process: &Process, event: &Event<'_>) -> Result<()> {
    let begin = |part: &mut Part| {
        cells::event(times(start(part, process), event.span()), process, event);
    };
    if let Event::Counters(counters) = event {
        return counters.values.iter().try_for_each(|reading| {
            begin(part);
            part.cell(Key::Name, &*process[reading.counter].name)
                .cell(Key::Value, reading.value)
                .end_row()
        });
    }
    begin(part);
    if let Event::Call(call) = event {
        part.cell(Key::Arguments, cells::arguments(process, call).as_deref());
    }
    part.end_row()
}

pub fn process(part: &mut Part, process: &Process) -> Result<()> {
    let (ending, signal) = match process.ending {
        Ending::Unknown => (None, None),
        Ending::Exited => (Some("exited"), None),
        Ending::Signal(number) => (Some("signal"), Some(i64::from(number).cast_unsigned())),
        Ending::Abrupt => (Some("abrupt"), None),
        Ending::StillRunning => (Some("still_running"), None),
    };
    let offset_ns = process
        .clock
        .map(|clock| clock.realtime_ns.wrapping_sub(clock.boottime_ns));
    times(start(part, process), process.span)
        .cell(Key::ParentPid, id(process.parent_pid.into()))
        .cell(Key::Command, &*process.command.join(" "))
        .cell(Key::Ending, ending)
        .cell(Key::Signal, signal)
        .cell(Key::WallOffset, offset_ns)
        .end_row()
}

pub fn agent(part: &mut Part, process: &Process, agent: &Agent) -> Result<()> {
    start(part, process)
        .cell(Key::Agent, agent.node_id)
        .cell(Key::Kind, agent.kind.name())
        .cell(Key::KindIndex, agent.kind_index)
        .cell(Key::Name, &*agent.name)
        .cell(Key::ProductName, &*agent.product_name)
        .cell(Key::Properties, &*json!(agent.properties).to_string())
        .end_row()
}

pub fn notice(part: &mut Part, process: &Process, notice: &Notice) -> Result<()> {
    start(part, process)
        .cell(Key::Name, &*notice.name)
        .cell(Key::Count, notice.count)
        .cell(Key::Meaning, &*notice.meaning)
        .end_row()
}
