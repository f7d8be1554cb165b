package com.example.common;

class Formatter {
    static final ThreadLocal<Formatter> OF_THREAD = ThreadLocal.withInitial(Formatter::new);

    String format(int number) {
        return Integer.toHexString(number);
    }
}
