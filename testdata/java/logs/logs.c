#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

static int *volatile nowhere;
static void (*volatile no_function)(void);
static volatile int zero;

void store(void) { nowhere[4] = 1; }

void call_back(void) {
    no_function();
    zero = 0;
}

void *work(void *unused) {
    store();
    return unused;
}

// Lowers a limit to what the process has now, by one of the figures of /proc/self/status, and some room.
static void limit_to_use(int resource, const char *format, long room) {
    char line[256];
    long kilobytes = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status) && sscanf(line, format, &kilobytes) != 1) {
    }
    fclose(status);
    struct rlimit limit = {kilobytes * 1024 + room, RLIM_INFINITY};
    setrlimit(resource, &limit);
}

JNIEXPORT void JNICALL Java_Logs_fail(JNIEnv *env, jclass class, jstring name) {
    const char *how = (*env)->GetStringUTFChars(env, name, NULL);
    if (!strcmp(how, "write")) {
        store();
    } else if (!strcmp(how, "call")) {
        call_back();
    } else if (!strcmp(how, "jni")) {
        (*env)->GetArrayLength(env, NULL);
    } else if (!strcmp(how, "raise")) {
        raise(SIGSEGV);
    } else if (!strcmp(how, "wild")) {
        zero = *(volatile int *)0xdeadbeefdeadbeef;
    } else if (!strcmp(how, "thread")) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, NULL);
        pthread_join(thread, NULL);
    } else if (!strcmp(how, "addresses")) {
        limit_to_use(RLIMIT_AS, "VmSize: %ld", 0);
        for (;;) {
            (*env)->NewLocalRef(env, name);
        }
    }
}

JNIEXPORT void JNICALL Java_Logs_limit(JNIEnv *env, jclass class, jstring name) {
    if (!strcmp((*env)->GetStringUTFChars(env, name, NULL), "data")) {
        limit_to_use(RLIMIT_DATA, "VmData: %ld", 4 << 20);
        return;
    }
    // Neighbours that differ in their protection are not joined.
    for (int i = 0; mmap(NULL, 1, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED; i++) {
    }
}
