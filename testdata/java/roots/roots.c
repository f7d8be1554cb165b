#include <jvmti.h>
#include <stdlib.h>

static jvmtiEnv *jvmti;
static jobject receiver;

static void must(int error) {
    if (error != 0) exit(error);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiCapabilities wanted = {.can_suspend = 1, .can_access_local_variables = 1, .can_force_early_return = 1};
    must((*vm)->GetEnv(vm, (void **) &jvmti, JVMTI_VERSION_1_2));
    return (*jvmti)->AddCapabilities(jvmti, &wanted);
}

/* Calls a new object through a global reference, which forget deletes. */
JNIEXPORT void JNICALL Java_Roots_callNew(JNIEnv *env, jclass roots, jclass type) {
    jobject local = (*env)->AllocObject(env, type);
    receiver = (*env)->NewGlobalRef(env, local);
    (*env)->DeleteLocalRef(env, local);
    (*env)->CallVoidMethod(env, receiver, (*env)->GetMethodID(env, type, "run", "(Z)V"), JNI_TRUE);
}

JNIEXPORT void JNICALL Java_Roots_holdNewAndCall(JNIEnv *env, jclass roots, jclass type, jlong function) {
    (*env)->AllocObject(env, type);
    ((void (*)(void)) function)();
}

JNIEXPORT void JNICALL Java_Roots_enterNew(JNIEnv *env, jclass roots, jclass type) {
    must((*env)->MonitorEnter(env, (*env)->AllocObject(env, type)));
}

/* Sets the variable of holdVariable to a new object. */
JNIEXPORT void JNICALL Java_Roots_setVariable(JNIEnv *env, jclass roots, jthread thread, jclass type) {
    jmethodID wanted = (*env)->GetStaticMethodID(env, roots, "holdVariable", "(Z)V"), method = NULL;
    jlocation location;
    int depth = -1;
    must((*jvmti)->SuspendThread(jvmti, thread));
    while (method != wanted) must((*jvmti)->GetFrameLocation(jvmti, thread, ++depth, &method, &location));
    must((*jvmti)->SetLocalObject(jvmti, thread, depth, 1, (*env)->AllocObject(env, type)));
    must((*jvmti)->ResumeThread(jvmti, thread));
}

/* Leaves a thread suspended, just before it returns a new object. */
JNIEXPORT void JNICALL Java_Roots_forceReturn(JNIEnv *env, jclass roots, jthread thread, jclass type) {
    must((*jvmti)->SuspendThread(jvmti, thread));
    must((*jvmti)->ForceEarlyReturnObject(jvmti, thread, (*env)->AllocObject(env, type)));
}

/* Compiled code does not notice that a final field changes. */
JNIEXPORT void JNICALL Java_Roots_forget(JNIEnv *env, jclass roots) {
    const char *fields[] = {"CONSTANT", "FROZEN_CONSTANT", "IDLE_CONSTANT"};
    for (int i = 0; i < 3; i++) {
        (*env)->SetStaticObjectField(env, roots, (*env)->GetStaticFieldID(env, roots, fields[i], "Ljava/lang/Object;"), NULL);
    }
    (*env)->DeleteGlobalRef(env, receiver);
}
