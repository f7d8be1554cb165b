# Runs in the arm64 guest: corewalk stops busy programs at many instants, and keeps their stacks.
instants=100
jdk=/usr/lib/jvm/java-17-openjdk-arm64/bin

# sample NAME COMMAND... starts the command again whenever it has ended.
sample() {
    name=$1-$pages
    shift
    target=0
    for instant in $(seq $instants); do
        if [ ! -e /proc/$target/exe ]; then
            env -i "$@" >/dev/null &
            target=$!
            sleep 5
        fi
        sleep 0.3
        /app/corewalk stacks $target --format folded >>/out/$name.folded 2>>/out/$name.gaps
    done
    kill -9 $target
}

cd /tmp
for n in $(seq 1500); do
    echo "class C$n<T> { java.util.List<String> m(java.util.Map<Integer, T> d) { return d.entrySet().stream()
        .filter(e -> e.getKey() > $n).map(e -> e.getKey() + \"\" + e.getValue()).toList(); } }"
done >Big.java
sample mono /usr/bin/mono-sgen /app/csharp/Busy.exe
sample javac $jdk/javac -J-Xmx512m -J-XX:+UseG1GC Big.java
sample javac-barriers $jdk/javac -J-Xmx512m -J-XX:+UseShenandoahGC Big.java
