#include <jni.h>
#include <stdio.h>

JNIEXPORT void JNICALL Java_Misuse_giveUp(JNIEnv *env, jclass class, jint table) {
    char message[64];
    snprintf(message, sizeof message, "codec table %d corrupt", table);
    (*env)->FatalError(env, message); // @fatal
}

JNIEXPORT void JNICALL Java_Misuse_passNull(JNIEnv *env, jclass class) {
    (*env)->GetMethodID(env, NULL, "run", "()V"); // @null
}
