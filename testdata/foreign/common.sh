# Shared by arm64.sh and sparc.sh, which take a folder for their work and their results.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cd "$1"
work=$PWD

# need PACKAGE... installs the Debian packages that are missing.
need() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get -qy -o DPkg::Lock::Timeout=600 update
    $sudo apt-get -qy -o DPkg::Lock::Timeout=600 install --no-install-recommends "$@"
}

# compile TRIPLE OUTPUT SOURCE FLAG... keeps this machine's paths out of the result.
compile() {
    triple=$1 output=$2 source=$3
    shift 3
    "$triple-gcc" -g -O2 -pthread -ffile-prefix-map="$(dirname "$source")"=. -ffile-prefix-map="$PWD"=. -o "$output" "$source" "$@"
}
