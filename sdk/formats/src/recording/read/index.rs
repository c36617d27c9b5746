//! The first pass: all that must be known of a process before its first event.

use std::collections::{BTreeMap, HashMap, HashSet};

use rocprof_events::Result;
use rocprof_protocol::live::definition::{Definition, PART_HEAD_WORDS};
use rocprof_protocol::live::in_flight;
use rocprof_protocol::live::layout::chunk;
use rocprof_protocol::live::record::{
    self, Close, Dispatch, Head, Interval, Kind, marker, records,
};

use super::chunks::{Chunks, Location};

#[derive(Default)]
pub struct Index {
    /// Each chunk that holds events, with the earliest start among them.
    pub starts: Vec<(u64, Location)>,
    /// By kind and id; the latest where one was repeated.
    pub definitions: BTreeMap<(u32, u64), Definition>,
    /// Sorted by what they name their interval by, its key, and their time.
    pub closes: Vec<(u32, Close)>,
    /// The text of each range that a dispatch carries the label of.
    pub labels: HashMap<u64, String>,
    /// The id, the caller's id and the innermost location of each call stack, by id.
    pub stacks: Vec<(u32, u32, u64)>,
    pub latest_ns: u64,
    /// The latest start of any event.
    pub last_start_ns: u64,
    pub in_flight: Vec<in_flight::Body>,
    /// With the runtime's type of event.
    pub faults: Vec<(u32, record::Fault)>,
    pub dispatches: u64,
    pub copies: u64,
    /// The time of all dispatches of each kernel, by its number.
    pub kernel_ns: foldhash::HashMap<u32, u64>,
    /// The agents and program counters of the samples of waves.
    pub sampled: foldhash::HashSet<(u32, u64)>,
    /// The words so far of definitions whose last part is yet to come, and the part expected next.
    partial: HashMap<(u32, u64), (Vec<u64>, u64)>,
    wanted_labels: HashSet<u64>,
}

impl Index {
    pub fn build(chunks: &mut Chunks) -> Result<Self> {
        let (mut index, mut words) = (Self::default(), Vec::new());
        for location in chunks.locations.clone() {
            chunks.read(location, &mut words)?;
            let (mut earliest_ns, mut end) = (None::<u64>, chunk::RECORDS);
            for (position, head, body) in records(&words) {
                if let Some(start_ns) = index.note(head, body) {
                    index.last_start_ns = index.last_start_ns.max(start_ns);
                    earliest_ns = Some(earliest_ns.map_or(start_ns, |ns| ns.min(start_ns)));
                }
                end = position + 1 + body.len();
            }
            if end != words.len() {
                chunks.note_damage(location, "a record in this chunk is damaged");
            }
            index.starts.extend(earliest_ns.map(|ns| (ns, location)));
        }
        index
            .closes
            .sort_unstable_by_key(|(by, close)| (*by, close.key, close.end_ns));
        index.stacks.sort_unstable();
        index.find_labels(chunks)?;
        Ok(index)
    }

    /// Returns the record's start, if it is an event.
    #[inline]
    fn note(&mut self, head: Head, body: &[u64]) -> Option<u64> {
        match head.kind {
            Kind::Definition => return self.add_part(head.detail, body).and(None),
            Kind::Close => {
                let close: Close = *record::fixed(body)?;
                self.latest_ns = self.latest_ns.max(close.end_ns);
                self.closes.push((head.detail, close));
                return None;
            }
            Kind::Dispatch => {
                self.dispatches += 1;
                if let Some(dispatch) = record::fixed::<Dispatch>(body) {
                    self.wanted_labels
                        .extend((dispatch.label != 0).then_some(dispatch.label));
                    let ns = self.kernel_ns.entry(dispatch.kernel).or_default();
                    *ns = ns.saturating_add(dispatch.end_ns.saturating_sub(dispatch.start_ns));
                }
            }
            Kind::PcSample => {
                self.sampled
                    .insert((head.detail / 2, record::fixed::<record::PcSample>(body)?.pc));
                self.latest_ns = self.latest_ns.max(body[0]);
                return Some(body[0]);
            }
            Kind::Copy => self.copies += 1,
            Kind::InFlight => {
                self.in_flight
                    .extend(body.first_chunk().filter(|_| body[0] != 0));
                self.latest_ns = self.latest_ns.max(body[0]);
                return None;
            }
            Kind::Fault => {
                self.faults.push((head.detail, *record::fixed(body)?));
                self.latest_ns = self.latest_ns.max(body[0]);
                return None;
            }
            Kind::Stacks => {
                let mut caller = body[0] as u32;
                for (id, &place) in (head.detail..=u32::MAX).zip(&body[1..]) {
                    self.stacks.push((id, caller, place));
                    caller = id;
                }
                return None;
            }
            // Their second word is no time.
            Kind::Samples | Kind::Reading | Kind::Slot => return Some(body[0]),
            _ => {}
        }
        self.latest_ns = body
            .iter()
            .take(2)
            .fold(self.latest_ns, |latest, &ns| latest.max(ns));
        Some(body[0])
    }

