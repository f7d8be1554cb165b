// Exits with a handler that joins a thread which never ends: at once, or with an argument on SIGTERM.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_t worker;

static void *serve(void *unused) {
    for (;;)
        pause();
}

static void stop_worker(void) {
    if (write(1, "READY to block\n", 15))
        pthread_join(worker, NULL);
}

static void terminate(int signal) { exit(0); }

int main(int count, char **arguments) {
    pthread_create(&worker, NULL, serve, NULL);
    atexit(stop_worker);
    if (count > 1) {
        signal(SIGTERM, terminate);
        raise(SIGTERM);
    }
    return 0;
}
