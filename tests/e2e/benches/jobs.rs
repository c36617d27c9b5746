//! What standby, attaching, the flight recorder and keeping code cost a job.
//!
//! Run it on an idle machine. Arguments choose among the parts.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{ExitCode, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};
use std::{env, fs};

use rocprof_e2e::domains::{Database, Lab};
use rocprof_test_harness::{Rocm, Running, send_signal};

type Part = fn(&Lab) -> bool;

const PARTS: [(&str, Part); 5] = [
    ("launch", launch),
    ("idle", idle),
    ("memory", memory),
    ("soak", soak),
    ("code", code),
];

fn main() -> ExitCode {
    let chosen = Vec::from_iter(env::args().skip(1).filter(|word| !word.starts_with('-')));
    let parts = PARTS
        .iter()
        .filter(|part| chosen.is_empty() || chosen.iter().any(|word| word == part.0));
    let missed = parts.filter(|part| !part.1(&Lab::new(Rocm::V7_2))).count();
    ExitCode::from(missed as u8)
}

fn verdict(met: bool, text: &str) -> bool {
    println!("  {text}: {}", if met { "met" } else { "MISSED" });
    met
}

/// With no options the program runs alone.
fn start(lab: &Lab, options: &str, program: &str) -> Running {
    let words = lab.words(program);
    let mut command = match options {
        "" => lab.command(&words[0]),
        _ => lab.rocprofv3(&format!("{options} -- {}", words[0])),
    };
    Running::start(command.args(&words[1..]).env_remove("VIRTUAL_GPU_TRUTH"))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median of the ratios of two ways to run a program, which take turns.
fn ratio(lab: &Lab, ways: [&str; 2], program: &str, label: &str, rounds: usize) -> f64 {
    let time = |way: &str| {
        let ns = start(lab, way, program).finish().succeeded().number(label);
        let _ = fs::remove_dir_all(lab.path("out"));
        ns as f64
    };
    median((0..rounds).map(|_| time(ways[0]) / time(ways[1])).collect())
}

fn launch(lab: &Lab) -> bool {
    println!("100,000 empty launches, medians of 21 alternating rounds:");
    let ratio = |ways| {
        ratio(
            lab,
            ways,
            "@steps launch=1 sync time=100000",
            "launches_ns",
            21,
        )
    };
    let standby = ratio(["--standby", ""]);
    let recorder = ratio(["--flight-recorder 10s -d out", "--kernel-trace -d out"]);
    verdict(
        standby <= 1.03,
        &format!("on standby {standby:.2} times the time alone, at most 1.03"),
    ) & verdict(
        recorder <= 1.03,
        &format!(
            "the flight recorder {recorder:.2} times --kernel-trace, at most 1 within the noise of 0.03"
        ),
    )
}

/// Of the threads whose names begin with `rocprof`.
fn own_cpu_ns(pid: u64) -> u64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let read = |thread: &fs::DirEntry, name| fs::read_to_string(thread.path().join(name)).unwrap();
    let own = threads.filter(|thread| read(thread, "comm").starts_with("rocprof"));
    own.map(|thread| {
        read(&thread, "schedstat")
            .split(' ')
            .next()
            .unwrap()
            .parse::<u64>()
            .unwrap()
    })
    .sum()
}

fn idle(lab: &Lab) -> bool {
    println!("An idle program on standby, after an attach:");
    let mut job = start(lab, "--standby", "@job idle");
    let pids = [job.wait_for("ready"), job.pid() as u64];
    lab.profile(&format!("-p {} -r --attach-duration-msec 50", pids[0]));
    sleep(Duration::from_millis(500));
    let used_ns = || pids.map(own_cpu_ns).iter().sum::<u64>();
    let before_ns = used_ns();
    sleep(Duration::from_secs(3));
    let ns = used_ns() - before_ns;
    verdict(
        ns == 0,
        &format!("our threads and the launcher use {ns} ns of CPU in 3 s, and should use none"),
    )
}

/// The runtime's memory is left out, as what HIP keeps for unfinished launches varies by tens of MB.
fn memory(lab: &Lab) -> bool {
    println!("A flight recorder of 16 MB: its files in memory, and the launcher's own memory:");
    let live = lab.path("live");
    let [short, long] = [1_000_000, 50_000_000].map(|launches| {
        let mut command =
            lab.rocprofv3(&format!("--flight-recorder 16MB -- @job launch {launches}"));
        command
            .env("ROCPROF_TMPDIR", &live)
            .env_remove("VIRTUAL_GPU_TRUTH");
        let mut job = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(job.stdout.take().unwrap())
            .lines()
            .map(Result::unwrap);
        let pid = lines
            .find_map(|line| line.strip_prefix("ready ")?.parse().ok())
            .unwrap();
        let files = lab
            .files()
            .into_iter()
            .filter_map(|name| lab.path(&name).symlink_metadata().ok());
        let status = fs::read_to_string(format!("/proc/{}/status", job.id())).unwrap();
        let own_kb: u64 = status
            .lines()
            .find_map(|line| {
                line.strip_prefix("RssAnon:")?
                    .trim()
                    .strip_suffix(" kB")?
                    .parse()
                    .ok()
            })
            .unwrap();
        let kb = files.map(|file| file.len() / 1024).sum::<u64>() + own_kb;
        send_signal(pid, libc::SIGUSR1);
        job.wait().unwrap();
        println!("  {launches:8} launches: {kb} KiB");
        kb as f64
    });
    verdict(
        long / short <= 1.1,
        &format!("{:.2} times as much, at most 1.1", long / short),
    )
}

