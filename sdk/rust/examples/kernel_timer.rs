//! Prints each kernel's GPU time: `rocprofv3 --tool libkernel_timer.so -- ./app`.

use std::collections::BTreeMap;

use rocprof_sdk::{Event, Result, Setup, Tool, Topic};

#[derive(Default)]
struct Timer(BTreeMap<String, (u64, u64)>);

impl Tool for Timer {
    fn event(&mut self, event: &Event) {
        if let Event::Dispatch(dispatch) = event {
            let (runs, ns) = self.0.entry(dispatch.kernel.name().to_owned()).or_default();
            *runs += 1;
            *ns += dispatch.span.duration_ns().unwrap_or(0);
        }
    }

    fn finish(&mut self) {
        for (name, (runs, ns)) in &self.0 {
            // In one piece, as the program and other tools write here too.
            let line = format!("{runs:8} runs {ns:12} ns  {name}\n");
            eprint!("{line}");
        }
    }
}

rocprof_sdk::tool!(|setup: &mut Setup| -> Result<Timer> {
    setup.subscribe(&[Topic::Dispatches]).buffer(1024);
    Ok(Timer::default())
});
