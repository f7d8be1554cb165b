import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** Sets up deadlocks, and waits that only look like them. */
public class Locks {
    static final CountDownLatch NEVER = new CountDownLatch(1);
    static final CountDownLatch BOTH_INITIALISING = new CountDownLatch(2);

    interface Task {
        void run() throws InterruptedException;
    }

    /** A way to hold a lock while a task runs. */
    interface Guard {
        void around(Task task) throws InterruptedException;
    }

    static class Account {
    }

    static Guard monitor(Object object) {
        return task -> {
            synchronized (object) {
                task.run();
            }
        };
    }

    static Guard locking(Lock lock) {
        return task -> {
            lock.lock();
            task.run();
        };
    }

    static Thread start(String name, Task task) {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.start();
        return thread;
    }

    static void rest() throws InterruptedException {
        NEVER.await();
    }

    static void awaitState(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) {
            Thread.sleep(1);
        }
    }

    /** Starts a thread for each guard, which takes it and then wants the next. */
    static void cycle(String name, Guard... guards) {
        CountDownLatch allHold = new CountDownLatch(guards.length);
        for (int i = 0; i < guards.length; i++) {
            Guard own = guards[i];
            Guard next = guards[(i + 1) % guards.length];
            start(name + "-" + i, () -> own.around(() -> {
                allHold.countDown();
                allHold.await();
                next.around(Locks::rest);
            }));
        }
    }

    static void meet() {
        try {
            BOTH_INITIALISING.countDown();
            BOTH_INITIALISING.await();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static class Hen {
        static {
            meet();
            Egg.touch();
        }

        static void touch() {
        }
    }

    static class Egg {
        static {
            meet();
            Hen.touch();
        }

        static void touch() {
        }
    }

    static void deadlocks() throws InterruptedException {
        cycle("monitors", monitor(new Account()), monitor(Account.class));
        cycle("reentrant", locking(new ReentrantLock()), locking(new ReentrantLock(true)));
        cycle("mixed", monitor(new Object()), locking(new ReentrantLock()), locking(new ReentrantReadWriteLock().writeLock()));
        start("init-0", Hen::touch);
        start("init-1", Egg::touch);

        Object inner = new Object();
        Guard outer = monitor(new Object());
        awaitState(start("notified-0", () -> outer.around(() -> monitor(inner).around(inner::wait))), Thread.State.WAITING);
        start("notified-1", () -> monitor(inner).around(() -> {
            inner.notify();
            outer.around(Locks::rest);
        }));
    }

    static void restIf(boolean now) throws InterruptedException {
        if (now) {
            rest();
        }
    }

    static synchronized void compiled(Object shared, boolean now) throws InterruptedException {
        synchronized (shared) {
            synchronized (new Account()) {
                restIf(now);
            }
        }
    }

    static void lookalikes() throws InterruptedException {
        ReentrantLock patient = new ReentrantLock();
        cycle("timed", locking(new ReentrantLock()), task -> {
            patient.tryLock(1, TimeUnit.DAYS);
            task.run();
        });
        Semaphore permit = new Semaphore(1);
        cycle("ownerless", monitor(new Object()), task -> {
            permit.acquire();
            task.run();
        });
        Object inner = new Object();
        Guard outer = monitor(new Object());
        awaitState(start("waiter", () -> outer.around(() -> monitor(inner).around(inner::wait))), Thread.State.WAITING);
        start("notifier", () -> monitor(inner).around(() -> outer.around(inner::notify)));

        Guard abandoned = locking(new ReentrantLock());
        start("quitter", () -> abandoned.around(() -> { })).join();
        start("heir", () -> abandoned.around(Locks::rest));

        Object shared = new Object();
        for (int i = 0; i < 30_000; i++) {
            compiled(shared, false);
        }
        awaitState(start("compiled", () -> compiled(shared, true)), Thread.State.WAITING);
        start("behind compiled", () -> compiled(shared, false));
    }

    static volatile long sink;

    /** Takes locks in one order, so that there is never a cycle, and has the collector run often. */
    static void contention() {
        Object first = new Object();
        Object second = new Object();
        Lock third = new ReentrantLock();
        for (int i = 0; i < 8; i++) {
            int kind = i % 3;
            start("rival-" + i, () -> {
                for (;;) {
                    synchronized (kind == 0 ? first : new Object()) {
                        synchronized (second) {
                            if (kind == 1) {
                                second.wait(0, 1);
                            }
                            third.lock();
                            sink += new byte[(int) (sink & 0xfff) + 1].length;
                            third.unlock();
                        }
                    }
                }
            });
        }
    }

    static long spin(int rounds) {
        long sum = 1;
        for (int i = 0; i < rounds; i++) {
            for (int j = 0; j < rounds; j++) {
                sum = sum * 31 + (i ^ j);
            }
        }
        return sum;
    }

    /** Needs counted loops to be compiled with no safepoint poll. */
    static void stall() throws InterruptedException {
        for (int i = 0; i < 20_000; i++) {
            sink += spin(20);
        }
        start("spinner", () -> sink += spin(Integer.MAX_VALUE));
        Thread.sleep(300);
    }

    public static void main(String[] args) throws InterruptedException {
        switch (args[0]) {
            case "deadlocks":
                deadlocks();
                break;
            case "lookalikes":
                lookalikes();
                break;
            case "contention":
                contention();
                break;
            default:
                stall();
                System.out.println("READY");
                System.gc();
        }
        // Threads that wait for a class's initialisation stay RUNNABLE, so only time tells that all have settled.
        Thread.sleep(1000);
        System.out.println("READY");
        rest();
    }
}
