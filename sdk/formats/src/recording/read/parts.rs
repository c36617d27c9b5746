//! Finds the files that belong to one process: its own, and the sampler's.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use rocprof_protocol::live::layout::header;

/// One part, as far as it is stored and as far as it is still live.
#[derive(Default)]
pub struct Files {
    pub stored: Option<PathBuf>,
    pub live: Option<PathBuf>,
    /// A flight recorder's, which holds what came before the others.
    pub ring: Option<PathBuf>,
}

impl Files {
    /// As it was first written. All zeros if it cannot be read, which reading the rest will report.
    fn header(&self) -> [u64; header::WORDS] {
        let read = |path: &PathBuf| {
            let mut words = [0; header::WORDS];
            let file = File::open(path).ok()?;
            file.read_exact_at(bytemuck::cast_slice_mut(&mut words), 0)
                .ok()?;
            Some(words)
        };
        let mut paths = self.stored.iter().chain(&self.live);
        paths.find_map(read).unwrap_or([0; header::WORDS])
    }
}

/// Takes files in the order in which they were begun. The sampler's begins with its process, so it
/// comes first, and what the process says of itself overrides it.
pub fn group(all: impl Iterator<Item = Files>) -> Vec<Vec<Files>> {
    let mut processes = Vec::<Vec<Files>>::new();
    // By pid, where a sampled process is, and when it ended or called `exec` (0 if it never did).
    let mut sampled = HashMap::new();
    for files in all {
        let words = files.header();
        let (pid, start_ns) = (words[header::PID], words[header::START_NS]);
        if words[header::IS_SAMPLED] == 1 {
            sampled.insert(pid, (processes.len(), words[header::GONE_NS]));
        } else if let Some((position, gone_ns)) = sampled.remove(&pid)
            && (gone_ns == 0 || start_ns <= gone_ns)
        {
            processes[position].push(files);
            continue;
        }
        processes.push(vec![files]);
    }
    processes
}
