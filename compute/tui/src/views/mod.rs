//! The views. Each keeps only its own cursors; what is selected is in the [`Model`].

mod calls;
mod compare;
mod flame;
mod kernels;
mod memory;
mod metrics;
mod operators;
mod overview;
mod roofline;
mod source;
mod timeline;

use std::ops::Range;
use std::sync::Arc;

use ratatui::layout::{Position, Rect};
use rocprof_analysis::Table;
use rocprof_report::plot::Picture;
use rocprof_text::shell_word;

use crate::data::counters::Listing;
use crate::data::flame::Weight;
use crate::data::{Focus, RECORD_TRACE, fits};
use crate::draw::Screen;
use crate::draw::text::Text;
use crate::input::{Key, Mouse};
use crate::model::Model;

/// From this width on, details stand beside a list and not below it.
const WIDE: u16 = 132;
pub const RECORD_COUNTERS: &str = "rocprof-compute profile -n NAME -- ./app";
const UNKNOWN_GPU: &str =
    "The files do not say which GPU this is. Name it with --arch, such as --arch gfx1100.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tab {
    Overview,
    Kernels,
    Timeline,
    Roofline,
    Memory,
    Metrics,
    Compare,
    Calls,
    Flame,
    Source,
}

impl Tab {
    /// In the order of their keys, which are 1 to 9 and `a`.
    pub const ALL: [Self; 10] = [
        Self::Overview,
        Self::Kernels,
        Self::Timeline,
        Self::Roofline,
        Self::Memory,
        Self::Metrics,
        Self::Compare,
        Self::Calls,
        Self::Flame,
        Self::Source,
    ];

    /// The one that has most to say about what was opened.
    pub fn first(model: &Model) -> Self {
        match model.run().kernels.is_empty() && Self::Flame.has_data(model) {
            true => Self::Flame,
            false if model.baseline.is_some() => Self::Compare,
            false if model.run().processes.is_empty() && Self::Source.has_data(model) => {
                Self::Source
            }
            false => Self::Overview,
        }
    }

    /// Those in the bar. Many runs have no code, and then its view takes no room there.
    pub fn listed(model: &Model, current: Self) -> &'static [Self] {
        let has_source = current == Self::Source || Self::Source.has_data(model);
        &Self::ALL[..Self::ALL.len() - usize::from(!has_source)]
    }

    pub fn title(self) -> String {
        format!("{self:?}")
    }

    pub fn has_data(self, model: &Model) -> bool {
        match self {
            Self::Overview | Self::Kernels => true,
            Self::Timeline | Self::Calls => model.run().index.is_some(),
            Self::Roofline | Self::Memory | Self::Metrics => model.run().workload.is_some(),
            Self::Flame => flame::has_stacks(model),
            Self::Source => source::has_code(model),
            Self::Compare => model.baseline.is_some(),
        }
    }
}

/// A place in another view.
pub enum Target {
    Tab(Tab),
    KernelsByCount,
    /// In the source view, the place that a finding points at.
    Code(Box<rocprof_analysis::Finding>),
    /// The flame graph of the host while the GPU was idle.
    IdleStacks,
    Metrics(Listing),
    /// The table of this name.
    Calls(&'static str),
    /// On the timeline, on the GPU with this id.
    Gap(u32, Range<u64>),
    /// On the timeline, the longest record of this name.
    Longest(String),
    /// On the timeline, the selected dispatch.
    Dispatch,
}

pub enum Reply {
    /// The key is left to those that work everywhere.
    Unused,
    Done,
    Go(Target),
}

/// The keys, a word for the bottom line or none, and a sentence for the help.
pub type Hint = (&'static str, &'static str, &'static str);

/// All rows of a view at full precision, as tables with the same columns. They are made as they are
/// written, on another thread.
pub type Sheet = Box<dyn Iterator<Item = Table> + Send>;

fn sheet(table: Table) -> Option<Sheet> {
    Some(Box::new(std::iter::once(table)))
}

/// For more rows than should be held at once.
fn long_sheet<R: 'static>(
    mut rows: impl Iterator<Item = R> + Send + 'static,
    table: impl Fn(&[R]) -> Table + Send + 'static,
) -> Option<Sheet> {
    const BATCH: usize = 1 << 16;
    let tables = (0..).map_while(move |number: usize| {
        let batch = Vec::from_iter(rows.by_ref().take(BATCH));
        // Even a file without rows has its headings.
        (number == 0 || !batch.is_empty()).then(|| table(&batch))
    });
    Some(Box::new(tables))
}

pub trait View {
    fn draw(&mut self, screen: &mut Screen<'_>, area: Rect, model: &mut Model);

    fn key(&mut self, key: Key, model: &mut Model) -> Reply;

    /// A press of the button.
    fn click(&mut self, place: Position, model: &mut Model);

    fn mouse(&mut self, mouse: Mouse, place: Position, model: &mut Model) {
        match mouse {
            Mouse::Press => self.click(place, model),
            Mouse::WheelUp => drop(self.key(Key::Up, model)),
            Mouse::WheelDown => drop(self.key(Key::Down, model)),
            Mouse::Drag | Mouse::Release => {}
        }
    }

    fn hints(&self) -> &'static [Hint];

    /// What `/` types into.
    fn search(&mut self) -> Option<&mut String> {
        None
    }

    /// All about what the cursor is on.
    fn details(&self, model: &Model, text: &mut Text);

    fn sheet(&self, model: &Model) -> Option<Sheet>;

    fn plot(&self, _: &Model) -> Option<Picture> {
        None
    }
}

#[derive(Default)]
pub struct Views {
    overview: overview::Overview,
    kernels: kernels::Kernels,
    timeline: timeline::Timeline,
    roofline: roofline::RooflineView,
    memory: memory::Memory,
    metrics: metrics::Metrics,
    compare: compare::Compare,
    calls: calls::Calls,
    flame: flame::FlameView,
    source: source::Source,
}

impl Views {
    pub fn get(&mut self, tab: Tab) -> &mut dyn View {
        match tab {
            Tab::Overview => &mut self.overview,
            Tab::Kernels => &mut self.kernels,
            Tab::Timeline => &mut self.timeline,
            Tab::Roofline => &mut self.roofline,
            Tab::Memory => &mut self.memory,
            Tab::Metrics => &mut self.metrics,
            Tab::Compare => &mut self.compare,
            Tab::Calls => &mut self.calls,
            Tab::Flame => &mut self.flame,
            Tab::Source => &mut self.source,
        }
    }

