package org.pools;

import java.util.concurrent.Semaphore;

public class Facade implements Runnable {
    public static void borrow() {
        Pool.borrow();
    }

    @Override
    public void run() {
        borrow();
    }
}

class Pool {
    static void borrow() {
        await();
    }

    static void await() {
        new Semaphore(0).acquireUninterruptibly(); // @await
    }
}
