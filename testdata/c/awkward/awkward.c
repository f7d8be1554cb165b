// A process that is awkward to read. Its argument picks how.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { page = 4096, install_guard = 102 /* MADV_GUARD_INSTALL */ };

unsigned char *guarded, *shortened, *withheld, *named, *write_only;

// Tests look for this line, and skip: the kernel is too old, or a sandbox forbids the call.
static void need(int works, const char *what) {
    if (!works) printf("UNAVAILABLE %s\n", what);
}

static _Atomic int resting;

__attribute__((noinline)) static void *rest(void *unused) {
    resting++;
    for (;;) pause();
}

static void start(void *(*run)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
}

static void *again(void *unused) {
    usleep(clock() % 40 * 1000); // so that an exec comes at every stage of an attach
    execl("/proc/self/exe", "awkward", "exec", "again", NULL);
    abort();
}

static unsigned char *map_file(int file_pages, int mapped_pages) {
    int file = memfd_create("pages", 0);
    need(ftruncate(file, file_pages * page) == 0, "memfd");
    return mmap(NULL, mapped_pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
}

// Has the absent pages of a range wait for whoever reads the returned descriptor.
static int serve(void *start, size_t size, int flags) {
    int faults = syscall(SYS_userfaultfd, O_CLOEXEC | flags);
    struct uffdio_api api = {.api = UFFD_API};
    struct uffdio_register range = {.range = {(size_t)start, size}, .mode = UFFDIO_REGISTER_MODE_MISSING};
    need(ioctl(faults, UFFDIO_API, &api) == 0 && ioctl(faults, UFFDIO_REGISTER, &range) == 0, "userfaultfd");
    return faults;
}

enum { hung_pages = 16 };
static unsigned char *hung_stack;
static volatile int hung_tid;

static void *on_hung_stack(void *unused) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = hung_stack, .ss_size = hung_pages * page};
    makecontext(&context, (void (*)(void))rest, 0);
    hung_tid = gettid();
    setcontext(&context);
    abort();
}

static int is_asleep(int tid) {
    char path[64], stat[256] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
    int file = open(path, O_RDONLY), asleep = read(file, stat, sizeof stat - 1) > 0 && strstr(stat, ") S ");
    close(file);
    return asleep;
}

// Leaves a thread whose stack can't be read until the input has a line, as if its disk hung.
static void hang_a_stack(void) {
    hung_stack = map_file(hung_pages, hung_pages);
    start(on_hung_stack);
    while (!resting || !is_asleep(hung_tid)) usleep(1000);
    int file = memfd_create("empty", 0);
    // The start of a mapped file is read before the pause, to see whether it is a library.
    need(ftruncate(file, (1 + hung_pages) * page) == 0, "memfd");
    mmap(hung_stack, hung_pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, file, page);
    int faults = serve(hung_stack, hung_pages * page, 0);
    if (fork() == 0) { // a child is not paused, and so can let go of the descriptor
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(getchar());
    }
    close(faults);
}

// Every other page is a guard, and each of the rest holds its own number.
static void guard_pages(int pages) {
    guarded = mmap(NULL, (size_t)pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int works = 1;
    for (int i = 0; i < pages; i++) {
        if (i % 2) works &= madvise(guarded + i * page, page, install_guard) == 0;
        else memset(guarded + i * page, 1 + i % 200, page);
    }
    need(works, "guard pages");
    shortened = map_file(1, 3);
    shortened[0] = 41;
}

// The process could have the middle page, but the kernel can't wait for it.
static void withhold_a_page(void) {
    withheld = map_file(3, 3);
    withheld[0] = 51;
    withheld[2 * page] = 53;
    serve(withheld, 3 * page, UFFD_USER_MODE_ONLY);
}

// Maps a large object of POSIX shared memory, which the test removes, and a page that may only be written.
static void map_unusually(const char *name) {
    enum { pages = 2048 };
    int file = shm_open(name, O_RDWR | O_CREAT, 0600);
    need(ftruncate(file, pages * page) == 0 && pwrite(file, "=", 1, 1000 * page) == 1, "/dev/shm");
    named = mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    named[0] = 1;
    close(file);
    write_only = mmap(NULL, page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    write_only[0] = 62;
}

__attribute__((noinline)) static int descend(int depth) {
    volatile char room[200];
    room[0] = depth;
    return depth < 0 ? 0 : descend(depth + 1) + room[0];
}

static void *overflow(void *unused) { return (void *)(long)descend(0); }

int main(int argc, char **argv) {
    const char *mode = argv[1];
    setvbuf(stdout, NULL, _IOLBF, 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (!strcmp(mode, "hung")) hang_a_stack();
    for (int i = 0; i < 20; i++) start(rest);
    while (resting < 20) usleep(100);
    if (!strcmp(mode, "exec")) start(again);
    if (!strcmp(mode, "guards")) guard_pages(atoi(argv[2]));
    if (!strcmp(mode, "withheld")) withhold_a_page();
    if (!strcmp(mode, "unusual")) map_unusually(argv[2]);
    if (!strcmp(mode, "overflow")) start(overflow);
    if (!strcmp(mode, "uring")) {
        struct io_uring_params params = {.flags = IORING_SETUP_SQPOLL};
        need(syscall(SYS_io_uring_setup, 8, &params) >= 0, "io_uring");
    }
    puts("READY");
    rest(NULL);
}
