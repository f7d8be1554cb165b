// Threads that look alike at one instant, of which some get nowhere and others are healthy.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t stock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t prices = PTHREAD_RWLOCK_INITIALIZER;
static volatile int done, holding;
static volatile unsigned long sink;

static void start(const char *name, int count, void *(*body)(void *)) {
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, body, NULL);
        pthread_setname_np(thread, name);
    }
}

static void *restock(void *unused) {
    pthread_mutex_lock(&stock);
    holding = 1;
    while (!done) {
        usleep(20000); // @restock
    }
    return NULL;
}

static void *buy(void *unused) {
    pthread_mutex_lock(&stock);
    return NULL;
}

static void *await_flag(void *unused) {
    while (!done) {
        sink++;
    }
    return NULL;
}

// Nearly every look finds the thread here, and not in the loop.
static __attribute__((noinline)) int is_done(void) {
    __asm__ volatile(".rept 20000; nop; .endr");
    return done;
}

static void *ask_for_flag(void *unused) {
    for (volatile int side = 0; !is_done(); side = !side) {
    }
    return NULL;
}

static void *yield_for_turn(void *unused) {
    while (!done) {
        sched_yield();
    }
    return NULL;
}

static void *take_turns(void *unused) {
    for (;;) {
        pthread_mutex_lock(&stock);
        usleep(2000);
        pthread_mutex_unlock(&stock);
    }
}

static void *read_prices(void *unused) {
    for (;;) {
        pthread_rwlock_rdlock(&prices);
        usleep(2000);
        pthread_rwlock_unlock(&prices);
        usleep(4000);
    }
}

static void *write_prices(void *unused) {
    for (;;) {
        pthread_rwlock_wrlock(&prices);
        usleep(1000);
        pthread_rwlock_unlock(&prices);
        usleep(4000);
    }
}

static void *upgrade(void *unused) {
    pthread_rwlock_wrlock(&prices);
    return NULL;
}

static void compute(int rounds) {
    for (int i = 0; i < rounds; i++) {
        sink = sink * 31 + i;
    }
}

static void *count_rounds(void *unused) {
    for (int i = 0;; i++) {
        compute(1000000 + (i & 1));
    }
}

static void *copy(void *unused) {
    static char buffer[4096];
    int from = open("/dev/zero", O_RDONLY);
    while (read(from, buffer, sizeof buffer) > 0) {
    }
    return NULL;
}

int main(int count, char **arguments) {
    const char *way = arguments[1];
    if (!strcmp(way, "jams")) {
        start("restocker", 1, restock);
        while (!holding) {
            sched_yield();
        }
        start("buyer", 4, buy);
    } else if (!strcmp(way, "spins")) {
        start("flag", 1, await_flag);
        start("asker", 1, ask_for_flag);
        start("yielder", 1, yield_for_turn);
    } else if (!strcmp(way, "hot")) {
        start("turn", 8, take_turns);
        start("reader", 2, read_prices);
        start("writer", 3, write_prices);
    } else if (!strcmp(way, "unowned")) {
        pthread_rwlock_rdlock(&prices);
        start("writer", 1, upgrade);
    } else if (!strcmp(way, "busy")) {
        start("counter", 1, count_rounds);
        start("copier", 1, copy);
    }
    puts(!strcmp(way, "jams") || !strcmp(way, "unowned") ? "READY to block" : "READY");
    fflush(stdout);
    pause();
}
