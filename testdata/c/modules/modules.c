// Calls a library, and then waits or, with an argument, crashes in it.
#include <stdio.h>
#include <unistd.h>

int part_poke(int *where);

int main(int argc, char **argv) {
    int value = 0;
    part_poke(argc > 1 ? (int *)0x10 : &value);
    puts("READY");
    fflush(stdout);
    for (;;) pause();
}
