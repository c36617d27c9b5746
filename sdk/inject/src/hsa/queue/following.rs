//! Starts and stops following queues while the program's threads go on writing to them.
//!
//! The program always reserves slots from our write index. While a queue is not followed, each
//! reservation moves the real index too, and the doorbell needs no hook. A thread looks at the flag after it
//! has reserved, and we read the index after changing the flag. So a slot is either below the index
//! that we read, and left alone, or its thread has seen the change.

use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;

use super::{Queue, all};
use crate::process::lock;

pub(super) static ARE_FOLLOWED: Mutex<bool> = Mutex::new(false);

pub fn follow_all(follows: bool) {
    let mut are_followed = lock(&ARE_FOLLOWED);
    *are_followed = follows;
    all().for_each(|queue| queue.set_followed(follows));
}

impl Queue {
    #[inline]
    pub fn is_followed(&self) -> bool {
        self.is_followed.load(SeqCst)
    }

    fn set_followed(&self, follows: bool) {
        let mut state = lock(&self.submitting);
        let Some(state) = state
            .as_mut()
            .filter(|_| self.is_followed.swap(follows, SeqCst) != follows)
        else {
            return;
        };
        let reserved = self.write_index.load(SeqCst);
        state.ring.raise_write_index(reserved);
        // These have had their doorbell, and were held back behind a packet that is not written yet.
        if state.rung_until > state.published {
            state.ring.ring_doorbell(state.rung_until.min(reserved) - 1);
        }
        (state.published, state.followed_from) = (reserved, reserved);
        state.end_wait();
    }
}