    /// Gives the tab that shows it.
    pub fn go(&mut self, target: Target, model: &mut Model) -> Tab {
        match target {
            Target::Tab(Tab::Kernels) => self.kernels.show_selected(false),
            Target::Tab(tab) => return tab,
            Target::KernelsByCount => self.kernels.show_selected(true),
            Target::Metrics(listing) => {
                self.metrics.show(listing);
                return Tab::Metrics;
            }
            Target::Code(finding) => {
                self.source.show(&finding, model);
                return Tab::Source;
            }
            Target::IdleStacks => {
                self.flame.show(Weight::GpuIdle);
                return Tab::Flame;
            }
            Target::Calls(list) => {
                self.calls.show(list);
                return Tab::Calls;
            }
            Target::Gap(..) | Target::Longest(_) | Target::Dispatch => {
                self.timeline.show(target, model);
                return Tab::Timeline;
            }
        }
        Tab::Kernels
    }
}

/// Whether the run has a trace. If not, says how to record one.
fn needs_trace(screen: &mut Screen<'_>, area: Rect, model: &Model) -> bool {
    if model.run().index.is_none() {
        let message = "This run has counters and no trace. To see what the program did over time, record one:";
        screen.message(area, message, &[RECORD_TRACE]);
    }
    model.run().index.is_some()
}

/// The selection, if the run has counters. If not, says how to record them.
fn needs_counters(screen: &mut Screen<'_>, area: Rect, model: &Model) -> Option<Focus> {
    let focus = model.focus();
    if model.run().workload.is_none() {
        say_how_to_count(
            screen,
            area,
            model,
            "This run has a trace and no hardware counters.",
        );
        return None;
    }
    if focus.is_none() {
        screen.message(area, "No kernel ran in the selection. Esc widens it.", &[]);
    }
    focus
}

fn say_how_to_count(screen: &mut Screen<'_>, area: Rect, model: &Model, cause: &str) {
    let bare = model
        .kernel
        .map(|it| rocprof_report::abridged(&model.run().kernels[it].full, 1));
    let one = bare
        .filter(|name| name.len() <= 40)
        .map(|name| RECORD_COUNTERS.replace("-- ", &format!("-k {} -- ", shell_word(&name))));
    let which = if one.is_some() {
        "the counters of all kernels, or of the selected one"
    } else {
        "the counters"
    };
    let commands: Vec<&str> = [RECORD_COUNTERS]
        .into_iter()
        .chain(one.as_deref())
        .collect();
    screen.message(area, &format!("{cause} To record {which}:"), &commands);
}

/// The answer to a question about counters, if it has come and is no refusal. If not, says so.
fn answered<'a, T>(
    screen: &mut Screen<'_>,
    area: Rect,
    model: &Model,
    answer: &'a Option<Arc<Result<T, String>>>,
) -> Option<&'a T> {
    match answer.as_deref() {
        Some(Ok(answer)) => return Some(answer),
        Some(Err(cause)) => say_how_to_count(screen, area, model, cause),
        None => screen.working(area),
    }
    None
}

fn granted<T>(answer: &Option<Arc<Result<T, String>>>) -> Option<&T> {
    answer.as_deref()?.as_ref().ok()
}

/// For the title of a list that a search has narrowed.
pub fn tally(shown: usize, all: usize, search: &str) -> String {
    let [shown, all] = [shown, all].map(|count| rocprof_text::grouped(count as u64));
    match search {
        "" => all,
        _ => format!("{shown} of {all} match /{search}"),
    }
}

/// What was last worked out, with what it was worked out from.
struct Last<K, V>(std::cell::RefCell<Option<(K, Arc<V>)>>);

impl<K, V> Default for Last<K, V> {
    fn default() -> Self {
        Self(None.into())
    }
}

impl<K: PartialEq, V> Last<K, V> {
    fn get(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let mut last = self.0.borrow_mut();
        last.take_if(|it| it.0 != key);
        last.get_or_insert_with(|| (key, Arc::new(make())))
            .1
            .clone()
    }
}
