// Mutexes that are held for long: by design, by a thread that is stuck, or by one that is gone.
#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t a, inner, journal, gates[4];
static pthread_cond_t never;
static pthread_rwlock_t table;
static pthread_barrier_t both;
static sem_t taken;
static int ends[2];

static pthread_t start(const char *name, void *(*body)(void *), pthread_mutex_t *mutex) {
    pthread_t thread;
    pthread_create(&thread, NULL, body, mutex);
    pthread_setname_np(thread, name);
    return thread;
}

static void *take(void *mutex) {
    pthread_mutex_lock(mutex);
    return NULL;
}

// await_waiter goes by glibc's mark of a contended mutex.
static void await_waiter(pthread_mutex_t *mutex) {
    while (__atomic_load_n(&mutex->__data.__lock, __ATOMIC_SEQ_CST) != 2) usleep(1000);
}

static void block(const char *name, int count, pthread_mutex_t *mutex) {
    for (int i = 0; i < count; i++) start(name, take, mutex);
    await_waiter(mutex);
}

static void *await_condition(void *mutex) {
    pthread_mutex_lock(mutex);
    pthread_mutex_lock(&inner);
    sem_post(&taken);
    for (;;) pthread_cond_wait(&never, &inner);
}

static void *await_input(void *mutex) {
    char byte;
    pthread_mutex_lock(mutex);
    sem_post(&taken);
    return (void *)read(ends[0], &byte, 1);
}

static void *read_then_lock(void *mutex) {
    pthread_rwlock_rdlock(&table);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(mutex);
    return NULL;
}

static void *lock_then_write(void *mutex) {
    pthread_mutex_lock(mutex);
    pthread_barrier_wait(&both);
    pthread_rwlock_wrlock(&table);
    return NULL;
}

int main(int count, char **arguments) {
    const char *mode = arguments[1];
    sem_init(&taken, 0, 0);
    if (!strcmp(mode, "parked") || !strcmp(mode, "parked by a busy loop")) {
        for (int i = 0; i < 4; i++) {
            pthread_mutex_lock(&gates[i]);
            block("helper", 1, &gates[i]);
        }
    } else if (!strcmp(mode, "stuck") && pipe(ends) == 0) {
        start("sleeper", await_condition, &a);
        start("reader", await_input, &journal);
        sem_wait(&taken);
        sem_wait(&taken);
        block("closer", 1, &a);
        block("writer", 4, &journal);
    } else if (!strcmp(mode, "gone")) {
        pthread_join(start("leaver", take, &a), NULL);
        block("heir", 1, &a);
    } else if (!strcmp(mode, "forked")) { // the child has the mutex, under its parent's tid
        pthread_mutex_lock(&a);
        if (fork() != 0) pause();
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        block("heir", 1, &a);
        printf("child %d\n", getpid());
    } else if (!strcmp(mode, "waking")) {
        puts("READY");
        fflush(stdout);
        for (;;) syscall(SYS_futex, ends, FUTEX_WAKE_PRIVATE, 1, 0x7654321abcL); // an unused argument, which a pack withholds
    } else if (!strcmp(mode, "readers")) {
        pthread_barrier_init(&both, NULL, 2);
        start("reader", read_then_lock, &a);
        start("writer", lock_then_write, &a);
        await_waiter(&a);
    }
    puts("READY to block");
    fflush(stdout);
    while (!strcmp(mode, "parked by a busy loop")) usleep(200000);
    struct epoll_event event;
    for (int events = epoll_create1(0);;) epoll_wait(events, &event, 1, -1);
}
