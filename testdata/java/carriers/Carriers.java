import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** Virtual threads that pin each of the scheduler's carriers, and healthy ones that keep them as busy. */
public class Carriers {
    static final ReentrantLock JOURNAL = new ReentrantLock();
    static final CountDownLatch NEVER = new CountDownLatch(1);
    static volatile long sink;

    static native void readPipe();

    static native void callBack(Runnable callback);

    static class Settings {
        static {
            await(NEVER); // @initialise
        }
    }

    static class Quota {
        static {
            JOURNAL.lock();
        }
    }

    static void await(CountDownLatch latch) {
        try {
            latch.await();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void nap(long milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void record() {
        synchronized (new Object()) { // @monitor
            JOURNAL.lock();
        }
    }

    /** Returns when the thread waits. */
    static Thread stick(String name, Runnable body) {
        Thread thread = Thread.ofVirtual().name(name).start(body);
        while (thread.getState() != Thread.State.WAITING) {
            nap(1);
        }
        return thread;
    }

    /** Leaves the lock with a thread that is ready to run once every carrier is pinned, or free with that thread next. */
    static void strand(boolean free, Runnable pinning) {
        CountDownLatch go = new CountDownLatch(1);
        if (free) {
            JOURNAL.lock();
        }
        stick("first", () -> { JOURNAL.lock(); await(go); });
        stick("pinned", pinning);
        go.countDown();
        if (free) {
            JOURNAL.unlock();
        }
    }

    public static void main(String[] arguments) {
        System.loadLibrary("carriers");
        switch (arguments[0]) {
            case "held" -> strand(false, Carriers::record);
            case "free" -> strand(true, Carriers::record);
            case "held in initialiser" -> strand(false, () -> new Quota());
            case "mixed" -> {
                stick("loader", () -> new Settings());
                stick("caller", () -> callBack(() -> await(NEVER)));
                CountDownLatch started = new CountDownLatch(1);
                Thread.ofVirtual().name("reader").start(() -> { started.countDown(); readPipe(); });
                await(started);
            }
            case "polling" -> {
                CountDownLatch started = new CountDownLatch(1);
                Thread.ofVirtual().name("poller").start(() -> callBack(() -> { started.countDown(); while (sink == 0) { nap(20); } }));
                await(started);
            }
            case "busy" -> {
                for (int i = 0; i < 8; i++) {
                    Thread.ofVirtual().start(() -> { while (true) { sink += String.valueOf(sink).length(); Thread.yield(); } });
                }
            }
            case "brief" -> {
                for (int i = 0; i < 8; i++) {
                    Thread.ofVirtual().start(() -> { while (true) { callBack(() -> nap(3)); Thread.yield(); } });
                }
            }
            case "hot lock" -> {
                for (int i = 0; i < 20; i++) {
                    Thread.ofVirtual().start(() -> { while (true) { JOURNAL.lock(); nap(2); JOURNAL.unlock(); nap(1); } });
                }
            }
            case "slow holder" -> {
                stick("holder", () -> { JOURNAL.lock(); await(NEVER); });
                for (int i = 0; i < 5; i++) {
                    stick("writer-" + i, JOURNAL::lock);
                }
            }
            default -> throw new IllegalArgumentException(arguments[0]);
        }
        for (int i = 0; i < 3; i++) {
            Thread.ofVirtual().name("request-" + i).start(() -> { });
        }
        System.out.println(arguments[0].equals("mixed") ? "READY to block" : "READY");
        nap(Long.MAX_VALUE);
    }
}
