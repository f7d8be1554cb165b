#include <jvmti.h>

static int *volatile nowhere = (int *)0x10;

static void JNICALL crash(jvmtiEnv *tools) { *nowhere = 1; }

JNIEXPORT void JNICALL Java_Stopped_crashAtNextCollection(JNIEnv *env, jclass class) {
  JavaVM *vm;
  jvmtiEnv *tools;
  jvmtiCapabilities wanted = {.can_generate_garbage_collection_events = 1};
  jvmtiEventCallbacks callbacks = {.GarbageCollectionStart = crash};
  (*env)->GetJavaVM(env, &vm);
  (*vm)->GetEnv(vm, (void **)&tools, JVMTI_VERSION_1_0);
  (*tools)->AddCapabilities(tools, &wanted);
  (*tools)->SetEventCallbacks(tools, &callbacks, sizeof callbacks);
  (*tools)->SetEventNotificationMode(tools, JVMTI_ENABLE, JVMTI_EVENT_GARBAGE_COLLECTION_START, NULL);
}

JNIEXPORT void JNICALL Java_Stopped_hotStatic(JNIEnv *env, jclass class) {
  (*env)->CallStaticVoidMethod(env, class, (*env)->GetStaticMethodID(env, class, "rest", "()V"));
}

JNIEXPORT void JNICALL Java_Stopped_hotLocked(JNIEnv *env, jobject self) {
  Java_Stopped_hotStatic(env, (*env)->GetObjectClass(env, self));
}
