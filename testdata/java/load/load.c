#include <jni.h>
#include <jvmti.h>
#include <stdio.h>
#include <unistd.h>

/* JDK 8 calls this in the middle of the collection that frees the object. */
static void JNICALL freed(jvmtiEnv *jvmti, jlong tag) {
    puts("STUCK");
    fflush(stdout);
    for (;;) {
        pause();
    }
}

JNIEXPORT void JNICALL Java_Load_stickCollector(JNIEnv *jni, jclass class, jobject garbage) {
    JavaVM *vm;
    jvmtiEnv *jvmti;
    jvmtiCapabilities wanted = {.can_tag_objects = 1, .can_generate_object_free_events = 1};
    jvmtiEventCallbacks callbacks = {.ObjectFree = freed};
    (*jni)->GetJavaVM(jni, &vm);
    (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2);
    (*jvmti)->AddCapabilities(jvmti, &wanted);
    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_OBJECT_FREE, NULL);
    (*jvmti)->SetTag(jvmti, garbage, 1);
}
