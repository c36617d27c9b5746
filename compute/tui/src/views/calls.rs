//! The other lists of a trace: API calls, ranges, copies, gaps, GPUs, memory and PC samples.

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::layout::{Position, Rect};
use rocprof_traces::{Report, Timing};
use rocprof_views::export::Field;

use super::{
    Hint, Last, RECORD_TRACE, Reply, Sheet, Target, View, figure, fits, needs_trace, tally, word,
};
use crate::data::{Question, Run, Scope, Summary};
use crate::draw::area::{cells, split_top};
use crate::draw::table::{Cells, Column, Scroll, Table};
use crate::draw::text::{Text, amount, count, faint, meter, prefix, time_change};
use crate::draw::{ACCENT, Line, Screen, Tone};
use crate::input::Key;
use crate::model::Model;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum List {
    #[default]
    Calls,
    Ranges,
    Copies,
    Gaps,
    Gpus,
    Memory,
    Samples,
}

/// Its title on the screen, its name in a file, and its unit.
type Figure = (&'static str, &'static str, &'static str);

const COUNT: &str = "count";
const TIMING: [Figure; 5] = [
    ("Calls", "calls", COUNT),
    ("Total", "total_ns", "ns"),
    ("Median", "median_ns", "ns"),
    ("P99", "p99_ns", "ns"),
    ("Max", "max_ns", "ns"),
];

struct Item {
    name: String,
    figures: Vec<Option<f64>>,
    /// What the baseline is compared by.
    total_ns: Option<f64>,
    note: String,
}

impl Item {
    fn timed(name: &str, timing: &Timing, more: &[Option<f64>]) -> Self {
        let figures = [
            timing.count as f64,
            timing.total_ns,
            timing.median_ns,
            timing.p99_ns,
            timing.max_ns,
        ];
        Self {
            figures: [&figures.map(Some), more].concat(),
            total_ns: Some(timing.total_ns),
            ..Self::plain(name, [])
        }
    }

    fn plain<const N: usize>(name: impl Into<String>, figures: [f64; N]) -> Self {
        Self {
            name: name.into(),
            figures: figures.map(Some).into(),
            total_ns: None,
            note: String::new(),
        }
    }

    fn noted(self, note: impl Into<String>) -> Self {
        Self {
            note: note.into(),
            ..self
        }
    }
}

impl List {
    const ALL: [Self; 7] = [
        Self::Calls,
        Self::Ranges,
        Self::Copies,
        Self::Gaps,
        Self::Gpus,
        Self::Memory,
        Self::Samples,
    ];

    /// Its title, that of its names, and the command that records it.
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Calls => ["API calls", "Function", RECORD_TRACE],
            Self::Ranges => [
                "Ranges",
                "Range",
                "rocprofv3 --marker-trace --kernel-trace --hip-trace -d out -- ./app",
            ],
            Self::Copies => [
                "Copies",
                "Direction",
                "rocprofv3 --memory-copy-trace -d out -- ./app",
            ],
            Self::Gaps => ["Longest gaps", "Mostly", RECORD_TRACE],
            Self::Gpus => ["GPUs", "GPU", RECORD_TRACE],
            Self::Memory => [
                "Memory",
                "Place",
                "rocprofv3 --memory-allocation-trace -d out -- ./app",
            ],
            Self::Samples => [
                "PC samples",
                "Instruction",
                "AMD's rocprofv3 --pc-sampling-beta-enabled ... -- ./app",
            ],
        }
    }

    fn figures(self) -> Vec<Figure> {
        let timed = |more: &[Figure]| [&TIMING, more].concat();
        match self {
            Self::Calls => timed(&[("Share", "share", "%")]),
            Self::Ranges => timed(&[
                ("Launches", "launches", COUNT),
                ("GPU time", "gpu_ns", "ns"),
            ]),
            Self::Copies => timed(&[
                ("Size", "bytes", "bytes"),
                ("Rate", "gigabytes_per_second", "GB/s"),
            ]),
            Self::Gaps => vec![("At", "start_ns", "ns"), ("Lasts", "duration_ns", "ns")],
            Self::Gpus => vec![
                ("Busy", "busy_ns", "ns"),
                ("Idle", "idle_ns", "ns"),
                ("Collectives", "collective_ns", "ns"),
                ("Copies", "copy_ns", "ns"),
                ("Share", "busy_share", "%"),
            ],
            Self::Memory => vec![
                ("Peak", "peak_bytes", "bytes"),
                ("At", "peak_at_ns", "ns"),
                ("Allocations", "allocations", COUNT),
                ("At the end", "held_bytes", "bytes"),
            ],
            Self::Samples => vec![
                ("Samples", "samples", COUNT),
                ("Lanes", "active_lanes", ""),
                ("Share", "share", "%"),
            ],
        }
    }

    fn has_items(self, report: &Report) -> bool {
        self.items(report).next().is_some()
    }

    fn items(self, report: &Report) -> Box<dyn Iterator<Item = Item> + '_> {
        let of = move |process: &str, place: String| {
            if report.processes > 1 {
                format!("{process} {place}")
            } else {
                place
            }
        };
        match self {
            Self::Calls => Box::new(report.calls.iter().map(|it| match it.is_nested() {
                true => Item::timed(&it.name, &it.timing, &[None]).noted("inside other calls"),
                false => Item::timed(&it.name, &it.own, &[Some(it.share)]),
            })),
            Self::Ranges => Box::new(report.ranges.iter().map(|it| {
                Item::timed(
                    &it.name,
                    &it.timing,
                    &[Some(it.operations as f64), Some(it.gpu_ns)],
                )
            })),
            Self::Copies => Box::new(report.copies.iter().map(|it| {
                let rate = it
                    .bytes
                    .map(|bytes| bytes / it.timing.total_ns)
                    .filter(|it| it.is_finite());
                Item::timed(&it.name, &it.timing, &[it.bytes, rate])
            })),
            Self::Gaps => Box::new(
                report
                    .longest_gaps
                    .iter()
                    .filter(|_| report.contents.kernels)
                    .map(move |it| {
                        let gpu = &report.gpus[it.gpu];
                        let note = format!(
                            "on {} until {}",
                            of(&gpu.process, format!("GPU {}", gpu.id)),
                            rocprof_views::brief_name(&it.before)
                        );
                        Item::plain(
                            it.cause.title(),
                            [it.start_ns as f64, it.duration_ns as f64],
                        )
                        .noted(note)
                    }),
            ),
            Self::Gpus => Box::new(report.gpus.iter().map(move |it| {
                let usage = it.usage;
                let figures = [
                    usage.busy_ns,
                    usage.idle_ns(),
                    usage.collective_ns,
                    usage.copy_ns,
                    usage.share(usage.busy_ns),
                ];
                let item = Item::plain(of(&it.process, format!("GPU {}", it.id)), figures)
                    .noted(&it.product);
                Item {
                    total_ns: Some(usage.busy_ns),
                    ..item
                }
            })),
            Self::Memory => Box::new(report.memory.iter().map(move |it| {
                let place = it.gpu.map_or("Host".to_owned(), |id| format!("GPU {id}"));
                Item::plain(
                    of(&it.process, place),
                    [it.peak_bytes, it.peak_at_ns, it.allocations, it.held_bytes]
                        .map(|it| it as f64),
                )
            })),
            Self::Samples => Box::new(report.samples.instructions.iter().map(|it| {
                let notes = [
                    it.source
                        .as_deref()
                        .and_then(|it| it.rsplit('/').next())
                        .map(str::to_owned),
                    it.kernel.as_deref().map(rocprof_views::brief_name),
                ];
                let note = notes.into_iter().flatten().collect::<Vec<_>>().join(" in ");
                Item::plain(
                    &it.text,
                    [it.samples as f64, it.mean_active_lanes, it.share],
                )
                .noted(note)
            })),
        }
    }
}

