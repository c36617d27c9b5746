mod convert;
mod duckdb;
mod job;
mod query;
mod runs;
mod summary;
