// Waits for ever in the way that its argument names, on what is built on futexes outside the C library.
#include <cstdio>
#include <future>
#include <omp.h>
#include <pthread.h>
#include <string>
#include <thread>

#ifdef WITH_GLIB
extern "C" void g_mutex_lock(void *), g_bit_lock(void *, int), g_cond_signal(void *), g_cond_wait(void *, void *);
static long lock[2], condition[2];
#endif

static void announce() {
    puts("READY to block");
    fflush(stdout);
}

static int setting() {
    static int value = (std::thread([] { announce(), setting(); }).join(), 1);
    return value;
}

int main(int, char **argv) {
    std::string way = argv[1];
    if (way == "guard")
        return setting();
    if (way == "spin") {
        static pthread_spinlock_t spin;
        pthread_spin_init(&spin, 0);
        pthread_spin_lock(&spin);
        announce();
        pthread_spin_lock(&spin);
    }
#ifdef WITH_GLIB
    announce();
    static omp_lock_t section;
    omp_init_lock(&section);
    for (;;) {
        if (way == "gmutex")
            g_mutex_lock(lock);
        else if (way == "bit")
            g_bit_lock(lock, 0);
        else if (way == "openmp")
            omp_set_lock(&section);
        else
            break;
    }
    // After two signals a condition's word holds what a contended mutex's does.
    g_cond_signal(condition);
    g_cond_signal(condition);
    std::thread([] { g_mutex_lock(lock), g_cond_wait(condition, lock); }).detach();
#pragma omp parallel num_threads(2)
    sched_yield();
#else
    announce();
#endif
    std::promise<int> never;
    return never.get_future().get();
}
