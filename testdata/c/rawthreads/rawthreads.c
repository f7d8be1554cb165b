// Starts a thread in each way that goes around pthread_create.
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD, SIZE = 1 << 16, THREADS = 5 };
static _Atomic int arrived;

#define REST() do { arrived++; for (;;) __asm__ volatile("syscall" : : "a"(SYS_pause) : "rcx", "r11"); } while (0)
#define STEP __attribute__((noinline, noclone, used, optimize("no-optimize-sibling-calls"))) static

STEP void rest(void) { REST(); }
STEP int by_wrapper(void *unused) { rest(); return 0; }
STEP void by_call(void) { rest(); }
STEP void by_return(void) { rest(); }
STEP void with_own_storage(void) { rest(); }

// A stack that has been used before.
static void **new_stack(void) { return (void **)((char *)memset(malloc(SIZE), 0x5a, SIZE) + SIZE - 256); }

// The child calls its function from this one, whose frame it does not have.
STEP void start(void (*routine)(void), long flags) {
    char *storage = (char *)calloc(2, SIZE) + SIZE;
    void **stack = new_stack();
    __asm__ volatile("mov %4, %%r8; mov $56, %%eax; syscall; test %%rax, %%rax; jnz 1f; call *%%rbx; mov $60, %%eax; syscall; hlt; 1:"
        : : "D"(flags), "S"(stack), "b"(routine), "d"(0), "r"(storage) : "rax", "rcx", "r8", "r11", "memory");
}

// The child never leaves this function.
STEP void stays_inside(void) {
    long result;
    void **stack = new_stack();
    __asm__ volatile("mov $56, %%eax; syscall" : "=a"(result) : "D"(FLAGS), "S"(stack) : "rcx", "r11", "memory");
    if (result == 0) REST();
}

int main(void) {
    clone(by_wrapper, new_stack(), FLAGS, 0);
    start(by_call, FLAGS);
    start(with_own_storage, FLAGS | CLONE_SETTLS);
    stays_inside();
    // The child returns from syscall into what its stack begins with.
    void **stack = new_stack();
    stack[0] = by_return, stack[1] = 0;
    syscall(SYS_clone, FLAGS, stack);
    while (arrived < THREADS) sched_yield();
    puts("READY");
    fflush(stdout);
    return getchar();
}
