#include <jni.h>
#include <unistd.h>

/* Keeps one object by a global reference and one by a local one, and never returns. */
JNIEXPORT void JNICALL Java_Heap_hold(JNIEnv *env, jclass heap, jclass global, jclass local, jobject started) {
    (*env)->NewGlobalRef(env, (*env)->AllocObject(env, global));
    (*env)->AllocObject(env, local);
    (*env)->PushLocalFrame(env, 4);
    jmethodID countDown = (*env)->GetMethodID(env, (*env)->GetObjectClass(env, started), "countDown", "()V");
    (*env)->CallVoidMethod(env, started, countDown);
    for (;;) pause();
}
