# The JVM runs this as it reports the first fault. It ends once the main thread has faulted too.
touch reporting
until grep -q '^State:.S' "/proc/$1/task/$(cat second.tid)/status"; do sleep 0.01; done
