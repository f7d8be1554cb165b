// Keeps passing through the places where stack walks go wrong: prologues, PLT entries, the vDSO,
// realigned and variable frames, signal delivery and the start of threads.
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FRAME __attribute__((noipa))

static volatile int work;

FRAME int leaf(int n) { return n * 3 + work; }

FRAME int aligned(int n) {
    volatile char block[64] __attribute__((aligned(64)));
    block[n & 63] = leaf(n);
    return block[0];
}

FRAME int variable(int n) {
    volatile char *block = alloca(n % 200 + 1);
    block[0] = aligned(n);
    return block[0];
}

FRAME int large(int n) {
    volatile char block[20000];
    if (n % 3 == 0)
        return 0;
    block[n % sizeof block] = variable(n);
    return block[0] + leaf(n) * leaf(n + 1);
}

FRAME int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

FRAME int library(int n) {
    int numbers[6] = {n, 5, 3, 9, n / 2, 1};
    char text[32];
    struct timespec now;
    qsort(numbers, 6, sizeof *numbers, compare);
    clock_gettime(CLOCK_MONOTONIC, &now);
    snprintf(text, sizeof text, "%d", numbers[0]);
    return strlen(text) + now.tv_nsec;
}

FRAME void on_signal(int number, siginfo_t *info, void *context) { work = leaf(number) & 1; }

FRAME void *child(void *unused) {
    work = leaf(1) & 1;
    return NULL;
}

FRAME void spawn(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, child, NULL) == 0)
        pthread_join(thread, NULL);
    work = 0;
}

FRAME void round_trip(int n) {
    for (int i = 0; i < (n ? 40 : 2); i++)
        work = large(n + i) & 1;
    work = library(n) & 1;
    if (n % 8 == 0)
        raise(SIGUSR1);
    if (n % 128 == 0)
        spawn();
    work = 0;
}

// With an argument, it waits for a line and then has nothing but first rounds.
int main(int argc, char **argv) {
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    puts("READY");
    fflush(stdout);
    if (argc > 1)
        getchar();
    for (int n = 0;; n = argc > 1 ? 0 : (n + 1) % 1000000)
        round_trip(n);
}
