import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.AbstractQueuedSynchronizer;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;

/** Makes threads wait in the way that its argument names, and prints READY once they do. */
public class Waits {
    static final CountDownLatch NEVER = new CountDownLatch(1);

    static native void exitSlowly();

    /** Takes a mutex that an exit handler will want, and calls Java for ever. */
    static native void callUnderMutex(Runnable task);

    /** Enters the one raw monitor, and keeps it. */
    static native void enterRawMonitor();

    /** Likewise for a mutex of the JVM's own. */
    static native void enterMutex();

    /** Takes a read-write lock of the C library, and keeps it. */
    static native void takeTable(boolean write);

    /** Locks the C library's standard output, runs a task, and returns once another thread wants that lock. */
    static native void keepOutput(Runnable task);

    /** Loads a class, whose line in the log the JVM then can't write. */
    static native void loadWithFullLog();

    interface Task {
        void run() throws Exception;
    }

    static Thread create(ThreadFactory factory, String name, Task task) {
        Thread thread = factory.newThread(() -> {
            try {
                task.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        });
        thread.setName(name);
        return thread;
    }

    /** Returns once the new thread has stopped running. */
    static Thread stick(ThreadFactory factory, String name, Task task) throws InterruptedException {
        Thread thread = create(factory, name, task);
        thread.start();
        return awaitRest(thread);
    }

    static Thread stick(String name, Task task) throws InterruptedException {
        return stick(Thread::new, name, task);
    }

    static Thread awaitRest(Thread thread) throws InterruptedException {
        while (thread.getState() == Thread.State.NEW || thread.getState() == Thread.State.RUNNABLE) {
            Thread.sleep(1);
        }
        return thread;
    }

    static ThreadFactory virtual() throws ReflectiveOperationException {
        Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
        return (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
    }

    /** A lock that records no owner. */
    static class Turnstile extends AbstractQueuedSynchronizer {
        @Override
        protected boolean tryAcquire(int unused) {
            return compareAndSetState(0, 1);
        }

        void lock() {
            acquire(1);
        }
    }

    /** Keeps its stamp where any thread may use it. */
    static class Session {
        final StampedLock lock = new StampedLock();
        long stamp;

        void begin(boolean write) {
            stamp = write ? lock.writeLock() : lock.readLock();
        }
    }

    static void ownerless() throws InterruptedException {
        for (boolean write : new boolean[] {false, true}) {
            Session session = new Session();
            stick(write ? "stamper" : "upgrader", () -> {
                session.begin(write);
                session.begin(true);
            });
        }
        Turnstile turnstile = new Turnstile();
        stick("turner", () -> {
            turnstile.lock();
            turnstile.lock();
        });
    }

    static void joinUnderLock(ThreadFactory factory, String name) throws InterruptedException {
        Lock lock = new ReentrantLock();
        Thread saver = create(factory, name + "-saver", lock::lock);
        stick(name + "-closer", () -> {
            lock.lock();
            saver.start();
            saver.join();
        });
        awaitRest(saver);
    }

    /** A thread that was signalled stays parked on its condition until the lock is free. */
    static void signalled() throws InterruptedException {
        Lock outer = new ReentrantLock();
        Lock inner = new ReentrantLock();
        Condition filled = inner.newCondition();
        stick("signalled", () -> {
            outer.lock();
            inner.lock();
            filled.await();
        });
        stick("signaller", () -> {
            inner.lock();
            filled.signal();
            outer.lock();
        });
    }

    static void crossWriteLock() throws InterruptedException {
        Object monitor = new Object();
        create(Thread::new, "reader", () -> {
            synchronized (monitor) {
                stick("writer", () -> {
                    takeTable(true);
                    synchronized (monitor) {
                        monitor.notify();
                    }
                });
                takeTable(false);
            }
        }).start();
    }

    static void shutDown() throws InterruptedException {
        Thread quitter = create(Thread::new, "quitter", () -> System.exit(1));
        Thread hook = create(Thread::new, "hook", () -> System.exit(0));
        Runtime.getRuntime().addShutdownHook(hook);
        quitter.start();
        while (hook.getState() != Thread.State.BLOCKED || quitter.getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
    }

    /** Needs a scheduler with one carrier. */
    static void pinEveryCarrier() throws Exception {
        ReentrantLock log = new ReentrantLock();
        log.lock();
        stick(virtual(), "next", log::lock);
        stick(virtual(), "pinned", () -> Pinning.under(log));
        log.unlock();
        create(virtual(), "unstarted", () -> { }).start();
    }

    static class Pinning {
        static Lock lock;

        /** A class initialiser pins its virtual thread in every JDK. */
        static class Initialiser {
            static {
                lock.lock();
            }
        }

        static void under(Lock wanted) {
            lock = wanted;
            new Initialiser();
        }
    }

    static class Connection {
        static final CountDownLatch CLOSING = new CountDownLatch(1);

        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() throws InterruptedException {
            CLOSING.countDown();
            NEVER.await();
        }
    }

    static void stickFinalizer() throws InterruptedException {
        do {
            new Connection();
            System.gc();
        } while (!Connection.CLOSING.await(10, TimeUnit.MILLISECONDS));
    }

    static void healthy() throws Exception {
        Executors.newFixedThreadPool(2).submit(() -> { }).get();
        stick("for ever", () -> Thread.currentThread().join());
        stick("permit", new Semaphore(0)::acquire);
        ReadWriteLock table = new ReentrantReadWriteLock();
        table.readLock().lock();
        stick("patient", () -> table.writeLock().tryLock(1, TimeUnit.DAYS));
        Thread main = Thread.currentThread();
        Thread watcher = stick("watcher", () -> main.join(TimeUnit.DAYS.toMillis(1)));
        System.out.println("READY");
        watcher.join();
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "ownerless":
                ownerless();
                break;
            case "cycles":
                joinUnderLock(Thread::new, "platform");
                if (args.length > 1) {
                    joinUnderLock(virtual(), "virtual");
                }
                signalled();
                stickFinalizer();
                shutDown();
                break;
            case "pinned":
                pinEveryCarrier();
                break;
            case "exit":
                System.loadLibrary("waits");
                exitSlowly();
                System.exit(0);
                break;
            case "exit under mutex":
                System.loadLibrary("waits");
                CountDownLatch held = new CountDownLatch(1);
                create(Thread::new, "caller", () -> callUnderMutex(held::countDown)).start();
                held.await();
                System.exit(0);
                break;
            case "raw monitor":
                System.loadLibrary("waits");
                enterRawMonitor();
                create(Thread::new, "agent", Waits::enterRawMonitor).start();
                break;
            case "own mutex":
                System.loadLibrary("waits");
                enterMutex();
                for (String name : new String[] {"first", "second", "third"}) {
                    create(Thread::new, name, Waits::enterMutex).start();
                }
                Thread awaited = create(Thread::new, "awaited", Waits::enterMutex);
                awaited.start();
                System.out.println("READY");
                awaited.join();
                break;
            case "exit under sleeper":
                System.loadLibrary("waits");
                CountDownLatch asleep = new CountDownLatch(1);
                Thread sleeper = create(Thread::new, "caller", () -> callUnderMutex(() -> {
                    asleep.countDown();
                    LockSupport.park();
                }));
                sleeper.start();
                asleep.await();
                awaitRest(sleeper);
                System.exit(0);
                break;
            case "locked log": // the JVM logs a thread's start while it holds its mutex for that
                System.loadLibrary("waits");
                CountDownLatch locked = new CountDownLatch(1);
                stick("starter", () -> {
                    locked.await();
                    new Thread().start();
                });
                keepOutput(locked::countDown);
                new Thread().start();
                break;
            case "mixed":
                System.loadLibrary("waits");
                crossWriteLock();
                break;
            case "full log":
                System.loadLibrary("waits");
                System.gc();
                create(Thread::new, "loader", Waits::loadWithFullLog).start();
                for (;;) {
                    System.gc();
                }
            default:
                healthy();
        }
        System.out.println("READY");
        NEVER.await();
    }
}
