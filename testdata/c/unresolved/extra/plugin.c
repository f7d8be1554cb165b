// Calls a function that no library has, as one built for glibc does on musl.
int only_in_another_libc(void);

int run_plugin(void) { return only_in_another_libc() + 1; }
