# Runs in the arm64 guest: the project's own tests, on the runtimes that Debian has.
export PATH=/usr/bin:/bin:$PATH HOME=/tmp COREWALK_BINARY=/app/corewalk
mkdir -p /var/tmp
ifconfig lo up
for suite in $(find /checkout -name suite); do
    (cd "${suite%/*}" && ./suite -test.v -test.timeout 50m) || echo "FAIL $suite"
done >/out/suite.txt 2>&1
