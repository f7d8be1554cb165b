import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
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
    static final CountDownLatch INITIALISERS_MET = new CountDownLatch(2);
    static final Queue<Thread> STARTED = new ConcurrentLinkedQueue<>();
    /** The threads that wait for the others of their cycle. */
    static final Set<Thread> GATHERING = ConcurrentHashMap.newKeySet();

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
        STARTED.add(thread);
        return thread;
    }

    /** Reports whether a thread has ended, or is in the wait that it will never leave. */
    static boolean isStuck(Thread thread) {
        if (thread.getName().startsWith("init-")) { // these stay RUNNABLE, but have no other step left than the wait
            return INITIALISERS_MET.getCount() == 0;
        }
        return !GATHERING.contains(thread) && thread.getState() != Thread.State.RUNNABLE && !GATHERING.contains(thread);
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
                GATHERING.add(Thread.currentThread());
                allHold.countDown();
                allHold.await();
                GATHERING.remove(Thread.currentThread());
                next.around(Locks::rest);
            }));
        }
    }

    static void meet() {
        try {
            BOTH_INITIALISING.countDown();
            BOTH_INITIALISING.await();
            INITIALISERS_MET.countDown();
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
    static void stall() {
        for (int i = 0; i < 20_000; i++) {
            sink += spin(20);
        }
        start("spinner", () -> sink += spin(Integer.MAX_VALUE));
        System.out.println("READY");
        for (;;) { // one of these finds the spinner in its loop
            System.gc();
        }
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
        }
        while (!args[0].equals("contention") && !STARTED.stream().allMatch(Locks::isStuck)) {
            Thread.sleep(1);
        }
        System.out.println("READY");
        rest();
    }
}
