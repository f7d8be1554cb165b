#!/bin/sh
# Builds OpenJDK 8's runtime for SPARC Linux as FOLDER/jre64 and FOLDER/jre32, unless they are there.
# The second argument is a JDK 8 for this machine. Debian's releases have no SPARC JVM, and OpenJDK's own
# configure wants a whole SPARC desktop to link with, so only the VM and what it needs to start are built.
boot=$(realpath "$2")
. "$(dirname "$0")/common.sh"

[ ! -d jre64 ] || [ ! -d jre32 ] || exit 0
need g++-multilib-sparc64-linux-gnu libc6-dev-sparc64-cross libc6-dev-sparc-sparc64-cross g++ make patch xz-utils
triple=sparc64-linux-gnu
src=$work/openjdk

# download fills src. Only Debian's unstable suite has OpenJDK 8, so apt gets a state of its own.
download() {
    rm -rf download
    mkdir -p download/lists/partial download/zlib
    cd download
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -1)
    stable=$(apt-get indextargets --format '$(RELEASE)' 'Label: Debian' | head -1)
    [ -n "$mirror" ] || { echo "apt knows no mirror of Debian: run apt-get update" >&2; exit 1; }
    signed=signed-by=/usr/share/keyrings/debian-archive-keyring.gpg
    printf '%s\n' "deb [$signed] $mirror sid main" "deb-src [$signed] $mirror sid main" \
        "deb-src [$signed] $mirror $stable main" >sources.list
    : >status
    set -- apt-get -qy -o Debug::NoLocking=1 -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::lists="$PWD/lists" -o Dir::State::status="$PWD/status" -o Dir::Cache="$PWD" -o APT::Sandbox::User="$(id -un)"
    "$@" update
    # Debian removes the JDK's copy of zlib. Class files are the same on every CPU.
    "$@" source --download-only openjdk-8 "zlib/$stable"
    "$@" download openjdk-8-jre-headless
    tar xf zlib_*.orig.tar.?z* -C zlib --strip-components=1
    tar xf openjdk-8_*.orig.tar.?z --strip-components=1 --wildcards '*/hotspot.tar.xz' '*/jdk.tar.xz'
    tar xf openjdk-8_*.debian.tar.?z
    tar xf hotspot.tar.xz --exclude hotspot/agent --exclude hotspot/test
    tar xf jdk.tar.xz jdk/src
    patch -p1 <debian/patches/sparc-inline-conflict.diff
    dpkg -x openjdk-8-jre-headless_*.deb deb
    mv deb/usr/lib/jvm/java-8-*/jre/lib classes
    sed -n 's/^Version: 8u\([0-9]*\).*/\1/p' openjdk-8_*.dsc >update
    cd ..
    mv download "$src"
}

# hotspot MAKE-ARGUMENT... builds the server VM, which has the interpreter and both compilers.
hotspot() {
    mkdir -p "$src/cross"
    for tool in gcc g++ nm strip objcopy; do
        ln -sf "$(command -v $triple-$tool)" "$src/cross/$tool"
    done
    # These makefiles misread the flags of a make above them.
    env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL make -C "$src/hotspot/make" product "$@" ARCH=sparc ARCH_DATA_MODEL=$bits \
        CROSS_COMPILE_ARCH=$arch ALT_COMPILER_PATH="$src/cross" NM="$src/cross/nm" ALT_BOOTDIR="$boot" ALT_OUTPUTDIR="$src/vm$bits" \
        HOTSPOT_BUILD_JOBS="$(nproc)" HOTSPOT_BUILD_USER=corewalk FULL_DEBUG_SYMBOLS=0 ENABLE_JFR=false BUILDLIBSAPROC= \
        DISABLE_HOTSPOT_OS_VERSION_CHECK=ok WARNINGS_ARE_ERRORS= WARNING_FLAGS=-w OPT_CFLAGS=-O1 \
        JRE_RELEASE_VERSION=$version HOTSPOT_RELEASE_VERSION=25.$update-b01 HOTSPOT_BUILD_VERSION= \
        EXTRA_CXXFLAGS="-std=gnu++98 -fpermissive -fno-delete-null-pointer-checks -fno-lifetime-dse -ffile-prefix-map=$src=." \
        >"$src/vm$bits.log" 2>&1 || { tail -30 "$src/vm$bits.log" >&2; exit 1; }
    cp "$src/vm$bits"/linux_*_compiler2/product/libjvm.so "$lib/server"
    echo '-server KNOWN' >"$lib/jvm.cfg"
}

