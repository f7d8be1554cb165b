// A healthy program whose threads fight over the C library's locks until it is killed. Its argument adds read-write locks.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t tally = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static volatile long count;
static void *volatile kept;
static FILE *sink;

static void allocate(void) {
    void *block = malloc(2000 + count % 60000);
    kept = block;
    kept = block = realloc(block, 70000);
    free(block);
}

static void add(void) {
    pthread_mutex_lock(&tally);
    if (++count % 4096 == 0)
        pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&tally);
}

static void await_change(void) {
    pthread_mutex_lock(&tally);
    pthread_cond_wait(&changed, &tally);
    pthread_mutex_unlock(&tally);
}

static void log_time(void) {
    struct tm fields;
    time_t now = time(NULL);
    fprintf(sink, "%d %ld\n", localtime_r(&now, &fields)->tm_sec, random());
}

static void *allocate_once(void *unused) {
    allocate();
    return dlsym(RTLD_DEFAULT, "malloc");
}

static void start_thread(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, allocate_once, NULL) == 0)
        pthread_join(thread, NULL);
}

static void use_table(void) {
    (++count % 4 ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&table);
    pthread_rwlock_unlock(&table);
}

static void *repeat(void *step) {
    for (;;)
        ((void (*)(void))step)();
}

int main(int argc, char **argv) {
    void (*steps[])(void) = {allocate, add, await_change, log_time, start_thread, use_table};
    pthread_t thread;
    mallopt(M_ARENA_MAX, 1);
    sink = fopen("/dev/null", "w");
    for (int step = 0; step < (argc > 1 ? 6 : 5); step++)
        for (int i = 0; i < 3; i++)
            pthread_create(&thread, NULL, repeat, steps[step]);
    puts("READY");
    fflush(stdout);
    return pthread_join(thread, NULL);
}
