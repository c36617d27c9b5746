//! Those to whom the hooks publish: first the [`recorder`], then each of the [`tools`].
//!
//! Who hears of a piece of work is settled as it begins, and kept with it as its [`Audience`].

pub mod c_api;
mod hub;
pub mod recorder;
pub mod tools;

use rocprof_protocol::live::Tracing;
use rocprof_protocol::live::layout::Tally;
use rocprof_protocol::tool::{Notice, Slot};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subscriber {
    Recorder,
    Tool(usize),
}

impl Subscriber {
    pub fn tell(self, notice: &Notice<'_>) {
        match self {
            Subscriber::Recorder => recorder::take(notice, false),
            Subscriber::Tool(tool) => tools::tell(tool, notice, &mut Slot::default()),
        }
    }
}

/// What anybody wants, now or later.
#[inline]
pub fn wanted() -> Tracing {
    recorder::prepared() | tools::wanted()
}

/// The same, without what only a later attach may want.
pub fn wanted_now() -> Tracing {
    recorder::wanted() | tools::wanted()
}

/// Tells everybody.
pub fn announce(notice: &Notice<'_>) {
    Subscriber::Recorder.tell(notice);
    (0..tools::count()).for_each(|tool| Subscriber::Tool(tool).tell(notice));
}

/// Who hears of one piece of work.
#[derive(Default)]
pub struct Audience {
    pub is_recorded: bool,
    /// The recorder gets its counters too.
    pub is_counted: bool,
    pub tools: Box<[(usize, Slot)]>,
}

impl Audience {
    /// For work of this kind that the calling thread asks for now.
    pub fn of(work: Tracing) -> Self {
        Self::with_externals(work, tools::external)
    }

    /// The same, given each tool's external correlation id.
    #[inline]
    pub fn with_externals(work: Tracing, external: impl Fn(usize) -> u64) -> Self {
        let slot = |tool| Slot {
            external: external(tool),
            ..Slot::default()
        };
        Self {
            is_recorded: recorder::is_taking(work),
            is_counted: false,
            tools: match tools::count() {
                0 => Box::default(),
                _ => tools::taking(work).map(|tool| (tool, slot(tool))).collect(),
            },
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.is_recorded && self.tools.is_empty()
    }

    #[inline(always)]
    pub fn publish(&mut self, notice: &Notice<'_>) {
        if self.is_recorded {
            recorder::take(notice, self.is_counted);
        }
        for (tool, slot) in &mut self.tools {
            tools::tell(*tool, notice, slot);
        }
    }

    /// Counts work that cannot be published.
    #[cold]
    pub fn miss(&mut self, cause: Tally, count: u64) {
        if let Some(arena) = self.is_recorded.then(crate::process::arena).flatten() {
            arena.tally(cause, count);
        }
        self.publish(&Notice::Missed(count));
    }
}
