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

# kernel ARCH TRIPLE IMAGE OUTPUT OPTION... builds the smallest Linux that has these options and writes cores.
kernel() {
    arch=$1 triple=$2 image=$3 output=$4
    shift 4
    [ ! -f "$output" ] || return 0
    need linux-source flex bison bc
    mkdir -p linux
    tar xf "$(ls /usr/src/linux-source-*.tar.xz | tail -1)" -C linux --strip-components=1
    printf 'CONFIG_%s=y\n' BINFMT_ELF COREDUMP ELF_CORE CORE_DUMP_DEFAULT_ELF_HEADERS PCI TTY DEVTMPFS TMPFS PROC_FS "$@" >linux/wanted
    set -- make -s -C linux ARCH="$arch" CROSS_COMPILE="$triple-"
    "$@" KCONFIG_ALLCONFIG=wanted allnoconfig
    "$@" -j"$(nproc)" "$(basename "$image")"
    cp "linux/$image" "$output"
    rm -rf linux
}