/// A trace can have millions of names of ranges, so even a list is made on another thread.
#[derive(Clone)]
struct ItemsOf {
    list: List,
    summary: Arc<Summary>,
    before: Option<Arc<Summary>>,
    search: String,
    /// The position of a figure, or else as the report has them.
    sort: Option<usize>,
}

impl PartialEq for ItemsOf {
    fn eq(&self, other: &Self) -> bool {
        fn key(it: &ItemsOf) -> (List, &Scope, Option<&Scope>, &str, Option<usize>) {
            (
                it.list,
                &it.summary.scope,
                it.before.as_ref().map(|it| &it.scope),
                &it.search,
                it.sort,
            )
        }
        key(self) == key(other)
    }
}

#[derive(Default)]
struct Items {
    /// Each with its position in the report, and its total in the baseline.
    shown: Vec<(usize, Item, Option<f64>)>,
    all: usize,
}

impl Question for ItemsOf {
    type Answer = Items;

    fn answer(&self, _: &[Run]) -> Items {
        let items = |summary: &Summary| {
            Vec::from_iter(summary.report.iter().flat_map(|it| self.list.items(it)))
        };
        let before = self.before.iter().flat_map(|it| items(it));
        let before: HashMap<String, f64> = before
            .filter_map(|it| Some((it.name, it.total_ns?)))
            .collect();
        let (own, fits) = (items(&self.summary), fits(&self.search));
        let all = own.len();
        let found = own
            .into_iter()
            .enumerate()
            .filter(|(_, it)| fits(&format!("{} {}", it.name, it.note).to_lowercase()));
        let mut shown: Vec<_> = found
            .map(|(at, item)| (at, before.get(&item.name).copied(), item))
            .map(|it| (it.0, it.2, it.1))
            .collect();
        if let Some(figure) = self.sort {
            shown.sort_by(|a, b| {
                b.1.figures[figure]
                    .unwrap_or(0.0)
                    .total_cmp(&a.1.figures[figure].unwrap_or(0.0))
            });
        }
        Items { shown, all }
    }
}

