// Both programs of a dwz run inline this, so that its name moves into their shared file.
struct ledger {
    long *total;
    long entries[8];
};

static inline __attribute__((always_inline)) void add_to_total(struct ledger *ledger, long amount) {
    *ledger->total += amount; // @fault
}
