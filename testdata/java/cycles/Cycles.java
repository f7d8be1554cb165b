import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;
import java.util.stream.IntStream;

/** Deadlocks through locks with readers and through futures, and waits that only look like them. */
public class Cycles {
    static final CountDownLatch NEVER = new CountDownLatch(1);
    static final Task NOTHING = () -> { };
    static ThreadFactory factory = Thread::new;

    interface Task {
        void run() throws Exception;
    }

    /** Runs a task while it holds a lock. */
    interface Guard {
        void around(Task task) throws Exception;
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

    static ThreadFactory named(String name) {
        return task -> {
            Thread thread = factory.newThread(task);
            thread.setName(name);
            return thread;
        };
    }

    static Thread start(String name, Task task) {
        Thread thread = named(name).newThread(unchecked(task));
        thread.start();
        return thread;
    }

    /** Waits until a thread rests in a method, other than to wait for another here. */
    static Thread awaitIn(Thread thread, String method) throws InterruptedException {
        for (;; Thread.sleep(1)) {
            String calls = Arrays.toString(thread.getStackTrace());
            Thread.State state = thread.getState();
            if (calls.contains(method) && !calls.contains("awaitIn") && (state == Thread.State.WAITING || state == Thread.State.TIMED_WAITING)) {
                return thread;
            }
        }
    }

    static Thread stick(String name, Task task) throws InterruptedException {
        return awaitIn(start(name, task), "park");
    }

    static void take(Lock lock) {
        lock.lock();
    }

    /** The thread of that name holds a guard and wants a lock, whose owner then makes an attempt on the guard. */
    static void cross(String name, Guard guard, Task attempt) throws InterruptedException {
        Lock lock = new ReentrantLock();
        CountDownLatch held = new CountDownLatch(1);
        Thread rival = stick(name + "-rival", () -> {
            lock.lock();
            held.await();
            attempt(attempt);
        });
        stick(name, () -> guard.around(() -> take(lock)));
        held.countDown();
        awaitIn(rival, "Cycles.attempt(");
    }

    static void attempt(Task task) throws Exception {
        task.run();
    }

    /** Runs guards until they are compiled. */
    static void warm(Guard... guards) throws Exception {
        for (int i = 0; i < 30_000; i++) {
            for (Guard guard : guards) {
                guard.around(NOTHING);
            }
        }
    }

    static class Catalog {
        static final ReentrantReadWriteLock INDEX = new ReentrantReadWriteLock();
        final ReentrantReadWriteLock lock;

        Catalog(boolean fair) {
            lock = new ReentrantReadWriteLock(fair);
        }

        void read(Task task) throws Exception {
            lock.readLock().lock();
            try {
                task.run(); // @read
            } finally {
                lock.readLock().unlock();
            }
        }

        void write() {
            lock.writeLock().lock();
        }
    }

    static void readers() throws Exception {
        for (boolean fair : new boolean[] {false, true}) {
            // Neither the first reader nor the last, so only its thread-local tells.
            Catalog catalog = new Catalog(fair);
            warm(catalog::read);
            stick("first", () -> catalog.read(NEVER::await));
            cross(fair ? "fair" : "unfair", task -> catalog.read(() -> catalog.read(() -> {
                stick("last", () -> catalog.read(NEVER::await));
                task.run();
            })), catalog::write);
        }
        stick("upgrader", () -> {
            Catalog.INDEX.readLock().lock();
            Catalog.INDEX.writeLock().lock();
        });

        Catalog queued = new Catalog(false);
        cross("behind", task -> queued.read(() -> {
            stick("queued writer", queued::write);
            task.run();
        }), () -> queued.read(NOTHING));

        Catalog signalled = new Catalog(false);
        Condition changed = signalled.lock.writeLock().newCondition();
        Lock outer = new ReentrantLock();
        stick("signalled", () -> {
            outer.lock();
            signalled.write();
            changed.await();
        });
        stick("signaller", () -> {
            signalled.write();
            changed.signal();
            signalled.lock.readLock().lock();
            signalled.lock.writeLock().unlock();
            outer.lock();
        });
    }

