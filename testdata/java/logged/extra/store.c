#ifndef AMOUNT
#define AMOUNT 1
#endif

// The object is in a register at the fault, so that the JVM prints it.
__attribute__((noinline)) void write_entry(void *object) {
    *(volatile long *)16 = (long)object + AMOUNT; // @fault
}

void store(void *object) {
    for (;;)
        write_entry(object); // @store
}
