// An agent that makes a JVM describe itself as another release would. It changes only the exported table
// of fields, which the JVM itself never reads. Its options, between commas:
//
//   release=N       it is JDK N
//   hide=T::_field  it does not export that field
//   drop=Flag       it has no such flag
//   wide-length     a Symbol's length is the upper half of a wider field, as in JDK 12 to 14
//   manager-apart   G1's heap points to its manager of regions, as in JDK 12 to 15
#include <dlfcn.h>
#include <jvmti.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED(type, name) (*(type *)dlsym(RTLD_DEFAULT, "gHotSpotVM" name))
#define COLUMN(type, entry, name) (*(type *)((entry) + EXPORTED(uint64_t, "StructEntry" name "Offset")))

static char *options;

static char *field(const char *wanted) {
    for (char *entry = EXPORTED(char *, "Structs"); COLUMN(char *, entry, "TypeName"); entry += EXPORTED(uint64_t, "StructEntryArrayStride")) {
        char name[256];
        snprintf(name, sizeof name, "%s::%s", COLUMN(char *, entry, "TypeName"), COLUMN(char *, entry, "FieldName"));
        if (strcmp(name, wanted) == 0)
            return entry;
    }
    fprintf(stderr, "no field %s\n", wanted);
    exit(1);
}

#define ADDRESS(name) COLUMN(void *, field(name), "Address")
#define OFFSET(name) COLUMN(int64_t, field(name), "Offset")

static void set_release(int number) {
    static int major;
    static char build[32], *pointer = build;
    major = number;
    snprintf(build, sizeof build, "%d+1", number);
    ADDRESS("Abstract_VM_Version::_vm_major_version") = &major;
    ADDRESS("Abstract_VM_Version::_s_vm_release") = &pointer;
}

static void drop_flag(const char *name) {
    const size_t size = 24; // of a JVMFlag, from JDK 16
    static char *copy;
    size_t count = *(size_t *)ADDRESS("JVMFlag::numFlags");
    copy = memcpy(malloc(count * size), *(char **)ADDRESS("JVMFlag::flags"), count * size);
    ADDRESS("JVMFlag::flags") = &copy;
    for (size_t i = 0; i < count; i++) {
        char **own = (char **)(copy + i * size + OFFSET("JVMFlag::_name"));
        if (*own && strcmp(*own, name) == 0) {
            *own = "Dropped";
            return;
        }
    }
    fprintf(stderr, "no flag %s\n", name);
    exit(1);
}

static void widen_length(void) {
    char *entry = field("Symbol::_length");
    COLUMN(char *, entry, "FieldName") = "_length_and_refcount";
    COLUMN(char *, entry, "TypeString") = "unsigned int";
    COLUMN(int64_t, entry, "Offset") -= 2;
}

static void set_manager_apart(void) {
    static char *manager;
    char *heap = *(char **)ADDRESS("Universe::_collectedHeap"), *entry = field("G1CollectedHeap::_hrm");
    manager = heap + COLUMN(int64_t, entry, "Offset");
    COLUMN(char *, entry, "TypeString") = "HeapRegionManager*";
    COLUMN(int64_t, entry, "Offset") = (char *)&manager - heap;
}

static void JNICALL disguise(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    for (char *option; (option = strsep(&options, ","));) {
        const char *name = strsep(&option, "="), *value = option;
        if (strcmp(name, "release") == 0)
            set_release(atoi(value));
        else if (strcmp(name, "hide") == 0)
            COLUMN(char *, field(value), "FieldName") = "_hidden";
        else if (strcmp(name, "drop") == 0)
            drop_flag(value);
        else if (strcmp(name, "wide-length") == 0)
            widen_length();
        else if (strcmp(name, "manager-apart") == 0)
            set_manager_apart();
        else
            exit(1);
    }
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *given, void *reserved) {
    jvmtiEnv *jvmti;
    jvmtiEventCallbacks callbacks = {.VMInit = disguise};
    options = strdup(given);
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
}
