#define _GNU_SOURCE
#include <dirent.h>
#include <jni.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

JNIEXPORT void JNICALL Java_Corruption_fill(JNIEnv *env, jclass class, jbyteArray array, jint count, jbyte value) {
    void *elements = (*env)->GetPrimitiveArrayCritical(env, array, NULL);
    memset(elements, value, count);
    (*env)->ReleasePrimitiveArrayCritical(env, array, elements, 0);
}

JNIEXPORT void JNICALL Java_Corruption_keep(JNIEnv *env, jclass class, jobject object) {
    (*env)->NewGlobalRef(env, object);
}

/* What a local reference held when its call returned. The collector does not update this copy. */
static void *remembered;

JNIEXPORT void JNICALL Java_Corruption_remember(JNIEnv *env, jclass class, jobject object) {
    remembered = *(void **) object;
}

JNIEXPORT void JNICALL Java_Corruption_storeRemembered(JNIEnv *env, jclass class, jobject holder) {
    jfieldID note = (*env)->GetFieldID(env, (*env)->GetObjectClass(env, holder), "note", "Ljava/lang/Object;");
    (*env)->SetObjectField(env, holder, note, (jobject) &remembered);
}

JNIEXPORT void JNICALL Java_Corruption_writeThroughNull(JNIEnv *env, jclass class) {
    *(volatile int *) NULL = 1;
}

JNIEXPORT void JNICALL Java_Corruption_signalThread(JNIEnv *env, jclass class, jstring name) {
    const char *wanted = (*env)->GetStringUTFChars(env, name, NULL);
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; (task = readdir(tasks));) {
        char path[300], found[32] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        FILE *comm = fopen(path, "r");
        if (!comm) continue;
        if (fgets(found, sizeof found, comm) && !strncmp(found, wanted, strlen(wanted))) {
            syscall(SYS_tgkill, getpid(), atoi(task->d_name), SIGSEGV);
            for (;;) pause();
        }
        fclose(comm);
    }
}
