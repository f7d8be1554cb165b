#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

void block_signals(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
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
