#define _GNU_SOURCE
#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Has a thread fault in nothing but the JVM's code, and faults too while the JVM's OnError command waits for that. */
JNIEXPORT void JNICALL Java_Blame_faultBesideTheJVM(JNIEnv *env, jclass class) {
    pthread_t victim;
    FILE *note = fopen("second.tid", "w");
    fprintf(note, "%ld\n", syscall(SYS_gettid));
    fclose(note);
    pthread_create(&victim, NULL, dlsym(RTLD_DEFAULT, "JNI_GetDefaultJavaVMInitArgs"), NULL);
    while (access("reporting", F_OK) != 0) sched_yield(); /* its first sleep is then the one in the JVM's handler */
    *(volatile int *) NULL = 1; // @beside
}
