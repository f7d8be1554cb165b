#!/bin/sh
# Renews the packs of one CPU beside this script, from the cores in FOLDER/CPU.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
corewalk=${COREWALK:-$here/../../bin/corewalk}
packs=$here/$2

# Of the SPARC JVM's many cores, these few are worth their room.
kept='^(chains|bare|spin|stripped|idle(32-c1|64-int|64-c2)|safepoint(32-c2|64-c1)|crash32-int|overflow64|few64)'
[ "$2" = sparc ] || kept=.

# A pack says where its files were found, so that path must be no user's own.
cd "$1/$2"
rm -f "$packs"/*.pack
for name in $(basename -s .core out/*.core | grep -E "$kept"); do
    "$corewalk" pack "out/$name.core" --sysroot root --locals -o "$packs/$name.pack" >/dev/null || [ $? = 3 ]
    case $name in
    idle*) sed '/^Found one Java-level deadlock/,$d' "out/$name.log" >"$packs/$name.log" ;;
    java*) [ ! -f "out/$name.jhsdb" ] || cp "out/$name.jhsdb" "$packs" ;;
    esac
done
chmod 644 "$packs"/*
