// Dies in the way that its argument names, at the end of a known chain of calls.
// It also runs on other CPUs, under emulation.
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <ucontext.h>
#endif

#define FRAME __attribute__((noipa))
#define INLINED static inline __attribute__((always_inline))

// Work after a call keeps it from becoming a jump.
static volatile int work;
static int *volatile nowhere = (int *)0x10;
static void (*volatile action)(void);
static pthread_barrier_t started;
static void await_rest(void);
INLINED void store(void) {
    *nowhere = 1; // @store
}

FRAME void poke(void) {
    store(); // @poke
}

FRAME void peek(void) { work = *nowhere; }

FRAME void give_up(void) { abort(); }

FRAME void read_clock(void) { work += clock_gettime(CLOCK_MONOTONIC, (struct timespec *)nowhere); }

FRAME void send_usr1(void) { work += raise(SIGUSR1); }

FRAME void send_usr2(void) { work += raise(SIGUSR2); }

FRAME void recurse(void) {
    if (work >= 0)
        recurse();
    work++;
}

FRAME void smash(void) {
    void *volatile *record = __builtin_frame_address(0);
    record[1] = (void *)0x41414141;
    poke();
    work++;
}

FRAME void inner(void) {
    action(); // @inner
    work++;
}

FRAME void middle(int size) {
    volatile char *scratch = alloca(size);
    scratch[0] = 1;
    inner(); // @middle
    work += scratch[0];
}

FRAME void outer(void (*what)(void)) {
    action = what;
    middle(100 + work % 2); // @outer
    work++;
}

FRAME void on_signal(int number) {
    give_up();
    work++;
}

FRAME void on_info(int number, siginfo_t *info, void *context) {
    give_up();
    work++;
}

FRAME void on_info_return(int number, siginfo_t *info, void *context) {}

FRAME void on_info_poke(int number, siginfo_t *info, void *context) {
    poke();
    work++;
}

static sigjmp_buf recovery;

FRAME void on_info_recover(int number, siginfo_t *info, void *context) { siglongjmp(recovery, 1); }

static void handle(int number, void *handler, int flags) {
    static char alternate[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

FRAME void rest(void) {
    pthread_barrier_wait(&started);
    for (;;)
        pause();
}

FRAME void *worker(void *unused) {
    rest();
    return NULL;
}

FRAME void coroutine(void) {
    outer(poke);
    work++;
}

static void (*prepare(const char *mode))(void) {
#define IS(name) (strcmp(mode, name) == 0)
    if (IS("handled") || IS("read") || IS("overflow") || IS("null"))
        handle(SIGSEGV, on_info, SA_SIGINFO | (IS("handled") ? 0 : SA_ONSTACK));
    if (IS("plain"))
        handle(SIGSEGV, on_signal, 0);
    if (IS("nested")) {
        handle(SIGUSR1, on_info_poke, SA_SIGINFO);
        handle(SIGSEGV, on_info, SA_SIGINFO | SA_ONSTACK);
    }
    // These two leave an earlier siginfo just where that of the next signal would be.
    if (IS("stale-sent")) {
        handle(SIGUSR1, on_info_return, SA_SIGINFO | SA_ONSTACK);
        raise(SIGUSR1);
        handle(SIGUSR2, on_signal, SA_ONSTACK);
    }
    if (IS("stale-fault")) {
        handle(SIGSEGV, on_info_recover, SA_SIGINFO | SA_ONSTACK);
        if (!sigsetjmp(recovery, 1))
            poke();
        handle(SIGUSR2, on_signal, SA_ONSTACK | SA_NODEFER);
    }
#ifdef __GLIBC__
    if (IS("coroutine")) {
        static ucontext_t context;
        static char stack[1 << 16];
        getcontext(&context);
        context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        makecontext(&context, coroutine, 0);
        setcontext(&context);
    }
#endif
    return IS("read") ? peek : IS("abort") ? give_up : IS("vdso") ? read_clock : IS("overflow") || IS("unhandled-overflow") ? recurse
        : IS("smash") ? smash : IS("nested") ? send_usr1 : IS("stale-sent") || IS("stale-fault") ? send_usr2
        : IS("null") ? NULL : IS("wild") ? (void (*)(void))&work : poke;
}

int main(int argc, char **argv) {
    int threads = argc > 2 ? atoi(argv[2]) : 2;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 18);
    pthread_barrier_init(&started, NULL, threads + 1);
    for (int i = 0; i < threads; i++)
        pthread_create(&(pthread_t){0}, &small, worker, NULL);
    pthread_barrier_wait(&started);
    await_rest();
    outer(prepare(argv[1])); // @main
    return work;
}

// What follows comes last, so that the lines above stay those in the packs of other CPUs.
#include <glob.h>

static int count_awake(void) {
    glob_t threads = {0};
    int awake = 0;
    glob("/proc/self/task/*/stat", 0, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char state = 'S';
        FILE *stat = fopen(threads.gl_pathv[i], "r");
        if (stat) {
            awake += fscanf(stat, "%*d %*s %c", &state) == 1 && state != 'S';
            fclose(stat);
        }
    }
    globfree(&threads);
    return awake;
}

// Waits until only its caller is awake. The first look may find a worker still asleep at the barrier.
static void await_rest(void) {
    for (int looks = 0; looks < 2; looks++)
        while (count_awake() > 1)
            usleep(1000);
}
