// Ways in which C++ ends in std::terminate, and aborts that only look like them.
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <stdexcept>
#include <string>
#include <system_error>
#include <thread>
#include <unistd.h>
#include <vector>

#define APART extern "C" __attribute__((noinline))

static volatile int shelf = 41;
static void *volatile kept;

namespace depot {
struct Audited {
    virtual ~Audited() = default;
    long entries[3] = {1, 2, 3};
};
struct Refused : Audited, std::runtime_error {
    using runtime_error::runtime_error;
};
struct Described : Audited, virtual std::exception {
    explicit Described(std::string reason) : reason(reason) {}
    const char *what() const noexcept override { return reason.c_str(); }
    std::string reason;
};
struct Closed : std::exception {
    const char *what() const noexcept override { return "the depot is closed"; }
};
// Its what() is not the text that its base holds, and only running it would tell what it is.
struct Computed : std::runtime_error {
    Computed() : runtime_error("not the text") {}
    const char *what() const noexcept override {
        static char text[32];
        snprintf(text, sizeof text, "shelf %d", shelf);
        return text;
    }
};
struct Plain {
    const char *secret = "not the text";
};
} // namespace depot

static std::string about(const char *what) { return "shelf " + std::to_string(shelf) + " is " + what; }

APART void standard() { throw std::invalid_argument(about("full")); } // @standard
APART void lengthy() { throw std::logic_error("first line\n" + std::string(300, 'x') + " end"); }
APART void derived() { throw depot::Refused(about("locked")); }
APART void described() { throw depot::Described(about("out of the picker's reach")); }
APART void brief() { throw depot::Described("bare"); }
APART void literal() { throw depot::Closed(); }
APART void computed() { throw depot::Computed(); }
APART void plain() { throw depot::Plain(); }
APART void from_system() { throw std::system_error(ENOENT, std::generic_category(), "open stock.db"); }
APART void number() { throw -shelf; }
APART void pointer() { throw "no stock"; }
APART void string() { throw about("counted as a string"); }
APART void allocation() { kept = new char[size_t(shelf) << 50]; }
APART void in_library() { shelf = std::vector<int>(3).at(shelf); } // @in_library

struct Noisy {
    ~Noisy() { shelf = shelf + 1; }
};
APART void promised() noexcept { standard(); }
APART void tidy() {
    Noisy noisy;
    standard();
}
APART void unwound() noexcept { tidy(); }
APART void selective() noexcept {
    try {
        standard();
    } catch (int) {
    }
}
APART void guarded() {
    void (*volatile may_throw)() = selective;
    try {
        may_throw();
    } catch (...) {
    }
}
struct Flushing {
    __attribute__((noinline)) ~Flushing() { standard(); }
};
APART void destructor() { Flushing flushing; }
APART void on_thread() { std::thread(standard).join(); }
APART void again() {
    try {
        standard();
    } catch (...) {
        throw;
    }
}
APART void carried() {
    std::exception_ptr failure;
    try {
        standard();
    } catch (...) {
        failure = std::current_exception();
    }
    std::rethrow_exception(failure);
}
APART void give_up() { abort(); }
APART void own_handler() {
    std::set_terminate(give_up);
    standard();
    shelf = 0;
}

// What an earlier exception leaves in memory must not be taken for the cause.
static void recover() {
    try {
        derived();
    } catch (const std::exception &) {
    }
}
APART void joinable() {
    recover();
    std::thread worker(pause);
}
APART void terminates() {
    recover();
    std::terminate();
}
APART void aborts() {
    recover();
    abort();
}
APART void aborts_in_catch() {
    try {
        standard();
    } catch (...) {
        abort();
    }
}

struct Shape;
APART void measure(Shape *shape);
struct Shape {
    Shape() { measure(this); }
    virtual int area() = 0;
};
struct Square : Shape {
    int area() override { return 4; }
};
APART void measure(Shape *shape) { shelf = shape->area(); }
APART void pure() { kept = new Square; }

// The process stays alive in its handler of SIGABRT.
APART void stuck() {
    signal(SIGABRT, [](int) {
        puts("READY to block");
        fflush(stdout);
        for (;;) pause();
    });
    standard();
    shelf = 0;
}

#define WAY(name) if (strcmp(way, #name) == 0) name()

extern "C" void provoke(const char *way) {
    WAY(standard); WAY(lengthy); WAY(derived); WAY(described); WAY(brief); WAY(literal); WAY(computed); WAY(plain);
    WAY(from_system); WAY(number); WAY(pointer); WAY(string); WAY(allocation); WAY(in_library);
    WAY(promised); WAY(unwound); WAY(guarded); WAY(destructor); WAY(on_thread); WAY(again); WAY(carried); WAY(own_handler);
    WAY(joinable); WAY(terminates); WAY(aborts); WAY(aborts_in_catch); WAY(pure); WAY(stuck);
    exit(1);
}

int main(int, char **argv) { provoke(argv[1]); }
