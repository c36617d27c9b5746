//! Counts around every dispatch but the runtime's own, and prints the values:
//! `COUNTERS="SQ_WAVES L2CacheHit" rocprofv3 --tool libcounter_collector.so -- ./app`.

use rocprof_sdk::{Event, Result, Setup, Tool};

struct Printer;

impl Tool for Printer {
    fn event(&mut self, event: &Event) {
        let Event::Counters(counters) = event else {
            return;
        };
        let (id, kernel) = (counters.dispatch.id, counters.dispatch.kernel.name());
        for (name, value) in &counters.values {
            let value = value.map_or("undefined".to_owned(), |value| value.to_string());
            // In one piece, as the program and other tools write here too.
            let line = format!("dispatch {id} {name} {value} {kernel}\n");
            eprint!("{line}");
        }
    }
}

rocprof_sdk::tool!(|setup: &mut Setup| -> Result<Printer> {
    let names = std::env::var("COUNTERS").unwrap_or("SQ_WAVES".to_owned());
    // Counters that do not fit the hardware together come as several sets, which take turns.
    let sets = setup.counter_sets(&names.split_whitespace().collect::<Vec<_>>())?;
    setup.count(move |dispatch| {
        let is_the_programs = !dispatch.kernel.name().starts_with("__amd_rocclr_");
        is_the_programs.then(|| sets[dispatch.id as usize % sets.len()])
    });
    Ok(Printer)
});
