//! The ground truth: what the GPUs ran, as JSON lines in `$VIRTUAL_GPU_TRUTH/<pid>.jsonl`.
//!
//! A line reaches the kernel before the program can learn that the work is done, so the log holds
//! everything that a killed process had seen finish. Without the variable nothing is logged.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::{env, fmt, process};

use crate::fault;

pub struct Truth(Option<File>);

impl Truth {
    pub fn open() -> Self {
        Self(env::var_os("VIRTUAL_GPU_TRUTH").map(|folder| {
            let path = Path::new(&folder).join(format!("{}.jsonl", process::id()));
            let file = OpenOptions::new().create(true).append(true).open(&path);
            file.unwrap_or_else(|error| fault(format_args!("{}: {error}", path.display())))
        }))
    }

    /// Logs `{"kind": {fields}}`.
    pub fn log(&self, kind: &str, fields: fmt::Arguments) {
        let Some(mut file) = self.0.as_ref() else {
            return;
        };
        if let Err(error) = file.write_all(format!("{{\"{kind}\":{{{fields}}}}}\n").as_bytes()) {
            fault(format_args!("cannot log the ground truth: {error}"));
        }
    }
}
