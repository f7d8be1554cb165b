#include <jni.h>

static int *volatile nowhere = (int *)0x10;
static volatile int entered;

JNIEXPORT void JNICALL Java_Depot_poke(JNIEnv *env, jclass depot, jboolean fatal) {
    if (fatal)
        *nowhere = 1; // @fault
}

JNIEXPORT void JNICALL Java_Depot_enter(JNIEnv *env, jclass depot, jint depth) {
    if (depth != 0)
        (*env)->CallStaticVoidMethod(env, depot, (*env)->GetStaticMethodID(env, depot, "callback", "(I)V"), depth); // @enter
    entered++;
}
