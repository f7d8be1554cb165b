#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

void charge(void (*callback)(void)) {
    callback(); // @callback
}

void poke(long address) {
    *(volatile int *)address = 1; // @fault
}

void call(void (*code)(void)) {
    code();
}

int read_past_file(void) {
    return *(volatile char *)mmap(NULL, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
}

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
