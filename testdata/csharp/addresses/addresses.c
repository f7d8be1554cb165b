#include <fcntl.h>
#include <sys/mman.h>

void *map_file(const char *path) { return mmap(0, 1 << 16, PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0); }

int peek(volatile char *address) { return *address; }

void trap(void) { __builtin_trap(); }

// This overwrites its own return address, and the word after it.
void smash(void) {
	volatile long *frame = __builtin_frame_address(0);
	frame[1] = frame[2] = 0100644;
}
