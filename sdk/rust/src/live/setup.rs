//! What a tool asks for before the program starts its runtime.

use crate::client::counters::{self, Set};

use super::{Control, LiveCall};
use crate::{Dispatch, Result, Topic};

pub(super) type Watch = dyn Fn(&LiveCall<'_>) + Send + Sync;
pub(super) type Watcher = Box<Watch>;
pub(super) type Chooser = Box<dyn Fn(&Dispatch) -> Option<CounterSet> + Send + Sync>;

/// Takes a tool's subscriptions. [`tool!`](crate::tool) passes it to the tool's set-up.
pub struct Setup {
    control: Control,
    pub(super) topics: Vec<Topic>,
    pub(super) capacity: usize,
    pub(super) watchers: Vec<(Vec<Topic>, Watcher)>,
    pub(super) chooser: Option<Chooser>,
}

/// Counters that the hardware can count together, around one dispatch.
#[derive(Clone, Copy)]
pub struct CounterSet(&'static [&'static Set]);

impl CounterSet {
    /// The counters that it gives on the GPU with this [`Agent::id`](crate::Agent::id).
    pub fn names(self, agent: u32) -> impl Iterator<Item = &'static str> {
        self.on(agent)
            .into_iter()
            .flat_map(|set| &set.names)
            .map(String::as_str)
    }

    pub(super) fn on(self, agent: u32) -> Option<&'static Set> {
        self.0.iter().find(|set| set.gpu.node.id == agent).copied()
    }
}

impl Setup {
    pub(super) fn new(control: Control) -> Self {
        Self {
            control,
            topics: Vec::new(),
            capacity: 1,
            watchers: Vec::new(),
            chooser: None,
        }
    }

    /// Has the [`Tool`](crate::Tool) get the events of these topics.
    pub fn subscribe(&mut self, topics: &[Topic]) -> &mut Self {
        self.topics.extend(topics);
        self
    }

    /// Has events gathered until there are so many, which costs the program less than one at a time.
    /// The rest come with [`Control::flush`], or at exit.
    pub fn buffer(&mut self, events: usize) -> &mut Self {
        self.capacity = events;
        self
    }

    /// Has `callback` run on the program's own thread, as it enters and leaves each function of these
    /// topics. The program waits for it, and any calls that it makes are seen by nobody.
    pub fn on_call(
        &mut self,
        topics: &[Topic],
        callback: impl Fn(&LiveCall<'_>) + Send + Sync + 'static,
    ) -> &mut Self {
        self.watchers.push((topics.to_vec(), Box::new(callback)));
        self
    }

    /// The fewest sets that give these counters and metrics, named as for `rocprofv3 --pmc`.
    ///
    /// Fails for a name that no GPU here has, and without AMD's aqlprofile library.
    pub fn counter_sets(&mut self, names: &[impl AsRef<str>]) -> Result<Vec<CounterSet>> {
        if names.is_empty() {
            return Err("no counter was named".into());
        }
        let (machine, reporter) = (counters::machine()?, self.control.controls().reporter);
        let groups = machine.plan(names, &mut |warning| reporter.warn(warning));
        let groups = groups.map_err(|cause| format!("{cause:#}"))?;
        counters::enable(reporter)?;
        let mut all = Vec::new();
        for group in groups {
            let gpus = machine.gpus.iter().enumerate();
            let sets = gpus.filter_map(|(at, gpu)| Some(Set::register(gpu, group.on(at)?)));
            all.push(CounterSet(
                sets.collect::<std::result::Result<Vec<_>, _>>()?.leak(),
            ));
        }
        Ok(all)
    }

    /// Has `choose` say what to count around each dispatch, as it is submitted. The tool gets the
    /// values as [`Event::Counters`](crate::Event::Counters). A counted kernel has its GPU to itself.
    ///
    /// The dispatch's queue is locked meanwhile, so `choose` must not call HIP or HSA.
    pub fn count(
        &mut self,
        choose: impl Fn(&Dispatch) -> Option<CounterSet> + Send + Sync + 'static,
    ) -> &mut Self {
        self.chooser = Some(Box::new(choose));
        self
    }

    /// The handle that starts and stops this tool and pushes its external ids.
    pub fn control(&self) -> Control {
        self.control
    }
}
