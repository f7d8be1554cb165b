# Run by the JVM as it reports a crash: lets a second thread fault, and waits until that one sleeps in the JVM's handler.
until [ -s second.tid ]; do sleep 0.01; done
touch reporting
until grep -q '^State:.S' "/proc/$1/task/$(cat second.tid)/status"; do sleep 0.01; done
