//! The selected records of a run, as tables with a row for each.

use foldhash::HashMap;
use rocprof_events::STALL_REASONS;
use rocprof_formats::Named;
use rocprof_run::{Process, RowId, Run, Selection, SpanRef, SpanRows, Value};
use serde_json::json;

use super::kernels;
use super::scope::Scope;
use crate::Result;
use crate::table::Kind::{Amount, Count, Index, Name, Source, Stack, Text, Time};
use crate::table::{Builder, Interned, Table};

type Make = fn(&Scope<'_>, &str) -> Table;

const TABLES: [(&str, Make); 10] = [
    ("dispatches", dispatches),
    ("transfers", transfers),
    ("calls", calls),
    ("markers", markers),
    ("edges", edges),
    ("allocations", allocations),
    ("samples", samples),
    ("stacks", stacks),
    ("readings", readings),
    ("processes", processes),
];

const START: &str = "From the first record of the run.";

pub fn record_table_names() -> [&'static str; TABLES.len()] {
    TABLES.map(|(name, _)| name)
}

/// `None` if there is none of this name.
pub fn record_table(run: &Run, selection: &Selection, name: &str) -> Result<Option<Table>> {
    let mut scope = Scope::new(run, selection)?;
    if scope.filter.picks_dispatches() {
        kernels::choose(&mut scope)?;
    }
    let found = TABLES.iter().find(|table| table.0 == name);
    Ok(found.map(|(name, make)| make(&scope, name)))
}

fn id(span: SpanRef<'_>) -> u64 {
    span.id().index() as u64
}

fn identity<'a, 'p, R>(
    table: Builder<'a, R>,
    process: impl Fn(&'a R) -> &'p Process,
) -> Builder<'a, R> {
    table
        .data(Index, "rank", |row| process(row).info.rank.map(u64::from))
        .data(Index, "pid", |row| process(row).info.pid)
}

fn arguments(span: SpanRef<'_>) -> String {
    let value = |value| match value {
        Value::Signed(number) => json!(number),
        Value::Unsigned(number) => json!(number),
        Value::Address(address) => json!(format!("{address:#x}")),
        Value::Dim3(axes) => json!(axes),
        Value::Text(text) => json!(text),
        Value::Json(json) => json.clone(),
    };
    serde_json::Value::from_iter(span.arguments().map(|(name, it)| (name, value(it)))).to_string()
}

/// The columns that all spans have.
fn spans<'a, 'r>(rows: &'a [SpanRef<'r>], name: &str, title: &str) -> Builder<'a, SpanRef<'r>> {
    let mut texts = HashMap::default();
    for &span in rows.iter().filter(|span| span.arguments_id().is_some()) {
        texts
            .entry(span.arguments_id())
            .or_insert_with(|| arguments(span));
    }
    identity(Table::of(rows, name, title), |span| span.process())
        .data(Index, "id", |&span| id(span))
        .meaning("Unique among dispatches, transfers, calls and markers.")
        .data(Name, "name", |span| Interned(Some(span.name())))
        .data(Time, "start_ns", |span| {
            span.process().elapsed_ns(span.times().start_ns)
        })
        .meaning(START)
        .data(Time, "duration_ns", |span| span.duration_ns())
        .meaning("Null if its times are impossible.")
        .data(Index, "thread", |span| span.thread().map(u64::from))
        .data(Index, "correlation_id", |span| span.correlation().0)
        .data(Text, "arguments", |span| {
            Interned(texts.get(&span.arguments_id()).map(String::as_str))
        })
        .meaning("A JSON object.")
}

fn selected_work<'a>(scope: &Scope<'a>) -> impl Iterator<Item = SpanRef<'a>> {
    scope.parts.iter().flat_map(|part| scope.work_of(part))
}

fn work<'a, 'r>(rows: &'a [SpanRef<'r>], name: &str, title: &str) -> Builder<'a, SpanRef<'r>> {
    let operator = |span: &SpanRef<'r>| {
        span.launch()?
            .stack()
            .find(|it| it.category() == rocprof_run::Category::Operator)
    };
    spans(rows, name, title)
        .data(Index, "gpu", |span| span.gpu().map(|gpu| u64::from(gpu.id)))
        .data(Index, "stream", |span| {
            span.stream().map(|stream| stream.id.0)
        })
        .data(Index, "launch", |span| span.launch().map(id))
        .meaning("The id of the call that asked for it.")
        .data(Name, "operator", |span| {
            Interned(operator(span).map(SpanRef::name))
        })
        .meaning("PyTorch's innermost operator around that call.")
}

