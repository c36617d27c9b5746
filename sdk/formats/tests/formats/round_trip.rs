//! What we write, we read again.

use std::path::Path;

use fastrand::Rng;
use rocprof_events::*;
use rocprof_formats::{Dataset, ExportOptions, Format, InOrder, Named};

use crate::collect::Collected;
use crate::sample::*;

const READABLE: [Format; 4] = [Format::Csv, Format::Json, Format::Pftrace, Format::Rocpd];

fn random_events(random: &mut Rng, pid: u32) -> Vec<Event<'static>> {
    const TEXTS: [&str; 5] = ["step", AWKWARD, "", "\"", "a\",\"b"];
    const VALUES: &[CounterValue] = &[
        READINGS[0],
        CounterValue {
            counter: CounterIndex(1),
            value: None,
        },
    ];
    let mut all = Vec::new();
    for id in 100..100 + random.u64(..200) {
        let start = random.u64(100_000..1 << 62) >> random.u32(..40);
        let span = span(start, start + random.u64(1..5000));
        let (tid, text) = (pid + random.u32(..3), random.choice(TEXTS).unwrap());
        let origin = Origin {
            stream: StreamId(random.u64(..3)),
            ..origin(tid, id)
        };
        let run = Dispatch {
            grid: [random.u32(1..), random.u32(1..9), 2],
            ..dispatch(id, random.u32(..3), origin, span)
        };
        let issue = WaveIssue {
            issued: random.bool(),
            instruction_type: "VALU",
            stall_reason: text,
            wave_count: 4,
        };
        let (direction, kind) = (
            *random.choice(CopyDirection::ALL).unwrap(),
            *random.choice(ScratchKind::ALL).unwrap(),
        );
        let event = match random.u8(..8) {
            0 => Event::Call(Call {
                result: Some(Value::Signed(random.i64(..))),
                ..call(random.u32(1..5), tid, id, span)
            }),
            1 => Event::Call(Call {
                arguments: ARGUMENTS,
                ..call(0, tid, id, span)
            }),
            2 => Event::Marker(Marker {
                unfinished: random.bool(),
                ..marker(MarkerKind::ThreadRange, text, tid, id, span)
            }),
            3 => Event::Copy(MemoryCopy {
                direction,
                source_agent: GPU,
                source_address: random.u64(..),
                bytes: Some(id),
                origin,
                span,
                ..Default::default()
            }),
            4 => Event::Scratch(Scratch {
                kind,
                agent: GPU,
                tid,
                bytes: id,
                span,
                ..Default::default()
            }),
            5 => Event::PcSample(PcSample {
                span: Span {
                    end_ns: start,
                    ..span
                },
                exec_mask: random.u64(..),
                instruction: "v_add_f32 v0, v0, v2",
                source: text,
                issue: random.bool().then_some(issue),
                ..Default::default()
            }),
            6 => {
                all.push(Event::Counters(Counters {
                    dispatch: run,
                    values: VALUES,
                }));
                Event::Dispatch(run)
            }
            _ => Event::Dispatch(run),
        };
        all.push(event);
    }
    all
}

