//! Every domain, option and format of `rocprofv3`, through the real command.

mod api;
mod attach;
mod code;
mod doctor;
mod flight_recorder;
mod formats;
mod hazards;
mod in_flight;
mod jobs;
mod libraries;
mod markers;
mod memory;
mod options;
mod other_domains;
mod pc_sampling;
mod ranks;
mod runs;
mod selection;
mod streams;
