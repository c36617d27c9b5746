mod csv_output;
mod exporter;
mod otf2_output;
mod perfetto_output;
mod real_files;
mod sample;
