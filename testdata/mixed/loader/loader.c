// Calls the function "provoke" of a library, for a JVM, for Mono, or as a program.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

void enter(const char *path, const char *way) {
    void *library = dlopen(path, RTLD_LAZY);
    if (library == NULL) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    void (*provoke)(const char *) = dlsym(library, "provoke");
    provoke(way);
}

#if __has_include(<jni.h>)
#include <jni.h>

JNIEXPORT void JNICALL Java_Loader_enter(JNIEnv *env, jclass class, jstring path, jstring way) {
    enter((*env)->GetStringUTFChars(env, path, NULL), (*env)->GetStringUTFChars(env, way, NULL));
}
#endif

int main(int argc, char **argv) { enter(argv[1], argv[2]); }
