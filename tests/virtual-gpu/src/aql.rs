//! The packet processor of a compute queue.
//!
//! A queue keeps a time line of its own, which never runs ahead of the system clock. A kernel
//! starts at the first moment when it could have, even if the engine slept through that moment, so
//! a backlog runs back to back; and it is completed only once its end has really passed.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::atomic::Ordering;

use crate::clock::now_ns;
use crate::counters::{Counters, Work};
use crate::engine::{Context, Ring};
use crate::fault;
use crate::kernels::Kernel;
use crate::memory::AddressSpace;
use crate::pm4::Commands;
use crate::sampling::Series;
use crate::view::View;

const PACKET_BYTES: u64 = 64;
const VENDOR: u8 = 0;
const INVALID: u8 = 1;
const DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;
const BARRIER_OR: u8 = 5;
const FORMAT_PM4: u8 = 1;
const FORMAT_BARRIER_VALUE: u8 = 2;
/// Extended dispatches, which give their grid in clusters of workgroups. The first kind may wait
/// for a signal.
const FORMAT_DISPATCH_AFTER_SIGNAL: u8 = 3;
const FORMAT_DISPATCH: u8 = 4;

/// Offsets in `amd_queue_t`.
pub mod descriptor {
    pub const ID: u64 = 32;
    pub const READ_INDEX: u64 = 128;
    pub const PROPERTIES: u64 = 180;
    pub const BYTES: u64 = 184;
}
const PROFILING: u32 = 1 << 3;

/// Offsets in `amd_signal_t`.
mod signal {
    pub const VALUE: u64 = 8;
    pub const MAILBOX: u64 = 16;
    pub const EVENT_ID: u64 = 24;
    pub const TICKS: u64 = 32;
    pub const BYTES: u64 = 64;
}

/// The time between two starts, and the least that a kernel takes: a few ticks of any GPU's clock.
const LAUNCH_NS: u64 = 100;
const FOR_EVER_NS: u64 = 1 << 50;
const MAX_RUNNING: usize = 32;

/// A copy of a packet. Its slot in the ring is given back before it completes.
#[derive(Clone, Copy)]
struct Packet([u64; 8]);

impl Packet {
    fn field(&self, offset: usize, bytes: u32) -> u64 {
        self.0[offset / 8] >> (offset % 8 * 8) & u64::MAX >> (64 - 8 * bytes)
    }

    fn kind(&self) -> u8 {
        self.0[0] as u8
    }

    fn has_barrier_bit(&self) -> bool {
        self.0[0] >> 8 & 1 == 1
    }

    fn vendor_format(&self) -> u8 {
        self.field(2, 1) as u8
    }

    fn is_dispatch(&self) -> bool {
        matches!(
            (self.kind(), self.vendor_format()),
            (DISPATCH, _) | (VENDOR, FORMAT_DISPATCH_AFTER_SIGNAL | FORMAT_DISPATCH)
        )
    }

    fn workgroup(&self) -> [u64; 3] {
        [4, 6, 8].map(|offset| self.field(offset, 2))
    }

    fn grid(&self) -> [u64; 3] {
        if self.kind() == DISPATCH {
            return [12, 16, 20].map(|offset| self.field(offset, 4));
        }
        let clusters = [self.field(12, 4), self.field(16, 2), self.field(18, 2)];
        [0, 1, 2].map(|axis| clusters[axis] * self.field(20 + axis, 1) * self.workgroup()[axis])
    }

    fn kernel_object(&self) -> u64 {
        self.0[4]
    }

    fn arguments(&self) -> u64 {
        self.0[5]
    }

    fn completion_signal(&self) -> u64 {
        self.0[7]
    }

    fn waves(&self, wave_size: u64) -> u64 {
        let (grid, workgroup) = (self.grid(), self.workgroup().map(|side| side.max(1)));
        let groups = (0..3).map(|axis| grid[axis].div_ceil(workgroup[axis]));
        groups.fold(
            workgroup.iter().product::<u64>().div_ceil(wave_size),
            u64::saturating_mul,
        )
    }

    fn commands(&self, memory: AddressSpace) -> Option<Commands> {
        let jump = [4, 8, 12, 16].map(|offset| self.field(offset, 4) as u32);
        ((self.kind(), self.vendor_format()) == (VENDOR, FORMAT_PM4))
            .then(|| Commands::at(jump, memory))
    }

