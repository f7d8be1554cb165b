#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

static volatile int entered;

void stay_native(void) {
    for (entered = 1;;)
        pause();
}

void await_native(void) {
    while (!entered)
        sched_yield();
}

static void close_device(void) {
    if (write(STDERR_FILENO, "READY to block\n", 15))
        stay_native();
}

void linger_at_exit(void) { atexit(close_device); }