fn dispatches(scope: &Scope<'_>, name: &str) -> Table {
    let rows = Vec::from_iter(selected_work(scope).filter(|span| span.dispatch().is_some()));
    let variant = |span: &SpanRef<'_>| Some(&scope.run.variants[span.dispatch()?.variant]);
    let mut table = work(&rows, name, "Each dispatch")
        .data(Index, "dispatch_id", |span| span.dispatch_id())
        .data(Index, "queue", |span| {
            span.stream()?.queue.map(|queue| queue.0)
        });
    for (at, axis) in ["x", "y", "z"].into_iter().enumerate() {
        table = table
            .data(Count, &format!("grid_{axis}"), |span| {
                Some(u64::from(span.dispatch()?.grid[at]))
            })
            .meaning("In work-items.")
            .data(Count, &format!("workgroup_{axis}"), |span| {
                Some(u64::from(span.dispatch()?.workgroup[at]))
            });
    }
    table
        .data(Count, "lds_bytes", |span| {
            Some(u64::from(variant(span)?.lds_bytes))
        })
        .data(Count, "scratch_bytes", |span| {
            Some(u64::from(variant(span)?.scratch_bytes))
        })
        .meaning("Of one work-item.")
        .data(Count, "vgprs", |span| {
            Some(u64::from(variant(span)?.registers?.vgpr))
        })
        .build()
}

fn transfers(scope: &Scope<'_>, name: &str) -> Table {
    let rows = Vec::from_iter(selected_work(scope).filter(|span| span.copy().is_some()));
    work(&rows, name, "Each copy")
        .data(Count, "bytes", |span| span.copy()?.bytes)
        .build()
}

fn on_host<const N: usize>(
    scope: &Scope<'_>,
    name: &str,
    title: &str,
    kinds: fn(&Process) -> [SpanRows; N],
) -> Table {
    let parts = scope.parts.iter();
    let rows = parts.flat_map(|part| kinds(part.process).map(|rows| scope.starting(part, rows)));
    spans(
        &Vec::from_iter(rows.flat_map(|rows| scope.run.spans(rows))),
        name,
        title,
    )
    .data(Text, "category", |span| span.category().name())
    .data(Index, "parent", |span| span.parent().map(id))
    .meaning("The id of the call or range that it was begun in.")
    .build()
}

fn calls(scope: &Scope<'_>, name: &str) -> Table {
    on_host(
        scope,
        name,
        "Each call of an API",
        |process| [process.calls],
    )
}

fn markers(scope: &Scope<'_>, name: &str) -> Table {
    let title = "Each range, operator, module, Python frame and mark";
    on_host(scope, name, title, |process| {
        [process.ranges, process.python, process.marks]
    })
}

fn edges(scope: &Scope<'_>, name: &str) -> Table {
    let is_selected = |span: SpanRef<'_>| {
        let mut own = scope
            .parts
            .iter()
            .filter(|part| std::ptr::eq(part.process, span.process()));
        own.any(|part| part.has(span.times().start_ns)) && scope.picks(span)
    };
    let rows = Vec::from_iter(
        scope
            .run
            .edges
            .iter()
            .filter(|edge| is_selected(scope.run.span(edge.to))),
    );
    Table::of(
        &rows,
        name,
        "Each dependency that the files record or imply",
    )
    .data(Index, "from", |edge| edge.from.index())
    .data(Index, "to", |edge| edge.to.index())
    .data(Text, "kind", |edge| edge.kind.name())
    .data(Count, "inferred", |edge| u64::from(edge.is_inferred))
    .build()
}

/// Those items of each process that start in its window.
fn items<'a, T, I: IntoIterator<Item = T>>(
    scope: &Scope<'a>,
    of: impl Fn(&'a Process) -> I,
    start_ns: impl Fn(&T) -> u64,
) -> Vec<(&'a Process, u64, T)> {
    let of_part = |part: &super::scope::Part<'a>| {
        let all = of(part.process)
            .into_iter()
            .filter(|item| part.has(start_ns(item)));
        Vec::from_iter(
            all.map(|item| (part.process, part.process.elapsed_ns(start_ns(&item)), item)),
        )
    };
    scope.parts.iter().flat_map(of_part).collect()
}

