#include <dlfcn.h>
#include <jni.h>
#include <sys/mman.h>

int (*remembered)(void);

JNIEXPORT jint JNICALL Java_Addresses_sum(JNIEnv *env, jclass class, jobject buffer, jint from) {
	volatile char *bytes = (*env)->GetDirectBufferAddress(env, buffer);
	return bytes[from] + bytes[from + 1];
}

JNIEXPORT jint JNICALL Java_Addresses_peek(JNIEnv *env, jclass class, jlong address) { return *(volatile char *)address; }

JNIEXPORT jlong JNICALL Java_Addresses_address(JNIEnv *env, jclass class, jobject buffer) {
	return (jlong)(*env)->GetDirectBufferAddress(env, buffer);
}

JNIEXPORT jint JNICALL Java_Addresses_callRemembered(JNIEnv *env, jclass class) { return remembered() + 1; }

JNIEXPORT jboolean JNICALL Java_Addresses_isLoaded(JNIEnv *env, jclass class, jstring library) {
	const char *path = (*env)->GetStringUTFChars(env, library, 0);
	void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
	(*env)->ReleaseStringUTFChars(env, library, path);
	return handle && dlclose(handle) == 0;
}

JNIEXPORT void JNICALL Java_Addresses_trap(JNIEnv *env, jclass class) { __builtin_trap(); }

// This forbids access to all the pages of a live buffer.
JNIEXPORT void JNICALL Java_Addresses_protect(JNIEnv *env, jclass class, jobject buffer) {
	jlong start = (jlong)(*env)->GetDirectBufferAddress(env, buffer) & -4096;
	mprotect((void *)start, (*env)->GetDirectBufferCapacity(env, buffer), PROT_NONE);
}

// This returns a buffer of which only the first page is still mapped.
JNIEXPORT jobject JNICALL Java_Addresses_wrap(JNIEnv *env, jclass class, jint size) {
	char *memory = mmap((void *)(1L << 45), size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	munmap(memory + 4096, size - 4096);
	return (*env)->NewDirectByteBuffer(env, memory, size);
}

// This overwrites its own return address, and the word after it.
JNIEXPORT void JNICALL Java_Addresses_smash(JNIEnv *env, jclass class) {
	volatile long *frame = __builtin_frame_address(0);
	frame[1] = frame[2] = 0100644;
}
