//! `rocprofv3` on a rig. Command lines are given as text, and split at blanks.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rocprof_test_harness::{Finished, Rig, Rocm, Running, on_each_rocm, product};
use serde_json::Value;

use crate::domains::{Database, programs};

pub struct Lab(Rig);

impl Deref for Lab {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.0
    }
}

pub fn on_each(mut test: impl FnMut(&Lab)) {
    on_each_rocm(|rocm| test(&Lab::new(rocm)));
}

/// For behaviour in which the runtime's release has no part.
pub fn on_one(test: impl FnOnce(&Lab)) {
    if let Some(rocm) = Rocm::first_choice() {
        test(&Lab::new(rocm));
    }
}

/// For what differs in one release.
pub fn on_release(rocm: Rocm, test: impl FnOnce(&Lab)) {
    if rocm.is_installed_or_skip() {
        test(&Lab::new(rocm));
    }
}

/// Whether a command is on the `PATH`. If not, the running test is reported as skipped.
pub fn has_tool(name: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).any(|folder| folder.join(name).is_file());
    if !found {
        rocprof_test_data::skip(&format!("{name} (run ./run setup)"));
    }
    found
}

#[track_caller]
pub fn assert_says(run: &Finished, text: &str) {
    assert!(run.stderr.contains(text), "no {text:?} in:\n{}", run.stderr);
}

/// Line breaks and runs of blanks count as one blank.
#[track_caller]
pub fn assert_has(text: &str, words: &str) {
    let flowing = Vec::from_iter(text.split_whitespace()).join(" ");
    assert!(flowing.contains(words), "no {words:?} in:\n{text}");
}

/// Some members of each object of an array, with a blank between them.
#[track_caller]
pub fn members(rows: &Value, names: &str) -> Vec<String> {
    let cell = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    let line =
        |row: &Value| Vec::from_iter(names.split(' ').map(|name| cell(&row[name]))).join(" ");
    rows.as_array().unwrap().iter().map(line).collect()
}

/// Waits for what another process brings about.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(60),
            "it never came about"
        );
        thread::sleep(Duration::from_millis(5));
    }
}

/// The functions that a library exports.
pub fn exports(library: &Path) -> BTreeSet<String> {
    let listing = Command::new("nm")
        .args(["-D", "--defined-only"])
        .arg(library)
        .output()
        .unwrap();
    let name = |line: &str| Some(line.split_once(" T ")?.1.split('@').next()?.to_owned());
    String::from_utf8(listing.stdout)
        .unwrap()
        .lines()
        .filter_map(name)
        .collect()
}

fn walk(folder: &Path, found: &mut Vec<PathBuf>) {
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path.is_dir() {
            walk(&path, found);
        } else {
            found.push(path);
        }
    }
}

impl Lab {
    pub fn new(rocm: Rocm) -> Self {
        Self::with_gpus(rocm, &["gfx90a"])
    }

    pub fn with_power_level(self, level: &str) -> Self {
        Self(self.0.with_power_level(level))
    }

    pub fn with_large_bar(self) -> Self {
        Self(self.0.with_large_bar())
    }

    pub fn with_scenario(self, text: &str) -> Self {
        Self(self.0.with_scenario(text))
    }

    /// With a line such as `pc_sampling busy`.
    pub fn with_driver(mut self, line: &str) -> Self {
        self.0.machine.set("virtual", line).unwrap();
        self
    }

    pub fn with_gpus(rocm: Rocm, gpus: &[&str]) -> Self {
        Self(Rig::new(rocm, gpus))
    }

    /// A word `@name` stands for the path of that one of [`programs`].
    pub fn words(&self, line: &str) -> Vec<String> {
        let expand = |word: &str| match word.strip_prefix('@') {
            Some(name) => programs::path(self.rocm, name),
            None => word.to_owned(),
        };
        line.split_whitespace().map(expand).collect()
    }

    pub fn rocprofv3(&self, line: &str) -> Command {
        let mut command = self.command(product("rocprofv3"));
        command.args(self.words(line));
        command
    }

    /// Runs `rocprofv3`, which has to succeed.
    #[track_caller]
    pub fn profile(&self, line: &str) -> Finished {
        self.run(&mut self.rocprofv3(line)).succeeded()
    }

    /// Starts `rocprofv3` on the fixture `job`, and gives the job's pid once it is ready.
    #[track_caller]
    pub fn start(&self, line: &str) -> (Running, i32) {
        let mut running = Running::start(&mut self.rocprofv3(line));
        let pid = running.wait_for("ready");
        (running, pid as i32)
    }

    /// What `rocprof-compute analyze` prints.
    #[track_caller]
    pub fn analysis(&self, line: &str) -> String {
        let mut command = self.command(product("rocprof-compute"));
        command.arg("analyze").args(self.words(line));
        self.run(command.env("COLUMNS", "160").env("LC_ALL", "C.UTF-8"))
            .succeeded()
            .stdout
    }

    /// The same as JSON.
    #[track_caller]
    pub fn report(&self, line: &str) -> Value {
        serde_json::from_str(&self.analysis(&format!("{line} --format json"))).unwrap()
    }

    /// The same with a rocpd file as the output, for a program of one process.
    #[track_caller]
    pub fn trace(&self, line: &str) -> (Finished, Database) {
        let run = self.profile(&format!("-f rocpd -o traced {line}"));
        (run, self.database("traced_results.db"))
    }

    #[track_caller]
    pub fn database(&self, name: &str) -> Database {
        assert!(self.path(name).exists(), "no {name} in {:?}", self.files());
        Database::open(&self.path(name)).with_happenings()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        let text = fs::read_to_string(self.path(name));
        text.unwrap_or_else(|cause| panic!("{name}: {cause}; there are {:?}", self.files()))
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// The files below the working folder, by their relative paths, in order.
    pub fn files(&self) -> Vec<String> {
        let (root, mut paths) = (self.folder(), Vec::new());
        walk(&root, &mut paths);
        let relative = |path: &PathBuf| path.strip_prefix(&root).unwrap().display().to_string();
        let mut names: Vec<_> = paths.iter().map(relative).collect();
        names.sort();
        names
    }
}
