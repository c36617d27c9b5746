//! Says what the cursor is on.

use rocprof_analysis::quantity;

use rocprof_run::Category;
use rocprof_text::duration;

use super::Timeline;
use crate::draw::text::{Text, amount, count, faint, moment, prefix, time, time_change};
use crate::draw::{Line, Tone};
use crate::index::{Event, Index, Kind, Record};
use crate::model::Model;

/// Where a record happened.
pub fn place(index: &Index, event: Event) -> String {
    match index.record(event) {
        Record::Work(work) => {
            let mut parts = Vec::from_iter(work.gpu().map(|gpu| format!("GPU {}", gpu.id)));
            if let Some(stream) = work.stream() {
                parts.extend((stream.id.0 != 0).then(|| format!("stream {}", stream.id.0)));
                parts.extend(stream.queue.map(|queue| format!("queue {}", queue.0)));
            }
            parts.join(", ")
        }
        Record::Sample(sample) => format!(
            "thread {}, {}",
            sample.tid,
            format!("{:?}", sample.activity).to_lowercase()
        ),
        Record::Range(span) if span.thread() == Some(0) || span.category() == Category::Fault => {
            let known = span.arguments().filter_map(|(name, value)| {
                Some(format!(
                    "{} {}",
                    name.replace('_', " "),
                    value
                        .text()
                        .map(str::to_owned)
                        .or(value.number().map(|number| number.to_string()))?
                ))
            });
            Vec::from_iter(known).join(", ")
        }
        Record::Call(span) | Record::Range(span) => span
            .thread()
            .map_or("process".to_owned(), |tid| format!("thread {tid}")),
    }
}

fn name<'a>(index: &'a Index, model: &'a Model, event: Event) -> &'a str {
    index.kernel(event).map_or_else(
        || prefix(index.name(event), 400),
        |kernel| model.label(kernel),
    )
}

fn field(title: &str, value: impl Into<Line>) -> Line {
    faint(format!("{title} ")).then(value.into())
}

impl Timeline {
    /// With so many lines of a kernel's full name.
    pub(super) fn describe(
        &self,
        index: &Index,
        model: &Model,
        text: &mut Text,
        name_lines: usize,
    ) {
        let row = &index.rows[self.row];
        let (Some(at), Some(span)) = (self.picked, self.picked_span(index)) else {
            let column = self.camera.around(self.cursor_ns);
            let covered = index.activity(row, &[column.start, column.end])[0].covered;
            if row.kind == Kind::Gpu {
                text.push(format!(
                    "{} is busy for {} of this column.",
                    row.title,
                    quantity(100.0 * covered, "%")
                ));
            }
            if let Some(gauge) = &row.gauge {
                let unit = if gauge.unit == "B" {
                    "bytes"
                } else {
                    &gauge.unit
                };
                let mean = amount(gauge.mean(column.start, column.end), unit);
                text.flow([
                    Line::toned(&row.title, Tone::Strong),
                    mean,
                    field("at most", quantity(gauge.greatest, unit)),
                ]);
            }
            return text.push(faint(
                "Left and Right select a record, Up and Down a row, and + zooms in.",
            ));
        };
        let (event, length_ns) = (row.events[at], span.end - span.start);
        let (length, start) = (
            duration(length_ns as f64),
            moment(span.start, length_ns.min(self.camera.step_ns())),
        );
        if row.kind == Kind::Gpu {
            text.push(
                Line::toned(format!("{} is idle for {length}", row.title), Tone::Strong)
                    .with(format!(" from {start}"), Tone::Plain),
            );
            text.push(field("until", name(index, model, event)));
            let report = model.summary();
            let gaps = report
                .iter()
                .flat_map(|summary| &summary.report)
                .flat_map(|report| &report.longest_gaps);
            let cause = gaps
                .into_iter()
                .find(|gap| (gap.start_ns, gap.duration_ns) == (span.start, length_ns));
            return text.flow(
                cause
                    .map(|gap| field("mostly", gap.cause.title()))
                    .into_iter()
                    .chain(link(index, model, event)),
            );
        }
        let mut fields =
            vec![Line::toned(length, Tone::Strong).with(format!(" from {start}"), Tone::Plain)];
        if let Record::Work(work) = index.record(event) {
            if work.duration_ns().is_none() {
                fields[0] = Line::toned("no possible times", Tone::Caution);
            }
            if let Some((id, dispatch)) = work.dispatch_id().zip(work.dispatch()) {
                let workgroups = dispatch.workgroups;
                let before_ns = model
                    .baseline_focus()
                    .filter(|_| model.kernel == index.kernel(event))
                    .and_then(|focus| model.mean_ns(&focus));
                fields.extend(before_ns.map(|ns| {
                    field("was", time(Some(ns)))
                        .with(" ", Tone::Plain)
                        .then(time_change(Some(ns), Some(length_ns as f64)))
                }));
                fields.push(field("dispatch", id.to_string()));
                fields.extend((workgroups > 0).then(|| field("workgroups", count(workgroups))));
            }
            if let Some(bytes) = work.copy().and_then(|copy| copy.bytes) {
                fields.push(quantity(bytes as f64, "bytes").into());
                fields.extend(
                    (length_ns > 0)
                        .then(|| quantity(bytes as f64 / length_ns as f64, "GB/s").into()),
                );
            }
        }
        fields.push(place(index, event).into());
        fields.extend(link(index, model, event));
        text.push(Line::toned(name(index, model, event), Tone::Strong));
        text.flow(fields);
        if let Record::Sample(sample) = index.record(event) {
            let callers = index.run.stacks.functions_of(sample.stack).skip(1);
            let callers: Vec<String> = callers
                .map(|caller| rocprof_report::abridged(prefix(&caller.name, 2000), 2))
                .collect();
            text.paragraph(faint("from "), &callers.join(" ← "), Tone::Plain);
        }
        if index.name(event) != name(index, model, event) {
            let most = text.lines.len().saturating_add(name_lines);
            text.paragraph("", index.name(event), Tone::Faint);
            text.lines.truncate(most);
        }
    }
}

fn link(index: &Index, model: &Model, event: Event) -> Option<Line> {
    let other = index.counterpart(event)?;
    let apart = duration(index.span(event).start.abs_diff(index.span(other).start) as f64);
    let name = rocprof_text::elide(name(index, model, other), 40);
    Some(match index.record(event) {
        Record::Work(..) => field(&format!("launched {apart} before by"), name),
        _ => field(&format!("{apart} later starts"), name),
    })
}
