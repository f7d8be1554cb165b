// Symbols that are not the code that they seem to be.
#include <stdio.h>
#include <unistd.h>

// Linked with -z noseparate-code, constants share the executable segment.
const long primes[] = {2, 3, 5, 7};

static int implementation(void) { return 0; }

static int (*choose(void))(void) { return implementation; }

int chosen(void) __attribute__((ifunc("choose")));

int main(void) {
    puts("READY");
    fflush(stdout);
    pause();
    return chosen();
}
