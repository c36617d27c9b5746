//! The thread that plays every GPU. A doorbell is a plain store, so it polls; and it steps each
//! queue without ever blocking, so that no queue can hold up another.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, Sender};
use std::thread;
use std::time::Duration;

use crate::aql::AqlQueue;
use crate::counters::Counters;
use crate::driver::Driver;
use crate::events::Events;
use crate::kernels::Kernels;
use crate::machine::{GPUS, Gpu};
use crate::memory::AddressSpace;
use crate::sdma::SdmaQueue;
use crate::truth::Truth;
use crate::view::View;

/// Between passes the thread sleeps rather than spins or yields: it shares the cores with the
/// program, and a yield on a busy machine can cost milliseconds.
const NAP: Duration = Duration::from_micros(20);
const LONG_NAP: Duration = Duration::from_micros(500);
const NAPS_BEFORE_LONG: u32 = 200;

/// What a doorbell holds until it is rung.
pub const SILENT: u64 = u64::MAX;

/// The memory through which the program feeds a queue.
#[derive(Clone, Copy)]
pub struct Ring {
    pub packets: View,
    pub read_index: View,
    pub write_index: View,
    pub doorbell: View,
}

impl Ring {
    /// If the doorbell has rung since the last call, its value and the write index.
    pub fn answer_doorbell(&self) -> Option<(u64, u64)> {
        let doorbell = self.doorbell.atomic_u64(0);
        if doorbell.load(Ordering::Relaxed) == SILENT {
            return None;
        }
        let value = doorbell.swap(SILENT, Ordering::Acquire);
        Some((
            value,
            self.write_index.atomic_u64(0).load(Ordering::Acquire),
        ))
    }
}

/// What a queue needs in order to run its packets.
pub struct Context<'a> {
    pub gpu: &'static Gpu,
    pub memory: AddressSpace<'a>,
    pub events: &'a Events,
    pub truth: &'a Truth,
    pub kernels: &'a mut Kernels,
    pub counters: &'a mut Counters,
    pub hip5: bool,
}

pub enum QueueKind {
    /// With the runtime's `amd_queue_t`.
    Aql(View),
    Sdma,
}

pub enum Request {
    Create(&'static Gpu, QueueKind, Ring),
    /// Takes the queue off the hardware and puts it back, unless it is to stay suspended.
    Remap {
        active: bool,
    },
    Destroy,
}

/// A request about one queue. `done` is dropped once it has been carried out.
pub struct Message {
    pub queue_id: u32,
    pub request: Request,
    pub done: Sender<()>,
}

enum Processor {
    Aql(AqlQueue),
    Sdma(SdmaQueue),
}

struct Queue {
    gpu: &'static Gpu,
    active: bool,
    processor: Processor,
}

pub struct Engine {
    driver: &'static Driver,
    queues: BTreeMap<u32, Queue>,
    kernels: Kernels,
    /// For each GPU.
    counters: Vec<Counters>,
    truth: Truth,
    hip5: bool,
}

impl Engine {
    pub fn new(driver: &'static Driver) -> Self {
        Self {
            driver,
            queues: BTreeMap::new(),
            kernels: Kernels::default(),
            counters: GPUS.iter().map(Counters::new).collect(),
            truth: Truth::open(),
            hip5: std::env::var("VIRTUAL_GPU_ROCM").is_ok_and(|v| v.starts_with("5.")),
        }
    }

    pub fn run(mut self, inbox: &Receiver<Message>) {
        let mut idle_naps = 0;
        loop {
            if self.queues.is_empty() {
                let Ok(message) = inbox.recv() else { return };
                self.handle(message);
            }
            inbox.try_iter().for_each(|message| self.handle(message));
            idle_naps = match self.step() {
                true => 0,
                false => NAPS_BEFORE_LONG.min(idle_naps + 1),
            };
            thread::sleep(if idle_naps < NAPS_BEFORE_LONG {
                NAP
            } else {
                LONG_NAP
            });
        }
    }

    fn handle(&mut self, message: Message) {
        match message.request {
            Request::Create(gpu, kind, ring) => {
                let processor = match kind {
                    QueueKind::Aql(descriptor) => Processor::Aql(AqlQueue::new(ring, descriptor)),
                    QueueKind::Sdma => Processor::Sdma(SdmaQueue::new(ring)),
                };
                let queue = Queue {
                    gpu,
                    active: true,
                    processor,
                };
                self.queues.insert(message.queue_id, queue);
            }
            Request::Remap { active } => {
                if let Some(queue) = self.queues.get_mut(&message.queue_id) {
                    queue.active = active;
                    if let Processor::Aql(aql) = &mut queue.processor {
                        aql.forget_properties();
                    }
                }
            }
            Request::Destroy => {
                if let Some(Queue {
                    gpu,
                    processor: Processor::Aql(aql),
                    ..
                }) = self.queues.remove(&message.queue_id)
                {
                    aql.abandon(&mut self.counters[gpu.index]);
                }
            }
        }
        drop(message.done);
    }

    /// Lets each queue do what is due. Returns whether any did something.
    fn step(&mut self) -> bool {
        let memory = self.driver.memory.read().unwrap();
        let mut progressed = false;
        for queue in self.queues.values_mut().filter(|queue| queue.active) {
            let mut context = Context {
                gpu: queue.gpu,
                memory: memory.seen_by(queue.gpu),
                events: &self.driver.events,
                truth: &self.truth,
                kernels: &mut self.kernels,
                counters: &mut self.counters[queue.gpu.index],
                hip5: self.hip5,
            };
            progressed |= match &mut queue.processor {
                Processor::Aql(aql) => aql.step(&mut context),
                Processor::Sdma(sdma) => sdma.step(&context),
            };
        }
        progressed
    }
}
