package org.example.catalog;

import java.io.IOException;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** Its quote and restock take two locks in opposite orders. */
class Prices {
    private final ReadWriteLock table = new ReentrantReadWriteLock();
    private final Object stock = new Object();
    private int price, units;

    int price() {
        table.readLock().lock();
        try {
            return price;
        } finally {
            table.readLock().unlock();
        }
    }

    int quote() throws IOException {
        table.readLock().lock();
        try {
            Remote.call();
            synchronized (stock) {
                return price * units;
            }
        } finally {
            table.readLock().unlock();
        }
    }

    int restock() {
        synchronized (stock) {
            table.writeLock().lock(); // @reprice
            try {
                return ++price + ++units;
            } finally {
                table.writeLock().unlock();
            }
        }
    }
}