#[derive(Default)]
pub struct Calls {
    /// Until one is chosen, the first that has rows.
    chosen: Option<List>,
    search: String,
    sort: Option<usize>,
    at: usize,
    scroll: Scroll,
    tabs: Vec<Rect>,
    first: Last<Scope, List>,
}

fn shown(value: Option<f64>, unit: &str) -> Line {
    match unit {
        COUNT => value.map(|it| count(it as u64)).unwrap_or_default(),
        "%" => meter(value, 13, ACCENT),
        _ => amount(value, unit),
    }
}

impl Calls {
    pub fn show(&mut self, list: List) {
        (self.chosen, self.search, self.sort, self.at) = (Some(list), String::new(), None, 0);
    }

    fn list(&self, summary: &Summary) -> List {
        let has_items = |list: &List| summary.report.as_ref().is_some_and(|it| list.has_items(it));
        let first = || List::ALL.into_iter().find(has_items).unwrap_or_default();
        self.chosen
            .unwrap_or_else(|| *self.first.get(summary.scope.clone(), first))
    }

    fn items(&self, model: &Model) -> Option<(List, Arc<Items>)> {
        let summary = model.summary()?;
        let list = self.list(&summary);
        let question = ItemsOf {
            list,
            summary,
            before: model.pairing().map(|it| it.before.clone()),
            search: self.search.clone(),
            sort: self.sort.filter(|&it| it < list.figures().len()),
        };
        Some((list, model.ask(question)?))
    }

    fn draw_tabs(&mut self, screen: &mut Screen<'_>, area: Rect, summary: &Summary) {
        let mut x = area.x + 1;
        self.tabs.clear();
        for list in List::ALL {
            let has_items = summary.report.as_ref().is_some_and(|it| list.has_items(it));
            let is_shown = list == self.list(summary);
            let title = format!("{}{} ", if is_shown { "▶" } else { " " }, list.words()[0]);
            let place = Rect::new(x, area.y, cells(title.chars().count()), 1).intersection(area);
            screen.line(
                place,
                &Line::toned(title, if has_items { Tone::Plain } else { Tone::Faint }),
            );
            if is_shown {
                screen.highlight(place);
            }
            x += place.width + 1;
            self.tabs.push(place);
        }
    }
}

impl View for Calls {
    fn draw(&mut self, screen: &mut Screen<'_>, area: Rect, model: &mut Model) {
        if !needs_trace(screen, area, model) {
            return;
        }
        let Some(summary) = model.summary() else {
            return screen.working(area);
        };
        let (top, area) = split_top(area, 1);
        self.draw_tabs(screen, top, &summary);
        let Some((list, items)) = self.items(model) else {
            return screen.working(area);
        };
        let [title, name, command] = list.words();
        let inner = screen.pane(
            area,
            title,
            tally(items.shown.len(), items.all, &self.search),
        );
        if items.all == 0 {
            let place = if model.scope.window.is_some() {
                "window"
            } else {
                "trace"
            };
            return screen.message(
                inner,
                &format!("The {place} has none. To record them:"),
                &[command],
            );
        }
        let figures = list.figures();
        let mut columns = vec![Column::name(name, 24)];
        columns.extend(figures.iter().map(|&(title, _, unit)| match (title, unit) {
            (_, "%") => Column::left(title, 13).spare(1),
            ("P99", _) => Column::right(title, 8).spare(4),
            ("Median" | "Max" | "Copies", _) => Column::right(title, 8).spare(2),
            _ => Column::right(title, cells(title.len() + 1).max(9)),
        }));
        let seen = || items.shown.iter().take(1000);
        for (at, column) in columns[1..].iter_mut().enumerate() {
            *column = column
                .clone()
                .only_if(seen().any(|it| it.1.figures[at].is_some()));
        }
        columns.push(Column::right("Change", 7).only_if(seen().any(|it| it.2.is_some())));
        let notes = seen().map(|it| it.1.note.len()).max().unwrap_or(0);
        columns.push(Column::left("", cells(notes).min(inner.width * 2 / 5)).spare(3));
        if let Some(column) = self.sort.filter(|&it| it < figures.len()) {
            columns[column + 1].sort_by(true);
        }
        self.at = self.at.min(items.shown.len().saturating_sub(1));
        let table = Table {
            columns: &columns,
            count: items.shown.len(),
            cursor: Some(self.at),
        };
        table.draw(screen, inner, &mut self.scroll, |at| {
            let (_, item, before_ns) = &items.shown[at];
            let values = item
                .figures
                .iter()
                .zip(&figures)
                .map(|(&value, figure)| shown(value, figure.2));
            let last = [time_change(*before_ns, item.total_ns), faint(&item.note)];
            Cells::Each(
                [prefix(&item.name, 400).into()]
                    .into_iter()
                    .chain(values)
                    .chain(last)
                    .collect(),
            )
        });
    }

