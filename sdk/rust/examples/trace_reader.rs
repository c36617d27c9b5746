//! Sums up any traces, ours or AMD's, in any format: `trace_reader PATH...`.

use std::collections::BTreeMap;

use rocprof_sdk::{Event, Result, Tool};

#[derive(Default)]
struct Totals(BTreeMap<String, (u64, u64)>);

impl Tool for Totals {
    fn event(&mut self, event: &Event) {
        let (name, span) = match event {
            Event::Call(call) => (call.function, call.span),
            Event::Dispatch(dispatch) => (dispatch.kernel.name(), dispatch.span),
            Event::Copy(copy) => ("(copies)", copy.span),
            _ => return,
        };
        let (count, ns) = self.0.entry(name.to_owned()).or_default();
        *count += 1;
        *ns += span.duration_ns().unwrap_or(0);
    }

    fn finish(&mut self) {
        for (name, (count, ns)) in &self.0 {
            println!("{count:8} times {ns:12} ns  {}", name.escape_debug());
        }
    }
}

fn main() -> Result<()> {
    let paths: Vec<_> = std::env::args_os().skip(1).collect();
    for warning in rocprof_sdk::read(&paths, &mut Totals::default())? {
        eprintln!("warning: {warning}");
    }
    Ok(())
}