    /// Whether what the packet waits for has happened.
    fn is_satisfied(&self, memory: AddressSpace) -> bool {
        let value = |handle: u64| {
            let signal = memory.view(handle, signal::BYTES);
            signal.atomic_u64(signal::VALUE).load(Ordering::Acquire)
        };
        let mut dependencies = self.0[1..6].iter().filter(|&&handle| handle != 0);
        match (self.kind(), self.vendor_format()) {
            (BARRIER_AND, _) => dependencies.all(|&handle| value(handle) == 0),
            (BARRIER_OR, _) => dependencies.any(|&handle| value(handle) == 0),
            (DISPATCH, _) | (VENDOR, FORMAT_PM4 | FORMAT_DISPATCH) => true,
            (VENDOR, FORMAT_DISPATCH_AFTER_SIGNAL) => self.0[6] == 0 || value(self.0[6]) == 0,
            (VENDOR, FORMAT_BARRIER_VALUE) => {
                let [_, handle, wanted, mask, ..] = self.0;
                if handle == 0 {
                    return true;
                }
                let order = ((value(handle) & mask) as i64).cmp(&(wanted as i64));
                match self.field(32, 4) {
                    0 => order.is_eq(),
                    1 => order.is_ne(),
                    2 => order.is_lt(),
                    _ => order.is_ge(),
                }
            }
            _ => fault(format_args!("unknown AQL packet {:x?}", self.0)),
        }
    }
}

struct Running {
    packet: Packet,
    index: u64,
    kernel: Rc<Kernel>,
    work: Rc<Work>,
    start_ns: u64,
    end_ns: u64,
    /// It asked for a negative duration, to imitate GPUs that report an end before the start.
    backwards: bool,
    samples: Option<Series>,
    /// The address of the word that it waits for.
    flag: Option<u64>,
}

pub struct AqlQueue {
    ring: Ring,
    descriptor: View,
    created_ns: u64,
    /// Read once, when the queue first has work: the hardware keeps a copy while it is mapped.
    properties: Option<u32>,
    counting_enabled: bool,
    next_index: u64,
    /// The write index when the doorbell last rang. Packets from there on are not looked at.
    rung_index: u64,
    /// For each ring still ahead, the first packet that it released, and when.
    releases: VecDeque<(u64, u64)>,
    /// The earliest start of the next packet.
    earliest_ns: u64,
    /// The next packet was found half written, so it cannot start until it is seen whole.
    starved: bool,
    /// In the order of their ends.
    running: VecDeque<Running>,
}

impl AqlQueue {
    pub fn new(ring: Ring, descriptor: View) -> Self {
        Self {
            ring,
            descriptor,
            created_ns: now_ns(),
            properties: None,
            counting_enabled: false,
            next_index: 0,
            rung_index: 0,
            releases: VecDeque::new(),
            earliest_ns: 0,
            starved: false,
            running: VecDeque::new(),
        }
    }

    pub fn forget_properties(&mut self) {
        self.properties = None;
    }

    /// Ends the queue, and with it the kernels that it is running.
    pub fn abandon(self, counters: &mut Counters) {
        self.running
            .iter()
            .for_each(|running| counters.finish(&running.work));
    }

    /// Returns whether a packet was started or completed.
    pub fn step(&mut self, context: &mut Context) -> bool {
        self.answer_doorbell();
        if self.next_index == self.rung_index && self.running.is_empty() {
            return false;
        }
        let now_ns = now_ns();
        for samples in self
            .running
            .iter_mut()
            .filter_map(|running| running.samples.as_mut())
        {
            samples.advance(now_ns, context);
        }
        let is_set = |flag: &mut u64| {
            context
                .memory
                .view(*flag, 4)
                .atomic_u32(0)
                .load(Ordering::Acquire)
                != 0
        };
        if let Some(released) = self
            .running
            .iter_mut()
            .find_map(|running| running.flag.take_if(is_set).map(|_| running))
        {
            released.end_ns = now_ns.max(released.start_ns + LAUNCH_NS);
            self.running
                .make_contiguous()
                .sort_by_key(|running| running.end_ns);
        }
        let mut progressed = false;
        while self.start_next(context) || self.finish_next(context, now_ns) {
            progressed = true;
        }
        progressed
    }

