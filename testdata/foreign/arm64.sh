#!/bin/sh
# Makes kernel cores of arm64 programs in FOLDER/out. Their files are in FOLDER/root.
# With a second argument, the guest runs that script in place of arm64-cores.sh.
script=$(realpath "${2:-$(dirname "$0")/arm64-cores.sh}")
. "$(dirname "$0")/common.sh"

need qemu-system-arm qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross e2fsprogs openjdk-17-jdk-headless mono-mcs

# Debian's arm64 packages are unpacked into root, with an apt state of their own.
if [ ! -d root ]; then
    mkdir -p apt/lists/partial apt/archives/partial
    : >apt/status
    set -- apt-get -qy -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1 \
        -o Dir::State::lists="$work/apt/lists" -o Dir::State::status="$work/apt/status" -o Dir::Cache="$work/apt" \
        -o Dir::Cache::archives="$work/apt/archives" -o APT::Sandbox::User="$(id -un)"
    "$@" update
    "$@" install --download-only --no-install-recommends openjdk-17-jdk-headless mono-devel busybox-static \
        linux-image-cloud-arm64 gcc libc6-dev gdb coreutils dash gzip sed util-linux
    for package in apt/archives/*.deb; do
        dpkg -x "$package" unpacked
    done
    mv unpacked/boot/vmlinuz-* vmlinuz-4k
    rm -rf apt unpacked/boot unpacked/lib/modules unpacked/usr/share/doc unpacked/usr/share/locale unpacked/usr/lib/jvm/*/jmods
    find unpacked -type l -lname '/*' | while read -r link; do
        ln -sfnr "unpacked$(readlink "$link")" "$link"
    done
    mv unpacked root
fi

# Debian has no kernel with 64 KB pages.
kernel arm64 aarch64-linux-gnu arch/arm64/boot/Image vmlinuz-64k ARM64_64K_PAGES ARM64_VA_BITS_48 ARM64_PTR_AUTH ARM64_LSE_ATOMICS \
    BINFMT_SCRIPT CROSS_MEMORY_ATTACH BLOCK BLK_DEV_NVME PCI_HOST_GENERIC PCI_MSI EXT4_FS SYSFS NET UNIX \
    SERIAL_AMBA_PL011 SERIAL_AMBA_PL011_CONSOLE

# Installing Mono compiles its core library ahead of time. Unpacking it does not.
corlib=root/usr/lib/mono/4.5/mscorlib.dll
[ -f $corlib.so ] || env -i PATH=/usr/bin MONO_PATH="$work/root/usr/lib/mono/4.5" qemu-aarch64 -L root root/usr/bin/mono-sgen \
    --aot=tool-prefix=aarch64-linux-gnu-,nodebug $corlib

mkdir -p root/app root/out root/proc root/sys root/dev root/tmp out
signing=-mbranch-protection=pac-ret
jni=root/usr/lib/jvm/java-17-openjdk-arm64/include
compile aarch64-linux-gnu root/app/chains "$here/../c/chains/chains.c" $signing
compile aarch64-linux-gnu root/app/bare "$here/../c/chains/chains.c" $signing -g0 -fno-asynchronous-unwind-tables -fno-unwind-tables
mkdir -p root/app/java root/app/csharp
compile aarch64-linux-gnu root/app/java/libdepot.so "$here/java/depot.c" $signing -shared -fPIC -I$jni -I$jni/linux
compile aarch64-linux-gnu root/app/csharp/libdepot.so "$here/csharp/depot.c" $signing -shared -fPIC
/usr/lib/jvm/java-17-openjdk-*/bin/javac -g -d root/app/java "$here/java/Depot.java"
for program in Depot Busy; do
    (cd root/app/csharp && cp "$here/csharp/$program.cs" . && mcs -debug -pathmap:"$PWD"=/app/csharp $program.cs)
done
(cd "$here/../.." && CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go build -trimpath -o "$work/root/app/corewalk" ./cmd/corewalk)
cp "$script" root/app/script
# SUITE names packages whose tests the guest can run, in a copy of the checkout.
rm -rf root/checkout
for package in ${SUITE:-}; do
    [ -d root/checkout ] || git -C "$here/../.." checkout-index --all --prefix="$work/root/checkout/"
    (cd "$here/../.." && CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go test -c -o "$work/root/checkout/$package/suite" "./$package")
done
cat >root/init <<'EOF'
#!/bin/busybox sh
/bin/busybox mkdir -p /busybox
/bin/busybox --install -s /busybox
export PATH=/busybox
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev 2>/tmp/mounted
ulimit -c unlimited
sh /app/script
sync
poweroff -f
EOF
chmod +x root/init

# The guest's script gets the size of its pages in the environment.
for pages in ${PAGES:-4k 64k}; do
    rm -rf disk.img fetched
    mkdir fetched
    mke2fs -q -t ext4 -b 4096 -d root disk.img 20G
    cpu=max,pauth-impdef=on,sve=off # it signs return addresses
    timeout 3600 qemu-system-aarch64 -M virt -cpu $cpu -smp 2 -m 4G -nic none -display none -serial "file:console-$pages.txt" \
        -no-reboot -kernel "vmlinuz-$pages" -drive file=disk.img,if=none,id=disk,format=raw -device nvme,serial=1,drive=disk \
        -append "root=/dev/nvme0n1 rw rootwait quiet panic=1 init=/init console=ttyAMA0 pages=$pages"
    debugfs -R "rdump /out fetched" disk.img
    mv fetched/out/* out
    rm -r disk.img fetched
done

# QEMU's user mode writes a core that lists no files. It also leaves a core of its own.
cd root
(ulimit -c unlimited && env -i qemu-aarch64 -p 65536 -cpu $cpu -L . -0 /app/chains app/chains nested) || true
mv qemu_chains_*.core ../out/chains-nested-user.core
rm -f core
"$here/arm64-clauses.sh" "$work"
