// A plain C library, which knows nothing of Java.
#include <string.h>
#include <sys/mman.h>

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

// This leaves a block as libffi's allocator does when it frees one between two that are in use: its size, and two links.
// Only the links' first bytes are chosen, so that they fault in the same way in every run. Without the size it is any generated code.
void run_block(int freed) {
	char *page = mmap(0, 1 << 17, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t *block = (size_t *)(page + 16);
	block[-1] = freed ? 64 | 1 : 0;
	block[0] = block[1] = (((size_t)page + 0xffff) & ~0xffffUL) + 0x60; // no instruction begins with 0x60
	notified += ((listener)block)(7); // @block
}
