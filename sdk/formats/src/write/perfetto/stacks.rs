//! A thread's samples as a flame chart: a function's slice lasts while it stays on the stack.

use rocprof_events::{Activity, FrameIndex, Process, Span, StackSample};

use super::packets::Packets;
use crate::perfetto::{Category, event};

pub(super) struct FlameChart {
    uuid: u64,
    /// The open slices, outermost first.
    open: Vec<Level>,
    /// The end of the last sample.
    until_ns: u64,
    wanted: Vec<Level>,
}

#[derive(Clone, Copy)]
enum Level {
    Frame(FrameIndex),
    State(&'static str),
}

impl Level {
    fn name(self, process: &Process) -> &str {
        match self {
            Level::Frame(frame) => &process[frame].function,
            Level::State(name) => name,
        }
    }
}

impl FlameChart {
    pub fn new(uuid: u64) -> Self {
        Self {
            uuid,
            open: Vec::new(),
            until_ns: 0,
            wanted: Vec::new(),
        }
    }

    /// `span` is the sample's on the trace's clock.
    pub fn add(
        &mut self,
        packets: &mut Packets,
        process: &Process,
        sample: &StackSample,
        span: Span,
    ) {
        self.wanted.clear();
        match sample.activity {
            Activity::Launching => return,
            Activity::Running => {}
            Activity::Waiting => self.wanted.push(Level::State("[waiting]")),
            Activity::Preempted => self.wanted.push(Level::State("[preempted]")),
        }
        let stacks = std::iter::successors(Some(sample.stack), |&stack| process[stack].caller);
        self.wanted
            .extend(stacks.map(|stack| Level::Frame(process[stack].frame)));
        self.wanted.reverse();
        let start_ns = span.start_ns.max(self.until_ns);
        // A hole longer than the sample is not bridged.
        let shared = match start_ns - self.until_ns > sample.weight_ns {
            true => 0,
            false => {
                let pairs = self.open.iter().zip(&self.wanted);
                pairs
                    .take_while(|(a, b)| a.name(process) == b.name(process))
                    .count()
            }
        };
        self.close_to(packets, shared);
        for &level in &self.wanted[shared..] {
            let name = level.name(process);
            let iid = packets.name_iid(name);
            packets.event(start_ns, event::BEGIN, self.uuid, |body| {
                body.number(event::CATEGORY_IID, Category::Sampling as u64 + 1);
                match iid {
                    Some(iid) => body.number(event::NAME_IID, iid),
                    None => body.text(event::NAME, name),
                };
            });
            self.open.push(level);
        }
        self.until_ns = span.end_ns.max(start_ns);
    }

    pub fn close_to(&mut self, packets: &mut Packets, depth: usize) {
        for _ in self.open.drain(depth..) {
            packets.event(self.until_ns, event::END, self.uuid, |_| {});
        }
    }
}
