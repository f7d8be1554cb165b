#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

static void poke(void) {
    *(volatile int *)0x10 = 1; // @poke
}

JNIEXPORT void JNICALL Java_Crashes_inner(JNIEnv *env, jclass class) {
    poke();
}

JNIEXPORT void JNICALL Java_Crashes_outer(JNIEnv *env, jclass class) {
    (*env)->CallStaticVoidMethod(env, class, (*env)->GetStaticMethodID(env, class, "calledBack", "()V")); // @call-back
}

static int descend(volatile char *above) {
    volatile char room[256] = {*above};
    return descend(room) + 1;
}

JNIEXPORT void JNICALL Java_Crashes_overflow(JNIEnv *env, jclass class) {
    char top = 0;
    descend(&top);
}

JNIEXPORT void JNICALL Java_Crashes_giveUp(JNIEnv *env, jclass class) {
    abort();
}

JNIEXPORT void JNICALL Java_Crashes_callNull(JNIEnv *env, jclass class) {
    void (*volatile callback)(void) = NULL;
    callback();
}

static void *own_thread(void *unused) {
    poke();
    return NULL;
}

JNIEXPORT void JNICALL Java_Crashes_crashInOwnThread(JNIEnv *env, jclass class) {
    pthread_t thread;
    pthread_create(&thread, NULL, own_thread, NULL);
    pthread_join(thread, NULL);
}

static void own_handler(int number, siginfo_t *info, void *context) {
    abort();
}

JNIEXPORT void JNICALL Java_Crashes_faultOnAlternateStack(JNIEnv *env, jclass class) {
    stack_t stack = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    struct sigaction action = {.sa_sigaction = own_handler, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaltstack(&stack, NULL);
    sigaction(SIGSEGV, &action, NULL);
    poke();
}
