#include <jni.h>
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

JNIEXPORT void JNICALL Java_Hangs_lockForGood(JNIEnv *env, jclass class) {
    pthread_mutex_lock(&mutex);
    for (;;) {
        sleep(1000); // @sleep
    }
}
