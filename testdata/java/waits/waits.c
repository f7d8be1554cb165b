#define _GNU_SOURCE
#include <fcntl.h>
#include <jvmti.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t cache = PTHREAD_MUTEX_INITIALIZER;

static int announce(void) { return write(STDERR_FILENO, "READY\n", 6); }

static void flush_cache(void) {
    announce();
    pthread_mutex_lock(&cache);
    for (;;)
        pause();
}

JNIEXPORT void JNICALL Java_Waits_exitSlowly(JNIEnv *env, jclass class) { atexit(flush_cache); }

JNIEXPORT void JNICALL Java_Waits_callUnderMutex(JNIEnv *env, jclass class, jobject task) {
    jmethodID run = (*env)->GetMethodID(env, (*env)->GetObjectClass(env, task), "run", "()V");
    atexit(flush_cache);
    pthread_mutex_lock(&cache);
    for (;;)
        (*env)->CallVoidMethod(env, task, run);
}

JNIEXPORT void JNICALL Java_Waits_enterRawMonitor(JNIEnv *env, jclass class) {
    static jvmtiEnv *tools;
    static jrawMonitorID monitor;
    if (!tools) {
        JavaVM *vm;
        (*env)->GetJavaVM(env, &vm);
        (*vm)->GetEnv(vm, (void **)&tools, JVMTI_VERSION_1_0);
        (*tools)->CreateRawMonitor(tools, "agent", &monitor);
    }
    (*tools)->RawMonitorEnter(tools, monitor);
}

JNIEXPORT void JNICALL Java_Waits_takeTable(JNIEnv *env, jclass class, jboolean write) {
    static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
    (write ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&table);
}

JNIEXPORT void JNICALL Java_Waits_keepOutput(JNIEnv *env, jclass class, jobject task) {
    enum { CONTENDED = 2 };
    flockfile(stdout);
    (*env)->CallVoidMethod(env, task, (*env)->GetMethodID(env, (*env)->GetObjectClass(env, task), "run", "()V"));
    while (*(volatile int *)stdout->_lock != CONTENDED)
        sched_yield();
    announce();
}

extern void *JVM_RawMonitorCreate(void);
extern jint JVM_RawMonitorEnter(void *mutex);

JNIEXPORT void JNICALL Java_Waits_enterMutex(JNIEnv *env, jclass class) {
    static void *mutex;
    if (!mutex) mutex = JVM_RawMonitorCreate();
    JVM_RawMonitorEnter(mutex);
}

JNIEXPORT void JNICALL Java_Waits_loadWithFullLog(JNIEnv *env, jclass class) {
    int ends[2];
    if (pipe2(ends, O_NONBLOCK))
        abort();
    while (write(ends[1], "x", 1) > 0) {
    }
    fcntl(ends[1], F_SETFL, 0);
    dup2(ends[1], STDOUT_FILENO);
    announce();
    (*env)->FindClass(env, "Waits$Turnstile");
}
