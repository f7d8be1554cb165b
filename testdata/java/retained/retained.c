#include <jni.h>
#include <unistd.h>

static jobject make(JNIEnv *env, jclass type) {
    return (*env)->NewObject(env, type, (*env)->GetMethodID(env, type, "<init>", "()V"));
}

JNIEXPORT void JNICALL Java_Retained_hold(JNIEnv *env, jclass self, jclass global, jclass local, jobject started) {
    jobject made = make(env, global);
    (*env)->NewGlobalRef(env, made);
    (*env)->DeleteLocalRef(env, made);
    make(env, local);
    (*env)->CallVoidMethod(env, started, (*env)->GetMethodID(env, (*env)->GetObjectClass(env, started), "countDown", "()V"));
    for (;;) pause();
}

/* Calls the method so that only this frame and its own refer to the class. Reflection would leave more. */
JNIEXPORT void JNICALL Java_Retained_runTask(JNIEnv *env, jclass self, jobjectArray task, jobject started) {
    jclass type = (*env)->GetObjectArrayElement(env, task, 0);
    jmethodID run = (*env)->GetStaticMethodID(env, type, "run", "(Ljava/util/concurrent/CountDownLatch;)V");
    (*env)->SetObjectArrayElement(env, task, 0, NULL);
    (*env)->CallStaticVoidMethod(env, type, run, started);
}
