// A library that leaves a callback with another, and never takes it back.
#include <dlfcn.h>
#include <jni.h>

static int version(void) { return 3; }

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
	int (**remembered)(void) = dlsym(dlopen("./libaddresses.so", RTLD_LAZY), "remembered");
	*remembered = version;
	return JNI_VERSION_1_6;
}
