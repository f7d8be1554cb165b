#include <jni.h>

JNIEXPORT void JNICALL Java_Hello_poke(JNIEnv *env, jclass class) {
    *(volatile int *)0x10 = 1; // @fault
}
