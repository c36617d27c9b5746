//! Where the trace of a process begins, in a recording that does not go back to its start.

use rocprof_events::Notice;
use rocprof_protocol::live::layout::header;
use rocprof_text::duration;

use super::chunks::Chunks;
use super::index::Index;
use super::notices::notice;
use crate::recording::Manifest;

#[derive(Clone, Copy)]
pub struct Cut {
    /// 0 in a whole recording.
    pub from_ns: u64,
    /// Whether a call or range that began earlier has its end here, if it has one.
    pub has_ends: bool,
    /// How much a flight recorder holds, if its size did not let it hold all that was asked for.
    held_ns: Option<u64>,
}

impl Cut {
    pub fn of(manifest: &Manifest, chunks: &Chunks, index: &Index) -> Self {
        // The time counts back from where the work stopped, however long it has stood still since.
        let submissions = index.in_flight.iter().map(|body| body[0]);
        let stopped_ns = submissions.fold(index.last_start_ns, u64::min);
        let asked_ns = manifest
            .latest_ns
            .map_or(0, |ns| stopped_ns.saturating_sub(ns));
        let kept_ns = chunks.header[header::KEPT_FROM_NS];
        let from_ns = asked_ns.max(kept_ns).max(manifest.attached_ns.unwrap_or(0));
        Self {
            from_ns: if from_ns > chunks.header[header::START_NS] {
                from_ns
            } else {
                0
            },
            has_ends: manifest.attached_ns.is_none(),
            held_ns: (kept_ns > asked_ns).then(|| stopped_ns.saturating_sub(kept_ns)),
        }
    }

    pub fn notice(self, manifest: &Manifest) -> Option<Notice> {
        let [held, asked] = [self.held_ns?, manifest.latest_ns?].map(|ns| duration(ns as f64));
        notice((
            1,
            "flight_recorder_full",
            &format!(
                "process(es) filled the flight recorder in {held}, less than the {asked} asked for; give it a larger size"
            ),
        ))
    }
}
