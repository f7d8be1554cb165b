#include <stdlib.h>

// Mono ends the process from its signal handler when native code overflows the stack. Preloaded, this leaves a core.
void _exit(int status) {
    abort();
}
