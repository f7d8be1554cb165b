// Fills malloc's arenas in one of several ways, and prints what malloc itself counts, or damages them and aborts.
// It prints with write, since stdio would allocate. It builds against glibc 2.12 and later.
#define _GNU_SOURCE
#include <ctype.h>
#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if !defined(__GLIBC__) || __GLIBC_MINOR__ < 33
#define mallinfo2 mallinfo
#endif

enum { THREADS = 3, BLOCKS = 4000, KB = 1024, MB = KB * KB };

static pthread_barrier_t filled;

static void say(const char *format, ...) {
  char line[256];
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  if (write(1, line, length) != length) _exit(1);
}

static void *known(const char *state, void *block) {
  say("chunk %s %p %zu\n", state, block, malloc_usable_size(block));
  return block;
}

// churn leaves blocks of many sizes, of which half are freed.
static void churn(unsigned seed) {
  void *blocks[BLOCKS];
  for (int i = 0; i < BLOCKS; i++) {
    size_t size = 1 + rand_r(&seed) % (i % 3 ? 120 : 3000);
    blocks[i] = i % 50 ? malloc(size) : memalign(64 << i % 7, size);
    memset(blocks[i], 'b' + i % 2, size);
  }
  for (int i = 0; i < BLOCKS; i++)
    if (rand_r(&seed) % 2) free(blocks[i]);
}

// freeSome frees, of one size, more than a tcache holds. Each has used neighbours.
static void freeSome(size_t size) {
  void *blocks[120];
  for (int i = 0; i < 120; i++) blocks[i] = malloc(size);
  for (int i = 1; i < 120; i += 3) free(known("free", blocks[i]));
  known("used", blocks[0]);
}

static void *work(void *number) {
  churn((uintptr_t)number);
  // More than one heap holds, with ends of several sizes left over.
  if (number == (void *)1)
    for (int i = 0; i < 1400; i++) *(volatile char *)malloc(100 * KB + i % 5 * 16) = 1;
  churn((uintptr_t)number + 10);
  freeSome(40);
  pthread_barrier_wait(&filled);
  for (;;) pause();
}

// lookalike maps pages of which one begins like a chunk's mapping, for any glibc.
static void lookalike(size_t size) {
  size_t page = sysconf(_SC_PAGESIZE), *words = mmap(NULL, size + 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  words[page / sizeof *words + 1] = size | 2;
  words[2 * page / sizeof *words + 1] = (size - 2 * sizeof *words) | 2;
}

static void fill(const char *way) {
  pthread_t thread;
  pthread_barrier_init(&filled, NULL, THREADS + 1);
  for (uintptr_t i = 1; i <= THREADS; i++) pthread_create(&thread, NULL, work, (void *)i);
  pthread_barrier_wait(&filled);
  for (int round = 0; round < 4; round++) {
    churn(20 + round);
    if (!strcmp(way, "sbrk")) memset(sbrk(10001), 0x21, 10001);
    if (!strcmp(way, "blocked") && round == 1)
      mmap((void *)(((uintptr_t)sbrk(0) + 64 * KB) & -(64 * KB)), 64 * KB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    for (int i = 0; i < 12; i++) *(volatile char *)malloc(90 * KB) = 1;
  }
  known("used", malloc(3 * MB));
  lookalike(MB);
  known("used", calloc(1, 200 * KB));
  known("used", memalign(64, 5 * MB));
  known("used", realloc(memalign(64 * KB, 4 * MB), 9 * MB));
  known("used", realloc(memalign(256, 7 * MB), 3 * MB));
  freeSome(24);
  freeSome(500);
  freeSome(5000);
  freeSome(56);
}

static void many(long count) {
  unsigned seed = 1;
  void **blocks = malloc(count * sizeof *blocks);
  for (long i = 0; i < count; i++) *(long *)(blocks[i] = malloc(8 + rand_r(&seed) % 360)) = i;
  for (long i = 0; i < count / 10; i++) {
    void **block = &blocks[rand_r(&seed) % count];
    free(*block);
    *block = NULL;
  }
}

// spill writes a text that the program's file does not have.
static void spill(char *to, int length) {
  for (int i = 0; i < length; i++) to[i] = toupper("hunter2-"[i % 8]);
}

// damage returns if malloc has not noticed.
static void *damage(void *argument) {
  const char *way = argument;
  // Volatile, or the compiler would know what is wrong.
  char *volatile blocks[24];
  size_t size = strstr(way, "small") ? 40 : 2040;
  for (int i = 0; i < 24; i++) blocks[i] = calloc(1, size);
  char *before = blocks[20], *victim = blocks[21];
  if (!strcmp(way, "top")) before = blocks[23], victim = before + size + sizeof size;
  say("damaged %p after %p\n", victim, before);
  if (!strcmp(way, "overrun")) {
    spill(before + size - 8, 24);
    free(before);
  } else if (!strcmp(way, "overrun_free")) {
    free(victim);
    ((size_t *)victim)[-1] = 1201;
    free(blocks[22]);
  } else if (!strcmp(way, "one_byte")) {
    memset(before, 'A', size + 1);
    free(victim);
  } else if (!strcmp(way, "terminator")) {
    memset(before, 'A', size);
    before[size] = 0;
    free(before);
  } else if (!strcmp(way, "top")) {
    memset(before, 'A', size + 8);
    blocks[0] = malloc(size);
  } else if (!strcmp(way, "written_after_free")) {
    free(victim);
    spill(victim, 16);
    free(blocks[22]);
  } else if (!strcmp(way, "small_written_after_free")) {
    free(blocks[0]);
    free(victim);
    spill(victim, 8);
    abort();
  } else if (strstr(way, "twice")) {
    free(victim);
    free(blocks[21]);
  }
  return NULL;
}

int main(int argc, char **argv) {
  if (argc > 2 && !strcmp(argv[1], "damage")) {
    pthread_t thread;
    if (argc == 3) damage(argv[2]);
    else if (!pthread_create(&thread, NULL, damage, argv[2])) pthread_join(thread, NULL);
    return 1;
  }
  if (argc > 2 && !strcmp(argv[1], "many")) many(atol(argv[2]));
  else if (argc > 1) fill(argv[1]);
  else known("used", malloc(100));
#ifdef __GLIBC__
  struct mallinfo2 info = mallinfo2();
  say("mallinfo %zu %zu %zu %zu %zu\n", (size_t)info.uordblks, (size_t)info.fordblks, (size_t)info.fsmblks, (size_t)info.hblkhd, (size_t)info.hblks);
#endif
  say("READY\n");
  for (;;) pause();
}
