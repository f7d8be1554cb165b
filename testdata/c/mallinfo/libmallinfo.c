// Preloaded, this prints what malloc counts whenever the process gets SIGURG. It allocates nothing for that.
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static sem_t asked;

static void ask(int signal) { sem_post(&asked); }

static void *answer(void *unused) {
  for (;;) {
    if (sem_wait(&asked)) continue;
    char line[128];
    struct mallinfo2 info = mallinfo2();
    int length = snprintf(line, sizeof line, "mallinfo %zu %zu %zu %zu %zu\n", info.uordblks, info.fordblks, info.fsmblks, info.hblkhd, info.hblks);
    if (write(1, line, length) != length) return NULL;
  }
}

__attribute__((constructor)) static void start(void) {
  pthread_t thread;
  sem_init(&asked, 0, 0);
  signal(SIGURG, ask);
  pthread_create(&thread, NULL, answer, NULL);
}
