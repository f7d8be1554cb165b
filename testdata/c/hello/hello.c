// Answers each line of its input, or with an argument writes through a null pointer.
#include <stdio.h>

static void poke(void) {
    *(volatile int *)0x10 = 1; // @fault
}

int main(int argc, char **argv) {
    if (argc > 1)
        poke(); // @poke
    setlinebuf(stdout);
    puts("READY");
    char line[256];
    while (fgets(line, sizeof line, stdin)) // @read
        printf("hello %s", line);
    return 0;
}
