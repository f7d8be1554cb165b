import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** Locks that are held for good: by a worker whose task leaked them, or by a leader. */
public class Holders {
    static final Lock PLAIN = new ReentrantLock(), HOMEMADE = new ReentrantLock(), LEAD = new ReentrantLock();
    static final ReadWriteLock WRITTEN = new ReentrantReadWriteLock(), READ = new ReentrantReadWriteLock();
    static final BlockingQueue<Runnable> TASKS = new LinkedBlockingQueue<>();

    public static void main(String[] arguments) throws Exception {
        if (arguments[0].equals("leaks")) {
            ExecutorService pool = Executors.newFixedThreadPool(2);
            leak(pool, PLAIN, PLAIN);
            leak(pool, WRITTEN.writeLock(), WRITTEN.readLock());
            leak(lastingForkJoinPool(), READ.readLock(), READ.writeLock());
            settle("worker-1", Holders::work);
            settle("worker-2", Holders::work);
            leak(TASKS::add, HOMEMADE, HOMEMADE);
        } else {
            settle("leader", Holders::lead);
            settle("standby", Holders::lead);
        }
        System.out.println("READY to block");
        Thread.sleep(Long.MAX_VALUE);
    }

    static void settle(String name, Runnable body) throws InterruptedException {
        Thread thread = new Thread(body, name);
        thread.start();
        while (thread.getState() != Thread.State.WAITING && thread.getState() != Thread.State.TIMED_WAITING) {
            Thread.sleep(1);
        }
    }

    /** A pool ends its idle workers only while none is at a task. */
    static Executor lastingForkJoinPool() throws InterruptedException {
        ForkJoinPool pool = new ForkJoinPool(2);
        CountDownLatch begun = new CountDownLatch(1);
        pool.submit(() -> {
            begun.countDown();
            Thread.sleep(Long.MAX_VALUE);
            return null;
        });
        begun.await();
        return pool;
    }

    static void leak(Executor pool, Lock taken, Lock wanted) throws Exception {
        FutureTask<Thread> task = new FutureTask<>(() -> {
            taken.lock();
            return Thread.currentThread();
        });
        pool.execute(task);
        while (task.get().getState() == Thread.State.RUNNABLE) {
            Thread.sleep(1);
        }
        settle("heir", () -> wanted.lock());
    }

    static void work() {
        try {
            while (true) {
                TASKS.take().run();
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void lead() {
        LEAD.lock();
        try {
            while (true) {
                Thread.sleep(60000);
            }
        } catch (InterruptedException e) {
            LEAD.unlock();
        }
    }
}
