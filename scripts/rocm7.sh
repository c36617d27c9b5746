# shellcheck shell=bash
# ROCm 7.2 with AMD's aqlprofile, OpenCL and a compiler, from Debian's experimental and unstable
# suites. Sourced by setup.sh.
#
# Those suites move and keep no old versions, so packages are asked for by name alone.

# The same paths as in tests/harness/src/rocm.rs. The second says why the suites can no longer be used.
ROCM7=$CACHE/rocm-7.2
ROCM7_WITHDRAWN=$ROCM7.withdrawn

ROCM7_PACKAGES=(libamdhip64-7 libamdhip64-dev libhsa-runtime-dev libhsa-amd-aqlprofile64-1-dev
    librocprofiler-register-0 libroctx-dev rocm-opencl-icd clang-22 lld-22 clang-tools-22
    rocm-device-libs-22)

# Debian 12's own serve for these. Newer ones would also replace those of the shell and of Python.
HOST_PACKAGES=(libc6 libc6-dev libgcc-s1 libgomp1 libatomic1 libquadmath0 binutils python3 perl
    libedit2 libtinfo6 zlib1g libzstd1 liblzma5 libffi8 libnuma1 libunwind8 libdrm2 libdrm-amdgpu1
    libz3-4 libelf1 libasan8 liblsan0 libtsan2 libubsan1 libitm1 ocl-icd-libopencl1)

# Has apt take the packages in its input, one `NAME VERSION` on a line, as present.
assume_installed() {
    local name version
    while read -r name version; do
        printf '%s\n' "Package: ${name%:*}" "Version: $version" "Status: install ok installed" \
            "Architecture: amd64" "Multi-Arch: allowed" ""
    done >> status
}

# Usage: open_rocm7_suites FOLDER [FURTHER HOST PACKAGE]...
open_rocm7_suites() {
    open_suites "$1" sid experimental || return
    # Only ROCm comes from experimental. The suffix t64 marks no change on 64-bit systems.
    printf '%s\n' 'Package: /roc|hip|hsa|rccl|amd/' 'Pin: version 7.*' 'Pin-Priority: 900' > preferences
    printf '%s 99:0\n' "${HOST_PACKAGES[@]}" "${@:2}" | sed 'p; s/ /t64 /' | assume_installed
}

# Prints the packages named and those that they need.
with_dependencies() {
    suite_apt install --simulate --no-install-recommends "$@" | awk '$1 == "Inst" { print $2 }'
}

# Makes what was unpacked in a folder load on Debian 12, with the libraries in its `lib`.
adapt_to_host() {
    ln -s usr/lib/x86_64-linux-gnu "$1/lib" && python3 "$CHECKOUT/scripts/older_glibc.py" "$1"
}

withdraw_rocm7() {
    echo "$1" > "$ROCM7_WITHDRAWN"
    exit 1
}

fill_rocm7() (
    local packages lacking
    say "unpacking ROCm 7.2 in $1"
    open_rocm7_suites "$1" || exit
    packages=$(with_dependencies "${ROCM7_PACKAGES[@]}") ||
        withdraw_rocm7 "Debian no longer has all of: ${ROCM7_PACKAGES[*]}"
    mapfile -t packages <<< "$packages"
    unpack_packages "${packages[@]}" && adapt_to_host "$1" || exit
    ln -s usr/lib/llvm-*/bin usr/lib/llvm-*/lib/clang/*/amdgcn/bitcode . || exit
    # The bundler does not start without this command, though it has no work for it.
    ln -sf /usr/bin/objcopy bin/llvm-objcopy || exit
    # libLLVM looks for what it needs only in $ORIGIN/../lib.
    ln -s x86_64-linux-gnu usr/lib/lib || exit
    # Only the headers' package has this link, so most users' machines lack it.
    rm lib/libhsa-amd-aqlprofile64.so
    # clang would take the C++ headers of this GCC in place of the host's.
    rm -rf usr/lib/gcc usr/include/c++
    lacking=$(LD_LIBRARY_PATH=$1/lib ldd -r lib/lib{amdhip64,amd_comgr}.so lib/libhsa-*.so.1 \
        bin/clang 2>&1 | grep -E 'not found|undefined symbol' | sort -u)
    [[ -z $lacking ]] || withdraw_rocm7 "Debian's ROCm 7 no longer loads on this system: $lacking"
)

# That the suites have moved on is no fault of a checkout, and must not stop all its other tests.
setup_rocm7() {
    rm -f "$ROCM7_WITHDRAWN"
    apt_install "${HOST_PACKAGES[@]}" && fill_once fill_rocm7 "$ROCM7" && return
    [[ -e $ROCM7_WITHDRAWN ]] && warn_if_rocm7_is_withdrawn
}

warn_if_rocm7_is_withdrawn() {
    [[ -e $ROCM7_WITHDRAWN ]] || return 0
    say "======================================================================"
    say "WARNING: NOTHING IS TESTED ON ROCM 7. The tests that need it are skipped."
    say "$(< "$ROCM7_WITHDRAWN")"
    say "Update scripts/rocm7.sh."
    say "======================================================================"
}