fn timed<'a, 'p, T>(
    rows: &'a [(&'p Process, u64, T)],
    name: &str,
    title: &str,
) -> Builder<'a, (&'p Process, u64, T)> {
    identity(Table::of(rows, name, title), |row| row.0)
        .data(Time, "start_ns", |row| row.1)
        .meaning(START)
}

fn allocations(scope: &Scope<'_>, name: &str) -> Table {
    let rows = items(
        scope,
        |process| &process.allocations,
        |block| block.span.start_ns,
    );
    timed(&rows, name, "Each allocation and free")
        .data(Text, "kind", |row| row.2.kind.name())
        .data(Index, "address", |row| row.2.address)
        .data(Count, "bytes", |row| row.2.bytes)
        .build()
}

fn samples(scope: &Scope<'_>, name: &str) -> Table {
    let run = scope.run;
    let mut rows = items(
        scope,
        |process| &process.pc_samples,
        |sample| sample.time_ns,
    );
    if scope.filter.picks_dispatches() || !scope.filter.gpus.is_empty() {
        let key = |span: SpanRef<'_>| (std::ptr::from_ref(span.process()), span.dispatch_id());
        let picked = foldhash::HashSet::from_iter(selected_work(scope).map(key));
        rows.retain(|row| picked.contains(&(std::ptr::from_ref(row.0), Some(row.2.dispatch_id))));
    }
    let instruction = |row: &(_, _, &rocprof_run::PcSample)| run.instructions[row.2.instruction];
    timed(&rows, name, "Each PC sample")
        .data(Index, "dispatch_id", |row| row.2.dispatch_id)
        .data(Index, "address", |row| {
            Some(instruction(row).address?.offset)
        })
        .data(Name, "text", |row| {
            Interned(Some(&run.strings[instruction(row).text]))
        })
        .data(Source, "source", |row| {
            Interned(instruction(row).source.map(|id| &run.strings[id]))
        })
        .data(Count, "active_lanes", |row| {
            run.wave_states[row.2.state].active_lanes
        })
        .data(Text, "stall_reason", |row| {
            Interned(
                run.wave_states[row.2.state]
                    .stall
                    .map(|at| STALL_REASONS[at]),
            )
        })
        .build()
}

fn stacks(scope: &Scope<'_>, name: &str) -> Table {
    let rows = items(
        scope,
        |process| &process.stacks,
        |sample| sample.span.start_ns,
    );
    timed(&rows, name, "Each sample of a host thread")
        .data(Index, "thread", |row| row.2.tid)
        .data(Time, "weight_ns", |row| row.2.weight_ns)
        .meaning("The time that it stands for.")
        .data(Text, "activity", |row| row.2.activity.name())
        .data(Stack, "stack", |row| {
            Vec::from_iter(
                scope
                    .run
                    .stacks
                    .functions_of(row.2.stack)
                    .map(|function| &*function.name),
            )
        })
        .meaning("The innermost function first.")
        .build()
}

fn readings<'a>(scope: &Scope<'a>, name: &str) -> Table {
    let points = |process: &'a Process| {
        let gauges = process.gauges.iter();
        gauges.flat_map(|gauge| gauge.points.iter().map(move |&point| (gauge, point)))
    };
    timed(
        &items(scope, points, |(_, point)| point.0),
        name,
        "Each value of a track",
    )
    .data(Name, "name", |(.., (gauge, _))| Interned(Some(&gauge.name)))
    .data(Text, "unit", |(.., (gauge, _))| &gauge.unit)
    .data(Amount, "value", |(.., (_, point))| point.1)
    .build()
}

fn processes(scope: &Scope<'_>, name: &str) -> Table {
    identity(Table::of(&scope.parts, name, "Each process"), |part| {
        part.process
    })
    .data(Name, "host", |part| &part.process.info.host)
    .data(Name, "command", |part| part.process.info.command.join(" "))
    .data(Time, "start_ns", |part| part.process.delay_ns)
    .meaning(START)
    .data(Time, "duration_ns", |part| part.process.span.duration_ns())
    .build()
}
