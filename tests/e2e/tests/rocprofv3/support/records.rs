//! Reads the profiler's CSV files with a reader that is not the product's.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

/// A row of `kernel_trace.csv`.
#[derive(Debug, Clone, Deserialize)]
pub struct Record {
    #[serde(rename = "Agent_Id")]
    pub agent: String,
    #[serde(rename = "Queue_Id")]
    pub queue: u64,
    #[serde(rename = "Thread_Id")]
    pub thread: u64,
    #[serde(rename = "Dispatch_Id")]
    pub dispatch_id: u64,
    #[serde(rename = "Kernel_Id")]
    pub kernel_id: u64,
    #[serde(rename = "Kernel_Name")]
    pub name: String,
    #[serde(rename = "Start_Timestamp")]
    pub start_ns: u64,
    #[serde(rename = "End_Timestamp")]
    pub end_ns: u64,
    #[serde(rename = "LDS_Block_Size")]
    pub lds_bytes: u32,
    #[serde(rename = "Scratch_Size")]
    pub scratch_bytes: u32,
    #[serde(rename = "VGPR_Count")]
    pub vgprs: u32,
    #[serde(rename = "Accum_VGPR_Count")]
    pub accum_vgprs: u32,
    #[serde(rename = "SGPR_Count")]
    pub sgprs: u32,
    #[serde(rename = "Workgroup_Size_X")]
    workgroup_x: u32,
    #[serde(rename = "Workgroup_Size_Y")]
    workgroup_y: u32,
    #[serde(rename = "Workgroup_Size_Z")]
    workgroup_z: u32,
    #[serde(rename = "Grid_Size_X")]
    grid_x: u32,
    #[serde(rename = "Grid_Size_Y")]
    grid_y: u32,
    #[serde(rename = "Grid_Size_Z")]
    grid_z: u32,
}

impl Record {
    pub fn workgroup(&self) -> [u32; 3] {
        [self.workgroup_x, self.workgroup_y, self.workgroup_z]
    }

    pub fn grid(&self) -> [u32; 3] {
        [self.grid_x, self.grid_y, self.grid_z]
    }
}

pub fn read_csv<T: DeserializeOwned>(path: &Path) -> Vec<T> {
    let rows = csv::Reader::from_path(path).and_then(|mut file| file.deserialize().collect());
    rows.unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The files below `folder` whose names end in `suffix`, in order.
pub fn files_ending(folder: &Path, suffix: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(files_ending(&path, suffix));
        } else if path.to_string_lossy().ends_with(suffix) {
            found.push(path);
        }
    }
    found.sort();
    found
}