/// The event without what AMD's CSV files have no column for.
fn as_in_csv(mut event: Event<'static>) -> Event<'static> {
    let bare = |origin: Origin| Origin { tid: 0, ..origin };
    match &mut event {
        Event::Call(call) => {
            (call.arguments, call.result, call.parent) = (&[], None, CorrelationId(0))
        }
        Event::Marker(marker) if marker.kind == MarkerKind::ProcessRange => {
            marker.kind = MarkerKind::ThreadRange
        }
        Event::Copy(copy) => {
            (copy.bytes, copy.source_address, copy.origin) = (None, 0, bare(copy.origin))
        }
        Event::Allocation(block) => {
            block.origin = Origin {
                stream: StreamId(0),
                ..bare(block.origin)
            }
        }
        Event::Counters(Counters { dispatch, .. }) => {
            dispatch.origin.stream = StreamId(0);
            dispatch.grid = [2048, 1, 1];
        }
        _ => {}
    }
    event
}

/// The event without what our OTF2 archives leave out.
fn as_in_otf2(mut event: Event<'static>) -> Event<'static> {
    match &mut event {
        Event::Call(call) => call.arguments = &[],
        Event::Counters(Counters { values, .. }) => {
            *values = &values[..values.iter().take_while(|it| it.value.is_some()).count()]
        }
        _ => {}
    }
    event
}

type Run = (Process, Vec<Event<'static>>);

fn check(folder: &Path, options: ExportOptions, runs: &[Run]) {
    let format = options.formats[0];
    let (mut exporter, mut expected) = (exporter(folder, options), Collected::default());
    for (process, events) in runs {
        let given = |&event| match format {
            Format::Csv => as_in_csv(event),
            _ => event,
        };
        let kept = |&event| match format {
            Format::Otf2 => as_in_otf2(event),
            _ => event,
        };
        let events: Vec<_> = events.iter().map(given).collect();
        push(&mut InOrder::new(&mut exporter), process, &events);
        push(
            &mut expected,
            process,
            &Vec::from_iter(events.iter().map(kept)),
        );
    }
    exporter.finish().unwrap();
    for read in compare(folder, format.name(), expected, runs) {
        assert_eq!(read.notices[1].name, "impossible_spans");
    }
}

/// Returns the processes as they were read.
fn compare(folder: &Path, format: &str, mut expected: Collected, runs: &[Run]) -> Vec<Process> {
    expected.events.sort();
    let read = Collected::read(folder).unwrap();
    assert_eq!(read.warnings, [""; 0]);
    for (read, written) in read.events.iter().zip(&expected.events) {
        assert_eq!(read, written, "{format}");
    }
    assert_eq!(read.events.len(), expected.events.len(), "{format}");
    for (read, (written, _)) in read.processes.iter().zip(runs) {
        let who = |p: &Process| {
            format!(
                "{:?}",
                (
                    p.pid,
                    &p.host,
                    p.rank,
                    &p.command,
                    p.span,
                    p.clock,
                    p.ending,
                    &p.thread_names
                )
            )
        };
        assert_eq!(who(read), who(written), "{format}");
        assert_eq!(read.notices[0], written.notices[0]);
        assert_eq!(read.agents[1].properties["capability"], 2893521536);
        assert_eq!(read.agents[1].name, "gfx90a");
    }
    assert_eq!(read.processes.len(), runs.len(), "{format}");
    read.processes
}

fn random_runs(seed: u64) -> [Run; 3] {
    let mut random = Rng::with_seed(seed);
    let run = |pid: u32| {
        let notices = vec![Notice {
            name: "dropped".into(),
            count: seed,
            meaning: AWKWARD.into(),
        }];
        let ending = [Ending::Signal(9), Ending::Abrupt, Ending::StillRunning][seed as usize % 3];
        let process = Process {
            rank: Some(pid / 10),
            notices,
            ending,
            ..process(pid)
        };
        (
            process,
            [events(pid), random_events(&mut random, pid)].concat(),
        )
    };
    [40, 50, 60].map(run)
}

#[test]
fn every_format_gives_back_what_it_was_given() {
    let otf2 = has_otf2().then_some(Format::Otf2);
    for seed in 0..12 {
        let runs = random_runs(seed);
        for format in READABLE.into_iter().chain(otf2) {
            let folder = tempfile::tempdir().unwrap();
            check(
                folder.path(),
                ExportOptions {
                    merged: seed % 2 == 0,
                    ..options(&[format])
                },
                &runs,
            );
        }
    }
}

#[test]
fn a_dataset_gives_back_what_it_was_given() {
    for seed in 0..12 {
        let (runs, folder) = (random_runs(seed), tempfile::tempdir().unwrap());
        let (mut dataset, mut expected) =
            (Dataset::new(folder.path().into()), Collected::default());
        for (process, events) in &runs {
            push(&mut dataset, process, events);
            push(&mut expected, process, events);
        }
        dataset.finish().unwrap();
        compare(folder.path(), "parquet", expected, &runs);
    }
}

#[test]
fn records_and_descriptions_may_outgrow_chunks_and_row_groups() {
    let mut process = process(40);
    process.command.push("é".repeat(600_000));
    let calls: Vec<_> = (1..=110_000)
        .map(|id| Event::Call(call(1, 40, id, span(id * 9, id * 9 + 4))))
        .collect();
    let (folder, mut expected) = (tempfile::tempdir().unwrap(), Collected::default());
    push(&mut expected, &process, &calls);
    expected.events.sort();
    let mut dataset = Dataset::new(folder.path().join("dataset"));
    push(&mut dataset, &process, &calls);
    let mut written = Vec::from_iter(dataset.finish().unwrap());
    if has_otf2() {
        let mut exporter = exporter(folder.path(), options(&[Format::Otf2]));
        push(&mut exporter, &process, &calls);
        written.extend(exporter.finish().unwrap().files);
    }
    assert!(!written.is_empty());
    for path in written {
        let read = Collected::read(&path).unwrap();
        assert!(read.events == expected.events, "{path:?}");
        assert!(read.processes[0].command == process.command, "{path:?}");
    }
}

#[test]
fn a_renamed_kernel_keeps_each_name() {
    let mut process = process(40);
    process.kernels.push(Kernel {
        name: "forward".into(),
        ..process.kernels[0].clone()
    });
    let runs =
        [3, 0, 3].map(|kernel| Event::Dispatch(dispatch(1, kernel, origin(40, 1), span(1, 2))));
    for format in READABLE {
        let folder = tempfile::tempdir().unwrap();
        let mut exporter = exporter(folder.path(), options(&[format]));
        push(&mut exporter, &process, &runs);
        exporter.finish().unwrap();
        let events = Collected::read(folder.path()).unwrap().events;
        let named = |name: &str| events.iter().filter(|event| event.contains(name)).count();
        assert_eq!(
            [named("\"forward\""), named("\"scale(float*)\"")],
            [2, 1],
            "{format}"
        );
    }
}

#[test]
fn a_long_csv_keeps_its_order_across_threads() {
    let folder = tempfile::tempdir().unwrap();
    let mut exporter = exporter(folder.path(), options(&[Format::Csv]));
    let run = |id| {
        Event::Dispatch(dispatch(
            id,
            id as u32 % 3,
            origin(40, id),
            span(id, id + 5),
        ))
    };
    let (runs, mut expected, mut read) = (
        Vec::from_iter((1..40_000).map(run)),
        Collected::default(),
        Collected::default(),
    );
    push(&mut exporter, &process(40), &runs);
    push(&mut expected, &process(40), &runs);
    let file = exporter.finish().unwrap().files.remove(0);
    rocprof_formats::read(&[&file], &mut read).unwrap();
    assert!(read.events == expected.events);

    let text = std::fs::read_to_string(&file)
        .unwrap()
        .replace(",30000,30005,", ",30000,soon,");
    let line = text.lines().position(|line| line.contains("soon")).unwrap() + 1;
    std::fs::write(&file, text).unwrap();
    let message = Collected::read(&file).err().unwrap().to_string();
    assert!(
        message.contains(&format!("line {line}: \"soon\" in column End_Timestamp")),
        "{message}"
    );
}
