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

# kernel FILE ARCH TRIPLE IMAGE OPTION... builds a small Linux, unless FILE is there.
kernel() {
    file=$1 arch=$2 triple=$3 image=$4
    shift 4
    [ -f "$file" ] && return
    need linux-source flex bison bc "gcc-$triple"
    mkdir -p linux
    tar xf "$(ls /usr/src/linux-source-*.tar.xz | tail -1)" -C linux --strip-components=1
    printf 'CONFIG_%s=y\n' BINFMT_ELF COREDUMP ELF_CORE CORE_DUMP_DEFAULT_ELF_HEADERS TTY DEVTMPFS TMPFS PROC_FS "$@" >linux/wanted
    set -- make -s -C linux ARCH="$arch" CROSS_COMPILE="$triple-" KBUILD_BUILD_USER=corewalk KBUILD_BUILD_HOST=corewalk
    "$@" KCONFIG_ALLCONFIG=wanted allnoconfig
    "$@" -j"$(nproc)" "$(basename "$image")"
    cp "linux/$image" "$file"
    rm -rf linux
}

# compile TRIPLE OUTPUT SOURCE FLAG... keeps this machine's paths out of the result.
compile() {
    triple=$1 output=$2 source=$3
    shift 3
    "$triple-gcc" -g -O2 -pthread -ffile-prefix-map="$(dirname "$source")"=. -ffile-prefix-map="$PWD"=. -o "$output" "$source" "$@"
}
