// Spreads the text in the variable SECRET, and other encodings of it, wherever a program can leave one.
// Preloaded, it also fills each new block of malloc, each new stack and each signal stack with them.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FORMS = 5, FORM_SIZE = 210 };
static char forms[FORMS][FORM_SIZE + 1];
static __thread char local[600];
static sem_t arrived;

#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static void repeat(char *form, const char *unit, size_t size) {
    for (size_t i = 0; i < FORM_SIZE; i++) form[i] = unit[i % size];
}

static void fill(char *block, size_t size) {
    static unsigned turn;
    const char *form = forms[turn++ % FORMS];
    for (size_t i = 0; i < size && i < 1 << 17; i++) block[i] = form[i % FORM_SIZE];
    USE(block);
}

__attribute__((noinline)) static void soil_stack(void) {
    char room[40000];
    for (size_t i = 0; i < sizeof room; i += 200) fill(room + i, 200);
}

__attribute__((constructor)) static void prepare(void) {
    const char *secret = getenv("SECRET");
    repeat(forms[0], secret, 5);
    for (int i = 0; i < FORM_SIZE; i += 2) forms[1][i] = secret[i / 2 % 5];
    repeat(forms[2], "ѓ秕љ", 7);
    repeat(forms[3], (const char *)u"ѓ秕љ", 6);
    for (int i = 0; i < FORM_SIZE; i++) forms[4][i] = forms[3][i ^ 1];
    soil_stack();
}

void *malloc(size_t size) {
    extern void *__libc_malloc(size_t);
    char *block = __libc_malloc(size);
    fill(block, malloc_usable_size(block));
    return block;
}

int sigaltstack(const stack_t *new, stack_t *old) {
    if (new && !(new->ss_flags & SS_DISABLE)) fill(new->ss_sp, new->ss_size);
    return syscall(SYS_sigaltstack, new, old);
}

struct start { void *(*routine)(void *), *argument; };

static void *soiled_start(void *argument) {
    struct start start = *(struct start *)argument;
    char note[300];
    fill(note, sizeof note);
    fill(local, sizeof local);
    soil_stack();
    void *result = start.routine(start.argument);
    USE(note);
    return result;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument) {
    struct start *start = malloc(sizeof *start);
    *start = (struct start){routine, argument};
    return ((typeof(pthread_create) *)dlsym(RTLD_NEXT, "pthread_create"))(thread, attributes, soiled_start, start);
}

// Runs an instruction with pieces of the secret, and pointers to it, in the registers.
#define WITH_SECRETS(instruction, number) __asm__ volatile( \
    "mov (%%rsi), %%rbx; mov 211(%%rsi), %%r12; mov 422(%%rsi), %%r13; mov 633(%%rsi), %%r14; mov %%rdx, %%r15;" \
    "mov 3(%%rsi), %%r8d; mov 844(%%rsi), %%r9; mov 1(%%rsi), %%r10; movups (%%rsi), %%xmm0;" instruction \
    : : "a"(number), "S"(forms), "d"(strdup(forms[0])) \
    : "rbx", "rcx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0", "memory")

// Its prologue saves the caller's registers on the stack.
__attribute__((noinline, used)) static void wait_for_good(void) {
    sem_post(&arrived);
    for (;;) WITH_SECRETS("syscall", SYS_pause);
}

__attribute__((noinline, used)) static void fault(void) { WITH_SECRETS("movb $0, 16", 0); }

// Short texts at each alignment: among zeros, and over pointers to a stack, to the heap and to code.
static void scatter(void *slots[static 160]) {
    void *stale[] = {0, slots, malloc(1 << 20), scatter};
    for (int i = 0; i < 160; i++) slots[i] = stale[i / 40];
    for (int i = 0; i < 80; i++) memcpy((char *)&slots[2 * i] + i % 4 * (i % 3), forms[i % FORMS], 4);
    USE(slots);
}

static void *hold(void *unused) {
    void *slots[160];
    scatter(slots);
    WITH_SECRETS("call wait_for_good", 0);
    return unused;
}

static void on_signal(int number) { hold(0); }

// The handler has no siginfo, so the kernel leaves that part of the signal frame as it was.
static void *hold_in_handler(void *unused) {
    sigaltstack(&(stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16}, 0);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, 0);
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGURG);
    pthread_sigmask(SIG_BLOCK, &mask, 0);
    raise(SIGURG);
    // Waits with an empty mask, which lets the signal in.
    WITH_SECRETS("lea -256(%%rsp), %%rdi; movq $0, (%%rdi); mov $8, %%esi; syscall", SYS_rt_sigsuspend);
    return unused;
}

static void *queue(void *mutex) {
    pthread_mutex_lock(mutex);
    return 0;
}

// Leaves a thread waiting for a mutex that lies among secrets.
static void contend(void) {
    pthread_mutex_t *mutex = (pthread_mutex_t *)malloc(3 * sizeof *mutex) + 1;
    pthread_t thread;
    pthread_mutex_init(mutex, 0);
    pthread_mutex_lock(mutex);
    pthread_create(&thread, 0, queue, mutex);
    while (*(volatile int *)mutex != 2) sched_yield();
}

// Overruns its frame, and returns.
__attribute__((noinline)) static void smash(void) {
    volatile char *frame = __builtin_frame_address(0);
    for (int i = 0; i < 64; i++) frame[i] = forms[0][i];
}

// The mode is the first letter of "crash", "abort", "smash" or "wait".
void plant(int mode) {
    pthread_t thread;
    pthread_create(&thread, 0, hold, 0);
    pthread_create(&thread, 0, hold_in_handler, 0);
    for (int count = 0; count < 2;) count += sem_wait(&arrived) == 0;
    contend();
    void *slots[160];
    scatter(slots);
    if (mode == 'c') WITH_SECRETS("call fault", 0);
    if (mode == 's') smash();
    if (mode == 'a') WITH_SECRETS("call abort@PLT", 0);
}

void Java_Secrets_plant(void *env, void *class, int mode) { plant(mode); }

int main(int count, char **arguments) {
    plant(arguments[1][0]);
    puts("READY");
    fflush(stdout);
    return getchar();
}
