//! Kernel names, numbers and users' text, made fit to show.
//!
//! ```
//! use rocprof_text::{demangle, printable, truncate_kernel_name};
//!
//! let name = demangle("_ZN4demo5scaleIfEEvPT_.kd");
//! assert_eq!(name, "void demo::scale<float>(float*)");
//! assert_eq!(truncate_kernel_name(&name), "scale");
//! assert_eq!(printable("a\x1b[2Jb"), "a\\x1b[2Jb");
//! ```

mod collective;
mod escape;
mod kernel_name;
mod pattern;
mod quantity;
mod secrets;
mod terminal;

pub use collective::is_collective;
pub use escape::{escape_markup, is_formula, spreadsheet_cell};
pub use kernel_name::{demangle, demangle_host, strip_descriptor_suffix, truncate_kernel_name};
pub use pattern::{Pattern, PatternError};
pub use quantity::{counted, duration, grouped, tally};
pub use secrets::mask_secrets;
pub use terminal::{elide, printable, shell_word};
