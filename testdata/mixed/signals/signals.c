// The library of Signals.java and Signals.cs, and a program that takes the same arguments.
#include "handlers.h"

void install(const char *handler) { install_handler(handler); }
void act(const char *action) { act_natively(action); }

int main(int argc, char **argv) {
    install(argv[1]);
    act(argv[2]);
    if (IS(argv[2], "timer")) act("tick");
    return 0;
}

#if __has_include(<jni.h>)
#include <dlfcn.h>
#include <jni.h>

// Preloaded, with -XX:+AllowUserSignalHandlers, the library keeps the JVM from ever having its handler.
__attribute__((constructor)) static void install_early(void) {
    const char *handler = getenv("EARLY_HANDLER");
    if (handler != NULL) install_handler(handler);
}

JNIEXPORT void JNICALL Java_Signals_install(JNIEnv *env, jclass class, jstring handler) {
    install_handler((*env)->GetStringUTFChars(env, handler, NULL));
}

// safe_read calls the JVM's SafeFetch32, given the offset of that function or of the variable that points to its stub.
static void safe_read(long offset) {
    Dl_info libjvm;
    dladdr(previous[SIGSEGV].sa_sigaction, &libjvm);
    void *entry = (char *)libjvm.dli_fbase + labs(offset);
    int (*safe_fetch)(int *, int) = offset < 0 ? *(void **)entry : entry;
    sink = safe_fetch(nowhere, 0);
}

JNIEXPORT void JNICALL Java_Signals_act(JNIEnv *env, jclass class, jstring name, jlong argument) {
    const char *action = (*env)->GetStringUTFChars(env, name, NULL);
    if (IS(action, "safe-read")) safe_read(argument);
    if (IS(action, "install-and-stop-the-world")) {
        void (*collect)(void) = dlsym(RTLD_DEFAULT, "JVM_GC");
        install_handler("default");
        collect();
    }
    if (IS(action, "second-fault")) { // once the JVM has begun to report the first
        FILE *note = fopen("second.tid", "w");
        fprintf(note, "%ld\n", syscall(SYS_gettid));
        fclose(note);
        while (access("reporting", F_OK) != 0) sched_yield();
        read_journal();
    }
    if (IS(action, "stray-signal")) {
        pid_t jvm = getpid();
        if (vfork() == 0) _exit(syscall(SYS_tgkill, jvm, jvm, SIGUSR2));
        for (;;) pause();
    }
    act_natively(action);
}
#endif
