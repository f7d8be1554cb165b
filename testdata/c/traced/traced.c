// A process to attach to. Its argument picks what makes attaching hard.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

volatile long counter;
atomic_long received;
unsigned char *block;

static void *spin(void *unused) {
    pthread_setname_np(pthread_self(), "spin) (ner");
    for (;;) {
        for (int i = 0; i < 100000; i++) counter++;
        usleep(200);
    }
}

static void *rest(void *unused) {
    for (;;) pause();
}

static void *brief(void *unused) { return NULL; }

static void *churn(void *unused) {
    for (;;) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, brief, NULL) == 0) pthread_join(thread, NULL);
    }
}

// The parent of a vfork sleeps uninterruptibly until the child ends.
static void *stuck(void *unused) {
    pthread_setname_np(pthread_self(), "stuck");
    if (vfork() == 0) {
        char byte;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        write(1, "STUCK\n", 6);
        _exit(read(0, &byte, 1));
    }
    puts("FREED");
    return NULL;
}

static void count(int signal) { received++; }

// Sends itself queued signals, which are never merged, until its input has a line.
static atomic_int finish;
static void *signaller(void *unused) {
    long sent = 0;
    while (!finish) sent += pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){0}) == 0;
    printf("LOST %ld\n", sent - received);
    return NULL;
}

static void start(void *(*run)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    setvbuf(stdout, NULL, _IOLBF, 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    // Of 1 GiB, only the first 8 MiB and the last byte are ever touched.
    block = mmap(NULL, 1 << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    for (int i = 0; i < 8 << 20; i++) block[i] = i % 251;
    block[(1 << 30) - 1] = 77;

    start(spin);
    for (int i = 0; i < 3; i++) start(rest);
    if (!strcmp(mode, "churn")) start(churn);
    if (!strcmp(mode, "stuck")) start(stuck);
    if (!strcmp(mode, "signals")) {
        signal(SIGRTMIN, count);
        start(signaller);
    }
    while (!counter) usleep(1000);
    puts("READY");
    if (!strcmp(mode, "leaderless")) pthread_exit(NULL);
    if (!strcmp(mode, "signals")) finish = getchar();
    rest(NULL);
}
