// Ways in which a library treats a runtime's signals, and crashes that have to do with signals or the exit.
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>
#include <xmmintrin.h>

#define IS(name, wanted) (strcmp(name, wanted) == 0)
#define KEPT __attribute__((noinline))

static int *volatile nowhere;
static volatile int sink;
static struct sigaction previous[NSIG];

KEPT static void write_record(void) { nowhere[4] = 1; }
KEPT static void read_journal(void) { sink = nowhere[8]; }

static void log_and_abort(int number, siginfo_t *info, void *context) { abort(); }
static void log_and_crash(int number, siginfo_t *info, void *context) { read_journal(); }
static void log_and_return(int number, siginfo_t *info, void *context) { signal(number, SIG_DFL); }

static void log_and_raise(int number, siginfo_t *info, void *context) {
    signal(number, SIG_DFL);
    raise(number);
}

static void restore_and_raise(int number, siginfo_t *info, void *context) {
    sigaction(number, &previous[number], NULL);
    // As raise does. But a runtime takes the sender's ids for an address, which for root and a low pid would pass for null.
    siginfo_t sent = {.si_signo = number, .si_code = SI_TKILL};
    sent.si_pid = getpid();
    sent.si_uid = 1000;
    syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), number, &sent);
}

static void freeze(int number, siginfo_t *info, void *context) {
    puts("READY for input");
    fflush(stdout);
    char byte;
    for (;;) sink = read(0, &byte, 1);
}

static void pass_on(int number, siginfo_t *info, void *context) { previous[number].sa_sigaction(number, info, context); }

static volatile int dawdling;

static void dawdle(int number, siginfo_t *info, void *context) {
    for (dawdling = 1; dawdling;) {}
    pass_on(number, info, context);
}

static void *announce_dawdling(void *unused) {
    while (!dawdling) usleep(1000);
    puts("READY");
    fflush(stdout);
    return NULL;
}

static void start_thread_on(void *(*run)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
}

static void pass_on_badly(int number, siginfo_t *info, void *context) { previous[number].sa_sigaction(number, info, (void *)8); }

static void take(int number, void (*handler)(int, siginfo_t *, void *), int flags) {
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    sigaction(number, &action, &previous[number]);
}

static void take_faults(void (*handler)(int, siginfo_t *, void *), int flags) {
    take(SIGSEGV, handler, flags);
    take(SIGFPE, handler, flags);
}

static void install_handler(const char *name) {
    if (IS(name, "default")) take_faults((void *)SIG_DFL, 0);
    if (IS(name, "aborts")) take_faults(log_and_abort, 0);
    if (IS(name, "crashes")) take_faults(log_and_crash, 0);
    if (IS(name, "returns")) take_faults(log_and_return, 0);
    if (IS(name, "raises")) take_faults(log_and_raise, SA_NODEFER);
    if (IS(name, "raises-later")) take_faults(log_and_raise, 0);
    if (IS(name, "restores")) take_faults(restore_and_raise, SA_NODEFER);
    if (IS(name, "restores-later")) take_faults(restore_and_raise, 0);
    if (IS(name, "aborts-plainly") || IS(name, "restores-plainly")) { // the kernel then does not record which signal it was
        void *handler = IS(name, "aborts-plainly") ? log_and_abort : restore_and_raise;
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_NODEFER}, &previous[SIGSEGV]);
    }
    if (IS(name, "freezes")) take_faults(freeze, 0);
    if (IS(name, "chains")) take_faults(pass_on, SA_ONSTACK);
    if (IS(name, "dawdles")) {
        take_faults(dawdle, 0);
        start_thread_on(announce_dawdling);
    }
    if (IS(name, "blocked")) {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, NULL);
    }
}

static void on_tick(int number, siginfo_t *info, void *context) { write_record(); }

static long profiled;

