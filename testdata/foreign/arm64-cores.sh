# Runs in the arm64 guest.
jdk=/usr/lib/jvm/java-17-openjdk-arm64/bin
java="$jdk/java -Xmx32m -Xss512k -Xbatch -XX:ReservedCodeCacheSize=8m -XX:CompressedClassSpaceSize=8m -XX:-UsePerfData -Djava.library.path=."

# dies NAME COMMAND... keeps the core and the output of a program that crashes.
dies() {
    name=$1-$pages
    shift
    env -i "$@" >/out/$name.log 2>&1
    mv core /out/$name.core
}

# starts COMMAND... waits until the program is ready, or has ended.
starts() {
    : >ready
    env -i "$@" >ready &
    while [ -e /proc/$!/exe ] && ! grep -q READY ready; do sleep 1; done
}

cd /app
for mode in nested plain null vdso; do
    dies chains-$mode ./chains $mode
done
dies bare-nested ./bare nested

cd /app/csharp
dies mono MONO_DEBUG=no-gdb-backtrace /usr/bin/mono-sgen --debug=mdb-optimizations Depot.exe crash
starts /usr/bin/mono-sgen Depot.exe
/app/corewalk triage $! --format json >/out/mono-live-$pages.json
/app/corewalk heap classes $! --format json >/out/mono-live-$pages.classes
kill $!

cd /app/java
dies java $java Depot crash
$jdk/jhsdb jstack --exe $jdk/java --core /out/java-$pages.core | grep -E '^"| @bci=' >/out/java-$pages.jhsdb
if [ $pages = 4k ]; then
    dies java-barriers $java -XX:+UseShenandoahGC -Xint Depot crash
    dies java-fatal $java -XX:+UnlockDiagnosticVMOptions -XX:AbortVMOnException=java.lang.ClassNotFoundException Missing
fi

starts $java Depot
/app/corewalk triage $! --format json >/out/java-live-$pages.json
/app/corewalk stacks $! --format jstack >/out/java-live-$pages.corewalk
/app/corewalk heap classes $! --format json >/out/java-live-$pages.classes
/app/corewalk capture $! -o /out/java-captured-$pages.capture >/dev/null
$jdk/jstack $! >/out/java-live-$pages.jstack
kill $!
