static int *volatile nowhere = (int *)0x10;
static volatile int entered;

void poke(void) {
    *nowhere = 1; // @fault
}

void enter(void (*handler)(int), int depth) {
    handler(depth); // @enter
    entered++;
}
