//! What the driver keeps for a process that has opened `/dev/kfd`.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, RwLock};
use std::{io, process, thread};

use crate::engine::{Engine, Message, Request};
use crate::events::Events;
use crate::fault;
use crate::interpose;
use crate::memory::Memory;
use crate::view::{Pages, View};

/// One page of doorbells serves all GPUs, since queue ids are unique in the process.
const DOORBELLS: u32 = 1024;

static CURRENT: RwLock<Option<&'static Driver>> = RwLock::new(None);

pub struct Driver {
    pid: u32,
    pub memory: RwLock<Memory>,
    pub events: Events,
    doorbells: Pages,
    queue_ids: Mutex<BTreeSet<u32>>,
    engine: Sender<Message>,
}

impl Driver {
    /// The state of this process. A forked child does not inherit its parent's.
    pub fn current() -> Option<&'static Self> {
        let driver = *CURRENT.read().unwrap();
        driver.filter(|driver| driver.pid == process::id())
    }

    pub fn open() {
        if Self::current().is_none() {
            let started = Self::start();
            let driver = started.unwrap_or_else(|e| fault(format_args!("cannot start: {e}")));
            *CURRENT.write().unwrap() = Some(driver);
        }
    }

    fn start() -> io::Result<&'static Self> {
        let (engine, inbox) = mpsc::channel();
        let driver: &'static Self = Box::leak(Box::new(Self {
            pid: process::id(),
            memory: RwLock::default(),
            events: Events::default(),
            doorbells: Pages::shared(8 * u64::from(DOORBELLS))?,
            queue_ids: Mutex::default(),
            engine,
        }));
        let thread = thread::Builder::new().name("virtual-gpu".into());
        interpose::as_hardware(|| thread.spawn(move || Engine::new(driver).run(&inbox)))?;
        Ok(driver)
    }

    pub fn doorbells(&self) -> View {
        self.doorbells.view()
    }

    pub fn claim_queue_id(&self) -> Option<u32> {
        let mut ids = self.queue_ids.lock().unwrap();
        (0..DOORBELLS).find(|&id| ids.insert(id))
    }

    pub fn destroy_queue(&self, queue_id: u32) -> Option<()> {
        self.tell_engine(queue_id, Request::Destroy);
        self.queue_ids
            .lock()
            .unwrap()
            .remove(&queue_id)
            .then_some(())
    }

    /// Returns once the engine has carried out the request.
    pub fn tell_engine(&self, queue_id: u32, request: Request) {
        let (done, wait) = mpsc::channel();
        let message = Message {
            queue_id,
            request,
            done,
        };
        if self.engine.send(message).is_err() {
            fault(format_args!("the engine has stopped"));
        }
        let _ = wait.recv();
    }
}
