// Has a thread in each way of staying in a Go library.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static void (*enter)(int);

static void *host(void *way) {
    enter((long)way);
    return 0;
}

int main(void) {
    void *library = dlopen("./libguest.so", RTLD_NOW);
    enter = dlsym(library, "Enter");
    pthread_t thread;
    for (long way = 0; way < 3; way++) pthread_create(&thread, 0, host, (void *)way);
    enter(3);
    ((void (*)(void))dlsym(library, "await"))();
    puts("READY");
    fflush(stdout);
    return getchar();
}
