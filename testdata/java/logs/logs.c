#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static int *volatile nowhere;
static void (*volatile no_function)(void);
static volatile int zero;

void store(void) { nowhere[4] = 1; }

// It has no frame of its own, so that the JVM skips its caller.
__attribute__((optimize("O2", "omit-frame-pointer"), noinline)) int peek(void) { return *nowhere; }

void call_back(void) {
    no_function();
    zero = 0;
}

void *work(void *unused) {
    store();
    return unused;
}

JNIEXPORT void JNICALL Java_Logs_fail(JNIEnv *env, jclass class, jstring name) {
    const char *how = (*env)->GetStringUTFChars(env, name, NULL);
    if (!strcmp(how, "write")) {
        store();
    } else if (!strcmp(how, "call")) {
        call_back();
    } else if (!strcmp(how, "offset")) { // at which some JVMs fail to print any native frame
        no_function = (void (*)(void))0x40;
        call_back();
    } else if (!strcmp(how, "raise")) {
        raise(SIGSEGV);
    } else if (!strcmp(how, "thread")) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, NULL);
        pthread_join(thread, NULL);
    } else if (!strcmp(how, "leaf")) {
        zero = peek();
    }
}

// Lets the process have only a little more writable memory than it has now.
JNIEXPORT void JNICALL Java_Logs_limitData(JNIEnv *env, jclass class) {
    char line[256];
    long kilobytes = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status) && sscanf(line, "VmData: %ld", &kilobytes) != 1) {
    }
    fclose(status);
    struct rlimit limit = {(kilobytes + 4096) * 1024, RLIM_INFINITY};
    setrlimit(RLIMIT_DATA, &limit);
}
