// Crashes in a function that was inlined from another file.
#include "ledger.h"

struct ledger books;

__attribute__((noinline)) void post(long amount) {
    add_to_total(&books, amount); // @call
    books.entries[0] = amount;
}

int main(int count, char **arguments) {
    post(count);
    return 1;
}
