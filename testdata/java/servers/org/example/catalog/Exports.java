package org.example.catalog;

import java.util.concurrent.Semaphore;

class Exports {
    private final Semaphore slots = new Semaphore(3);

    /** Keeps its permit when there are no rows. */
    int export(int rows) throws InterruptedException {
        slots.acquire(); // @permit
        if (rows == 0) {
            return 0;
        }
        int count = Search.count(rows);
        slots.release();
        return count;
    }
}