    static class Point {
        private final StampedLock lock = new StampedLock();
        final Lock view = lock.asReadLock();

        void write(Task task) throws Exception {
            long stamp = lock.writeLock();
            try {
                task.run();
            } finally {
                lock.unlockWrite(stamp);
            }
        }

        void read(Task task) throws Exception {
            long stamp = lock.tryReadLock();
            try {
                task.run();
            } finally {
                if (stamp != 0) {
                    lock.unlockRead(stamp);
                }
            }
        }

        void look(Task task) throws Exception {
            view.lock();
            try {
                task.run();
            } finally {
                view.unlock();
            }
        }

        /** While it waits to write, its spent stamp still matches the lock's state. */
        void upgrade(Task task) throws Exception {
            long stamp = lock.readLock();
            try {
                long converted = lock.tryConvertToWriteLock(stamp);
                if (converted != 0) {
                    stamp = converted;
                } else {
                    lock.unlockRead(stamp);
                    stamp = lock.writeLock();
                }
                task.run();
            } finally {
                lock.unlock(stamp);
            }
        }

        private long kept;

        private void begin() {
            kept = lock.writeLock();
        }

        private long beginRead() {
            return lock.readLock();
        }

        private void end(long stamp) {
            lock.unlock(stamp);
        }

        void writeThroughHelpers(Task task) throws Exception {
            begin();
            try {
                task.run();
            } finally {
                end(kept);
            }
        }

        void readThroughHelpers(Task task) throws Exception {
            long stamp = beginRead();
            task.run();
            end(stamp);
        }

        class Inner {
            void write(Task task) throws Exception {
                long stamp = lock.writeLock();
                task.run();
                lock.unlockWrite(stamp);
            }
        }
    }

    static void stamps() throws Exception {
        Point hot = new Point();
        warm(hot::write, hot::read, hot::look, hot::upgrade, hot.new Inner()::write, hot::writeThroughHelpers, hot::readThroughHelpers);
        Point written = new Point(), read = new Point(), viewed = new Point(), converted = new Point(), inner = new Point(), twice = new Point();
        cross("stamp writer", written::write, () -> written.look(NOTHING));
        stick("other reader", () -> read.read(NEVER::await));
        cross("stamp reader", read::read, () -> read.write(NOTHING));
        cross("viewer", viewed::look, () -> viewed.write(NOTHING));
        cross("converter", converted::upgrade, () -> converted.write(NOTHING));
        cross("inner", inner.new Inner()::write, () -> inner.write(NOTHING));
        Point helped = new Point(), helpedToRead = new Point();
        cross("helped", helped::writeThroughHelpers, () -> helped.readThroughHelpers(NOTHING));
        cross("helped reader", helpedToRead::readThroughHelpers, () -> helpedToRead.writeThroughHelpers(NOTHING));
        stick("re-entrant", () -> twice.write(() -> twice.write(NOTHING)));
        StampedLock careless = new StampedLock();
        stick("careless", () -> {
            careless.writeLock();
            careless.readLock();
        });
    }

    interface Submitter {
        /** Starts a task on a thread of that name, and returns the wait for its result. */
        Task submit(String name, Runnable task) throws Exception;
    }

    /** A thread holds a lock and waits for a task that wants it. */
    static void await(String name, Submitter submitter) throws InterruptedException {
        ReentrantLock lock = new ReentrantLock();
        Thread waiter = start(name, () -> {
            lock.lock();
            Task wait = submitter.submit(name + "-runner", () -> take(lock));
            while (!lock.hasQueuedThreads()) {
                Thread.yield();
            }
            attempt(wait);
        });
        awaitIn(waiter, "Cycles.attempt(");
    }

    static Executor on(String name) {
        return task -> start(name, task::run);
    }

    static ExecutorService pool(String name) {
        return Executors.newSingleThreadExecutor(named(name));
    }

