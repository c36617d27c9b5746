//! Copies a program's packets from its shadow ring to the hardware's, with ours around them.
//!
//! Around a counted dispatch the order is the one that AMD's tool has proven on hardware:
//! ready, gate, start, the kernel, a barrier, read, stop, a last barrier. Packets that do not fit
//! stay in the shadow ring, so a program far ahead of the GPU waits for room as it always would.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rocprof_abi::hsa::{
    Agent, COMPLETION_WORD, DEPENDENCY_WORD, HEADER_BARRIER, HEADER_SYSTEM_FENCES,
};
use rocprof_abi::hsa::{PACKET_BARRIER_AND, PacketWords, dependency_of};

use rocprof_protocol::live::Tracing;
use rocprof_protocol::live::record::Dispatch;

use super::aqlprofile::Packets;
use super::choice::{group_for, is_collective};
use super::error::Error;
use super::turns::{Admitted, Signals, Ticket};
use super::{Gpu, READ_PATIENCE, fail, tool_wishes};
use crate::hsa::completion::LiveSignal;
use crate::hsa::ring::{Ring, Shadow};
use crate::process::lock;
use crate::subscribers::{Audience, Subscriber, recorder};

/// The most that one packet of the program's becomes, with the packet that enables counting.
const LONGEST: u64 = 9;

pub struct Relay {
    gpu: Arc<Gpu>,
    lane: usize,
    signals: Signals,
    shadow: Shadow,
    hardware: Ring,
    /// The next packet of the shadow ring, and the next slot of the hardware's.
    consumed: u64,
    written: u64,
    /// The index of each dispatch that must take a turn, and its set if it is counted.
    gated: VecDeque<(u64, Option<usize>)>,
    /// Of each set that this queue has used.
    packets: BTreeMap<usize, Packets>,
    /// Whether this queue has had the packet that enables counting.
    is_enabled: bool,
}

fn barrier(dependency: Option<LiveSignal>, completion: Option<LiveSignal>) -> PacketWords {
    let mut words = PacketWords::default();
    words[0] = (u16::from(PACKET_BARRIER_AND) | HEADER_BARRIER | HEADER_SYSTEM_FENCES).into();
    words[DEPENDENCY_WORD] = dependency.map_or(0, |signal| signal.handle().0);
    words[COMPLETION_WORD] = completion.map_or(0, |signal| signal.handle().0);
    words
}

/// One of aqlprofile's packets, whose header and signal are for us to set. Their type is 0.
fn vendor(mut words: PacketWords, header: u16, completion: Option<LiveSignal>) -> PacketWords {
    words[0] = words[0] & !0xffff | u64::from(header);
    words[COMPLETION_WORD] = completion.map_or(0, |signal| signal.handle().0);
    words
}

impl Relay {
    /// `None` unless this agent is to be counted on, and can be.
    pub fn new(hardware: Ring, agent: Agent) -> Option<Self> {
        let gpu = super::gpu(agent)?;
        let lane = (hardware.size > LONGEST)
            .then(|| lock(&gpu.turns).open_lane())
            .flatten();
        let Some((lane, signals)) = lane else {
            fail(agent, &Error::NoRoomInQueue);
            return None;
        };
        Some(Self {
            lane,
            signals,
            shadow: Shadow::of(&hardware),
            hardware,
            consumed: hardware.write_index(),
            written: hardware.write_index(),
            gated: VecDeque::new(),
            packets: BTreeMap::new(),
            is_enabled: false,
            gpu,
        })
    }

    pub fn shadow(&self) -> Ring {
        self.shadow.ring
    }

    pub fn read_index(&self) -> u64 {
        self.consumed
    }

    /// Decides how the dispatch at `index` of the shadow ring is to run.
    pub fn admit(&mut self, index: u64, dispatch: &Dispatch, audience: &mut Audience) -> Admitted {
        let Dispatch { id, kernel, .. } = *dispatch;
        let is_offered = audience.is_recorded
            && self.gpu.recorder_groups > 0
            && recorder::wanted().has(Tracing::COUNTERS);
        let group = is_offered
            .then(|| group_for(id, kernel, &self.gpu))
            .flatten();
        audience.is_counted = group.is_some();
        let wishes = group.map(|group| (Subscriber::Recorder, group)).into_iter();
        let mut turns = lock(&self.gpu.turns);
        let set = turns.sets.grant(id, wishes.chain(tool_wishes(audience)));
        if let Some(set) = set {
            self.packets
                .entry(set)
                .or_insert_with(|| turns.sets.packets(set));
        }
        let admitted = turns.admit(
            self.lane,
            Ticket {
                id,
                kernel,
                set,
                is_collective: is_collective(kernel),
            },
        );
        if !matches!(admitted, Admitted::Free { .. }) {
            self.gated.push_back((index, set));
        }
        admitted
    }

    /// Copies the packets before `end`, as far as the hardware's ring has room.
    pub fn pass_on(&mut self, end: u64) {
        if self.consumed == end {
            return;
        }
        let (first, free_until) = (
            self.written,
            self.hardware.read_index() + self.hardware.size,
        );
        while self.consumed < end && self.written + LONGEST <= free_until {
            let packet = self.shadow.ring.consume(self.consumed);
            match self
                .gated
                .pop_front_if(|(index, _)| *index == self.consumed)
            {
                Some((_, set)) => self.write_turn(packet, set),
                None => self.write(packet),
            }
            self.consumed += 1;
        }
        if self.written > first {
            self.hardware.submit(self.written);
        }
    }

    fn write(&mut self, packet: PacketWords) {
        self.hardware.write(self.written, &packet);
        self.written += 1;
    }

    /// The kernel keeps its completion signal, so that the program's own timings stay right.
    fn write_turn(&mut self, mut kernel: PacketWords, set: Option<usize>) {
        let Signals { ready, gate, done } = self.signals;
        kernel[0] |= u64::from(HEADER_BARRIER);
        let packets = set.map(|set| self.packets[&set]);
        if let Some(enable) = packets
            .and_then(|packets| packets.enable)
            .filter(|_| !self.is_enabled)
        {
            self.is_enabled = true;
            self.write(vendor(enable, HEADER_BARRIER, None));
        }
        // A kernel that still waited for a signal would hold up the one that is to complete it.
        let dependency = LiveSignal::passed(dependency_of(&kernel));
        self.write(barrier(dependency, Some(ready)));
        // Passing the gate takes its signal below 0, which closes it again.
        self.write(barrier(Some(gate), Some(gate)));
        let Some(packets) = packets else {
            self.write(kernel);
            return self.write(barrier(None, Some(done)));
        };
        self.write(vendor(packets.start, 0, None));
        self.write(kernel);
        self.write(barrier(None, None));
        if let Some(read) = packets.read {
            self.write(vendor(read, HEADER_BARRIER, None));
        }
        self.write(vendor(packets.stop, HEADER_BARRIER, Some(done)));
        self.write(barrier(None, None));
    }
}

/// The program knows that its last kernel has finished a moment before the counters are read.
impl Drop for Relay {
    fn drop(&mut self) {
        let deadline = Instant::now() + READ_PATIENCE;
        let is_settled = || {
            let mut turns = lock(&self.gpu.turns);
            turns.serve();
            // The last barrier must have left the ring too, before the queue can go.
            turns.is_idle(self.lane) && self.hardware.read_index() >= self.written
        };
        while !is_settled() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(100));
        }
        lock(&self.gpu.turns).close_lane(self.lane);
    }
}
