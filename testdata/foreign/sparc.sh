#!/bin/sh
# Makes kernel cores of 32-bit and 64-bit SPARC programs in FOLDER/out. Their files are in FOLDER/root.
# The second argument is a JDK 8 for this machine. ONLY=regexp chooses among the cores by name.
jdk=$(realpath "$2")
. "$(dirname "$0")/common.sh"

need qemu-system-sparc gcc-multilib-sparc64-linux-gnu libc6-dev-sparc64-cross libc6-dev-sparc-sparc64-cross e2fsprogs
triple=sparc64-linux-gnu

# Debian 12 has no SPARC kernel, and QEMU's user mode writes no SPARC core.
kernel sparc64 $triple vmlinux vmlinux-ext2 64BIT COMPAT COMPAT_32BIT_TIME SERIAL_SUNSU SERIAL_SUNSU_CONSOLE PRINTK SHMEM PROC_SYSCTL \
    BINFMT_SCRIPT SYSFS FUTEX MULTIUSER POSIX_TIMERS BLOCK BLK_DEV VIRTIO_MENU VIRTIO_PCI VIRTIO_PCI_LEGACY VIRTIO_BLK EXT2_FS HZ_100 CC_OPTIMIZE_FOR_SIZE
"$here/sparc-jvm.sh" "$work" "$jdk"

rm -rf root
mkdir -p root/app root/lib/$triple root/lib64 root/out root/proc root/sys root/dev root/tmp out
cp -al jre32 jre64 root
cp -L /usr/$triple/lib64/ld-linux.so.2 root/lib64
cp -L /usr/$triple/lib32/ld-linux.so.2 root/lib
for library in libc.so.6 libm.so.6 libpthread.so.0 librt.so.1 libgcc_s.so.1; do
    cp -L /usr/$triple/lib/$library root/lib/$triple
    cp -L /usr/$triple/lib32/$library root/lib
done
compile $triple root/init "$here/sparc-init.c" -static
"$jdk/bin/javac" -g -d root/app "$here/yard/Yard.java" "$here/mill/Mill.java"
cp "$here/yard/compile" root/app/Yard.compile
cp "$here/mill/compile" root/app/Mill.compile

# run NAME COMMAND... asks the guest for a core.
run() {
    if echo "$1" | grep -qE "${ONLY:-.}"; then
        echo "$@" >>root/runs
    fi
}

# jvm NAME MODE FLAGS CLASS ARGUMENT... runs a Java program.
jvm() {
    case $2 in
    int) mode=-Xint ;;
    c1) mode="-Xbatch -XX:+TieredCompilation -XX:TieredStopAtLevel=1" ;;
    c2) mode="-Xbatch -XX:-TieredCompilation" ;;
    mixed) mode="-Xbatch -XX:+TieredCompilation -XX:CompileCommand=exclude,Mill::cold*" ;;
    esac
    # Yard runs each method once, so it is compiled before it runs.
    [ "$2" = int ] || [ "$4" != Yard ] || mode="$mode -Xcomp"
    name=$1$bits-$2 flags="$mode $3 -XX:CompileCommandFile=$4.compile"
    shift 3
    run "$name" /jre$bits/bin/java -Xmx32m -Xss512k -XX:ReservedCodeCacheSize=8m -XX:-UsePerfData -Djava.library.path=lib$bits $flags "$@"
}

for bits in 32 64; do
    # Without position independence, a leaf function needs no window of its own.
    fixed="-m$bits -fno-pie -no-pie"
    bare="$fixed -g0 -fno-asynchronous-unwind-tables"
    compile $triple root/app/chains$bits "$here/../c/chains/chains.c" $fixed
    compile $triple root/app/bare$bits "$here/../c/chains/chains.c" $bare
    compile $triple root/app/spin$bits "$here/spin.c" $bare -static -fno-toplevel-reorder
    $triple-strip -o root/app/stripped$bits root/app/spin$bits
    for mode in nested plain null overflow unhandled-overflow; do
        run chains$bits-$mode chains$bits $mode
    done
    run bare$bits-nested bare$bits nested
    run spin$bits spin$bits
    run stripped$bits stripped$bits

    mkdir root/app/lib$bits
    for library in yard mill; do
        compile $triple root/app/lib$bits/lib$library.so "$here/$library/$library.c" -m$bits -mcpu=v9 -shared -fPIC \
            -I"$jdk/include" -I"$jdk/include/linux"
    done
    dumped="-XX:+PrintClassHistogram"
    # A safepoint would gather the running threads at their polls.
    unstopped="-Xmx128m -Xmn96m -XX:TLABSize=4k -XX:+UnlockDiagnosticVMOptions -XX:GuaranteedSafepointInterval=0 -XX:-UseBiasedLocking"
    # Each card that a store marks goes to the VM at once.
    refining="-XX:G1UpdateBufferSize=1 -XX:G1ConcRSLogCacheSize=0 -XX:-G1UseAdaptiveConcRefinement -XX:G1ConcRefinementGreenZone=0
        -XX:G1ConcRefinementYellowZone=0 -XX:G1ConcRefinementRedZone=0"
    for how in int c1 c2; do
        jvm idle $how "$dumped -XX:+UseSerialGC" Yard idle
        jvm crash $how "" Yard crash
        jvm safepoint $how "" Yard safepoint
    done
    jvm overflow int "" Yard overflow
    jvm parallel c1 "$dumped -XX:+UseParallelGC -XX:+HeapDumpAfterFullGC -XX:HeapDumpPath=/out/parallel$bits-c1.hprof" Yard idle
    jvm cms int "$dumped -XX:+UseConcMarkSweepGC" Yard idle
    jvm garbagefirst c2 "$dumped -XX:+UseG1GC" Yard idle
    [ $bits = 32 ] || jvm wide c2 "$dumped -XX:-UseCompressedOops" Yard idle
    jvm running int "$unstopped" Mill 1000 300
    jvm running c1 "$unstopped" Mill 1000 20000
    jvm running c2 "$unstopped" Mill 1000 60000
    jvm running mixed "$unstopped -XX:+UseG1GC" Mill 1000 60000
    jvm traps c2 "$unstopped -Dtraps=true -XX:-OmitStackTraceInFastThrow" Mill 1000 60000
    jvm barriers int "$unstopped -XX:+UseG1GC $refining" Mill 300 300
    jvm few mixed "$unstopped" Mill 150 60000
done

# The guest's clock counts instructions. So a slow host changes nothing, and a thread can be interrupted anywhere.
rm -f disk.img
mke2fs -q -t ext2 -b 4096 -d root disk.img 8G
qemu-system-sparc64 -M sun4u -m 1024 -icount shift=3,sleep=off -nic none -vga none -display none -monitor none -serial file:console.txt \
    -no-reboot -kernel vmlinux-ext2 -drive file=disk.img,if=none,id=disk,format=raw,cache=unsafe -device virtio-blk-pci,bus=pciB,drive=disk \
    -append "console=ttyS0 root=/dev/vda rw init=/init panic=1"
for name in $(cut -d' ' -f1 root/runs); do
    for file in $name.log $name.core $(case $name in parallel*) echo $name.hprof ;; esac); do
        debugfs -R "cat /out/$file" disk.img 2>/dev/null | cp --sparse=always /dev/stdin out/$file
    done
    [ -s out/$name.core ] || { echo "$name left no core; see $work/console.txt and $work/out/$name.log" >&2; exit 1; }
done
rm disk.img
