// The first process of the SPARC guest, which has no shell. Each line of /runs is "NAME COMMAND...", which it runs
// in /app with an empty environment, leaving /out/NAME.core and /out/NAME.log. A JVM that prints READY is asked for
// its thread dump and histogram, and is then aborted.
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// Seconds of the guest's clock, after which a program that hangs is ended without a core.
#define PATIENCE 600

static bool contains(const char *path, const char *wanted) {
    char line[4096];
    bool found = false;
    FILE *file = fopen(path, "r");
    while (file && !found && fgets(line, sizeof line, file))
        found = strstr(line, wanted);
    if (file)
        fclose(file);
    return found;
}

// Returns false if the process ends before its log has the text.
static bool await(pid_t pid, const char *log, const char *text) {
    while (!contains(log, text)) {
        if (waitpid(pid, NULL, WNOHANG) != 0)
            return false;
        usleep(200000);
    }
    return true;
}

static bool asleep(pid_t pid) {
    char pattern[64];
    glob_t threads;
    bool all = true;
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/status", pid);
    glob(pattern, 0, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++)
        all = all && contains(threads.gl_pathv[i], "(sleeping)");
    globfree(&threads);
    return all;
}

static void signal_when_asleep(pid_t pid, int number) {
    while (!asleep(pid))
        usleep(30000);
    kill(pid, number);
}

static void run(const char *name, char **command) {
    char log[128], core[128];
    snprintf(log, sizeof log, "/out/%s.log", name);
    snprintf(core, sizeof core, "/out/%s.core", name);
    pid_t pid = fork();
    if (pid == 0) {
        dup2(creat(log, 0644), STDOUT_FILENO);
        dup2(STDOUT_FILENO, STDERR_FILENO);
        alarm(PATIENCE);
        _exit(execve(command[0], command, (char *[]){NULL}));
    }
    if (await(pid, log, "READY")) {
        signal_when_asleep(pid, SIGQUIT);
        if (await(pid, log, "Total  ")) { // the histogram comes last
            signal_when_asleep(pid, SIGABRT);
            waitpid(pid, NULL, 0);
        }
    }
    printf("%s: %s\n", name, rename("core", core) == 0 ? "done" : "no core");
}

int main(void) {
    char line[1024];
    FILE *runs = fopen("/runs", "re");
    mount("proc", "/proc", "proc", 0, NULL);
    mount("sysfs", "/sys", "sysfs", 0, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 17, 1 << 17});
    if (chdir("/app") != 0)
        return 1;
    while (fgets(line, sizeof line, runs)) {
        char *words[64] = {strtok(line, " \n")};
        for (int i = 1; i < 63 && words[i - 1]; i++)
            words[i] = strtok(NULL, " \n");
        run(words[0], words + 1);
    }
    sync();
    mount(NULL, "/", NULL, MS_REMOUNT | MS_RDONLY, NULL);
    return reboot(RB_POWER_OFF);
}
