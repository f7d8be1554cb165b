#include <jni.h>

static volatile int done;

JNIEXPORT void JNICALL Java_Motion_loop(JNIEnv *env, jclass type) {
    while (!done) {
    }
}
