fn main() -> std::process::ExitCode {
    rocprof_sys::main("rocprof-sys-run", rocprof_sys::run::main)
}
