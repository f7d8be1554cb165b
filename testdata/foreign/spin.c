// Aborts while other threads are in leaf functions that never return. Such a leaf leaves no trace on the stack,
// and no return shows where its caller is.
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#define FRAME __attribute__((noipa))

static volatile int direct, indirect, windowed;

FRAME void give_up(void) { abort(); }

// It follows a function that has a frame and no return.
FRAME void count(void) {
    for (;;)
        direct |= 1;
}

FRAME void *calls_count(void *unused) {
    count();
    return NULL;
}

FRAME void count_on(void) {
    for (;;)
        indirect |= 1;
}

static void (*volatile action)(void) = count_on;

FRAME void *calls_pointer(void *unused) {
    action();
    return NULL;
}

// This one has a frame, though its loop looks the same.
FRAME void yield_and_count(void) {
    sched_yield();
    for (;;)
        windowed |= 1;
}

FRAME void *calls_yielder(void *unused) {
    yield_and_count();
    return NULL;
}

int main(void) {
    pthread_create(&(pthread_t){0}, NULL, calls_count, NULL);
    pthread_create(&(pthread_t){0}, NULL, calls_pointer, NULL);
    pthread_create(&(pthread_t){0}, NULL, calls_yielder, NULL);
    while (!direct || !indirect || !windowed)
        sched_yield();
    give_up();
}
