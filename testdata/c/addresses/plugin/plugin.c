// A library that its host unloads or overwrites too early.
#include <pthread.h>
#include <unistd.h>

const char plugin_name[] = "plugin";

int plugin_version(void) { return 3; }

int plugin_pid(void) { return getpid() + 1; }

int plugin_run(void (*callback)(void)) {
	callback();
	return plugin_version();
}

static void detach(void *state) { *(int *)state = 0; }

void plugin_attach(void) {
	static pthread_key_t key;
	static int state;
	pthread_key_create(&key, detach);
	pthread_setspecific(key, &state);
}
