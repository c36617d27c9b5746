//! Lists the counters and metrics that a GPU supports, and checks programs against GPUs.
//!
//! [`list_counters`] is `rocprofv3 --list-avail` and its kin; [`main`] is `rocprofv3-avail`.
//!
//! ```
//! use rocprofv3_avail::{Kinds, list_counters};
//!
//! let mut listing = Vec::new();
//! list_counters(Kinds::Derived, Some("gfx1030"), &[], &mut listing, &mut |_warning| {})?;
//! assert!(String::from_utf8(listing)?.contains("L2CacheHit"));
//! # Ok::<(), anyhow::Error>(())
//! ```

mod binary;
mod cli;
mod gpus;
mod info;
mod list;
mod matrix;
mod output;
mod pattern;
mod pmc_check;
mod sampling;

use std::io::Write;
use std::path::PathBuf;

pub use cli::main;
pub use list::Kinds;

/// Takes a warning that is safe for a terminal and has no prefix.
type Warn<'a> = &'a mut dyn FnMut(&str);

/// Writes the counters of `arch` (a target or product), or else of the GPUs present, in the layout
/// of AMD's `rocprofv3 --list-avail`. A closed pipe is no error.
pub fn list_counters(
    kinds: Kinds,
    arch: Option<&str>,
    extra_counters: &[PathBuf],
    out: &mut dyn Write,
    warn: Warn<'_>,
) -> anyhow::Result<()> {
    let selection = gpus::Selection {
        arch: Vec::from_iter(arch.map(str::to_owned)),
        extra_counters: extra_counters.to_vec(),
        ..gpus::Selection::default()
    };
    output::deliver(&list::records(&selection.chips(warn)?, kinds), out)
}
