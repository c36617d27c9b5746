//! What a reader must know to trust a report: lost records, impossible times and the like.

use std::collections::BTreeMap;

use rocprof_events::Ending;
use rocprof_run::{Overrun, Process};
use rocprof_text::{counted, duration, elide, grouped};

use super::Analysis;
use crate::kernels::short_name;

impl Analysis<'_> {
    pub(super) fn caveats(&self) -> Vec<String> {
        let processes = self.scope.parts.iter().map(|part| part.process);
        let overruns = Vec::from_iter(processes.flat_map(|process| &process.overruns));
        let unlaunched = match self.contents.is_pytorch {
            true => "no launch in the trace, so their ranges are guessed",
            false => {
                "no launch in the trace, so their ranges are guessed; --hip-trace records launches"
            }
        };
        let counts = [
            (
                self.missing_dispatches(),
                ["dispatch id is", "dispatch ids are"],
                "missing between the first and the last, so some of the idle time may not be idle",
            ),
            (
                self.impossible().saturating_sub(overruns.len() as u64),
                ["dispatch or copy has", "dispatches or copies have"],
                "an end before the start, or no times: counted, but left out of all times",
            ),
            (
                self.timeline.overlapping,
                ["dispatch starts", "dispatches start"],
                "before the one ahead in the queue ends; busy time counts the overlap once",
            ),
            (
                self.ranges.guessed,
                ["dispatch or copy has", "dispatches or copies have"],
                unlaunched,
            ),
        ];
        let present = counts.into_iter().filter(|(count, ..)| *count > 0);
        let mut caveats: Vec<String> = present
            .map(|(count, [one, many], rest)| format!("{} {rest}.", counted(count, one, many)))
            .collect();
        caveats.extend(self.name_overruns(&overruns));
        if self.timeline.unrecorded_ns > 0 {
            caveats.push(format!(
                "For {}, launched work stood in its queue while nothing in the trace ran. The GPU was most \
                 likely still running work launched before the trace began, so that time counts as neither busy nor idle.",
                duration(self.timeline.unrecorded_ns as f64)
            ));
        }
        if self.has_counters() {
            let caveat = "Counters were collected in this run, which runs kernels one at a time: \
                          its gaps are largely the profiler's, and are not judged.";
            caveats.push(caveat.to_owned());
        }
        let windows = self
            .scope
            .parts
            .iter()
            .map(|part| part.process.windows.len());
        if let Some(count @ 2..) = windows.max() {
            caveats.push(format!(
                "The trace has {count} profiling windows; the pauses between them are left out of all times."
            ));
        }
        caveats.extend(self.losses());
        caveats
    }

    fn name_overruns(&self, overruns: &[&Overrun]) -> Option<String> {
        let worst = overruns.iter().max_by_key(|overrun| overrun.recorded_ns)?;
        let name = elide(short_name(&self.scope.run.strings[worst.name]), 60);
        let others = match overruns.len() - 1 {
            0 => "It is".to_owned(),
            more => format!("It and {} more like it are", grouped(more as u64)),
        };
        Some(format!(
            "{name} is recorded once as lasting {}, which is impossible: later work of its stream ran \
             meanwhile. {others} counted, but left out of all times.",
            duration(worst.recorded_ns as f64)
        ))
    }

    /// What the recording itself says is missing.
    fn losses(&self) -> Vec<String> {
        let processes = || self.scope.parts.iter().map(|part| part.process);
        let mut notices: BTreeMap<&str, u64> = BTreeMap::new();
        // Nothing in the report rests on scratch memory.
        let all = processes().flat_map(|process| &process.info.notices);
        for notice in all.filter(|notice| notice.name != "scratch_unsupported") {
            let count = notices.entry(&notice.meaning).or_default();
            *count = count.saturating_add(notice.count);
        }
        let notice = |(meaning, count)| rocprof_text::tally(count, meaning) + ".";
        let death = |process: &Process| match process.info.ending {
            Ending::Signal(signal) => Some(format!("Signal {signal} ended {}.", process.label())),
            Ending::StillRunning => Some(format!(
                "The trace of {} stops short: it was still running when its last records were taken.",
                process.label()
            )),
            _ => None,
        };
        let notices = notices.into_iter().map(notice);
        notices.chain(processes().filter_map(death)).collect()
    }
}
