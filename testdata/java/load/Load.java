import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/**
 * A healthy server whose threads, locks and tasks are moved by many collections. With "always" it does
 * little but collect, and with "stuck" a young collection never ends.
 */
public class Load {
    static final int WORKERS = 4;
    static volatile Object sink;
    static volatile Shop shop;
    /** What is dropped from here leaves holes below all that was made later, so that a full collection moves that. */
    static final Deque<Object> BALLAST = new ArrayDeque<>();

    static class Shop {
        final ReentrantLock orders = new ReentrantLock(true);
        final ReentrantReadWriteLock prices = new ReentrantReadWriteLock();
        final StampedLock stock = new StampedLock();
        final Object journal = new Object();
        final ThreadPoolExecutor pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(WORKERS, task -> new Thread(task, new String("worker")));

        void serve(int turn) {
            if (turn % 4 == 0) {
                synchronized (journal) {
                    work();
                }
                return;
            }
            Lock lock = turn % 4 == 1 ? orders : turn % 8 == 2 ? prices.readLock() : turn % 8 == 6 ? prices.writeLock() : stock.asWriteLock();
            lock.lock();
            try {
                work();
            } finally {
                lock.unlock();
            }
        }
    }

    static native void stickCollector(Object garbage);

    static void work() {
        for (int i = 0; i < 200; i++) {
            sink = new byte[200];
        }
    }

    static void request(int turn) throws Exception {
        Shop current = shop;
        try {
            Future<?> first = current.pool.submit(() -> current.serve(turn));
            CompletableFuture<?> second = CompletableFuture.runAsync(() -> current.serve(turn + 1), current.pool);
            current.serve(turn + 1);
            first.get();
            second.join();
        } catch (RejectedExecutionException e) { // the shop has been replaced
        }
    }

    static void renew() {
        List<Object> layer = new ArrayList<>();
        for (int i = 0; i < 20_000; i++) {
            layer.add(new int[i % 7]);
        }
        BALLAST.add(layer);
        if (BALLAST.size() > 3) {
            BALLAST.remove();
        }
        Shop old = shop;
        Shop next = new Shop();
        next.pool.prestartAllCoreThreads();
        shop = next;
        if (old != null) {
            old.pool.shutdown();
        }
    }

    public static void main(String[] arguments) throws Exception {
        renew();
        CountDownLatch served = new CountDownLatch(WORKERS);
        for (int i = 0; i < WORKERS; i++) {
            new Thread(() -> {
                try {
                    for (int turn = 0; ; turn++) {
                        request(turn);
                        served.countDown();
                    }
                } catch (Exception e) {
                    throw new IllegalStateException(e);
                }
            }, "client-" + i).start();
        }
        served.await();
        System.out.println("READY");
        while (arguments[0].equals("stuck")) {
            System.loadLibrary("load");
            stickCollector(new Object());
            Thread.sleep(100);
        }
        while (true) {
            renew();
            long start = System.nanoTime();
            System.gc();
            if (!arguments[0].equals("always")) {
                TimeUnit.NANOSECONDS.sleep(10 * (System.nanoTime() - start));
            }
        }
    }
}
