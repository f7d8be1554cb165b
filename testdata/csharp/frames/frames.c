void relay(void (*callback)(void)) {
    callback(); // @callback
}
