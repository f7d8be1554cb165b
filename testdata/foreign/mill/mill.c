#include <jni.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_barrier_t started;
static int waiting;
static jmethodID called_back;

JNIEXPORT void JNICALL Java_Mill_expect(JNIEnv *env, jclass mill, jint threads) {
    waiting = threads;
    pthread_barrier_init(&started, NULL, threads);
}

JNIEXPORT void JNICALL Java_Mill_begin(JNIEnv *env, jclass mill) {
    pthread_barrier_wait(&started);
    if (__sync_sub_and_fetch(&waiting, 1) == 0)
        abort();
}

JNIEXPORT jint JNICALL Java_Mill_weigh(JNIEnv *env, jclass mill, jint id, jint x) { return id + x; }

JNIEXPORT jint JNICALL Java_Mill_weighLocked(JNIEnv *env, jobject mill, jint id, jint x) { return id - x; }

JNIEXPORT jint JNICALL Java_Mill_callOut(JNIEnv *env, jclass mill, jint id, jint x) {
    if (!called_back)
        called_back = (*env)->GetStaticMethodID(env, mill, "calledBack", "(II)I");
    return (*env)->CallStaticIntMethod(env, mill, called_back, id, x) + id;
}
