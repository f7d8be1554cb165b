void poke(void) {
    *(volatile int *)0x10 = 1; // @fault
}
