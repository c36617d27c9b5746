//! The library that builds counter packets: a build of the stand-in, or else AMD's own.

use std::env;
use std::path::PathBuf;

use anyhow::Result;

use crate::cargo;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Aqlprofile {
    /// Both APIs
    #[default]
    Current,
    /// Without aqlprofile_register_agent_info, as in ROCm 6.3
    EarlyV2,
    /// As in ROCm 5
    V1Only,
}

impl Aqlprofile {
    /// `ROCPROF_TEST_AQLPROFILE` names a library to take the place of the current build.
    pub fn library(self) -> Result<PathBuf> {
        match (self, env::var_os("ROCPROF_TEST_AQLPROFILE")) {
            (Self::Current, Some(path)) => Ok(path.into()),
            (Self::Current, None) => cargo::aqlprofile("aqlprofile_current"),
            (Self::EarlyV2, _) => cargo::aqlprofile("aqlprofile_early_v2"),
            (Self::V1Only, _) => cargo::aqlprofile("aqlprofile_v1_only"),
        }
    }
}
