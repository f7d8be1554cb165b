package com.example.common;

import java.util.concurrent.locks.LockSupport;

/** A background job that nothing stops. */
class Refresher implements Runnable {
    @Override
    public void run() {
        while (true) {
            LockSupport.park();
        }
    }
}
