#include <jni.h>

void store(void *object) __attribute__((noreturn));

static inline __attribute__((always_inline)) void book(void *object) {
    store(object); // @book
}

// Its last instruction is the call, so that the return address lies in the next function.
JNIEXPORT void JNICALL Java_Logged_post(JNIEnv *env, jclass class, jstring secret) {
#ifdef OTHER_BUILD
    (*env)->ExceptionClear(env);
#endif
    book(*(void **)secret); // @post
}

void next_function(void) {
}
