import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.StampedLock;

/** Hangs in the ways that its arguments name, while main sleeps. */
public class Hangs {
    /** The threads that have no step left but the one on which they park. */
    static final Queue<Thread> PARKING = new ConcurrentLinkedQueue<>();
    static int toPark;
    /** Any thread may release a lock with it, so the holder is not known. */
    static long stamp;

    static native void lockForGood();

    static void aboutToPark() {
        PARKING.add(Thread.currentThread());
    }

    static Thread start(String name, Runnable task) {
        Thread thread = new Thread(task, name);
        thread.start();
        return thread;
    }

    static void abandon() throws InterruptedException {
        Lock lock = new ReentrantLock();
        start("sloppy", lock::lock).join();
        for (int i = 0; i < 3; i++) {
            PARKING.add(start("heir-" + i, () -> lock.lock()));
        }
        toPark += 3;
    }

    static void upgrade() {
        StampedLock lock = new StampedLock();
        start("upgrader", () -> {
            stamp = lock.readLock();
            aboutToPark();
            lock.writeLock();
        });
        toPark++;
    }

    static void stickInShutdownHook() {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            aboutToPark();
            new Semaphore(0).acquireUninterruptibly();
        }));
        PARKING.add(start("quitter", () -> System.exit(0)));
        toPark += 2;
    }

    static void starve() {
        ExecutorService pool = Executors.newFixedThreadPool(2);
        CountDownLatch allBusy = new CountDownLatch(2);
        for (int i = 0; i < 2; i++) {
            pool.submit(() -> {
                allBusy.countDown();
                allBusy.await();
                Future<Integer> queued = pool.submit(() -> 1);
                aboutToPark();
                return queued.get();
            });
        }
        toPark += 2;
    }

    /** Needs JDK 21. Its threads have no names. */
    static void deadlockVirtualThreads() throws ReflectiveOperationException {
        ExecutorService pool = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        Lock[] locks = {new ReentrantLock(), new ReentrantLock()};
        CountDownLatch bothHold = new CountDownLatch(2);
        for (int i = 0; i < 2; i++) {
            int own = i;
            pool.submit(() -> {
                locks[own].lock();
                bothHold.countDown();
                bothHold.await();
                aboutToPark();
                locks[1 - own].lock();
                return pool;
            });
        }
        toPark += 2;
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("hangs");
        for (String way : args) {
            switch (way) {
                case "abandon":
                    abandon();
                    break;
                case "upgrade":
                    upgrade();
                    break;
                case "starve":
                    starve();
                    break;
                case "hook":
                    stickInShutdownHook();
                    break;
                case "mutex":
                    for (int i = 0; i < 3; i++) {
                        start("codec-" + i, () -> lockForGood());
                    }
                    break;
                default:
                    deadlockVirtualThreads();
            }
        }
        while (PARKING.stream().filter(thread -> thread.getState() == Thread.State.WAITING).count() < toPark) {
            Thread.sleep(1);
        }
        System.out.println("READY");
        Thread.sleep(Long.MAX_VALUE);
    }
}
