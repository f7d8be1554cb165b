#include <jni.h>
#include <unistd.h>

JNIEXPORT void JNICALL Java_Idle_callBack(JNIEnv *env, jclass class) {
    (*env)->CallStaticVoidMethod(env, class, (*env)->GetStaticMethodID(env, class, "calledBack", "()V"));
}

JNIEXPORT void JNICALL Java_Idle_pause(JNIEnv *env, jclass class) {
    for (;;) {
        pause();
    }
}
