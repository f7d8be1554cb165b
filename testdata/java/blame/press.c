#include <jni.h>

/* The library is stripped, which leaves this function with no name. */
static __attribute__((noinline)) int first_word(volatile int *block) {
    return *block;
}

JNIEXPORT __attribute__((noinline)) int press_block(int *block) {
    return first_word(block) + 1;
}

JNIEXPORT jint JNICALL Java_org_press_Packer_packBlock(JNIEnv *env, jclass class, jlong block) {
    return press_block((int *) block) + 1;
}