static int is_asleep(long thread) {
    char path[64], line[256];
    sprintf(path, "/proc/self/task/%ld/stat", thread);
    FILE *stat = fopen(path, "r");
    int asleep = fgets(line, sizeof line, stat) != NULL && strstr(line, ") S ") != NULL;
    fclose(stat);
    return asleep;
}

static sem_t closed;
static int *volatile cache;

static void *use_cache(void *unused) {
    while (sem_wait(&closed) != 0) {}
    cache[3]++;
    return NULL;
}

static void close_cache(void) {
    sem_post(&closed);
    for (;;) pause();
}

static void flush_cache(void) { write_record(); }

// The C library flushes its streams after the last handler.
static ssize_t write_stream(void *cookie, const char *bytes, size_t size) {
    close_cache();
    return size;
}

static void forbid(int call, int result) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, result),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

KEPT static void check_priority(void) { sink = syscall(SYS_getpriority, 0, 0); }

KEPT static void average(void) {
    volatile double total = 1, count = 0;
    sink = total / count > 0;
}

KEPT static void fill_buffer(void) {
    volatile char buffer[300 << 10];
    for (size_t i = sizeof buffer; i > 0; i--) buffer[i - 1] = 0;
}

// The large frame ends below the stack. If that were another's memory, the JVM's handler would run there, and might crash too.
static int reserve_below_stack(void) {
    const size_t size = 256 << 10;
    pthread_attr_t attributes;
    void *bottom;
    size_t stack, guard;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &bottom, &stack);
    pthread_attr_getguardsize(&attributes, &guard);
    char *below = (char *)bottom - guard - size;
    return mmap(below, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == below;
}

KEPT static void format_sample(void) {
    volatile char line[48 << 10];
    for (size_t i = sizeof line; i > 0; i--) line[i - 1] = 0;
}

static void on_sample(int number, siginfo_t *info, void *context) { format_sample(); }

static void sample_on_small_stack(void) {
    const size_t guard = 64 << 10, size = 32 << 10;
    char *memory = mmap(NULL, guard + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory, guard, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = memory + guard, .ss_size = size}, NULL);
    take(SIGPROF, on_sample, SA_ONSTACK);
    raise(SIGPROF);
}

// Linux drops a fatal signal that process 1 of a container sends to itself. This does the same to SIGABRT without privileges.
static void abort_like_init(void) {
    forbid(SYS_tgkill, SECCOMP_RET_ERRNO);
    abort();
}

static void act_natively(const char *action) {
    if (IS(action, "null-write")) write_record();
    if (IS(action, "large-frame") && reserve_below_stack()) fill_buffer();
    if (IS(action, "small-signal-stack")) sample_on_small_stack();
    if (IS(action, "abort-like-init")) abort_like_init();
    if (IS(action, "timer")) {
        profiled = syscall(SYS_gettid);
        take(SIGPROF, on_tick, 0);
    }
    while (IS(action, "tick-asleep") && !is_asleep(profiled)) usleep(1000);
    if (IS(action, "tick") || IS(action, "tick-asleep")) syscall(SYS_tgkill, getpid(), profiled, SIGPROF);
    if (IS(action, "break-reporter")) { // the runtime's own handler then faults as it reads the context
        take(SIGSEGV, pass_on_badly, 0);
        write_record();
    }
    if (IS(action, "exit-beside") || IS(action, "exit-late")) {
        sem_init(&closed, 0, 0);
        start_thread_on(use_cache);
    }
    if (IS(action, "exit-beside")) atexit(close_cache);
    if (IS(action, "exit-within")) atexit(flush_cache);
    if (IS(action, "exit-late")) fputs("unwritten", fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_stream}));
    if (IS(action, "seccomp")) {
        forbid(SYS_getpriority, SECCOMP_RET_KILL_PROCESS);
        check_priority();
    }
    if (IS(action, "float-trap")) {
        _MM_SET_EXCEPTION_MASK(_MM_GET_EXCEPTION_MASK() & ~_MM_MASK_DIV_ZERO);
        average();
    }
}
