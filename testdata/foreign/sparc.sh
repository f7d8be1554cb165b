#!/bin/sh
# Makes kernel cores of 32-bit and 64-bit SPARC programs in FOLDER/out. Their files are in FOLDER/root.
. "$(dirname "$0")/common.sh"

need qemu-system-sparc gcc-multilib-sparc64-linux-gnu libc6-dev-sparc64-cross libc6-dev-sparc-sparc64-cross cpio xxd

# Debian 12 has no SPARC kernel, and QEMU's user mode writes no SPARC core.
kernel sparc64 sparc64-linux-gnu vmlinux vmlinux 64BIT BLK_DEV_INITRD COMPAT COMPAT_32BIT_TIME SERIAL_SUNSU SERIAL_SUNSU_CONSOLE

rm -rf root out
mkdir -p root/app root/lib/sparc64-linux-gnu root/lib64 out
libc=/usr/sparc64-linux-gnu
cp -L $libc/lib64/ld-linux.so.2 root/lib64
cp -L $libc/lib/libc.so.6 root/lib/sparc64-linux-gnu
cp -L $libc/lib32/ld-linux.so.2 $libc/lib32/libc.so.6 root/lib
compile sparc64-linux-gnu root/init "$here/sparc-init.c" -static
for bits in 32 64; do
    # Without position independence, a leaf function needs no window of its own.
    compile sparc64-linux-gnu root/app/chains$bits "$here/../c/chains/chains.c" -m$bits -fno-pie -no-pie
    compile sparc64-linux-gnu root/app/bare$bits "$here/../c/chains/chains.c" -m$bits -fno-pie -no-pie -g0 -fno-asynchronous-unwind-tables
    printf "chains$bits %s\n" nested plain null overflow >>root/runs
    printf "bare$bits %s\n" nested >>root/runs
done
(cd root && find . | cpio --quiet -o -H newc -R 0:0) >initrd.cpio

timeout 900 qemu-system-sparc64 -M sun4u -m 256 -nic none -vga none -display none -serial file:console.txt -no-reboot \
    -kernel vmlinux -initrd initrd.cpio -append "console=ttyS0 panic=1"
tr -d '\r' <console.txt | awk '/^core / { file = "out/" $2 ".hex" } /^[0-9a-f]+: / && file { print >file }'
for dump in out/*.hex; do
    xxd -r -c 64 "$dump" "${dump%.hex}.core"
    rm "$dump"
done
