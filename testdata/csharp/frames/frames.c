#include <mono/metadata/appdomain.h>

static _Atomic int arrived;

void arrive(void) {
    arrived++;
}

int arrivals(void) {
    return arrived;
}

int has_method(void *code) {
    return mono_jit_info_table_find(mono_get_root_domain(), code) != NULL;
}

void relay(void (*callback)(void)) {
    callback(); // @callback
}
