// Takes memory in the way that its argument names, and waits.
//   pages     every kind of page that a count of resident ones can get wrong, in mappings of sizes that tell them apart
//   forked    the same, with a child that shares them
//   unjoined  threads that have ended, and that nobody joins
//   varied    a program's ordinary data
//   files     many pieces of shared memory, and a file of which one page is changed and few are read
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <signal.h>
#include <unistd.h>

#define MB (1 << 20)
#define PAGE 4096

static void *volatile escaped;

// A page with no access on each side keeps the kernel from merging the mapping with another.
static char *apart(size_t size) {
    char *start = (char *)mmap(NULL, size + 4 * MB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + 2 * MB;
    mprotect(start, size, PROT_READ | PROT_WRITE);
    return start;
}

static void read_pages(volatile char *start, size_t size) {
    for (size_t i = 0; i < size; i += PAGE) (void)start[i];
}

static void take_pages(void) {
    char *sparse = apart(20 * MB); // 5 MB is written, 5 MB only read, and the rest untouched
    madvise(sparse, 20 * MB, MADV_NOHUGEPAGE);
    read_pages(sparse, 10 * MB);
    for (size_t i = 0; i < 10 * MB; i += 2 * PAGE) sparse[i] = 1;

    escaped = memset(apart(7 * MB), 0, 7 * MB); // resident, though a core has only zeros of it

    char *huge = apart(12 * MB);
    madvise(huge, 12 * MB, MADV_HUGEPAGE);
    read_pages(huge, 12 * MB);
    huge[6 * MB] = 1;

    int shared = memfd_create("views", 0);
    if (ftruncate(shared, 16 * MB) != 0) abort();
    for (int view = 0; view < 3; view++) // 4 MB, counted three times
        memset(mmap(NULL, 16 * MB, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0), 1, 4 * MB);
}

static void map_files(void) {
    for (int i = 0; i < 35; i++) {
        char name[16];
        snprintf(name, sizeof name, "buf%d", i);
        int shared = memfd_create(name, 0);
        if (ftruncate(shared, 2 * MB) != 0) abort();
        memset(mmap(NULL, 2 * MB, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0), 1, 2 * MB);
    }
    FILE *file = tmpfile();
    for (int i = 0; i < 8 * MB + 100; i++) fputc('f', file);
    fflush(file);
    char *copy = mmap(NULL, 8 * MB + 100, PROT_READ | PROT_WRITE, MAP_PRIVATE, fileno(file), 0);
    copy[MB] = 'c';
}

static pthread_barrier_t deep;

static void *use_stack(void *unused) {
    char frame[12000];
    escaped = memset(frame, 1, sizeof frame);
    pthread_barrier_wait(&deep);
    return unused;
}

static int thread_count(void) {
    int count = 0;
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "Threads: %d", &count);
    fclose(status);
    return count;
}

static void leave_threads(int count) {
    pthread_barrier_init(&deep, NULL, 2);
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, use_stack, NULL) != 0) abort();
        pthread_barrier_wait(&deep);
    }
    while (thread_count() > 1) sched_yield();
}

int main(int argc, char **argv) {
    if (strcmp(argv[1], "unjoined") == 0) {
        leave_threads(300);
    } else if (strcmp(argv[1], "varied") == 0) {
        for (int size = 1000; size < 14000; size++) escaped = memset(malloc(size), 1, size);
    } else if (strcmp(argv[1], "files") == 0) {
        map_files();
    } else {
        take_pages();
    }
    if (strcmp(argv[1], "forked") == 0 && fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
    }
    puts("READY for input");
    fflush(stdout);
    return getchar();
}
