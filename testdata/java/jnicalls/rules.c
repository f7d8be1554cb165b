#include <jni.h>
#include <pthread.h>
#include <string.h>

static JavaVM *vm;
static JNIEnv *shared_env;
static jobject kept_local;

JNIEXPORT void JNICALL Java_JniCalls_keep(JNIEnv *env, jclass class, jobject kept) {
	(*env)->GetJavaVM(env, &vm);
	kept_local = (*env)->NewLocalRef(env, kept);
}

static void *borrow_env(void *unused) {
	(*shared_env)->FindClass(shared_env, "JniCalls"); // @borrowed
	return NULL;
}

static void *use_after_detach(void *unused) {
	JNIEnv *env;
	(*vm)->AttachCurrentThread(vm, (void **)&env, NULL);
	const struct JNINativeInterface_ *functions = *env;
	(*vm)->DetachCurrentThread(vm);
	functions->FindClass(env, "JniCalls"); // @detached
	return NULL;
}

static void run_thread(void *(*body)(void *)) {
	pthread_t thread;
	pthread_create(&thread, NULL, body, NULL);
	pthread_join(thread, NULL);
}

JNIEXPORT void JNICALL Java_JniCalls_breakRule(JNIEnv *env, jobject self, jstring name) {
	const char *rule = (*env)->GetStringUTFChars(env, name, NULL);
	jclass class = (*env)->GetObjectClass(env, self);
	if (strcmp(rule, "method") == 0) {
		jmethodID report = (*env)->GetMethodID(env, class, "report", "(I)V");
		(*env)->CallVoidMethod(env, self, report, 1); // @method
	} else if (strcmp(rule, "class") == 0) {
		jclass missing = (*env)->FindClass(env, "shop/Receipt");
		(*env)->GetMethodID(env, missing, "print", "()V"); // @class
	} else if (strcmp(rule, "field") == 0) {
		jfieldID total = (*env)->GetStaticFieldID(env, class, "total", "I");
		(*env)->GetStaticIntField(env, class, total); // @field
	} else if (strcmp(rule, "null") == 0) {
		(*env)->GetObjectClass(env, NULL); // @null
	} else if (strcmp(rule, "own") == 0) {
		(*env)->GetMethodID(env, class, "report", "(I)V");
		*(volatile int *)NULL = 1; // @own
	} else if (strcmp(rule, "deleted") == 0) {
		jobject global = (*env)->NewGlobalRef(env, self);
		(*env)->DeleteGlobalRef(env, global);
		(*env)->GetObjectClass(env, global); // @deleted
	} else if (strcmp(rule, "borrowed") == 0) {
		shared_env = env;
		run_thread(borrow_env);
	} else if (strcmp(rule, "detached") == 0) {
		run_thread(use_after_detach);
	}
}
