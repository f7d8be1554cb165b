#include <jni.h>
#include <unistd.h>

JNIEXPORT void JNICALL Java_Carriers_readPipe(JNIEnv *env, jclass type) {
    int ends[2];
    char byte;
    if (pipe(ends) == 0 && read(ends[0], &byte, 1) < 0) {
        _exit(1);
    }
}

JNIEXPORT void JNICALL Java_Carriers_callBack(JNIEnv *env, jclass type, jobject callback) {
    (*env)->CallVoidMethod(env, callback, (*env)->GetMethodID(env, (*env)->GetObjectClass(env, callback), "run", "()V"));
}
