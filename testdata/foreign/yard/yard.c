#include <jvmti.h>
#include <stdlib.h>
#include <unistd.h>

static int *volatile nowhere = (int *)0x10;
static volatile int work, staying;

static void stay(void) {
    __sync_fetch_and_add(&staying, 1);
    for (;;)
        pause();
}

JNIEXPORT void JNICALL Java_Yard_stay(JNIEnv *env, jclass yard) { stay(); }

JNIEXPORT void JNICALL Java_Yard_stayLocked(JNIEnv *env, jclass yard) { stay(); }

JNIEXPORT jint JNICALL Java_Yard_staying(JNIEnv *env, jclass yard) { return staying; }

// Unlike after a println, the thread's Java stack is final by the time the word is out.
JNIEXPORT void JNICALL Java_Yard_ready(JNIEnv *env, jclass yard) {
    work += write(STDOUT_FILENO, "READY\n", 6);
    stay();
}

JNIEXPORT void JNICALL Java_Yard_poke(JNIEnv *env, jclass yard, jint depth) {
    if (depth != 42)
        stay();
    *nowhere = 1; // @fault
}

JNIEXPORT void JNICALL Java_Yard_enter(JNIEnv *env, jclass yard, jint depth) {
    (*env)->CallStaticVoidMethod(env, yard, (*env)->GetStaticMethodID(env, yard, "callback", "(I)V"), depth); // @enter
    work++;
}

__attribute__((noipa)) static void recurse(void) {
    if (work >= 0)
        recurse();
    work++;
}

JNIEXPORT void JNICALL Java_Yard_overflow(JNIEnv *env, jclass yard) {
    recurse();
    work++;
}

static void JNICALL on_collection(jvmtiEnv *jvmti) { abort(); }

// The VM reports a collection while all Java threads are stopped.
JNIEXPORT void JNICALL Java_Yard_abortAtCollection(JNIEnv *env, jclass yard) {
    JavaVM *vm;
    jvmtiEnv *jvmti;
    (*env)->GetJavaVM(env, &vm);
    (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0);
    (*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){.can_generate_garbage_collection_events = 1});
    (*jvmti)->SetEventCallbacks(jvmti, &(jvmtiEventCallbacks){.GarbageCollectionStart = on_collection}, sizeof(jvmtiEventCallbacks));
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_GARBAGE_COLLECTION_START, NULL);
}
