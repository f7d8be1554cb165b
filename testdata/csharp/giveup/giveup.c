void notify(void (*listener)(void)) {
    listener();
}
