# shellcheck shell=bash
# Builds the wheel and the tarball, and tries them as a user would. Sourced by ./run.

WHEEL_TOOLS=(maturin==1.17.3 cargo-zigbuild==0.24.1 ziglang==0.17.1)

fill_wheel_tools() {
    say "installing maturin and zig in $1"
    fill_venv "$1" "${WHEEL_TOOLS[@]}"
}

# From here on, Cargo builds for glibc 2.28, in a target folder of its own.
use_portable_toolchain() {
    local tools
    tools=$CACHE/wheel-tools-$(cksum <<< "${WHEEL_TOOLS[*]}" | cut -d ' ' -f 1)
    setup_rust
    fill_once fill_wheel_tools "$tools" || die "cannot install maturin and zig"
    export PATH=$tools/bin:$PATH CARGO_TARGET_DIR=$TARGET/portable
    export CC_x86_64_unknown_linux_gnu=$CHECKOUT/scripts/zig-cc
    export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=$CHECKOUT/scripts/zig-cc
}

task_wheel() (
    use_portable_toolchain
    rm -f dist/rocprof_rs-*.whl
    MATURIN_PEP517_ARGS='--compatibility manylinux_2_28' \
        pip wheel --verbose --no-deps --no-build-isolation --wheel-dir dist . >&2
    echo dist/rocprof_rs-*.whl
)

# What rocprofv3 can write about itself: completions, its manual, and the ROCTx header and library,
# and the C API for tools.
add_rocprofv3_extras() {
    local rocprofv3=$1/bin/rocprofv3 kind path
    [[ -x $rocprofv3 ]] || return 0
    while read -r kind path; do
        "$rocprofv3" --generate "$kind" | install -D -m 644 /dev/stdin "$1/share/$path"
    done << 'END'
bash bash-completion/completions/rocprofv3
zsh zsh/site-functions/_rocprofv3
fish fish/vendor_completions.d/rocprofv3.fish
man man/man1/rocprofv3.1
END
    "$rocprofv3" --install-roctx "$1" > /dev/null
    "$rocprofv3" --install-sdk "$1" > /dev/null
}

task_dist() (
    local version name
    use_portable_toolchain
    version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
    name=rocprof-rs-$version-$(uname -m)-linux
    rm -rf "dist/$name"
    python3 scripts/commands.py "dist/$name/bin" "$@"
    add_rocprofv3_extras "dist/$name"
    cp -r README.md CHANGELOG.md LICENSE docs "dist/$name"
    tar -C dist --sort=name --owner=0 --group=0 --numeric-owner -czf "dist/$name.tar.gz" "$name"
    rm -r "dist/$name"
    echo "dist/$name.tar.gz"
)

fill_old_system() {
    say "installing glibc 2.28 and Python 3.9 in $1"
    conda_create "$1/env" sysroot_linux-64=2.28 python=3.9 pip
}

task_installed() {
    local old=$CACHE/old-system/env work=$TARGET/installed wheel tarball
    if ! { setup_debian_rocm && setup_conda_rocm && fill_once fill_old_system "$CACHE/old-system"; }; then
        die "this needs ROCm 6.3.3, glibc 2.28 and Python 3.9 from conda-forge"
    fi
    wheel=$("$CHECKOUT/run" wheel)
    tarball=$("$CHECKOUT/run" dist)
    (use_portable_toolchain && cargo build --release --locked --package rocprof-virtual-gpu)
    rm -rf "$work"
    "$old/bin/python" -m venv "$work/wheel"
    "$work/wheel/bin/pip" install --quiet "$wheel"
    mkdir "$work/tarball"
    tar -xf "$tarball" -C "$work/tarball" --strip-components=1
    harness virtual --rocm 6.3.3 -- env --unset=LD_PRELOAD --chdir="$work" \
        unshare --map-root-user --mount "$CHECKOUT/scripts/on-old-glibc" \
        "$old/x86_64-conda-linux-gnu/sysroot/lib64" "$TARGET/portable/release/librocprof_virtual_gpu.so" \
        "$CHECKOUT/fixtures/python/launch.py" "$(harness fixture --rocm 6.3.3 module-a.co)"
}
