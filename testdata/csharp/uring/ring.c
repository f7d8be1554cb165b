#include <linux/io_uring.h>
#include <sys/syscall.h>
#include <unistd.h>

// Has the kernel start a worker, which inherits the caller's thread pointer.
int start_ring(void) {
    struct io_uring_params params = {.flags = IORING_SETUP_SQPOLL};
    return syscall(SYS_io_uring_setup, 8, &params);
}