    static ForkJoinPool forkJoin(String name) {
        return new ForkJoinPool(2, pool -> {
            ForkJoinWorkerThread worker = ForkJoinPool.defaultForkJoinWorkerThreadFactory.newThread(pool);
            worker.setName(name);
            return worker;
        }, null, false);
    }

    static void futures() throws Exception {
        for (int i = 0; i < 30_000; i++) {
            CompletableFuture.runAsync(() -> { }, Runnable::run).thenRunAsync(() -> { }, Runnable::run).join();
        }
        await("future", (name, task) -> pool(name).submit(task)::get);
        await("service", (name, task) -> new ExecutorCompletionService<Object>(on(name)).submit(task, null)::get);
        await("scheduled", (name, task) -> Executors.newScheduledThreadPool(1, named(name)).schedule(task, 0, TimeUnit.SECONDS)::get);
        await("async", (name, task) -> CompletableFuture.runAsync(task, on(name))::join);
        await("chain", (name, task) -> CompletableFuture.supplyAsync(() -> {
            task.run();
            return 1;
        }, on(name)).thenApply(n -> n + 1).thenCombine(new CompletableFuture<Integer>(), Integer::sum)::get);
        await("stage", (name, task) -> CompletableFuture.completedFuture(1).thenRunAsync(task, on(name))::join);
        await("all of", (name, task) -> CompletableFuture.allOf(
            CompletableFuture.runAsync(unchecked(NEVER::await), on("idler")), CompletableFuture.runAsync(task, on(name)))::join);
        await("forked", (name, task) -> forkJoin(name).submit(task)::join);

        ReentrantLock lock = new ReentrantLock();
        awaitIn(start("invoker", () -> {
            lock.lock();
            pool("invoker-runner").invokeAll(Arrays.asList(Executors.callable(() -> take(lock))));
        }), "FutureTask.get");
        while (!lock.hasQueuedThreads()) {
            Thread.sleep(1);
        }
    }

    /** A parallel stream, one of whose parts wants a lock that its caller holds. */
    static void stream() throws InterruptedException {
        ReentrantLock lock = new ReentrantLock();
        Thread caller = start("stream", () -> {
            lock.lock();
            IntStream.range(0, 2).parallel().forEach(part -> {
                if (!lock.isHeldByCurrentThread()) {
                    Thread.currentThread().setName("stream-runner");
                    take(lock);
                }
                while (!lock.hasQueuedThreads()) {
                    Thread.yield();
                }
            });
        });
        awaitIn(caller, "waitDone");
    }

    /** Each thread of this cycle waits in another way. */
    static class Mix {
        static final Object MONITOR = new Object();
        static final Catalog CATALOG = new Catalog(false);
        static final CountDownLatch ALL_HOLD = new CountDownLatch(1);
        static final FutureTask<Object> TASK = new FutureTask<>(() -> {
            ALL_HOLD.await();
            attempt(CATALOG::write);
            return null;
        });
        static Thread last;

        static class Settings {
            static {
                unchecked(() -> {
                    ALL_HOLD.await();
                    attempt(last::join);
                }).run();
            }
        }

        static void close() throws InterruptedException {
            List<Thread> waiting = new ArrayList<>();
            waiting.add(stick("mix-0", () -> {
                synchronized (MONITOR) {
                    ALL_HOLD.await();
                    attempt(TASK::get);
                }
            }));
            waiting.add(stick("mix-1", TASK::run));
            stick("mix-2", () -> CATALOG.read(() -> {
                ALL_HOLD.await();
                new Settings();
            }));
            waiting.add(stick("mix-3", Settings::new));
            last = start("mix-4", () -> {
                synchronized (MONITOR) {
                    ALL_HOLD.await();
                }
            });
            ALL_HOLD.countDown();
            for (Thread thread : waiting) {
                awaitIn(thread, "Cycles.attempt(");
            }
            while (last.getState() != Thread.State.BLOCKED) {
                Thread.sleep(1);
            }
        }
    }

    static void under(Lock lock, Task task) throws Exception {
        lock.lock();
        try {
            task.run();
        } finally {
            lock.unlock();
        }
    }

