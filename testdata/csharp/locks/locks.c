#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile int unstoppable;

int is_unstoppable(void) { return unstoppable; }

void block_signals(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    unstoppable = 1;
}

// Tells the runtime that the thread uses managed objects, so that it must wait for a safepoint.
void pause_unsafely(void) {
    extern void *mono_threads_enter_gc_unsafe_region(void **);
    void *stack[2] = {0};
    mono_threads_enter_gc_unsafe_region(stack);
    unstoppable = 1;
    for (;;)
        pause();
}

// Reports whether every other thread sleeps in the kernel.
int others_sleep(void) {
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

// The caller's next wait is the one for the world to stop.
static void *announce(void *unused) {
    for (int calm = 0; calm < 3; usleep(1000))
        calm = others_sleep() ? calm + 1 : 0;
    puts("READY");
    fflush(stdout);
    return NULL;
}

void announce_when_stuck(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, announce, NULL);
}