    /// Polling can miss a doorbell value when threads ring out of order, which hardware cannot.
    /// So a ring releases all packets up to the write index, whatever its value.
    fn answer_doorbell(&mut self) {
        let Some((last_packet, write_index)) = self.ring.answer_doorbell() else {
            return;
        };
        if last_packet >= write_index {
            fault(format_args!(
                "the doorbell rang for packet {last_packet}, but the write index is {write_index}"
            ));
        }
        if write_index > self.rung_index {
            self.releases.push_back((self.rung_index, now_ns()));
            self.rung_index = write_index;
        }
    }

    fn start_next(&mut self, context: &mut Context) -> bool {
        if self.next_index == self.rung_index {
            return false;
        }
        let offset = self.next_index * PACKET_BYTES % self.ring.packets.bytes();
        let slot = self.ring.packets.part(offset, PACKET_BYTES);
        if slot.atomic_u16(0).load(Ordering::Acquire) as u8 == INVALID {
            self.starved = true;
            return false;
        }
        let packet = Packet(slot.read(0));
        let commands = packet.commands(context.memory);
        let room =
            if packet.has_barrier_bit() || commands.as_ref().is_some_and(Commands::wait_for_idle) {
                1
            } else {
                MAX_RUNNING
            };
        let is_dispatch = packet.is_dispatch();
        if self.running.len() >= room || !packet.is_satisfied(context.memory) {
            return false;
        }
        let is_next = |(first, _): &mut (u64, u64)| *first == self.next_index;
        if let Some((_, released_ns)) = self.releases.pop_front_if(is_next) {
            self.earliest_ns = self.earliest_ns.max(released_ns);
        }
        if std::mem::take(&mut self.starved) || packet.kind() != DISPATCH {
            self.earliest_ns = self.earliest_ns.max(now_ns());
        }
        let descriptor = self.descriptor;
        self.properties
            .get_or_insert_with(|| descriptor.read(descriptor::PROPERTIES));
        if is_dispatch {
            self.launch(packet, context);
        } else if let Some(commands) = commands {
            self.run_commands(&packet, &commands, context);
        }
        self.next_index += 1;
        slot.atomic_u16(0).store(INVALID.into(), Ordering::Release);
        let read_index = self.ring.read_index.atomic_u64(0);
        read_index.store(self.next_index, Ordering::Release);
        if !is_dispatch {
            self.complete(&packet, [self.earliest_ns; 2], context);
        }
        true
    }

    fn run_commands(&mut self, packet: &Packet, commands: &Commands, context: &mut Context) {
        let Some(action) = commands.run(&mut self.counting_enabled, context) else {
            // The runtime's own commands flush the caches, because it has loaded code.
            return context.kernels.flush();
        };
        let (kernels, unfinished) = context.counters.sampled_kernels();
        context.truth.log(
            "counting",
            format_args!(
                r#""node":{},"queue":{},"index":{},"action":"{action}","header":{},"address":{},"kernels":{kernels},"unfinished":{unfinished}"#,
                context.gpu.index + 1,
                self.descriptor.read::<u64>(descriptor::ID),
                self.next_index,
                packet.field(0, 2),
                packet.0[1],
            ),
        );
    }

