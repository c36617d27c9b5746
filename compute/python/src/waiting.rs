//! Long work runs on a thread of its own, so that other Python threads go on and Ctrl-C is heard.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;

use crate::Error;

const INTERVAL: Duration = Duration::from_millis(20);

/// After an interrupt the flag is set, and what the work gives is dropped.
pub fn wait_for<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&AtomicBool) -> anyhow::Result<T> + Send + 'static,
) -> PyResult<T> {
    let is_cancelled = Arc::new(AtomicBool::new(false));
    let (flag, (sender, mut receiver)) = (is_cancelled.clone(), std::sync::mpsc::channel());
    thread::Builder::new()
        .name("rocprof".into())
        .spawn(move || drop(sender.send(work(&flag))))?;
    loop {
        let receiver = &mut receiver;
        match py.detach(move || receiver.recv_timeout(INTERVAL)) {
            Ok(outcome) => return outcome.map_err(|error| Error::new_err(format!("{error:#}"))),
            Err(std::sync::mpsc::RecvTimeoutError::Timeout) => py
                .check_signals()
                .inspect_err(|_| is_cancelled.store(true, Relaxed))?,
            Err(_) => {
                return Err(Error::new_err(
                    "a fault in rocprof has ended the work; please report this",
                ));
            }
        }
    }
}
