//! `rocprof-sys-sample` and `rocprof-sys-avail`, run as a user without privileges.

mod attach;
mod containers;
mod gpu;
mod options;
mod outputs;
mod stacks;
mod support;
mod tracks;
