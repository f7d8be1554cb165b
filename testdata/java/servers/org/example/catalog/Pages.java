package org.example.catalog;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;

class Pages {
    private final AtomicInteger started = new AtomicInteger();
    private final ExecutorService renderers =
            Executors.newFixedThreadPool(4, task -> new Thread(task, "render-" + started.incrementAndGet()));

    int thumbnail() throws Exception {
        return renderers.submit(() -> Search.count(10)).get();
    }

    int page() throws Exception {
        return renderers.submit(this::render).get();
    }

    /** Runs in the pool, and waits for another task of the same pool. */
    private int render() throws Exception {
        Remote.call();
        return renderers.submit(() -> Search.count(10)).get(); // @subtask
    }
}
