package org.container;

public class Container {
    /** Returns once the request waits. */
    protected static void serve(String name, Runnable request) {
        Thread thread = new Thread(() -> filter(3, request), name);
        thread.start();
        while (thread.getState() != Thread.State.WAITING) {
            Thread.yield();
        }
    }

    private static void filter(int left, Runnable request) {
        if (left == 0) {
            request.run();
        } else {
            filter(left - 1, request);
        }
    }
}
