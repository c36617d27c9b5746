use rocprof_sampler::CpuCounter;

use super::support::{AVAIL, Bench, SAMPLE, work};

#[test]
fn tracks_follow_what_the_process_does() {
    let Some(bench) = Bench::new() else { return };
    let steps = "sleep=300 touch=64 write=8192 light=200 naps=50 sleep=300";
    let read = bench.sample("--cpus 0 -C page-faults", &format!("{} {steps}", work()));
    let is_near = |gauge: &str, wanted: f64| (0.8..1.3).contains(&(read.integral(gauge) / wanted));
    assert!((64e6..100e6).contains(&read.max("Resident memory")));
    assert!(is_near("I/O written", 8192.0 * 1024.0));
    assert!((19.0..60.0).contains(&read.integral("CPU use")));
    assert!(is_near(
        "CPU counter page-faults",
        read.integral("Page faults, minor")
    ));
    assert!(read.integral("Context switches, waiting") >= 49.0);
    assert!((100.0..10_000.0).contains(&read.max("CPU 0 clock")));
    assert!(read.max("Machine memory available") > 1e6 && read.max("Machine CPU use") > 0.0);
    assert!(bench.text("out/run_profile.txt").contains(" page-faults\n"));
}

#[test]
fn network_traffic_gets_a_track() {
    let Some(bench) = Bench::new() else { return };
    let script = "import socket, time\ntime.sleep(0.2)\nown = socket.socket(type=socket.SOCK_DGRAM)\nown.bind(('127.0.0.1', 0))\n\
        for _ in range(4000): own.sendto(bytes(1000), own.getsockname()); own.recv(1000); _ % 1000 or time.sleep(0.1)\ntime.sleep(0.2)";
    std::fs::write(bench.path("send.py"), script).unwrap();
    let read = bench.sample("-S off", "/usr/bin/python3 send.py");
    assert!(read.samples.is_empty() && read.integral("Network lo sent") >= 2.5e6);
}

#[test]
fn hardware_counters_are_counted_or_refused_before_the_launch() {
    let Some(bench) = Bench::new() else { return };
    let finished = bench.run(&format!(
        "{SAMPLE} -o out run -C PAPI_TOT_INS -- {} pid light=20",
        work()
    ));
    let listed = bench.run(&format!("{AVAIL} -H -A -b")).succeeded().stdout;
    let is_there = "instructions"
        .parse::<CpuCounter>()
        .unwrap()
        .check()
        .is_ok();
    assert_eq!(
        (listed.contains("instructions"), finished.status.success()),
        (is_there, is_there)
    );
    assert_eq!(finished.stdout.contains("pid"), is_there);
    let words = if is_there {
        "counted "
    } else {
        "cannot count instructions: this machine gives access to no hardware counters"
    };
    assert!(finished.stderr.contains(words) && listed.contains("page-faults\n"));
}
