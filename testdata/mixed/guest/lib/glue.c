#include <semaphore.h>
#include <unistd.h>

#include "_cgo_export.h"

static sem_t arrived;

void arrive(void) { sem_post(&arrived); }

void rest(void) {
    arrive();
    for (;;) pause();
}

void visit(void) { Enter(1); }

// Waits until each of the four ways has been taken.
void await(void) {
    for (int count = 0; count < 4;) count += sem_wait(&arrived) == 0;
}

void Java_Guest_Enter(void *env, void *class, int way) { Enter(way); }

void Java_Guest_await(void *env, void *class) { await(); }
