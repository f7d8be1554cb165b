// Mistakes that the checks of glibc, libstdc++, GLib and glog catch.
#include <cstdlib>
#include <cstring>
#include <glog/logging.h>
#include <vector>

#define APART extern "C" __attribute__((noinline))

// GLib is declared here, so that only its library is needed.
extern "C" void g_log(const char *domain, int level, const char *format, ...);
extern "C" void g_log_structured_standard(const char *domain, int level, const char *file, const char *line, const char *function, const char *format, ...);
extern "C" void g_log_set_default_handler(void (*handler)(const char *, int, const char *, void *), void *data);
extern "C" void g_assertion_message_expr(const char *domain, const char *file, int line, const char *function, const char *condition);

static volatile int shelf = 41;
static char *volatile block;
static const char *volatile label = "a label that is far longer than the room for it";

APART void smashes() {
    char room[16];
    block = room;
    for (int i = 0; i < 25; i++) block[i] = 'x'; // as far as the canary, whose first byte is zero
}
APART void overflows() {
    char room[16];
    strcpy(room, label); // @overflows
    block = room;
}
APART void frees_twice() {
    block = static_cast<char *>(malloc(24));
    free(block);
    free(block);
    shelf = 0;
}
APART void frees_inside() {
    block = static_cast<char *>(calloc(1, 64));
    free(block + (shelf & 1));
    shelf = 0;
}
APART void damages() {
    block = static_cast<char *>(malloc(2040));
    for (int i = 0; i < 2048; i++) block[i] = 'x';
    free(block);
    shelf = 0;
}
APART void indexes() { shelf = std::vector<int>(3)[shelf]; } // @indexes
APART void glib_error() {
    g_log_set_default_handler([](const char *, int, const char *, void *) {}, nullptr);
    g_log("depot", 1 << 2, "shelf %d is %s", shelf, "full");
    shelf = 0;
}
APART void glib_passed_on() {
    g_log("depot", 1 << 4, "an earlier %s", "warning");
    g_log("depot", 1 << 2, "%s", label);
    shelf = 0;
}
APART void glib_structured() {
    g_log_structured_standard("depot", 1 << 2, __FILE__, "1", __func__, "shelf %d is %s", shelf, "full");
    shelf = 0;
}
APART void glib_assertion() {
    g_assertion_message_expr("depot", __FILE__, __LINE__, __func__, "shelf < 3");
    shelf = 0;
}
APART void glog_check() {
    int wanted = shelf;
    CHECK_LT(wanted, 3) << "no such shelf"; // @glog
}

#define WAY(name) if (strcmp(way, #name) == 0) name()

extern "C" void provoke(const char *way) {
    WAY(smashes); WAY(overflows); WAY(frees_twice); WAY(frees_inside); WAY(damages); WAY(indexes);
    WAY(glib_error); WAY(glib_passed_on); WAY(glib_structured); WAY(glib_assertion); WAY(glog_check);
    exit(1);
}
