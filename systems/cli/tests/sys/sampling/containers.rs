use rocprof_test_harness::{Running, in_container};

use super::support::{Bench, METHODS, SAMPLE, work};

#[test]
fn the_sampler_may_be_a_containers_first_process() {
    let Some((bench, container)) = Bench::new().zip(in_container()) else {
        return;
    };
    for method in METHODS {
        let line = format!(
            "{SAMPLE} -o out run --method {method} -- {} heavy=300",
            work()
        );
        let mut command = bench.command_under(&container, &line);
        Running::start(&mut command).finish().succeeded();
        bench
            .read()
            .assert_ran(";main;demo::Solver<int>::heavy(int)", 300.0);
    }
}

#[test]
fn the_proc_of_another_namespace_is_refused_before_the_program_runs() {
    let Some((bench, container)) = Bench::new().zip(in_container()) else {
        return;
    };
    let mut with_outer_proc = container.to_vec();
    with_outer_proc.retain(|word| *word != "--mount-proc");
    let line = format!("{SAMPLE} -o out -- echo ran");
    let run = Running::start(&mut bench.command_under(&with_outer_proc, &line)).finish();
    assert_eq!((run.status.code(), run.stdout.as_str()), (Some(1), ""));
    assert!(run.stderr.contains("another PID namespace"));
    assert!(!bench.path("out").exists());
}
