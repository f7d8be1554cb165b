#include <jni.h>
#include <unistd.h>

static volatile int scanning;

__attribute__((noinline)) static void await_device(jboolean asleep) {
    for (scanning = 1; scanning;) {
        if (asleep) usleep(200000);
    }
}

JNIEXPORT void JNICALL Java_Pressure_scan(JNIEnv *env, jclass class, jintArray pixels, jboolean asleep) {
    void *pinned = (*env)->GetPrimitiveArrayCritical(env, pixels, NULL);
    await_device(asleep);
    (*env)->ReleasePrimitiveArrayCritical(env, pixels, pinned, 0);
}

JNIEXPORT jboolean JNICALL Java_Pressure_isScanning(JNIEnv *env, jclass class) { return scanning; }

JNIEXPORT void JNICALL Java_Pressure_endScan(JNIEnv *env, jclass class) { scanning = 0; }
