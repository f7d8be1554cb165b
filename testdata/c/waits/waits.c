// Makes threads wait in the ways that its arguments name. It prints READY once all of them sleep in the kernel.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t first, second;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_barrier_t both;
static pthread_t main_thread;

static pthread_t start(void *(*body)(void *), void *argument) {
    pthread_t thread;
    pthread_create(&thread, NULL, body, argument);
    return thread;
}

static void *rest(void *unused) {
    for (;;)
        pause();
}

// Reports whether every other thread sleeps. Only in take_turns does one wake by itself.
static int others_sleep(void) {
    int all = 1;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; (task = readdir(tasks));) {
        char path[300], stat[200] = "";
        if (task->d_name[0] == '.' || atoi(task->d_name) == syscall(SYS_gettid))
            continue;
        snprintf(path, sizeof path, "/proc/self/task/%s/stat", task->d_name);
        int file = open(path, O_RDONLY);
        all &= read(file, stat, sizeof stat - 1) > 0 && strstr(stat, ") S ") != NULL;
        close(file);
    }
    closedir(tasks);
    return all;
}

static void *announce(void *unused) {
    for (int calm = 0; calm < 3; usleep(1000))
        calm = others_sleep() ? calm + 1 : 0;
    return write(1, "READY\n", 6) ? rest(NULL) : NULL;
}

static void *take_second_then_first(void *unused) {
    pthread_mutex_lock(&second);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&first);
    return NULL;
}

static void cross(int type, int robust, int protocol) {
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_settype(&kind, type);
    pthread_mutexattr_setrobust(&kind, robust);
    pthread_mutexattr_setprotocol(&kind, protocol);
    pthread_mutex_init(&first, &kind);
    pthread_mutex_init(&second, &kind);
    start(take_second_then_first, NULL);
    pthread_mutex_lock(&first);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&second);
}

static void *write_then_take_first(void *unused) {
    pthread_rwlock_wrlock(&table);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&first);
    return NULL;
}

static void cross_writer(int (*take)(pthread_rwlock_t *)) {
    pthread_mutex_lock(&first);
    start(write_then_take_first, NULL);
    pthread_barrier_wait(&both);
    take(&table);
}

static void *write_for_ever(void *unused) {
    for (;;) {
        pthread_barrier_wait(&both);
        pthread_rwlock_wrlock(&table);
        pthread_rwlock_unlock(&table);
    }
}

// Keeps a writer waiting nearly all the time. The lock stays in its write phase between the turns.
static void take_turns(void) {
    start(write_for_ever, NULL);
    for (;;) {
        pthread_rwlock_rdlock(&table);
        pthread_barrier_wait(&both);
        usleep(50000);
        pthread_rwlock_unlock(&table);
        usleep(2000);
    }
}

static void *join_main(void *unused) {
    pthread_join(main_thread, NULL);
    return NULL;
}

static void *take_first(void *unused) {
    pthread_mutex_lock(&first);
    return NULL;
}

static void *load(void *unused) { return dlopen("./plugin.so", RTLD_NOW); }

static void *look_up(void *unused) { return dlsym(RTLD_DEFAULT, "puts"); }

static void *(*awaited_on_load)(void *) = load;

// The constructor of plugin.so calls this, under the loader's lock.
void on_load(void) { pthread_join(start(awaited_on_load, NULL), NULL); }

static void *print(void *unused) { return (void *)(intptr_t)fputs("late", stderr); }

static void reenter(void) { pthread_once(&once, reenter); }

static void *initialise(void *unused);

static void await_initialiser(void) { pthread_join(start(initialise, NULL), NULL); }

static void *initialise(void *unused) { return (void *)(intptr_t)pthread_once(&once, await_initialiser); }

static void *await_condition(void *unused) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    for (;;)
        pthread_cond_wait(&work, &mutex);
}

static void *await_semaphore(void *unused) {
    sem_t work;
    sem_init(&work, 0, 0);
    for (;;)
        sem_wait(&work);
}

static void *await_barrier(void *unused) { return (void *)(intptr_t)pthread_barrier_wait(&both); }

static void *try_for_a_day(void *mutex) {
    struct timespec limit = {time(NULL) + 24 * 3600};
    return (void *)(intptr_t)(mutex ? pthread_mutex_timedlock(mutex, &limit) : pthread_rwlock_timedwrlock(&table, &limit));
}

static void healthy(void) {
    pthread_mutex_lock(&first);
    pthread_rwlock_rdlock(&table);
    start(try_for_a_day, &first);
    start(try_for_a_day, NULL);
    start(await_condition, NULL);
    start(await_semaphore, NULL);
    start(await_barrier, NULL);
    pthread_join(start(await_condition, NULL), NULL);
}

int main(int count, char **arguments) {
    const char *way = arguments[1];
    main_thread = pthread_self();
    pthread_barrier_init(&both, NULL, 2);
    if (strcmp(way, "lone upgrade"))
        start(announce, NULL);
    else if (!write(1, "READY to block\n", 15))
        return 1;
    if (!strcmp(way, "mutex")) {
        cross(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
    } else if (!strcmp(way, "recursive")) {
        cross(PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
    } else if (!strcmp(way, "robust")) {
        cross(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
    } else if (!strcmp(way, "inherit")) {
        cross(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_INHERIT);
    } else if (!strcmp(way, "join")) {
        pthread_join(start(join_main, NULL), NULL);
    } else if (!strcmp(way, "loader")) {
        dlopen("./plugin.so", RTLD_NOW);
    } else if (!strcmp(way, "symbol")) {
        awaited_on_load = look_up;
        dlopen("./plugin.so", RTLD_NOW);
    } else if (!strcmp(way, "reader")) {
        cross_writer(pthread_rwlock_rdlock);
    } else if (!strcmp(way, "writer")) {
        cross_writer(pthread_rwlock_wrlock);
    } else if (!strcmp(way, "turns")) {
        take_turns();
    } else if (!strcmp(way, "once joins")) {
        initialise(NULL);
    } else if (!strcmp(way, "stream")) {
        flockfile(stderr);
        pthread_join(start(print, NULL), NULL);
    } else if (!strcmp(way, "ended")) {
        pthread_join(start(take_first, NULL), NULL);
        pthread_mutex_lock(&first);
    } else if (strstr(way, "upgrade")) {
        pthread_rwlock_rdlock(&table);
        pthread_rwlock_wrlock(&table);
    } else if (!strcmp(way, "once")) {
        reenter();
    } else if (!strcmp(way, "file")) {
        flock(open("waits.c", O_RDONLY), LOCK_EX);
        flock(open("waits.c", O_RDONLY), LOCK_EX);
    } else {
        healthy();
    }
    return 1;
}