/// Each thread of `job serve` makes every grid one wider than its last, so a gap is a lost kernel.
fn kernels_and_gaps(database: &Database) -> (usize, usize) {
    let rows =
        database.rows("select grid_y, grid_x from kernels where name = 'busy(BusyFor)' order by 2");
    let mut last = BTreeMap::new();
    let gaps = rows.iter().filter(|row| {
        let (thread, width) = row.split_once(' ').unwrap();
        let width: u64 = width.parse().unwrap();
        last.insert(thread.to_owned(), width)
            .is_some_and(|before| before + 1 != width)
    });
    (rows.len(), gaps.count())
}

fn soak(lab: &Lab) -> bool {
    const ATTACHES: usize = 500;
    println!("{ATTACHES} attaches to 16 launching threads, a third of them killed:");
    let mut command = lab.rocprofv3("--standby -- @job serve 16 4");
    command
        .env_remove("VIRTUAL_GPU_TRUTH")
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut job = command.spawn().unwrap();
    let mut lines = BufReader::new(job.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let mut said = BTreeMap::new();
    let mut read_until = |last: &str| {
        for line in &mut lines {
            let (label, number) = line.split_once(' ').unwrap();
            said.insert(label.to_owned(), number.parse::<i32>().unwrap());
            if label == last {
                break;
            }
        }
        said.clone()
    };
    let pid = read_until("ready")["ready"];
    let (mut random, mut delays_ms, mut kernels, mut gaps) =
        (fastrand::Rng::with_seed(19), Vec::new(), 0, 0);
    for round in 0..ATTACHES {
        let options = random
            .choice(["--kernel-trace", "-r", "--kernel-trace --hip-trace"])
            .unwrap();
        let mut command = lab.rocprofv3(&format!(
            "-p {pid} {options} --attach-duration-msec 40 -f rocpd -d out -o it"
        ));
        let started = Instant::now();
        let mut attached = command
            .env("ROCPROF_TMPDIR", lab.path("out"))
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        if round % 3 == 0 {
            sleep(Duration::from_millis(random.u64(..90)));
            attached.kill().unwrap();
            attached.wait().unwrap();
        } else {
            let mut notes = BufReader::new(attached.stderr.take().unwrap())
                .lines()
                .map(Result::unwrap);
            assert!(
                notes.any(|line| line.contains("recording process")),
                "attach {round}"
            );
            delays_ms.push(started.elapsed().as_secs_f64() * 1e3);
            notes
                .filter(|line| line.contains("warning"))
                .for_each(|line| println!("  attach {round}: {line}"));
            assert!(attached.wait().unwrap().success(), "attach {round}");
            let found = kernels_and_gaps(&Database::open(&lab.path("out/it_results.db")));
            (kernels, gaps) = (kernels + found.0, gaps + found.1);
        }
        let _ = fs::remove_dir_all(lab.path("out"));
    }
    sleep(Duration::from_millis(500));
    send_signal(pid, libc::SIGUSR1);
    let (said, status) = (read_until("kb_after"), job.wait().unwrap());
    let slowest_ms = delays_ms.iter().copied().fold(0.0, f64::max);
    let delay_ms = median(delays_ms);
    let [descriptors, kb] = ["descriptors", "kb"]
        .map(|name| said[&format!("{name}_after")] - said[&format!("{name}_before")]);
    verdict(
        delay_ms <= 100.0,
        &format!(
            "recording starts after {delay_ms:.0} ms in the median ({slowest_ms:.0} at worst), at most 100"
        ),
    ) & verdict(
        kernels > 0 && gaps == 0,
        &format!("{gaps} gaps among {kernels} kernels"),
    ) & verdict(
        status.success() && descriptors == 0,
        &format!(
            "the program checked its results ({status}), and has {descriptors} more descriptors"
        ),
    ) & verdict(
        kb < 8192,
        &format!("it has {kb} KiB more memory, at most 8192"),
    )
}

fn code(lab: &Lab) -> bool {
    println!(
        "Loading 500 MB of code objects and running a kernel of each, medians of 9 alternating rounds:"
    );
    let ways = [
        "--kernel-trace -d out",
        "--kernel-trace --keep-code=no -d out",
    ];
    let ratio = ratio(lab, ways, "@job load @module-large.co 10", "loading_ns", 9);
    verdict(
        ratio <= 1.05,
        &format!("keeping code takes {ratio:.2} times as long, at most 1.05"),
    )
}
