// Dies in the way that the first argument names. Further arguments set the scene:
//   handler   a crash handler runs first, and aborts
//   plain     a handler that asked for no siginfo runs first, and raises the signal again
//   watchdog  the handler hangs, and another thread aborts
//   thread    it happens on a second thread
// With "idle" or "spin", it prints READY and goes on.
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *mode;
static int *volatile nothing;
static void (*volatile no_function)(void);
static volatile int zero;
static sem_t handler_entered;

static int is(const char *name) { return strcmp(mode, name) == 0; }

static int descend(int depth) {
    volatile char pad[200];
    pad[0] = depth;
    return descend(depth + 1) + pad[0];
}

static void *spin(void *unused) {
    pthread_setname_np(pthread_self(), "spinner");
    puts("READY");
    for (;;) zero = 0;
}

static void *misbehave(void *unused) {
    if (is("null-write")) nothing[4] = 1; // @null-write
    if (is("null-read")) zero = *nothing; // @null-read
    if (is("null-call")) no_function(); // @null-call
    if (is("libc-read")) zero = strlen((char *)nothing); // @libc-read
    if (is("wild-write")) *(volatile int *)0x123450000 = 1; // @wild-write
    if (is("non-canonical")) zero = *(volatile int *)0xdeadbeefdeadbeef; // @non-canonical
    if (is("divide")) zero = 7 / zero; // @divide
    if (is("illegal")) __builtin_trap(); // @illegal
    if (is("overflow")) descend(0);
    if (is("abort")) abort(); // @abort
    if (is("assert")) assert(zero == 42); // @assert
    if (is("raise")) raise(SIGSEGV); // @raise
    if (is("double-free")) {
        void *volatile block = malloc(24);
        free(block);
        free(block); // @double-free
    }
    if (is("bus")) {
        char *past_end = mmap(0, 4096, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
        zero = *past_end; // @bus
    }
    pthread_t spinner;
    if (is("spin")) pthread_create(&spinner, 0, spin, 0);
    else puts("READY");
    for (;;) pause();
}

static void report_and_abort(int signal, siginfo_t *info, void *context) { abort(); }

static void report_and_hang(int signal, siginfo_t *info, void *context) {
    sem_post(&handler_entered);
    for (;;) pause();
}

static void raise_again(int number) {
    sigset_t all;
    sigfillset(&all);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &all, 0);
    raise(number);
}

static void *watchdog(void *unused) {
    sem_wait(&handler_entered);
    abort();
}

static void handle(void (*handler)(int, siginfo_t *, void *)) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
}

int main(int argc, char **argv) {
    pthread_t other;
    int on_thread = 0;
    mode = argv[1];
    setlinebuf(stdout);
    sem_init(&handler_entered, 0, 0);
    for (int i = 2; i < argc; i++) {
        if (!strcmp(argv[i], "handler")) handle(report_and_abort);
        if (!strcmp(argv[i], "plain")) signal(SIGSEGV, raise_again);
        if (!strcmp(argv[i], "thread")) on_thread = 1;
        if (!strcmp(argv[i], "watchdog")) {
            handle(report_and_hang);
            pthread_create(&other, 0, watchdog, 0);
        }
    }
    if (!on_thread) misbehave(0);
    pthread_create(&other, 0, misbehave, 0);
    pthread_join(other, 0);
}
