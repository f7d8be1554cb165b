#include <jni.h>

JNIEXPORT void JNICALL Java_References_watch(JNIEnv *env, jclass class, jobject object) {
    (*env)->NewWeakGlobalRef(env, object);
}