# native OUTPUT ARGUMENT... compiles and links a part of the JDK.
native() {
    output=$1
    shift
    # Without -Bsymbolic, functions of the C library take the place of the JDK's own of the same name.
    $triple-gcc $model -O1 -w -fPIC -fcommon -fno-strict-aliasing -DLINUX -D_GNU_SOURCE -D_REENTRANT -D_LARGEFILE64_SOURCE -D_BIG_ENDIAN \
        -DARCH=\"$arch\" -DARCHPROPNAME=\"$arch\" -DLIBARCHNAME=\"$arch\" -DRELEASE=\"$version\" -DFULL_VERSION=\"$version\" \
        -DJDK_MAJOR_VERSION='"1"' -DJDK_MINOR_VERSION='"8"' -DJDK_MICRO_VERSION='"0"' -DJDK_UPDATE_VERSION=\"$update\" \
        -DJDK_BUILD_NUMBER='"b01"' -Iheaders -I../../zlib -Ishare/javavm/export -Isolaris/javavm/export -Ishare/bin -Isolaris/bin \
        $(printf ' -I%s' $java) -Ishare/native/java/lang/fdlibm/include \
        -L"$lib" -L"$lib/server" -L"$lib/jli" -Wl,-Bsymbolic,-rpath,'$ORIGIN' -o "$output" "$@"
}

# libraries builds the launcher and the native methods of the core classes.
libraries() (
    cd "$src/jdk/src"
    java=$(ls -d share/native/common share/native/sun/misc share/native/sun/reflect solaris/native/common \
        share/native/java/io share/native/java/lang share/native/java/lang/reflect share/native/java/nio share/native/java/security \
        share/native/java/util share/native/java/util/concurrent/atomic solaris/native/java/io solaris/native/java/lang \
        solaris/native/java/util linux/native/jdk/internal/platform/cgroupv1)
    core=$(find $java -maxdepth 1 -name '*.c' | grep -Ev 'check_code|check_format|jspawnhelper|macosx')
    zip=$(ls share/native/java/util/zip/*.c)
    nio=solaris/native/sun/nio/fs/UnixNativeDispatcher.c
    zlib=$(ls ../../zlib/*.c | grep -v /gz)
    "$boot/bin/javah" -d headers -bootclasspath "$src/classes/rt.jar" \
        $(sed -En 's/^#include "((java|sun|jdk)_[a-z_]*_[A-Z][A-Za-z0-9_]*)\.h".*/\1/p' $core $zip $nio | tr _ . | sort -u)

    native "$lib/libverify.so" -shared share/native/common/check_*.c -ljvm
    native "$lib/libjava.so" -shared $core share/native/java/lang/fdlibm/src/*.c -ljvm -lverify
    native "$lib/libzip.so" -shared -DUSE_MMAP $zip $zlib -ljvm -ljava
    native "$lib/libnio.so" -shared $nio -ljava
    native "$lib/jli/libjli.so" -shared -DUSE_GENERIC_ERGO $(ls share/bin/*.c | grep -v main.c) \
        solaris/bin/java_md_common.c solaris/bin/java_md_solinux.c solaris/bin/ergo.c $zlib
    native "$jre/bin/java" -DPROGNAME='"java"' -DLAUNCHER_NAME='"openjdk"' share/bin/main.c -ljli -Wl,-rpath,"\$ORIGIN/../lib/$arch/jli"
)

[ -d "$src" ] || download
update=$(cat "$src/update")
version=1.8.0_$update-b01
for bits in 64 32; do
    [ ! -d jre$bits ] || continue
    case $bits in
    64) arch=sparcv9 model='-m64 -D_LP64=1' wide=LP64=1 ;;
    32) arch=sparc model='-m32 -mcpu=v9' wide= ;;
    esac
    jre=$src/jre$bits
    lib=$jre/lib/$arch
    mkdir -p "$jre/bin" "$lib/server" "$lib/jli"
    (cd "$src/classes" && cp rt.jar meta-index tzdb.dat currency.data "$jre/lib")
    hotspot $wide
    libraries
    mv "$jre" .
done
rm -rf "$src"
