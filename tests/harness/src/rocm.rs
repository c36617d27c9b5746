//! The ROCm releases that tests run on. `./run setup` installs them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::cache;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rocm {
    /// Debian 12's packages.
    V5_2_3,
    /// conda-forge's packages.
    V6_3_3,
}

impl Rocm {
    pub const ALL: [Self; 2] = [Self::V5_2_3, Self::V6_3_3];

    pub fn is_installed(self) -> bool {
        // Programs for both are compiled with Debian's headers.
        let debian = ["/usr/bin/hipcc", "/usr/include/hip/hip_runtime.h"];
        debian.iter().all(|path| Path::new(path).exists())
            && self
                .folder()
                .is_none_or(|folder| folder.join("ready").exists())
    }

    /// Whether it is installed. If not, the running test is reported as skipped.
    pub fn is_installed_or_skip(self) -> bool {
        if !self.is_installed() {
            rocprof_test_data::skip(&format!("ROCm {self} (run ./run setup)"));
        }
        self.is_installed()
    }

    pub fn newest_installed() -> Option<Self> {
        Self::ALL.into_iter().rfind(|rocm| rocm.is_installed())
    }

    /// Where it lies, unless it is the system's.
    pub(crate) fn folder(self) -> Option<PathBuf> {
        (self != Self::V5_2_3).then(|| cache::root().join(format!("rocm-{self}")))
    }

    /// The folder of its libraries, unless they are the system's.
    pub fn libraries(self) -> Option<PathBuf> {
        self.folder().map(|folder| folder.join("lib"))
    }
}

impl fmt::Display for Rocm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::V5_2_3 => "5.2.3",
            Self::V6_3_3 => "6.3.3",
        })
    }
}

impl FromStr for Rocm {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let found = Self::ALL.into_iter().find(|rocm| rocm.to_string() == text);
        found.ok_or_else(|| anyhow::anyhow!("the releases are 5.2.3 and 6.3.3"))
    }
}

/// Runs `test` on each release, and reports those that are not installed as skipped.
pub fn on_each_rocm(mut test: impl FnMut(Rocm)) {
    for rocm in Rocm::ALL
        .into_iter()
        .filter(|rocm| rocm.is_installed_or_skip())
    {
        println!("on ROCm {rocm}");
        test(rocm);
    }
}
