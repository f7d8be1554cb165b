# Runs in the arm64 guest, whose pages have 4 KB.
jdk=/usr/lib/jvm/java-17-openjdk-arm64/bin
java="$jdk/java -Xmx32m -Xss256k -Xbatch -XX:ReservedCodeCacheSize=8m -XX:CompressedClassSpaceSize=8m -XX:-UsePerfData -Djava.library.path=."

# dies NAME COMMAND... keeps the core and the output of a program that crashes.
dies() {
    name=$1-4k
    shift
    env -i "$@" >/out/$name.log 2>&1
    mv core /out/$name.core
}

cd /app
for mode in nested plain null vdso; do
    dies chains-$mode ./chains $mode
done
dies bare-nested ./bare nested

cd /app/csharp
dies mono MONO_DEBUG=no-gdb-backtrace /usr/bin/mono-sgen --debug=mdb-optimizations Depot.exe crash

cd /app/java
dies java $java Depot crash
$jdk/jhsdb jstack --exe $jdk/java --core /out/java-4k.core | grep -E '^"| @bci=' >/out/java-4k.jhsdb

: >ready
env -i $java Depot >ready &
until grep -q READY ready; do sleep 1; done
/app/corewalk triage $! --format json >/out/java-live-4k.json
/app/corewalk stacks $! --format jstack >/out/java-live-4k.corewalk
$jdk/jstack $! >/out/java-live-4k.jstack
kill $!
