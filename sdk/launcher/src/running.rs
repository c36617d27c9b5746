//! Finds the runs that a process and its descendants are part of, from what they have mapped.
//!
//! That needs no ptrace. `/proc` and the live folder's permissions admit only the same user and root.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{io, process, thread};

use anyhow::{Context, Result, bail, ensure};
use rocprof_protocol::live::{Control, Tracing, reopen};
use rocprof_text::{mask_secrets, shell_word};

use crate::folders::LIVE_PREFIX;

/// A file of the live folder that a command holds while it takes records from there.
pub const TURN_FILE: &str = "turn";

pub struct Target {
    pub control: Control,
    /// The process that was asked for, in its own namespace, or 0 for all of the run.
    pub pid: u32,
    /// The control page's folder is reached through this, which outlasts the process.
    _folder: File,
}

fn status_field(pid: u32, name: &str) -> Option<String> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    String::from_utf8_lossy(&status)
        .lines()
        .find_map(|line| Some(line.strip_prefix(name)?.trim().to_owned()))
}

pub fn is_alive(pid: u32) -> bool {
    status_field(pid, "State:").is_some_and(|state| !state.starts_with(['Z', 'X']))
}

/// Its arguments.
pub fn command_of(pid: u32) -> Vec<String> {
    let text = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    mask_secrets(String::from_utf8_lossy(&text).split_terminator('\0'))
}

/// Parents first.
fn family(pid: u32) -> Vec<u32> {
    let mut children: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    for other in fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
    {
        if let Some(parent) = status_field(other, "PPid:").and_then(|parent| parent.parse().ok()) {
            children.entry(parent).or_default().push(other);
        }
    }
    let (mut all, mut next) = (vec![pid], 0);
    while let Some(parent) = all.get(next) {
        all.extend(children.remove(parent).unwrap_or_default());
        next += 1;
    }
    all
}

/// The inode of the control page that a process has mapped, and its folder.
fn live_folder(pid: u32) -> io::Result<Option<(u64, File)>> {
    let maps = fs::read(format!("/proc/{pid}/maps"))?;
    let open = |line: &str| {
        let (fields, path) = line.split_at(line.find('/')?);
        let (inode, path) = (
            fields.split_whitespace().nth(4)?.parse().ok()?,
            Path::new(path),
        );
        path.parent()?
            .file_name()?
            .to_str()?
            .starts_with(LIVE_PREFIX)
            .then_some(())?;
        // The path is the container's if the process is in one.
        let places = [
            PathBuf::from(format!("/proc/{pid}/root{}", path.display())),
            path.to_owned(),
        ];
        let place = places
            .iter()
            .find(|place| place.metadata().is_ok_and(|file| file.ino() == inode))?;
        Some((inode, File::open(place.parent()?).ok()?))
    };
    Ok(String::from_utf8_lossy(&maps)
        .lines()
        .filter(|line| line.ends_with(Control::FILE_NAME))
        .find_map(open))
}

/// Those that were started in this `mode`. `option` is the one that does that.
pub fn find(pid: u32, has_children: bool, (mode, option): (Tracing, &str)) -> Result<Vec<Target>> {
    ensure!(is_alive(pid), "there is no process {pid}");
    let (mut targets, mut seen) = (Vec::new(), Vec::new());
    for member in if has_children { family(pid) } else { vec![pid] }
        .into_iter()
        .filter(|&member| member != process::id())
    {
        let (inode, folder) = match live_folder(member) {
            Ok(Some(found)) if !seen.contains(&found.0) => found,
            Err(cause) if member == pid => {
                bail!("process {pid} is open only to its own user and to root: {cause}")
            }
            _ => continue,
        };
        seen.push(inode);
        let control = Control::open(Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())))
            .with_context(|| format!("cannot reach the recording of process {member}"))?;
        let own_pid = status_field(member, "NSpid:")
            .and_then(|all| all.split_whitespace().last()?.parse().ok())
            .unwrap_or(member);
        let pid = match control.pids() {
            pids if pids.contains(&own_pid) => {
                if has_children {
                    0
                } else {
                    pids[1]
                }
            }
            _ => own_pid,
        };
        targets.extend(control.tracing().has(mode).then_some(Target {
            control,
            pid,
            _folder: folder,
        }));
    }
    let words = Vec::from_iter(
        command_of(pid)
            .iter()
            .map(|word| shell_word(word).to_string()),
    );
    ensure!(
        !targets.is_empty(),
        "process {pid} was not started for this; start it with: rocprofv3 {option} -- {}",
        words.join(" ")
    );
    Ok(targets)
}

/// `None` if another has it for all of this time.
pub fn take_turn(live_folder: &Path, patience: Duration) -> Option<File> {
    let (file, started) = (reopen(&live_folder.join(TURN_FILE)).ok()?, Instant::now());
    while file.try_lock().is_err() {
        (started.elapsed() < patience).then_some(())?;
        thread::sleep(Duration::from_micros(500));
    }
    Some(file)
}
