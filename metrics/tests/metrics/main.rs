mod amd;
mod builtin;
mod evaluation;
mod language;
mod planner;
mod samples;
mod support;
mod user_files;
