//! What a path gives: a trace, counters, both, or an error.

use std::fs;
use std::ops::ControlFlow;

use rocprof_run::{Error, Need, OpenOptions, Progress, Run};
use rocprof_test_data::data;

use crate::{open, open_with};

const KERNELS: &str = "Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n";
const COUNTERS: &str = "Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value\n";

#[test]
fn a_trace_and_its_counters_share_one_table_of_kernels() {
    let Some(folder) = data("traces/v3-70-lz4-wave64") else {
        return;
    };
    let run = open(&folder);
    let counted = run.workload.as_ref().unwrap().kernels();
    assert!(run.has_trace() && !counted.is_empty());
    for name in counted {
        let kernel = run.find_kernel(name).unwrap();
        assert!(
            run.all_spans().any(|span| span.kernel() == Some(kernel)),
            "{name}"
        );
    }

    let passes = folder.join("pmc_1");
    assert!(!open(&passes).has_trace());
    let options = OpenOptions {
        trace: Need::RequiredBy("--start".to_owned()),
        ..Default::default()
    };
    assert!(matches!(
        open_with(&passes, &options),
        Err(Error::NoTrace { .. })
    ));
}

#[test]
fn reading_a_trace_or_counters_can_be_cancelled() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("1_kernel_trace.csv");
    let rows = (1..70_000).map(|id| format!("{id},k,{id}0,{id}5\n"));

    fs::write(&path, KERNELS.to_owned() + &rows.collect::<String>()).unwrap();
    let mut stop = |progress| match progress {
        Progress::Records(0) => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    };
    let opened = Run::open(&path, &OpenOptions::default(), &mut stop);
    assert!(matches!(opened, Err(Error::Cancelled)));
    assert_eq!(open(&path).all_spans().len(), 69_999);

    let path = folder.path().join("2_counter_collection.csv");
    fs::write(&path, format!("{COUNTERS}1,k,SQ_WAVES,64\n")).unwrap();
    let opened = Run::open(&path, &OpenOptions::default(), &mut stop);
    assert!(matches!(opened, Err(Error::Cancelled)));
}

#[test]
fn a_damaged_file_of_counters_costs_only_the_counters() {
    let folder = tempfile::tempdir().unwrap();
    let (trace, pass) = (
        folder.path().join("1_kernel_trace.csv"),
        folder.path().join("pmc_1"),
    );
    fs::create_dir(&pass).unwrap();
    fs::write(trace, format!("{KERNELS}1,k,10,15\n")).unwrap();
    let counters = format!("{COUNTERS}1,k,SQ_WAVES,64\n2,k,SQ_WAVES,many\n3,k,SQ_WAVES,64\n");
    fs::write(pass.join("2_counter_collection.csv"), counters).unwrap();

    let run = open(folder.path());
    assert_eq!((run.all_spans().len(), run.workload.is_none()), (1, true));
    let names_the_fault = |warning: &String| {
        warning.starts_with("the counters are left out") && warning.contains("line 3")
    };
    assert!(
        run.warnings.iter().any(names_the_fault),
        "{:?}",
        run.warnings
    );
    let options = OpenOptions {
        counters: Need::RequiredBy("--block".to_owned()),
        ..Default::default()
    };
    assert!(matches!(
        open_with(folder.path(), &options),
        Err(Error::Read(_))
    ));
}

#[test]
fn pc_samples_keep_their_instruction_and_their_dispatch() {
    let Some(folder) = data("traces/v3-72-rdna4-pc-sampling") else {
        return;
    };
    let run = open(&folder);
    let samples: Vec<_> = run
        .processes
        .iter()
        .flat_map(|process| &process.pc_samples)
        .collect();
    assert!(
        samples.len() > run.instructions.len(),
        "instructions are stored once"
    );
    let text =
        |sample: &&rocprof_run::PcSample| &run.strings[run.instructions[sample.instruction].text];
    assert!(samples.iter().map(text).any(|text| text.starts_with("s_")));
    assert!(
        samples
            .iter()
            .any(|sample| sample.dispatch_id > 0 && run.wave_states[sample.state].active_lanes != 0)
    );
}
