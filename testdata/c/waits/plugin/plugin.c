void on_load(void);

__attribute__((constructor)) static void loaded(void) { on_load(); }
