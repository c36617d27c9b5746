//! How soon `analyze --tui` draws and answers, measured through a pseudo-terminal of 200 by 60.
//!
//!     cargo bench -p rocprof-compute --bench tui
//!
//! A key is answered when a whole frame has come back, and settled when the last analysis that it
//! started is on the screen. `ROCPROF_BENCH_RECORDS` sets the length of the trace. It needs `script`
//! from util-linux and 3 GB in `TMPDIR`, and for the counters what the `analyze` benchmark needs.

mod support;

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, anyhow};
use rocprof_formats::Format;
use rocprof_test_harness::synthetic::{records, write, write_samples};
use rocprof_text::shell_word;

const FRAME_END: &[u8] = b"\x1b[?2026l";
/// Each word is the keys of one view, one a character. `\r` is Enter and `\x7f` Backspace.
const TRACE_KEYS: [(&str, &str); 7] = [
    ("overview", "1jk]]["),
    ("what-if", "2wjjkkw"),
    ("kernels", "2jjjGgssSFF/7\r\rjjGsjsh"),
    (
        "timeline",
        "3jllh++++LLHjl\r\rf----0}}{jjjjjjl++++++++++++nN0Gz+z0",
    ),
    ("search", "3/sten\rnnN/\x7f"),
    ("windows", "3+++wB2jLw3Lw12783vlllv2B"),
    ("lists", "8lllhhhs\r0"),
];
const COUNTER_KEYS: [(&str, &str); 6] = [
    ("overview", "1jjjk\r1"),
    ("kernels", "2jjjGgss\rjjGsh"),
    ("roofline", "4jjjlhmmmmmttG"),
    ("memory", "5]]jj>>>[p\r"),
    ("metrics", "6{}}}}}}}}}}}}}}jj]]ppp/hit\rjj/\x7f"),
    ("baseline", "2b]12456}{7jjj"),
];

struct Terminal {
    script: Child,
    keys: ChildStdin,
    /// When each frame had arrived, and its bytes.
    frames: Receiver<(Instant, Vec<u8>)>,
    pid: String,
    started: Instant,
}

impl Terminal {
    fn start(path: &Path) -> Result<Self> {
        let [program, path] = [
            env!("CARGO_BIN_EXE_rocprof-compute"),
            &path.to_string_lossy(),
        ]
        .map(|word| shell_word(word).into_owned());
        let line = format!("stty cols 200 rows 60; echo $$; exec {program} analyze --tui {path}");
        let mut command = Command::new("script");
        command.args(["-qfec", &line, "/dev/null"]);
        command.envs([
            ("TERM", "xterm-256color"),
            ("LC_ALL", "C.UTF-8"),
            ("SHELL", "/bin/sh"),
        ]);
        let started = Instant::now();
        let mut script = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot run script")?;
        let (keys, output) = script
            .stdin
            .take()
            .zip(script.stdout.take())
            .context("no pipes")?;
        let (mut output, mut pid, (sender, frames)) =
            (BufReader::new(output), String::new(), mpsc::channel());
        output.read_line(&mut pid)?;
        thread::spawn(move || {
            let mut frame = Vec::new();
            while output
                .read_until(b'l', &mut frame)
                .is_ok_and(|count| count > 0)
            {
                if frame.ends_with(FRAME_END) {
                    let _ = sender.send((Instant::now(), std::mem::take(&mut frame)));
                }
            }
        });
        Ok(Self {
            script,
            keys,
            frames,
            pid: pid.trim().to_owned(),
            started,
        })
    }

    fn frame(&self) -> Result<(Instant, Vec<u8>)> {
        self.frames
            .recv_timeout(Duration::from_secs(600))
            .context("no frame came")
    }

