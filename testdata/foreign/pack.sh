#!/bin/sh
# Renews the packs beside this script from the cores in FOLDER/arm64 and FOLDER/sparc.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
corewalk=${COREWALK:-$here/../../bin/corewalk}

for cpu in arm64 sparc; do
    rm -rf "${here:?}/$cpu"
    mkdir "$here/$cpu"
    # A pack says where its files were found, so that path must be no user's own.
    cd "$1/$cpu"
    for core in out/*.core; do
        "$corewalk" pack "$core" --sysroot root --locals -o "$here/$cpu/$(basename "$core" .core).pack" >/dev/null
    done
    chmod 644 "$here/$cpu"/*
done
cp "$1"/arm64/out/*.jhsdb "$here/arm64"
