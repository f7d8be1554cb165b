#include <jni.h>
#include <signal.h>

JNIEXPORT void JNICALL Java_GiveUp_raiseIllegal(JNIEnv *env, jclass class) {
    raise(SIGILL);
}
