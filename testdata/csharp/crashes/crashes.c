#include <dirent.h>
#include <mono/metadata/appdomain.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void charge(void (*callback)(void)) {
    callback(); // @callback
}

void poke(long address) {
    *(volatile int *)address = 1; // @fault
}

void call(void (*code)(void)) {
    code();
}

int has_method(void *code) {
    return mono_jit_info_table_find(mono_get_root_domain(), code) != NULL;
}

static char *announce(char *address) {
    printf("address %p\n", address);
    fflush(stdout);
    return address;
}

static char *past_file(void) {
    return (char *)mmap(NULL, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0) + 24;
}

int read_past_file(void) {
    return *(volatile char *)announce(past_file());
}

#ifdef __x86_64__
// Mono's handler copies the registers to the stack, and moves the stack pointer below them. The backtrace
// that it then asks for takes rcx for the return address of a frame of this size, and faults in turn.
#define MISLEADING(name, instruction) \
    void name(char *address, long index); \
    __asm__(".text; .type " #name ", @function; " #name ": .cfi_startproc; sub $40, %rsp; .cfi_adjust_cfa_offset 40;" \
            "movabs $0x7000beef0000, %rcx;" instruction "; ud2; .cfi_endproc; .size " #name ", . - " #name)

MISLEADING(load, "mov -16(%rdi,%rsi,8), %rax");
MISLEADING(store, "movups %xmm0, (%rdi)");
MISLEADING(load_local, "mov %fs:(%rdi), %rax");

void mislead_backtrace(const char *how) {
    atexit(abort); // Mono 5.14 turns the second fault into an exception, and exits
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + 4096, 4096, PROT_READ);
    if (!strcmp(how, "unmapped"))
        load(announce((char *)0x7000dead0000) - 8, 3);
    if (!strcmp(how, "straddle"))
        store(announce(pages + 4096) - 4, 0);
    if (!strcmp(how, "bus"))
        load(announce(past_file()), 2);
    load_local((char *)(1L << 62), 0);
}
#endif

int descend(int depth) {
    volatile char room[256];
    room[0] = depth;
    return descend(depth + 1) + room[0];
}

void give_up(void) {
    abort();
}

// What g_error does, from a library that the runtime has called.
void complain(void) {
    extern void monoeg_g_log(const char *domain, int level, const char *format, ...);
    monoeg_g_log(NULL, 1 << 2, "the ledger is %d short", 42);
}

// Mono exits after an unhandled exception or a stack overflow, which leaves no core.
void abort_on_exit(void) {
    atexit(give_up);
}

static int refuse(void *method) {
    poke(0x20);
    return 0;
}

// The JIT asks the host what to do with each breakpoint that it compiles.
void break_compiler(void) {
    extern void mono_set_break_policy(int (*)(void *));
    mono_set_break_policy(refuse);
}

// Counts the caller too.
static int threads_awake(void) {
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; (task = readdir(tasks));) {
        char path[300], state = 'S';
        snprintf(path, sizeof path, "/proc/self/task/%s/stat", task->d_name);
        FILE *stat = task->d_name[0] == '.' ? NULL : fopen(path, "r");
        if (stat) {
            count += fscanf(stat, "%*[^)]) %c", &state) == 1 && state != 'S';
            fclose(stat);
        }
    }
    closedir(tasks);
    return count;
}

// Mono calls Main before its finalizer thread has named itself and begun to wait for work.
void await_other_threads(void) {
    for (int calm = 0; calm < 3; usleep(1000))
        calm = threads_awake() == 1 ? calm + 1 : 0;
}
