import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;
import jdk.internal.misc.ThreadFlock;

/** Leaves virtual threads parked, mounted and deadlocked. Its argument is the number of idle ones. */
public class Virtual {
    static final CountDownLatch NEVER = new CountDownLatch(1);
    static final Queue<Thread> WATCHED = new ConcurrentLinkedQueue<>();
    /** The number of threads besides the idle ones. */
    static final int NAMED = 10;

    static ExecutorService executor;
    static volatile boolean reading;

    interface Task {
        void run() throws Exception;
    }

    static Runnable unchecked(Task task) {
        return () -> {
            try {
                task.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        };
    }

    static void start(String name, Task task) {
        WATCHED.add(Thread.ofVirtual().name(name).start(unchecked(task)));
    }

    static void descend(int depth, Task bottom) throws Exception {
        if (depth == 0) {
            bottom.run();
        } else {
            descend(depth - 1, bottom); // @descend
        }
    }

    static void both(Object first, Object second, CountDownLatch allHold) {
        synchronized (first) {
            allHold.countDown();
            while (allHold.getCount() > 0) {
                Thread.onSpinWait();
            }
            synchronized (second) { throw new AssertionError("there is no deadlock"); } // @second
        }
    }

    static void both(ReentrantLock first, ReentrantLock second, CountDownLatch allHold) throws InterruptedException {
        first.lock();
        allHold.countDown();
        allHold.await();
        second.lock();
    }

    static boolean hasArrived(Thread thread) {
        return switch (thread.getName()) {
            case "mounted" -> reading && thread.getStackTrace()[0].getMethodName().equals("readBytes");
            case "sleeper" -> thread.getState() == Thread.State.TIMED_WAITING;
            case "monitor-0", "monitor-1" -> thread.getState() == Thread.State.BLOCKED;
            default -> thread.getState() == Thread.State.WAITING;
        };
    }

    public static void main(String[] args) throws Exception {
        int idle = Integer.parseInt(args[0]);
        CountDownLatch started = new CountDownLatch(idle);
        executor = Executors.newThreadPerTaskExecutor(Thread.ofVirtual().name("idle-", 0).factory());
        for (int i = 0; i < idle; i++) {
            executor.execute(unchecked(() -> descend(3, () -> {
                WATCHED.add(Thread.currentThread());
                started.countDown();
                NEVER.await();
            })));
        }
        started.await();
        start("sleeper", () -> Thread.sleep(1L << 40));
        // After a collection it gets only its youngest frames back, and a new chunk for them when it parks again.
        start("two chunks", () -> descend(500, () -> {
            Thread.sleep(1);
            System.gc();
            Thread.sleep(1);
            NEVER.await();
        }));
        start("mounted", () -> descend(500, () -> {
            Thread.sleep(1);
            reading = true;
            System.in.read();
        }));

        start("parent", () -> {
            // Structured concurrency is a preview whose methods change, but all its forms stand on this.
            try (ThreadFlock flock = ThreadFlock.open("scope")) {
                WATCHED.add(flock.start(Thread.ofVirtual().name("child").unstarted(unchecked(NEVER::await))));
                flock.awaitAll();
            }
        });

        Object left = new Object();
        Object right = new Object();
        CountDownLatch monitorsHeld = new CountDownLatch(2);
        start("monitor-0", () -> both(left, right, monitorsHeld));
        start("monitor-1", () -> both(right, left, monitorsHeld));
        ReentrantLock up = new ReentrantLock();
        ReentrantLock down = new ReentrantLock();
        CountDownLatch locksHeld = new CountDownLatch(2);
        start("lock-0", () -> both(up, down, locksHeld));
        start("lock-1", () -> both(down, up, locksHeld));
        start("waiter", () -> {
            Object signal = new Object();
            synchronized (signal) {
                signal.wait();
            }
        });

        while (WATCHED.size() < idle + NAMED || !WATCHED.stream().allMatch(Virtual::hasArrived) || !up.hasQueuedThreads() || !down.hasQueuedThreads()) {
            Thread.sleep(1);
        }
        // The two have queued for their second locks by now, so they no longer wait for the latch.
        while (!WATCHED.stream().allMatch(Virtual::hasArrived)) {
            Thread.sleep(1);
        }
        System.out.println("READY");
        NEVER.await();
    }
}
