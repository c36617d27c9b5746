# shellcheck shell=bash
# AMD's ROCTx and RCCL, which Debian has from release 13 on. Sourced by setup.sh.
#
# The packages are unpacked into the cache, not installed. RCCL needs that release's C library, so
# its test starts through the loader that is unpacked with it.

TRIXIE_PACKAGES=(libroctx64-4 libroctx-dev librccl1 librccl-dev libc6)

fill_trixie() (
    local package keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    say "unpacking ROCTx and RCCL of Debian 13 in $1"
    mkdir -p "$1/apt/lists/partial" "$1/apt/cache" && cd "$1/apt" || exit
    echo "deb [signed-by=$keyring] http://deb.debian.org/debian trixie main" > sources.list
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache" -o Acquire::Languages=none)
    "${apt[@]}" update >&2 && "${apt[@]}" download "${TRIXIE_PACKAGES[@]/%//trixie}" >&2 || exit
    for package in *.deb; do
        dpkg-deb --extract "$package" .. || exit
    done
    cd .. && rm -r apt
)

setup_trixie() {
    apt_install librocm-smi64-1 && fill_once fill_trixie "$CACHE/trixie"
}