    fn launch(&mut self, packet: Packet, context: &mut Context) {
        let kernel = context.kernels.at(packet.kernel_object(), context.memory);
        let grid = packet.grid();
        if let Some(builtin) = kernel.builtin {
            builtin.run(
                context.memory,
                packet.arguments(),
                grid[0] as u32,
                context.hip5,
            );
        }
        let behaviour = context.counters.behaviour_of(&kernel.name);
        let duration_ns = match behaviour.duration_ns() {
            Some(ns) => ns as i64,
            None if kernel.takes_duration => context.memory.view(packet.arguments(), 8).read(0),
            None => {
                let items = grid.into_iter().fold(1, u64::saturating_mul);
                (items.saturating_mul(1000) / context.gpu.items_per_us) as i64
            }
        };
        let argument = || context.memory.view(packet.arguments(), 8).read::<u64>(0);
        let flag = kernel.takes_flag.then(argument);
        let fault = kernel
            .takes_address
            .then(argument)
            .filter(|&address| !context.memory.is_mapped(address));
        fault.inspect(|&address| context.events.fault(context.gpu.gpu_id, address));
        let start_ns = self.earliest_ns;
        let length_ns = if flag.or(fault).is_some() {
            FOR_EVER_NS
        } else {
            duration_ns.unsigned_abs().max(LAUNCH_NS)
        };
        let end_ns = start_ns.saturating_add(length_ns);
        context
            .events
            .tell(context.gpu.gpu_id, start_ns, behaviour.driver_events());
        self.earliest_ns += LAUNCH_NS;
        let place = self.running.partition_point(|other| other.end_ns <= end_ns);
        let waves = packet.waves(context.gpu.wave_size);
        let doorbell = self.ring.doorbell.address() / 8 % 512;
        let slot = self.next_index % (self.ring.packets.bytes() / PACKET_BYTES);
        let times = [start_ns, end_ns];
        // The runtime's own kernels run on queues that are not sampled here.
        let samples = Series::new(
            context.gpu,
            behaviour.samples(),
            kernel.entry,
            doorbell << 32 | slot,
            times,
        );
        let running = Running {
            samples: samples.filter(|_| !kernel.name.is_empty()),
            packet,
            index: self.next_index,
            kernel,
            work: context.counters.launch(behaviour, waves, end_ns - start_ns),
            start_ns,
            end_ns,
            backwards: duration_ns < 0,
            flag,
        };
        self.running.insert(place, running);
    }

    fn finish_next(&mut self, context: &mut Context, now_ns: u64) -> bool {
        let Some(mut done) = self.running.pop_front_if(|first| first.end_ns <= now_ns) else {
            return false;
        };
        self.earliest_ns = self.earliest_ns.max(done.end_ns + LAUNCH_NS);
        context.counters.finish(&done.work);
        done.samples
            .iter_mut()
            .for_each(|samples| samples.advance(now_ns, context));
        if done.backwards {
            (done.start_ns, done.end_ns) = (done.end_ns, done.start_ns);
        }
        self.log(&done, context);
        self.complete(&done.packet, [done.start_ns, done.end_ns], context);
        true
    }

    fn complete(&self, packet: &Packet, times_ns: [u64; 2], context: &Context) {
        if packet.completion_signal() == 0 {
            return;
        }
        let signal = context
            .memory
            .view(packet.completion_signal(), signal::BYTES);
        if self.properties.is_some_and(|bits| bits & PROFILING != 0) {
            signal.write(
                signal::TICKS,
                times_ns.map(|ns| context.gpu.clock.ticks(ns)),
            );
        }
        change_signal(
            packet.completion_signal(),
            |value| value.wrapping_sub(1),
            context,
        );
    }

    fn log(&self, done: &Running, context: &Context) {
        let (packet, kernel) = (&done.packet, &done.kernel);
        context.truth.log(
            "dispatch",
            format_args!(
                r#""node":{},"queue":{},"queue_created_ns":{},"index":{},"header":{},"name":{:?},"start_ns":{},"end_ns":{},"grid":{:?},"workgroup":{:?},"scratch_bytes":{},"lds_bytes":{},"rsrc1":{},"rsrc3":{}"#,
                context.gpu.index + 1,
                self.descriptor.read::<u64>(descriptor::ID),
                self.created_ns,
                done.index,
                packet.field(0, 2),
                kernel.name,
                done.start_ns,
                done.end_ns,
                packet.grid(),
                packet.workgroup(),
                packet.field(24, 4),
                packet.field(28, 4),
                kernel.rsrc1,
                kernel.rsrc3,
            ),
        );
    }
}

/// Gives a signal a new value, and wakes those who wait for it.
pub fn change_signal(handle: u64, change: fn(u64) -> u64, context: &Context) {
    let signal = context.memory.view(handle, signal::BYTES);
    // The signal may be destroyed as soon as its value drops.
    let interrupts = signal.read::<u64>(signal::MAILBOX) != 0;
    let event_id = signal.read(signal::EVENT_ID);
    let value = signal.atomic_u64(signal::VALUE);
    let _ = value.fetch_update(Ordering::AcqRel, Ordering::Acquire, |old| Some(change(old)));
    if interrupts {
        context.events.set(event_id);
    }
}
