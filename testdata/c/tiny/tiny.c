// Two threads that wait, with no C library, so that a capture of them takes a few kilobytes.
#define _GNU_SOURCE
#include <sched.h>
#include <sys/syscall.h>

static char stack[4096] __attribute__((aligned(16)));
static volatile int started;

__attribute__((always_inline)) static inline long call(long number, long a, long b, long c) {
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
    return number;
}

__attribute__((noinline)) static void rest(void) {
    for (;;) call(SYS_pause, 0, 0, 0);
}

__attribute__((noinline, used)) static void helper(void) {
    __asm__(".cfi_undefined rip");
    started = 1;
    rest();
}

void _start(void) {
    __asm__(".cfi_undefined rip");
    long number = SYS_clone;
    call(SYS_munmap, 1L << 32, ((long)&number & -4096) - (1L << 32) - (1 << 20), 0); // the vDSO
    __asm__ volatile("syscall; test %%eax, %%eax; jz helper" : "+a"(number)
                     : "D"(CLONE_VM | CLONE_SIGHAND | CLONE_THREAD), "S"(stack + sizeof stack) : "rcx", "r11", "memory");
    while (!started) call(SYS_sched_yield, 0, 0, 0);
    call(SYS_write, 1, (long)"READY\n", 6);
    rest();
}
