// A library that tests build in several ways, to be told apart.
#ifndef STEP
#define STEP 1
#endif

const char part_motto[] = "constants lie in the file";
int part_calls = 40;

static int __attribute__((noinline)) hidden_step(volatile int *where) {
#ifdef LONGER
    for (int i = 0; i < part_calls; i++) *where += i * STEP;
#endif
    return *where += STEP;
}

int part_poke(int *where) {
    part_calls += 2;
    return hidden_step(where) + 1;
}

int __part_poke(int *) __attribute__((alias("part_poke")));
int part_jab(int *) __attribute__((weak, alias("part_poke")));
