// Has a few threads that wait.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *rest(void *unused) {
    for (;;) pause();
}

int main(void) {
    pthread_t thread;
    for (int i = 0; i < 3; i++) pthread_create(&thread, 0, rest, 0);
    puts("READY");
    fflush(stdout);
    return getchar();
}
