package org.example.catalog;

import java.io.IOException;

/** A logger that sends its grave entries away while it holds its lock. */
class Audit {
    private int entries;

    synchronized int write(boolean grave) throws IOException {
        if (grave) {
            Remote.call();
        }
        return ++entries;
    }
}
