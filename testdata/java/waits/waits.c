#include <jni.h>
#include <stdlib.h>
#include <unistd.h>

static void flush_cache(void) {
    if (write(1, "READY\n", 6))
        for (;;)
            pause();
}

JNIEXPORT void JNICALL Java_Waits_exitSlowly(JNIEnv *env, jclass class) { atexit(flush_cache); }