    static void lookalikes() throws Exception {
        // The reader gets in when the writer before it gives up, whatever waits behind it.
        Catalog patient = new Catalog(true);
        cross("patient", task -> patient.read(() -> {
            stick("timed writer", () -> patient.lock.writeLock().tryLock(1, TimeUnit.DAYS));
            task.run();
        }), () -> patient.read(NOTHING));
        stick("late writer", patient::write);

        Point point = new Point();
        stick("slow reader", () -> point.read(NEVER::await));
        stick("polite", () -> point.upgrade(NOTHING));

        // It has handed its stamp to a thread that will release the lock.
        StampedLock relay = new StampedLock();
        stick("sender", () -> {
            long stamp = relay.writeLock();
            stick("receiver", () -> {
                NEVER.await();
                relay.unlockWrite(stamp);
            });
            relay.writeLock();
        });

        // Its caller is between lock and unlock, but it has let go for a while.
        Lock lent = new StampedLock().asWriteLock();
        stick("lender", () -> under(lent, () -> {
            lent.unlock();
            stick("borrower", () -> under(lent, NEVER::await));
            lent.lock();
        }));

        await("timed", (name, task) -> {
            Future<?> future = pool(name).submit(task);
            return () -> future.get(1, TimeUnit.DAYS);
        });
        await("any of", (name, task) -> CompletableFuture.anyOf(CompletableFuture.runAsync(task, on(name)), new CompletableFuture<>())::join);
        await("either", (name, task) -> CompletableFuture.runAsync(task, on(name)).runAfterEither(new CompletableFuture<>(), () -> { })::join);
        if (!System.getProperty("java.version").startsWith("1.")) {
            await("timer", (name, task) -> {
                CompletableFuture<?> future = CompletableFuture.runAsync(task, on(name));
                CompletableFuture.class.getMethod("orTimeout", long.class, TimeUnit.class).invoke(future, 1, TimeUnit.DAYS);
                return future.thenRun(() -> { })::join;
            });
        }

        Catalog leaked = new Catalog(false);
        start("leaker", () -> take(leaked.lock.readLock())).join();
        stick("heir", leaked::write);

        // Later readers leave no trace of the one that has ended.
        Catalog traceless = new Catalog(false);
        traceless.read(() -> {
            start("unknown", () -> take(traceless.lock.readLock())).join();
            start("tidy", () -> traceless.read(NOTHING)).join();
        });
        stick("second heir", traceless::write);
    }

    /** Keeps each kind of lock and future changing hands. */
    static void busy() {
        Point point = new Point();
        List<Guard> guards = new ArrayList<>(Arrays.asList(point::write, point::upgrade, point::look, point::readThroughHelpers));
        for (Catalog catalog : new Catalog[] {new Catalog(false), new Catalog(true)}) {
            Guard write = task -> {
                catalog.write();
                catalog.lock.writeLock().unlock();
            };
            guards.addAll(Arrays.asList(write, catalog::read, task -> catalog.read(() -> catalog.read(task))));
        }
        ExecutorService pool = Executors.newFixedThreadPool(2);
        Callable<Object> upgrade = Executors.callable(unchecked(() -> point.upgrade(NOTHING)));
        guards.add(task -> pool.submit(upgrade).get());
        guards.add(task -> CompletableFuture.runAsync(unchecked(() -> point.write(task)), pool).thenRunAsync(() -> { }, pool).join());
        for (Guard guard : guards) {
            for (Task task : new Task[] {NOTHING, Thread::yield, () -> LockSupport.parkNanos(1000)}) {
                start("busy", () -> {
                    for (;;) {
                        guard.around(task);
                    }
                });
            }
        }
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 1) {
            Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
            factory = (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
        }
        switch (args[0]) {
            case "deadlocks":
                readers();
                stamps();
                futures();
                factory = Thread::new; // these would pin their carriers
                stream();
                Mix.close();
                break;
            case "lookalikes":
                lookalikes();
                break;
            default:
                busy();
        }
        System.out.println("READY");
        NEVER.await();
    }
}
