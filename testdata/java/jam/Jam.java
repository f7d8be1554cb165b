/** Hangs with no deadlock: a pool queues behind one sleeper, and another sleeps at several depths. */
public class Jam {
    static final Object LOCK = new Object();

    static void sleep(int depth) {
        if (depth > 0) {
            sleep(depth - 1);
        }
        try {
            Thread.sleep(Long.MAX_VALUE);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void sleepHolding(Object lock, int depth) {
        synchronized (lock) {
            sleep(depth);
        }
    }

    static void start(String name, Thread.State state, Runnable task) throws InterruptedException {
        Thread thread = new Thread(task, name);
        thread.start();
        do {
            Thread.sleep(2);
        } while (thread.getState() != state);
    }

    public static void main(String[] args) throws InterruptedException {
        start("holder", Thread.State.TIMED_WAITING, () -> sleepHolding(LOCK, 0));
        for (int i = 0; i < 20; i++) {
            start("http-" + i, Thread.State.BLOCKED, () -> sleepHolding(LOCK, 0));
        }
        for (int i = 0; i < 6; i++) {
            int depth = i % 3;
            start("timer-" + i, Thread.State.TIMED_WAITING, () -> sleepHolding(new Object(), depth));
        }
        System.out.println("READY");
        Thread.currentThread().join();
    }
}