    fn each_thread(&self, file: &str) -> Result<Vec<String>> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid))?.flatten();
        Ok(threads
            .filter_map(|thread| fs::read_to_string(thread.path().join(file)).ok())
            .collect())
    }

    /// When the last frame came, once no analysis is left.
    fn settled(&self, mut last: Instant) -> Result<Instant> {
        loop {
            let is_busy = self
                .each_thread("comm")?
                .iter()
                .any(|name| name.trim() == "query");
            match self.frames.recv_timeout(Duration::from_millis(25)) {
                Ok((time, _)) => last = time,
                Err(_) if is_busy => {}
                Err(_) => return Ok(last),
            }
        }
    }

    fn cpu_ns(&self) -> Result<u64> {
        let times = self.each_thread("schedstat")?;
        Ok(times
            .iter()
            .filter_map(|line| line.split(' ').next()?.parse::<u64>().ok())
            .sum())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.keys.write_all(b"\x03");
        let _ = self.script.wait();
    }
}

fn ms(from: Instant, to: Instant) -> f64 {
    (to - from).as_secs_f64() * 1e3
}

fn measure(path: &Path, tours: &[(&str, &str)], target_ms: u32) -> Result<()> {
    let mut cancelled = Terminal::start(path)?;
    cancelled.frame()?;
    thread::sleep(Duration::from_millis(100));
    let asked = Instant::now();
    cancelled.keys.write_all(b"q")?;
    cancelled.script.wait()?;
    let leaving = ms(asked, Instant::now());

    let mut terminal = Terminal::start(path)?;
    let (first, mut frame) = terminal.frame()?;
    let mut opened = first;
    while !String::from_utf8_lossy(&frame).contains("Overview") {
        (opened, frame) = terminal.frame()?;
    }
    println!(
        "  first frame {:.0} ms (target 100), open after {:.2} s; quitting while it loads {leaving:.0} ms",
        ms(terminal.started, first),
        ms(terminal.started, opened) / 1e3
    );
    terminal.settled(opened)?;
    println!("  keys       count  answered: median  slowest  target   settled: median  slowest");
    for (name, keys) in tours {
        let (mut answered, mut settled) = (Vec::new(), Vec::new());
        for key in keys.bytes() {
            let pressed = Instant::now();
            terminal.keys.write_all(&[key])?;
            let (time, _) = terminal.frame()?;
            answered.push((ms(pressed, time), key as char));
            settled.push((ms(pressed, terminal.settled(time)?), key as char));
        }
        let [answered, settled] = [answered, settled].map(|mut times| {
            times.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (slowest, key) = times[times.len() - 1];
            format!(
                "{:>16.1} {slowest:>8.1} {:<4}",
                times[times.len() / 2].0,
                format!("{key:?}")
            )
        });
        println!(
            "  {name:<10} {:>5}  {answered}{target_ms:>3}  {settled}",
            keys.len()
        );
    }
    let before_ns = terminal.cpu_ns()?;
    thread::sleep(Duration::from_secs(2));
    let status = fs::read_to_string(format!("/proc/{}/status", terminal.pid))?;
    let peak = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?
            .trim_end_matches("kB")
            .trim()
            .parse::<u64>()
            .ok()
    });
    println!(
        "  idle for 2 s: {} us of CPU; peak memory {} MB",
        terminal.cpu_ns()?.saturating_sub(before_ns) / 1000,
        peak.unwrap_or(0) * 1024 / 1_000_000
    );
    Ok(())
}

fn main() -> Result<()> {
    let plain = |error| anyhow!("{error}");
    let (folder, records) = (tempfile::tempdir()?, records().map_err(plain)?);
    write(Format::Csv, folder.path(), 0, records, false).map_err(plain)?;
    println!("a trace of {records} calls, kernels and copies (times in ms):");
    measure(folder.path(), &TRACE_KEYS, 16)?;
    let folder = tempfile::tempdir()?;
    let file = write_samples(Format::Rocpd, folder.path(), 1_000_000).map_err(plain)?;
    println!("a million samples of a kernel of 100,000 instructions (times in ms):");
    measure(&file, &[("source", "ajjGgnnnNfsjjGgs/mul\rnnN")], 16)?;
    if let Some(workloads) = rocprof_test_data::data("workloads") {
        println!("a workload of 10000 dispatches with all counters (times in ms):");
        measure(&support::workload(&workloads, 10_000)?, &COUNTER_KEYS, 50)?;
    }
    Ok(())
}
