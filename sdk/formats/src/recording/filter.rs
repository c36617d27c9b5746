//! Keeps the selected dispatches of a kernel trace.

use std::collections::HashMap;

use rocprof_events::{Dispatch, Event, KernelIndex, Process, Result};
use rocprof_protocol::request::{Selection, Selector};

/// For one process.
#[derive(Clone)]
pub struct KernelFilter {
    selector: Selector,
    kernels: HashMap<KernelIndex, Option<usize>>,
    /// A bit for each dispatch that was left out, whose samples go with it.
    left_out: HashMap<u64, u64>,
}

impl KernelFilter {
    /// `None` if the selection keeps everything.
    pub fn new(selection: &Selection) -> Result<Option<Self>> {
        if selection.keeps_everything() {
            return Ok(None);
        }
        Ok(Some(Self {
            selector: Selector::new(selection)?,
            kernels: HashMap::new(),
            left_out: HashMap::new(),
        }))
    }

    pub fn keeps(&mut self, process: &Process, event: &Event<'_>) -> bool {
        match event {
            Event::Dispatch(dispatch) if !self.chooses(process, dispatch) => {
                *self.left_out.entry(dispatch.id.0 / 64).or_default() |= 1 << (dispatch.id.0 % 64);
                false
            }
            Event::PcSample(sample) => {
                let bits = self.left_out.get(&(sample.dispatch.0 / 64));
                bits.is_none_or(|bits| bits >> (sample.dispatch.0 % 64) & 1 == 0)
            }
            _ => true,
        }
    }

    fn chooses(&mut self, process: &Process, dispatch: &Dispatch) -> bool {
        let name = &process[dispatch.kernel].name;
        let kernel = *self
            .kernels
            .entry(dispatch.kernel)
            .or_insert_with(|| self.selector.kernel(name));
        kernel
            .and_then(|kernel| {
                self.selector
                    .choose(kernel, dispatch.agent.0, dispatch.id.0)
            })
            .is_some()
    }
}
