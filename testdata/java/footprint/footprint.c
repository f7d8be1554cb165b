#include <jni.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void *volatile escaped;

static void leak_malloc(int count, int size) {
    for (int i = 0; i < count; i++)
        escaped = memset(malloc(size), 1, size);
}

/* Frees large chunks, each of which a small one keeps from joining the next. */
static void fragment(int count, int size) {
    void **large = calloc(count, sizeof *large);
    for (int i = 0; i < count; i++) {
        escaped = large[i] = memset(malloc(size), 1, size);
        escaped = malloc(2000);
    }
    for (int i = 0; i < count; i++)
        free(large[i]);
    free(large);
}

static void leak_mappings(int count, int size) {
    for (int i = 0; i < count; i++)
        memset(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, size);
}

JNIEXPORT void JNICALL Java_Footprint_leakMalloc(JNIEnv *env, jclass class, jint count, jint size) { leak_malloc(count, size); }

JNIEXPORT void JNICALL Java_Footprint_fragment(JNIEnv *env, jclass class, jint count, jint size) { fragment(count, size); }

JNIEXPORT void JNICALL Java_Footprint_leakMappings(JNIEnv *env, jclass class, jint count, jint size) { leak_mappings(count, size); }
