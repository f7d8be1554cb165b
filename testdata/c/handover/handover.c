// Runs a call of the C library one instruction at a time, while other threads make calls that need the same lock.
// Its arguments name a way, the stepped call and then the others. The way says what happens once all those are blocked:
//   stop   The process stops, as for Ctrl-Z, with no handler on the stack. It does so at each such instruction.
//   stay   The signal handler never returns.
//   jump   The handler jumps out of the call, and the thread goes on with other work.
//   phase  As stay, with the read-write lock put back as it is just after its first reader has ended a write phase.
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t tally = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static void *volatile kept;
static FILE *sink;
static pthread_t ended;
static const char *way;
static sigjmp_buf way_out;

// The library calls this under some of its locks, as it would any other allocator.
void *malloc(size_t size) {
    extern void *__libc_malloc(size_t);
    void *volatile block = __libc_malloc(size);
    return block;
}

static void *nothing(void *unused) { return NULL; }
static int first_only(struct dl_phdr_info *info, size_t size, void *unused) { return 1; }

static void call_malloc(void) { free(kept = malloc(3000)); }
static void call_memalign(void) { free(kept = memalign(256, 3000)); }
static void call_mallinfo(void) { mallinfo2(); }
static void call_gmtime(void) { gmtime(&(time_t){0}); }
static void call_localtime(void) { localtime(&(time_t){0}); } // with TZ unset, it allocates under its lock
static void call_tzset(void) { tzset(); }
static void call_rand(void) { rand(); }
static void call_srandom(void) { srandom(1); }
static void call_fputs(void) { fputs("line", sink); }
static void call_fprintf(void) { fprintf(sink, "%p", kept); }
static void call_fflush(void) { fflush(NULL); }
static void call_fopen(void) { fclose(fopen("/dev/null", "r")); }
static void call_iterate(void) { dl_iterate_phdr(first_only, NULL); }
static void call_join(void) { pthread_join(ended, NULL); }

static void call_create(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, nothing, NULL);
    while (pthread_tryjoin_np(thread, NULL))
        sched_yield();
}

static void call_mutex(void) {
    pthread_mutex_lock(&tally);
    pthread_mutex_unlock(&tally);
}

static void call_read(void) { pthread_rwlock_rdlock(&table); }

static void call_write(void) {
    pthread_rwlock_wrlock(&table);
    pthread_rwlock_unlock(&table);
}

typedef void (*call)(void);

static call named(const char *name) {
#define CALL(n) if (!strcmp(name, #n)) return call_##n;
    CALL(malloc) CALL(memalign) CALL(mallinfo) CALL(gmtime) CALL(localtime) CALL(tzset) CALL(rand) CALL(srandom) CALL(fputs)
    CALL(fprintf) CALL(fflush) CALL(fopen) CALL(iterate) CALL(join) CALL(create) CALL(mutex) CALL(read) CALL(write)
    abort();
}

static struct rival {
    call body;
    sem_t turn;
    _Atomic enum { STARTING, IDLE, ASKED, CALLING } state;
    int stat;
} rivals[4];
static int rival_count;

static void *serve(void *argument) {
    struct rival *self = argument;
    self->stat = open("/proc/thread-self/stat", O_RDONLY);
    for (self->body();; self->body()) {
        self->state = IDLE;
        while (sem_wait(&self->turn))
            ;
        self->state = CALLING;
    }
}

// Lets a rival make its call, unless it is still in the last one, and reports whether that blocks.
static int blocks(struct rival *rival) {
    if (rival->state == IDLE) {
        rival->state = ASKED;
        sem_post(&rival->turn);
    }
    for (char stat[64] = ""; rival->state != IDLE; sched_yield())
        if (rival->state == CALLING && pread(rival->stat, stat, sizeof stat - 1, 0) > 0 && strstr(stat, ") S ") && rival->state == CALLING)
            return 1;
    return 0;
}

static void announce(const char *line) {
    if (write(1, line, strlen(line)) < 0)
        abort();
}

static void on_step(int signal) {
    for (int i = 0; i < rival_count; i++)
        if (!blocks(&rivals[i]))
            return;
    if (!strcmp(way, "stop")) {
        raise(SIGTSTP); // it is blocked here, and so arrives just after the return
        return;
    }
    if (!strcmp(way, "jump"))
        siglongjmp(way_out, 1);
    if (!strcmp(way, "phase"))
        table.__data.__wrphase_futex = 1;
    announce("READY to block\n");
    for (;;)
        pause();
}

#define FLIP_TRAP_FLAG() __asm__ volatile("pushfq; xorq $0x100, (%%rsp); popfq" ::: "memory", "cc")

int main(int count, char **arguments) {
    struct sigaction action = {.sa_handler = on_step};
    call stepped = named(arguments[2]);
    pthread_t thread;
    way = arguments[1];
    sigaddset(&action.sa_mask, SIGTSTP);
    sigaction(SIGTRAP, &action, NULL);
    signal(SIGTSTP, SIG_DFL);
    setpgid(0, 0); // a group with no parent in its session can't be stopped so
    mallopt(M_ARENA_MAX, 1);
    sink = fopen("/dev/null", "w");
    for (; rival_count < count - 3; rival_count++) {
        struct rival *rival = &rivals[rival_count];
        rival->body = named(arguments[3 + rival_count]);
        sem_init(&rival->turn, 0, 0);
        pthread_create(&thread, NULL, serve, rival);
        while (rival->state != IDLE)
            sched_yield();
    }
    pthread_create(&ended, NULL, nothing, NULL);
    if (!strcmp(way, "stop"))
        announce("READY\n");
    if (sigsetjmp(way_out, 1))
        for (announce("READY\n");;)
            call_srandom();
    FLIP_TRAP_FLAG();
    stepped();
    FLIP_TRAP_FLAG();
    _exit(0);
}
