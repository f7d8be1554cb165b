#!/bin/sh
# Makes FOLDER/out/mono-clauses-user.core in QEMU's user mode, with the Mono in FOLDER/root.
. "$(dirname "$0")/common.sh"

mkdir -p out root/app/clauses
cd root/app/clauses
cp "$here/../csharp/clauses/Clauses.cs" .
mcs -debug -pathmap:"$PWD"=/app/clauses Clauses.cs
cd "$work/root"
rm -f ready
mkfifo ready
ulimit -c unlimited
env -i MONO_PATH=/usr/lib/mono/4.5 qemu-aarch64 -cpu cortex-a72 -L . -0 /usr/bin/mono-sgen usr/bin/mono-sgen /app/clauses/Clauses.exe >ready &
read -r _ <ready
kill -TRAP $! # which Mono does not handle
wait $! || true
mv qemu_mono-sgen_*.core ../out/mono-clauses-user.core
rm -f core ready
