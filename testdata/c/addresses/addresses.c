// Each mode faults at another kind of address, or on another kind of instruction.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE = 4096, SIZE = 16 * PAGE, RW = PROT_READ | PROT_WRITE };

__attribute__((noipa)) static char load(const volatile char *p) { return *p; }
__attribute__((noipa)) static void store(volatile char *p) { *p = 1; }
__attribute__((noipa)) static int invoke(int (*f)(void)) { return f() + 1; }

static char *map(int fd, int protection) {
	if (ftruncate(fd, 2 * SIZE) != 0) exit(2);
	return mmap(0, SIZE, protection, MAP_SHARED, fd, SIZE);
}

static int create(void) { return open("table.dat", O_RDWR | O_CREAT, 0600); }

static char *shrunk(int fd) {
	char *p = map(fd, RW);
	if (ftruncate(fd, PAGE) != 0) exit(2);
	return p + 2 * PAGE + 8;
}

// reserve returns pages that have much unmapped memory on either side.
static char *reserve(void) {
	const size_t margin = 64 << 20;
	char *p = mmap(0, 2 * margin + SIZE, RW, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	munmap(p, margin);
	munmap(p + margin + SIZE, margin);
	return p + margin;
}

static void overrun(char *p) {
	for (size_t i = 0;; i++) store(p + i);
}

// after_file returns the start of a mapping that is gone, and whose neighbour is a file.
__attribute__((noipa)) static char *after_file(void) {
	int fd = create();
	map(fd, RW);
	char *gone = (char *)mmap(reserve(), SIZE / 2, RW, MAP_SHARED | MAP_FIXED, fd, 0) + SIZE / 2;
	munmap(gone, SIZE / 2);
	return gone;
}

// smash fills its own frame, and a little more, with a small number.
__attribute__((noipa)) static void smash(void) {
	volatile uintptr_t *frame = __builtin_frame_address(0);
	frame[1] = frame[2] = 0100644;
}

// generate returns a copy of some code in anonymous memory.
static void *generate(const char *code, size_t size) {
	char *p = memcpy(reserve(), code, size);
	mprotect(p, PAGE, RW | PROT_EXEC);
	return p;
}

static sem_t ready, unloaded;
static void *plugin;

static void *symbol(const char *name) {
	if (!plugin && !(plugin = dlopen("./libplugin.so", RTLD_LAZY))) exit(2);
	return dlsym(plugin, name);
}

static void *use_plugin(void *function) {
	((void (*)(void))function)();
	sem_post(&ready);
	sem_wait(&unloaded);
	return 0;
}

// The plugin calls this, and so is unloaded while one of its calls is on the stack.
__attribute__((noipa)) static void unload(void) { dlclose(plugin); }

// overwrite_plugin does what cp does.
static void overwrite_plugin(const char *source) {
	static char contents[1 << 20];
	ssize_t size = read(open(source, O_RDONLY), contents, sizeof contents);
	if (write(open("libplugin.so", O_WRONLY | O_TRUNC), contents, size) < 0) exit(2);
}

static void *rest(void *unused) {
	sem_post(&ready);
	pause();
	return unused;
}

static char *guard_of_other_thread(void) {
	pthread_t thread;
	pthread_attr_t attributes;
	void *stack;
	size_t size;
	pthread_create(&thread, 0, rest, 0);
	sem_wait(&ready);
	pthread_getattr_np(thread, &attributes);
	pthread_attr_getstack(&attributes, &stack, &size);
	return (char *)stack - 64;
}

__attribute__((noipa)) static void trap(void) { __builtin_trap(); }

#ifdef __x86_64__
// This is vexp2ps, which only Xeon Phi had.
__attribute__((noipa)) static void exponent(void) { __asm__ volatile(".byte 0x62, 0xf2, 0x7d, 0x48, 0xc8, 0xd1"); }
__attribute__((noipa)) static void load_vector(const char *p) { __asm__ volatile("movaps (%0), %%xmm0" : : "r"(p) : "xmm0"); }
#endif

static const char constant[] = "constant";

int main(int argc, char **argv) {
	const char *mode = argv[argc - 1];
#define MODE(name) if (strcmp(mode, name) == 0)
	MODE("truncated") load(shrunk(create()));
	MODE("truncated-write") store(shrunk(create()));
	MODE("deleted") {
		int fd = create();
		unlink("table.dat");
		load(shrunk(fd));
	}
	MODE("memfd") store(shrunk(memfd_create("ring", 0)));
	MODE("read-only-file") store(map(create(), PROT_READ) + 24);
	MODE("past-file") {
		int fd = create();
		map(fd, RW);
		overrun(mmap(reserve(), SIZE, RW, MAP_SHARED | MAP_FIXED, fd, 0));
	}
	MODE("after-file") load(after_file());
	MODE("return") smash();
	MODE("small-call") invoke((int (*)(void))0100644);
	MODE("past-end") overrun(reserve());
	MODE("into-library") {
		Dl_info info;
		dladdr(symbol("plugin_pid"), &info);
		overrun(mmap((char *)info.dli_fbase - PAGE, PAGE, RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	}
	MODE("guard") {
		char *p = reserve();
		mprotect(p + SIZE - PAGE, PAGE, PROT_NONE);
		overrun(p);
	}
	MODE("other-stack") store(guard_of_other_thread());
	MODE("constant") store((char *)constant);
	MODE("code") store((char *)load);
	MODE("data-jump") invoke((int (*)(void))reserve());
	MODE("text") load(*(char **)"customer");
	MODE("poison") load((char *)0xdededededededede + 16);
	MODE("noncanonical") load((char *)0x8123000000000010);
	MODE("wild") load(reserve() + (32 << 20) + 40);
	MODE("freed-block") {
		char *p = reserve();
		munmap(p + SIZE / 2, SIZE / 2);
		load(p + SIZE / 2 + 16);
	}
	MODE("unmapped-code") {
		char *p = reserve();
		munmap(p, SIZE);
		invoke((int (*)(void))p);
	}
	MODE("wild-jump") invoke((int (*)(void))0x123456789000);
	MODE("unloaded") {
		int (*version)(void) = symbol("plugin_version");
		dlclose(plugin);
		invoke(version);
	}
	MODE("unloaded-earlier") {
		symbol("plugin_version");
		dlclose(plugin);
		char *block = malloc(40 << 20);
		free(block);
		invoke((int (*)(void))block);
	}
	MODE("unloaded-reused") {
		int (*version)(void) = symbol("plugin_version");
		dlclose(plugin);
		mmap((void *)((uintptr_t)version & -PAGE), PAGE, RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
		invoke(version);
	}
	MODE("unloaded-data") {
		const char *name = symbol("plugin_name");
		dlclose(plugin);
		load(name);
	}
	MODE("unloaded-return") ((int (*)(void (*)(void)))symbol("plugin_run"))(unload);
	MODE("unloaded-destructor") {
		pthread_t thread;
		pthread_create(&thread, 0, use_plugin, symbol("plugin_attach"));
		sem_wait(&ready);
		dlclose(plugin);
		sem_post(&unloaded);
		pthread_join(thread, 0);
	}
	MODE("library-truncated") {
		int (*version)(void) = symbol("plugin_version");
		overwrite_plugin("/dev/null");
		invoke(version);
	}
	MODE("library-rewritten") {
		int (*pid)(void) = symbol("plugin_pid");
		invoke(pid);
		overwrite_plugin("libplugin.so");
		invoke(pid);
	}
	MODE("library-upgraded") {
		int (*pid)(void) = symbol("plugin_pid");
		overwrite_plugin("upgrade.so");
		invoke(pid);
	}
	MODE("library-replaced") {
		symbol("plugin_pid");
		rename("libplugin.so", "libplugin.old");
		((int (*)(void (*)(void)))symbol("plugin_run"))(0);
	}
	MODE("trap") trap();
#ifdef __x86_64__
	MODE("extension") exponent();
	MODE("extension-in-data") invoke(generate("\x62\xf2\x7d\x48\xc8\xd1", 6));
	MODE("misaligned") load_vector(reserve() + 8);
#endif
	MODE("not-code") {
		char *p = reserve();
		memset(p, 0xff, PAGE);
		mprotect(p, PAGE, PROT_READ | PROT_EXEC);
		invoke((int (*)(void))p);
	}
	return 1;
}
