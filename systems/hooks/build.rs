fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Patched code and return addresses lead here for as long as the process lives.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
    // It answers for the tracing library, which the library of the C API asks for by name.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,librocprof_inject.so");
}
