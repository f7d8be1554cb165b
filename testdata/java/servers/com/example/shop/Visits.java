package com.example.shop;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Keeps every page that was shown, for ever. */
class Visits {
    private static final Queue<byte[]> PAGES = new ConcurrentLinkedQueue<>();

    static int record() {
        for (int i = 0; i < 100; i++) {
            PAGES.add(new byte[2000]);
        }
        return 0;
    }
}