    fn key(&mut self, key: Key, model: &mut Model) -> Reply {
        let (Some(summary), Some((list, items))) = (model.summary(), self.items(model)) else {
            return Reply::Unused;
        };
        let count = List::ALL.len();
        match (
            key,
            self.scroll.moved(key, Some(self.at), items.shown.len()),
        ) {
            (_, Some(to)) => self.at = to,
            (Key::Right, _) => self.show(List::ALL[(list as usize + 1) % count]),
            (Key::Left, _) => self.show(List::ALL[(list as usize + count - 1) % count]),
            (Key::Char('s'), _) => {
                (self.sort, self.at) = (
                    Some(self.sort.map_or(0, |it| it + 1)).filter(|&it| it < list.figures().len()),
                    0,
                );
            }
            (Key::Enter, _) => {
                return match (list, items.shown.get(self.at), &summary.report) {
                    (List::Calls | List::Ranges | List::Copies, Some(row), _) => {
                        Reply::Go(Target::Longest(row.1.name.clone()))
                    }
                    (List::Gaps, Some(row), Some(report)) => {
                        let gap = &report.longest_gaps[row.0];
                        Reply::Go(Target::Gap(
                            report.gpus[gap.gpu].id,
                            gap.start_ns..gap.start_ns + gap.duration_ns,
                        ))
                    }
                    _ => Reply::Unused,
                };
            }
            _ => return Reply::Unused,
        }
        Reply::Done
    }

    fn click(&mut self, place: Position, _: &mut Model) {
        match self.tabs.iter().position(|it| it.contains(place)) {
            Some(at) => self.show(List::ALL[at]),
            None => self.at = self.scroll.row_at(place, usize::MAX).unwrap_or(self.at),
        }
    }

    fn hints(&self) -> &'static [Hint] {
        &[
            ("←→", "list", "show the previous or next list"),
            (
                "Enter",
                "timeline",
                "show the gap, or the longest of that name, on the timeline",
            ),
            ("s", "sort", "sort by the next column"),
            ("/", "search", "show the rows whose names have these words"),
        ]
    }

    fn search(&mut self) -> Option<&mut String> {
        Some(&mut self.search)
    }

    fn details(&self, model: &Model, text: &mut Text) {
        let Some((list, items)) = self.items(model) else {
            return;
        };
        let Some((_, item, _)) = items.shown.get(self.at) else {
            return;
        };
        text.paragraph("", &item.name, Tone::Strong);
        text.paragraph("", &item.note, Tone::Faint);
        text.fields(
            list.figures()
                .iter()
                .zip(&item.figures)
                .map(|(figure, &value)| (figure.0, shown(value, figure.2)))
                .collect(),
        );
    }

    fn sheet(&self, model: &Model) -> Option<Sheet> {
        let (list, items) = self.items(model)?;
        let figures = list.figures().into_iter().map(|it| it.1);
        let columns: Vec<&str> = ["name"]
            .into_iter()
            .chain(figures)
            .chain(["baseline_ns", "note"])
            .collect();
        let rows = (0..items.shown.len()).map(move |at| -> Vec<Field> {
            let (_, item, before_ns) = &items.shown[at];
            let figures = item.figures.iter().chain([before_ns]).map(|&it| figure(it));
            [word(&item.name)]
                .into_iter()
                .chain(figures)
                .chain([word(&item.note)])
                .collect()
        });
        Some(Sheet::new(&columns, rows))
    }
}
