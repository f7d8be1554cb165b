#include <stddef.h>
#include <unistd.h>

static __thread size_t stall_size;

void stall_at(size_t size) { stall_size = size; }

/* Takes the place of libc's. It never begins to clear memory of the size that the thread has named. */
__attribute__((optimize("O1"))) void *memset(void *memory, int value, size_t size) {
    if (size != 0 && size == stall_size && write(STDOUT_FILENO, "READY\n", 6) > 0) {
        for (;; pause()) __asm__ volatile("" : : "r"(memory), "r"(size)); /* they stay in registers, as in libc's */
    }
    for (volatile char *byte = memory; byte < (char *) memory + size; byte++) *byte = value;
    return memory;
}
