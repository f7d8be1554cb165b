// A plain C library, which knows nothing of Java.
#include <string.h>

typedef int (*listener)(int);

static listener subscriber;
static volatile int notified;

int read_meter(int *meter) {
	return *meter; // @read
}

// With optimisation this ends in a jump, and leaves no frame.
__attribute__((optimize("O2"))) size_t label_length(const char *label) {
	return strlen(label);
}

void subscribe(listener next) {
	subscriber = next;
}

void notify_subscriber(void) {
	notified += subscriber(7); // @notify
}

const char *meter_model(void) {
	return "MX-200";
}

void *mono_get_root_domain(void);
void *mono_jit_info_table_find(void *domain, void *code);

int has_method(void *code) {
	return mono_jit_info_table_find(mono_get_root_domain(), code) != NULL;
}
