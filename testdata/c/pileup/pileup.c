// Crashes while it holds a mutex and a read lock, for which two other threads wait.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static volatile int waiter;

static void *take(void *writes) {
    waiter = gettid();
    return (void *)(long)(writes ? pthread_rwlock_wrlock(&rwlock) : pthread_mutex_lock(&mutex));
}

static void start_waiter(void *writes) {
    pthread_t thread;
    waiter = 0;
    pthread_create(&thread, NULL, take, writes);
    for (char path[64], stat[256] = ""; !strstr(stat, ") S "); usleep(1000)) {
        snprintf(path, sizeof path, "/proc/self/task/%d/stat", waiter);
        int file = open(path, O_RDONLY);
        if (file >= 0 && read(file, stat, sizeof stat - 1) >= 0) close(file);
    }
}

int main(int argc, char **argv) {
    pthread_mutex_lock(&mutex);
    pthread_rwlock_rdlock(&rwlock);
    start_waiter(NULL);
    if (argc > 1) start_waiter(argv);
    return *(volatile int *)0;
}
