//! All that passes between the profilers' processes and libraries.

pub mod counter_clock;
pub mod driver;
pub mod hooks;
pub mod kfd;
pub mod live;
pub mod pc_sampling;
pub mod request;
pub mod tool;
