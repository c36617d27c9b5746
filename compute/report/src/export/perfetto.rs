//! A trace for Perfetto, with its critical path as a track.

use std::path::{Path, PathBuf};

use rocprof_analysis::traces::Report;
use rocprof_events::{Category, Event, Marker, MarkerKind, Process, Result, Sink, Span};
use rocprof_formats::{ExportOptions, Exporter, Format, InOrder, Inputs};
use rocprof_run::{Run, RunChoice, SpanRef};

/// Reads the run's files again, and writes `<prefix>.pftrace`.
pub fn write_perfetto(
    run: &Run,
    choice: RunChoice,
    report: &Report,
    prefix: &Path,
) -> Result<Vec<PathBuf>> {
    let options = ExportOptions {
        formats: vec![Format::Pftrace],
        merged: true,
        ..ExportOptions::default()
    };
    let mut exporter = Exporter::new(options, prefix.to_owned(), Box::new(|_| PathBuf::new()))?;
    let spans = report
        .predictions
        .critical_path
        .iter()
        .flat_map(|path| &path.spans);
    let mut sink = WithPath {
        sink: InOrder::new(&mut exporter),
        path: spans.map(|&id| run.span(id)).collect(),
    };
    Inputs::find_run(&[&run.path], choice)?.read(&mut sink)?;
    Ok(exporter.finish()?.files)
}

struct WithPath<'a> {
    sink: InOrder<'a>,
    /// What has not been written yet.
    path: Vec<SpanRef<'a>>,
}

/// As its file has them, before the pauses between profiling windows were taken out.
fn recorded_times(span: SpanRef<'_>) -> Span {
    let times = span.times();
    let window = span
        .process()
        .windows
        .iter()
        .rfind(|window| window.span.start_ns <= times.start_ns);
    let shift_ns = window.map_or(0, |window| {
        window.recorded_start_ns.wrapping_sub(window.span.start_ns)
    });
    Span {
        start_ns: times.start_ns.wrapping_add(shift_ns),
        end_ns: times.end_ns.wrapping_add(shift_ns),
    }
}

impl Sink for WithPath<'_> {
    fn begin(&mut self, process: &Process) -> Result<()> {
        self.sink.begin(process)
    }

    fn event(&mut self, process: &Process, event: &Event<'_>) -> Result<()> {
        match event {
            Event::Marker(marker) if marker.category == Category::CriticalPath => Ok(()),
            _ => self.sink.event(process, event),
        }
    }

    fn end(&mut self, process: &Process) -> Result<()> {
        let is_own = |span: &mut SpanRef<'_>| {
            let owner = &span.process().info;
            (owner.pid, owner.rank, &owner.host) == (process.pid, process.rank, &process.host)
        };
        for span in self.path.extract_if(.., is_own) {
            let marker = Marker {
                kind: MarkerKind::ProcessRange,
                category: Category::CriticalPath,
                text: span.name(),
                tid: span.track().tid,
                span: recorded_times(span),
                ..Marker::default()
            };
            self.sink.event(process, &Event::Marker(marker))?;
        }
        self.sink.end(process)
    }
}
