#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

// Looks like Mono from outside, and has none of its structures.
void *mono_get_root_domain(void) {
    return NULL;
}

int main(void) {
    mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open("mscorlib.dll", O_RDWR | O_CREAT, 0600), 0);
    puts("READY");
    fflush(stdout);
    pause();
}
