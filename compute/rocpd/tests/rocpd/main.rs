mod convert;
mod job;
mod duckdb;
mod query;
mod runs;
mod summary;
