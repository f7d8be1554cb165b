// The first process of the SPARC guest, which has no disk. It runs each "PROGRAM MODE" of /runs,
// and prints the core on the console as xxd would, leaving out the lines that are all zeros.
#include <stdio.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

static void print_core(void) {
    static const unsigned char zeros[64];
    unsigned char line[64];
    FILE *core = fopen("core", "r");
    fseek(core, 0, SEEK_END);
    long size = ftell(core);
    rewind(core);
    for (long at = 0, n; (n = fread(line, 1, sizeof line, core)) > 0; at += n) {
        if (at + n < size && memcmp(line, zeros, n) == 0)
            continue;
        printf("%08lx: ", at);
        for (int i = 0; i < n; i++)
            printf("%02x", line[i]);
        putchar('\n');
    }
    fclose(core);
    unlink("core");
}

int main(void) {
    char program[32], mode[32];
    FILE *runs = fopen("/runs", "r");
    setrlimit(RLIMIT_CORE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 17, 1 << 17});
    if (chdir("/app") != 0)
        return 1;
    while (fscanf(runs, "%31s %31s", program, mode) == 2) {
        if (fork() == 0)
            _exit(execve(program, (char *[]){program, mode, NULL}, (char *[]){NULL}));
        wait(NULL);
        printf("core %s-%s\n", program, mode);
        print_core();
        fflush(stdout);
    }
    tcdrain(STDOUT_FILENO);
    return reboot(RB_POWER_OFF);
}
