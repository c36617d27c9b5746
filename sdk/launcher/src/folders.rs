//! The two folders of a run: one on local storage for the live files, one for the recording.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, io, path, process};

use anyhow::{Context, Result};
use rocprof_formats::recording::{
    CHUNKS_EXTENSION, FOLDER_NAME, LISTING_EXTENSION, Manifest, Symbols,
};
use rocprof_protocol::live::{Arena, RING_EXTENSION, piece};
use rustix::fs::Access;
use tempfile::TempDir;

pub const LIVE_PREFIX: &str = "rocprofv3-live-";
/// A folder with less room is taken only for want of a better one.
const ROOM_BYTES: u64 = 16 << 20;

/// Where a mapped file is slow, or a lost server means `SIGBUS`: NFS, SMB (two), Lustre, GPFS,
/// BeeGFS, Ceph, PanFS, WekaFS, 9P, AFS and FUSE.
const NETWORK_FILE_SYSTEMS: [u32; 12] = [
    0x6969,
    0xff53_4d42,
    0xfe53_4d42,
    0x0bd0_0bd0,
    0x4750_4653,
    0x1983_0326,
    0x00c3_6400,
    0xaad7_aaea,
    0x1803_1977,
    0x0102_1997,
    0x5346_414f,
    0x6573_5546,
];

fn is_local(folder: &Path) -> bool {
    rustix::fs::statfs(folder)
        .is_ok_and(|found| !NETWORK_FILE_SYSTEMS.contains(&(found.f_type as u32)))
}

/// The folder in which the live files' own folder is made.
pub fn live_parent(warn: &mut dyn FnMut(&str)) -> Result<PathBuf> {
    if let Some(chosen) = env::var_os("ROCPROF_TMPDIR").filter(|chosen| !chosen.is_empty()) {
        let chosen = path::absolute(chosen)?;
        fs::create_dir_all(&chosen)
            .with_context(|| format!("ROCPROF_TMPDIR: {}", chosen.display()))?;
        if is_local(&chosen) {
            return Ok(chosen);
        }
        warn("ROCPROF_TMPDIR is on a network file system, so a local folder is used instead");
    }
    let candidates = [
        "/dev/shm".into(),
        path::absolute(env::temp_dir())?,
        "/tmp".into(),
        "/var/tmp".into(),
    ];
    let usable = candidates.into_iter().filter(|folder: &PathBuf| {
        is_local(folder) && rustix::fs::access(folder, Access::WRITE_OK).is_ok()
    });
    let room =
        |folder: &PathBuf| rustix::fs::statvfs(folder).map_or(0, |fs| fs.f_bavail * fs.f_frsize);
    let best = usable
        .rev()
        .max_by_key(|folder| room(folder).min(ROOM_BYTES));
    best.context("found no local folder to record in; set ROCPROF_TMPDIR to one")
}

/// Takes away a folder that is yet to be made, if it is still empty when this is dropped.
pub struct Unused(Option<PathBuf>);

impl Unused {
    pub fn watch(folder: &Path) -> Self {
        Self((!folder.exists()).then(|| folder.to_owned()))
    }
}

impl Drop for Unused {
    fn drop(&mut self) {
        if let Some(folder) = &self.0 {
            let _ = fs::remove_dir(folder);
        }
    }
}

pub fn create_live(warn: &mut dyn FnMut(&str)) -> Result<TempDir> {
    let parent = live_parent(warn)?;
    let mut private = tempfile::Builder::new();
    let live = private
        .prefix(LIVE_PREFIX)
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(&parent);
    live.with_context(|| format!("cannot record in {}", parent.display()))
}

/// The live folder and the recording's folder, which are removed again unless they are kept.
pub fn create(output_folder: &Path, warn: &mut dyn FnMut(&str)) -> Result<(TempDir, TempDir)> {
    let live = create_live(warn)?;

    let holder = path::absolute(output_folder.join(FOLDER_NAME))?;
    let name = format!(
        "{}-{}-",
        Manifest::this_host().replace('/', "_"),
        process::id()
    );
    let make = || {
        fs::create_dir_all(&holder)
            .and_then(|()| tempfile::Builder::new().prefix(&name).tempdir_in(&holder))
    };
    // Another run that ends just now removes the holder if it finds it empty.
    let is_race = |made: &io::Result<_>| {
        made.as_ref()
            .is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound)
    };
    let recording = (0..8)
        .map(|_| make())
        .find(|made| !is_race(made))
        .unwrap_or_else(make);
    let context = || {
        format!(
            "cannot write to the output folder {}",
            output_folder.display()
        )
    };
    Ok((live, recording.with_context(context)?))
}

/// The files in a folder that hold a recording's records and names.
pub fn recorded_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| {
        let extension = path.extension().unwrap_or_default();
        path.ends_with(Symbols::FILE_NAME)
            || [
                CHUNKS_EXTENSION,
                LISTING_EXTENSION,
                Arena::EXTENSION,
                RING_EXTENSION,
                piece::EXTENSION,
            ]
            .iter()
            .any(|known| extension == *known)
    })
}

/// A recording may have been copied among other files, and those stay.
pub fn remove_recording(recording: &Path) {
    crate::stored::release(recording);
    let _ = fs::remove_file(recording.join(Manifest::FILE_NAME));
    for path in recorded_files(recording) {
        let _ = fs::remove_file(path);
    }
    let _ = fs::remove_dir(recording);
    if let Some(holder) = recording
        .parent()
        .filter(|holder| holder.ends_with(FOLDER_NAME))
    {
        let _ = fs::remove_dir(holder);
    }
}

/// Removes what an exported run has left. A kept recording keeps any live file that it still needs.
pub fn discard(recording: &Path, manifest: &Manifest, keep_recording: bool) {
    crate::stored::release(recording);
    let live_folder = &manifest.live_folder;
    // The manifest may come from elsewhere, so it cannot name just any folder for removal.
    let name = live_folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let is_ours = name.starts_with(LIVE_PREFIX) && manifest.host == Manifest::this_host();
    let is_needed = keep_recording && recorded_files(live_folder).next().is_some();
    if is_ours && !is_needed {
        let _ = fs::remove_dir_all(live_folder);
    }
    if !keep_recording {
        remove_recording(recording);
    }
}
