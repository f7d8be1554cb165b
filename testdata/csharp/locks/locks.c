#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

void block_signals(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
}

// Tells the runtime that the thread uses managed objects, so that it must wait for a safepoint.
void pause_unsafely(void) {
    extern void *mono_threads_enter_gc_unsafe_region(void **);
    void *stack[2] = {0};
    mono_threads_enter_gc_unsafe_region(stack);
    for (;;)
        pause();
}

static void *announce(void *unused) {
    usleep(500000);
    puts("READY");
    fflush(stdout);
    return NULL;
}

void announce_later(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, announce, NULL);
}
