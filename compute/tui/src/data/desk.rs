//! Has questions answered on other threads, and remembers the answers.
//!
//! A view asks for what it needs each time it is drawn, and gets the answer to exactly that question
//! or none: figures of one selection never appear under the name of another. Each type of question
//! has at most one thread, which takes the newest first and ends when none is left.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::Run;

const ANSWERS_KEPT: usize = 12;
/// More than one frame asks of one type. Older questions are about selections that the user has left.
const QUESTIONS_KEPT: usize = 3;

/// Tells the event loop that there is something new to draw.
pub type Waker = Arc<dyn Fn() + Send + Sync>;

pub trait Question: Clone + PartialEq + Send + 'static {
    type Answer: Send + Sync + 'static;

    fn answer(&self, runs: &[Run]) -> Self::Answer;
}

pub struct Desk {
    runs: Arc<[Run]>,
    waker: Waker,
    trays: RefCell<HashMap<TypeId, Box<dyn Any>>>,
    /// Until then a new question is waited for, so that a quick answer causes no flicker. Without
    /// one, every question is waited for.
    deadline: Cell<Option<Instant>>,
    has_missed: Cell<bool>,
}

struct Tray<Q: Question> {
    papers: Mutex<Papers<Q>>,
    changed: Condvar,
}

struct Papers<Q: Question> {
    /// The last used first.
    answered: VecDeque<(Q, Arc<Q::Answer>)>,
    /// The newest first.
    waiting: VecDeque<Q>,
    in_hand: Option<Q>,
    has_thread: bool,
    has_failed: bool,
    /// How long the last answer took. If that is too long to wait for, so will the next be.
    last_took: Duration,
}

impl<Q: Question> Papers<Q> {
    fn find(&mut self, question: &Q) -> Option<Arc<Q::Answer>> {
        assert!(!self.has_failed, "an analysis has failed");
        let at = self.answered.iter().position(|it| it.0 == *question)?;
        let found = self.answered.remove(at)?;
        let answer = found.1.clone();
        self.answered.push_front(found);
        Some(answer)
    }
}

impl<Q: Question> Tray<Q> {
    fn new() -> Self {
        Self {
            papers: Mutex::new(Papers {
                answered: VecDeque::new(),
                waiting: VecDeque::new(),
                in_hand: None,
                has_thread: false,
                has_failed: false,
                last_took: Duration::ZERO,
            }),
            changed: Condvar::new(),
        }
    }

    fn papers(&self) -> MutexGuard<'_, Papers<Q>> {
        self.papers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self, runs: &[Run], waker: &Waker) {
        let mut papers = self.papers();
        while let Some(question) = papers.waiting.pop_front() {
            papers.in_hand = Some(question.clone());
            let kept = papers.answered.len().min(ANSWERS_KEPT);
            let forgotten = papers.answered.split_off(kept);
            // Freeing a large answer takes milliseconds, so the lock goes first.
            drop(papers);
            drop(forgotten);
            let started = Instant::now();
            let answer = catch_unwind(AssertUnwindSafe(|| question.answer(runs)));
            papers = self.papers();
            match answer {
                Ok(answer) => papers.answered.push_front((question, Arc::new(answer))),
                Err(_) => papers.has_failed = true,
            }
            (papers.in_hand, papers.last_took) = (None, started.elapsed());
            self.changed.notify_all();
            waker();
        }
        papers.has_thread = false;
    }
}

impl Desk {
    pub fn new(runs: Arc<[Run]>, waker: Waker) -> Self {
        Self {
            runs,
            waker,
            trays: RefCell::default(),
            deadline: Cell::new(None),
            has_missed: Cell::new(false),
        }
    }

    pub fn begin_frame(&self, deadline: Option<Instant>) {
        self.deadline.set(deadline);
        self.has_missed.set(false);
    }

    /// Whether a question of this frame is still being worked on.
    pub fn has_missed(&self) -> bool {
        self.has_missed.get()
    }

    pub fn remember<Q: Question>(&self, question: Q, answer: Q::Answer) {
        self.tray::<Q>()
            .papers()
            .answered
            .push_front((question, Arc::new(answer)));
    }

    pub fn ask<Q: Question>(&self, question: Q) -> Option<Arc<Q::Answer>> {
        let tray = self.tray::<Q>();
        let mut papers = tray.papers();
        if let Some(answer) = papers.find(&question) {
            return Some(answer);
        }
        let is_new =
            papers.in_hand.as_ref() != Some(&question) && !papers.waiting.contains(&question);
        if is_new {
            papers.waiting.push_front(question.clone());
            papers.waiting.truncate(QUESTIONS_KEPT);
        }
        if !std::mem::replace(&mut papers.has_thread, true) {
            let (tray, runs, waker) = (tray.clone(), self.runs.clone(), self.waker.clone());
            thread::Builder::new()
                .name("question".to_owned())
                .spawn(move || tray.work(&runs, &waker))
                .expect("cannot start a thread");
        }
        loop {
            let left = match self.deadline.get() {
                None => Duration::from_secs(1),
                Some(deadline) if is_new => deadline.saturating_duration_since(Instant::now()),
                Some(_) => Duration::ZERO,
            };
            if self.deadline.get().is_some() && left <= papers.last_took {
                self.has_missed.set(true);
                return None;
            }
            let waited = tray.changed.wait_timeout(papers, left);
            papers = waited.unwrap_or_else(PoisonError::into_inner).0;
            if let Some(answer) = papers.find(&question) {
                return Some(answer);
            }
        }
    }

    fn tray<Q: Question>(&self) -> Arc<Tray<Q>> {
        let mut trays = self.trays.borrow_mut();
        let entry = trays.entry(TypeId::of::<Q>());
        let tray = entry.or_insert_with(|| Box::new(Arc::new(Tray::<Q>::new())));
        let tray = tray.downcast_ref::<Arc<Tray<Q>>>();
        tray.expect("trays are filed by their type").clone()
    }
}
