// Embeds the JVM through JNI. It names a command as a launcher does, and is linked to the launcher's library.
#include <jni.h>

int main(void) {
    JavaVMOption options[] = {{"-Xmx64m"}, {"-Djava.class.path=."}, {"-Dsun.java.command=Embedded"}};
    JavaVMInitArgs args = {JNI_VERSION_1_8, sizeof options / sizeof *options, options};
    JavaVM *jvm;
    JNIEnv *env;
    if (JNI_CreateJavaVM(&jvm, (void **)&env, &args) != JNI_OK) {
        return 1;
    }
    jclass class = (*env)->FindClass(env, "Embedded");
    (*env)->CallStaticVoidMethod(env, class, (*env)->GetStaticMethodID(env, class, "main", "([Ljava/lang/String;)V"), NULL);
    return 0;
}