    fn add_part(&mut self, kind: u32, body: &[u64]) -> Option<()> {
        let (&[id, number, count], part) = body.split_first_chunk::<PART_HEAD_WORDS>()?;
        let (mut words, expected) = self
            .partial
            .remove(&(kind, id))
            .filter(|_| number > 0)
            .unwrap_or_default();
        // A definition that lost a part to a full disk is as good as lost.
        if number != expected {
            return None;
        }
        words.extend(part);
        if number + 1 < count {
            self.partial.insert((kind, id), (words, number + 1));
        } else {
            self.definitions
                .insert((kind, id), Definition::parse(kind, id, &words)?);
        }
        Some(())
    }

    /// A pass of its own, so that memory goes only to the ranges that kernels were launched in.
    fn find_labels(&mut self, chunks: &Chunks) -> Result<()> {
        let mut words = Vec::new();
        for &(_, location) in &self.starts {
            if self.wanted_labels.is_empty() {
                break;
            }
            chunks.read(location, &mut words)?;
            let is_range =
                |head: Head| head.kind == Kind::Marker && head.detail == marker::THREAD_RANGE;
            let ranges = records(&words).filter(|&(_, head, _)| is_range(head));
            for (text, _) in
                ranges.filter_map(|(.., body)| record::split_text(body.get(Interval::REST_WORD..)?))
            {
                let label = record::label(text);
                if self.wanted_labels.remove(&label) {
                    self.labels
                        .insert(label, String::from_utf8_lossy(text).into_owned());
                }
            }
        }
        Ok(())
    }

    /// A further pass over the chunks that hold events, with each record's thread.
    pub fn each_record(
        &self,
        chunks: &Chunks,
        mut visit: impl FnMut(u32, Head, &[u64]),
    ) -> Result<()> {
        let mut words = Vec::new();
        for &(_, location) in &self.starts {
            chunks.read(location, &mut words)?;
            records(&words).for_each(|(_, head, body)| visit(words[chunk::TID] as u32, head, body));
        }
        Ok(())
    }

    pub fn definitions_of(&self, kind: u32) -> impl Iterator<Item = &Definition> {
        self.definitions
            .range((kind, 0)..=(kind, u64::MAX))
            .map(|(_, definition)| definition)
    }

    /// The first close of this interval from its start on: a range's id may be used again.
    pub fn close(&self, by: u32, key: u64, start_ns: u64) -> Option<&Close> {
        let wanted = (by, key, start_ns);
        let at = self
            .closes
            .partition_point(|(by, close)| (*by, close.key, close.end_ns) < wanted);
        let (found_by, close) = self.closes.get(at)?;
        (*found_by == by && close.key == key).then_some(close)
    }
}

pub fn number(definition: &Definition, at: usize) -> u64 {
    definition.numbers.get(at).copied().unwrap_or(0)
}

pub fn texts(definition: &Definition) -> impl Iterator<Item = String> {
    definition
        .texts
        .iter()
        .map(|text| String::from_utf8_lossy(text).into_owned())
}

pub fn text(definition: &Definition, at: usize) -> String {
    texts(definition).nth(at).unwrap_or_default()
}
