//! A folder outside the checkout for what is slow to fetch or build. Checkouts share it.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, os::unix::fs::PermissionsExt};

use anyhow::{Context, Result};

/// The same folder as in `scripts/common.sh`.
pub fn root() -> PathBuf {
    let variable = |name| {
        env::var_os(name)
            .filter(|v| !v.is_empty())
            .map(PathBuf::from)
    };
    variable("ROCPROF_TEST_CACHE").unwrap_or_else(|| {
        let in_home = || variable("HOME").unwrap_or_default().join(".cache");
        variable("XDG_CACHE_HOME")
            .unwrap_or_else(in_home)
            .join("rocprof-rs-tests")
    })
}

/// The folder that `fill` makes from `inputs`. It is made once, however many processes ask, and
/// appears whole or not at all.
pub fn entry(
    name: &str,
    inputs: impl Hash,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    let name = format!("{name}-{:016x}", hasher.finish());
    let built = root().join("built");
    let folder = built.join(&name);
    if folder.exists() {
        return Ok(folder);
    }
    fs::create_dir_all(&built).with_context(|| format!("cannot create {}", built.display()))?;
    let lock = File::create(built.join(format!(".{name}.lock")))?;
    lock.lock()?;
    if !folder.exists() {
        let draft = tempfile::tempdir_in(&built)?;
        fill(draft.path())?;
        fs::set_permissions(draft.path(), fs::Permissions::from_mode(0o755))?;
        fs::rename(draft.keep(), &folder)?;
    }
    Ok(folder)
}
