fn main() -> std::process::ExitCode {
    rocprof_sys::main("rocprof-sys-avail", rocprof_sys::avail::main)
}
