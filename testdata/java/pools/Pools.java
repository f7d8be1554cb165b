import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;

/** Pools that are exhausted or starved in the way that its argument names. With "healthy", pools that only look like them. */
public class Pools {
    static final List<Thread> started = new CopyOnWriteArrayList<>();
    static final List<Socket> open = new CopyOnWriteArrayList<>();
    static final AtomicInteger arrived = new AtomicInteger();
    static final SynchronousQueue<Object> returned = new SynchronousQueue<>(true);
    static final Semaphore permits = new Semaphore(0);
    static ServerSocket silent;
    static int expected;

    interface Job { void work() throws Exception; }

    static ThreadFactory named(String name) {
        AtomicInteger number = new AtomicInteger();
        return body -> {
            Thread thread = new Thread(() -> body.run(), name + "-" + number.incrementAndGet());
            thread.setDaemon(true);
            started.add(thread);
            return thread;
        };
    }

    static ThreadPoolExecutor fixed(String name, int size) {
        return (ThreadPoolExecutor) Executors.newFixedThreadPool(size, named(name));
    }

    /** Submits tasks, of which the first few get a thread. Those start together, once all are queued. */
    static void fill(Executor pool, int running, int queued, Job job) {
        CountDownLatch gate = new CountDownLatch(running + 1);
        expected += running;
        for (int i = 0; i < running + queued; i++) {
            pool.execute(() -> {
                try {
                    gate.countDown();
                    gate.await();
                    arrived.incrementAndGet();
                    job.work();
                } catch (Exception e) {
                    throw new IllegalStateException(e);
                }
            });
        }
        gate.countDown();
    }

    static Object borrowConnection() throws InterruptedException {
        return returned.poll(1, TimeUnit.DAYS); // @borrow
    }

    static Object leaseConnection() throws InterruptedException {
        Object free;
        while ((free = returned.poll()) == null) Thread.sleep(100);
        return free;
    }

    static void callRemote() throws IOException {
        Socket socket = new Socket(silent.getInetAddress(), silent.getLocalPort());
        open.add(socket);
        socket.getInputStream().read(); // @remote
    }

    static void awaitSlot(Object slots) throws InterruptedException {
        synchronized (slots) {
            while (silent != null) slots.wait(); // @slot
        }
    }

    static void consume(BlockingQueue<Object> queue) throws InterruptedException {
        for (;;) queue.take().hashCode();
    }

    static void consume(ArrayDeque<Object> queue) throws InterruptedException {
        for (;;) {
            synchronized (queue) {
                while (queue.isEmpty()) queue.wait();
                queue.remove();
            }
        }
    }

    /** A pool that shares no class with the JDK's. */
    static class Crew implements Executor {
        final BlockingQueue<Runnable> jobs = new LinkedBlockingDeque<>();

        Crew(String name, int size) {
            ThreadFactory factory = named(name);
            for (int i = 0; i < size; i++) factory.newThread(this::serve).start();
        }

        void serve() {
            try {
                for (;;) jobs.take().run();
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }

        public void execute(Runnable job) { jobs.add(job); }
    }

    /** Takes its events in batches, and handles each where it stands. */
    static void eventLoop(BlockingQueue<List<Job>> batches) {
        try {
            for (;;) handleAll(batches.take());
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    static void handleAll(List<Job> batch) throws Exception {
        for (Job job : batch) job.work();
    }

    /** Every request gives up its wait for a connection, and the next one begins. */
    static void timeouts() {
        ExecutorService pool = fixed("impatient", 8);
        for (int i = 0; i < 100_000; i++) pool.submit(() -> getConnection(ThreadLocalRandom.current().nextInt(200, 600)));
    }

    /** The connections are gone, while one worker goes on with tasks that need none. */
    static void bystander() {
        ExecutorService pool = fixed("mixed", 7);
        fill(pool, 6, 0, Pools::borrowConnection);
        for (int i = 0; i < 100_000; i++) pool.submit(() -> { Thread.sleep(100); return null; });
    }

    static Object getConnection(long millis) throws InterruptedException {
        return returned.poll(millis, TimeUnit.MILLISECONDS);
    }

    static void stuck() throws Exception {
        fill(fixed("connection", 6), 6, 9, Pools::borrowConnection);
        fill(Executors.newCachedThreadPool(named("growing")), 5, 0, Pools::borrowConnection);
        ThreadPoolExecutor spare = fixed("spare", 7);
        spare.prestartAllCoreThreads();
        fill(spare, 5, 0, Pools::borrowConnection);
        fill(new ThreadPoolExecutor(3, 3, 1, TimeUnit.DAYS, new ArrayBlockingQueue<>(4), named("permit")), 3, 4, permits::acquire);
        fill(fixed("remote", 4), 4, 2, Pools::callRemote);
        fill(new Crew("crew", 4), 4, 3, Pools::callRemote);
        fill(fixed("sleeper", 2), 2, 7, () -> Thread.sleep(TimeUnit.DAYS.toMillis(1)));
        Semaphore four = new Semaphore(4);
        fill(fixed("holder", 8), 8, 0, () -> {
            four.acquire();
            Thread.sleep(TimeUnit.DAYS.toMillis(1));
        });
        ThreadFactory loops = named("events");
        for (int i = 0; i < 4; i++) {
            BlockingQueue<List<Job>> batches = new LinkedBlockingQueue<>();
            batches.add(Collections.singletonList(() -> { arrived.incrementAndGet(); callRemote(); }));
            expected++;
            loops.newThread(() -> eventLoop(batches)).start();
        }
        Object slots = new Object();
        fill(fixed("slot", 2), 2, 1, () -> awaitSlot(slots));

        CompletableFuture<Object> elsewhere = new CompletableFuture<>();
        fill(fixed("outside", 3), 3, 5, elsewhere::get);
        CountDownLatch shared = new CountDownLatch(1);
        fill(fixed("gate", 3), 3, 2, shared::await);

        ExecutorService future = fixed("future", 3), stage = fixed("stage", 2), all = fixed("all", 2), latch = fixed("latch", 2), any = fixed("any", 2);
        fill(future, 3, 1, () -> future.submit(() -> 1).get()); // @future
        fill(stage, 2, 0, () -> CompletableFuture.allOf(CompletableFuture.supplyAsync(() -> 1, stage).thenApply(n -> n + 1)).join());
        fill(all, 2, 0, () -> all.invokeAll(Collections.<Callable<Integer>>nCopies(3, () -> 1)));
        fill(latch, 2, 0, () -> {
            CountDownLatch done = new CountDownLatch(1);
            latch.submit(done::countDown);
            done.await();
        });
        fill(any, 2, 0, () -> {
            CompletionService<Integer> results = new ExecutorCompletionService<>(any);
            results.submit(() -> 1);
            results.take();
        });
        ExecutorService single = Executors.newSingleThreadExecutor(named("single"));
        fill(single, 1, 0, () -> single.submit(() -> 1).get());

        AtomicInteger number = new AtomicInteger();
        fill(new ForkJoinPool(4, pool -> {
            ForkJoinWorkerThread thread = ForkJoinPool.defaultForkJoinWorkerThreadFactory.newThread(pool);
            thread.setName("forked-" + number.incrementAndGet());
            started.add(thread);
            return thread;
        }, null, false), 4, 6, Pools::callRemote);
    }

    static void healthy() throws Exception {
        fixed("idle", 8).prestartAllCoreThreads();
        new Crew("crew", 5);
        Executors.newScheduledThreadPool(1, named("scheduler")).schedule(() -> 1, 1, TimeUnit.DAYS);
        ScheduledExecutorService polling = Executors.newScheduledThreadPool(1, named("polling"));
        polling.schedule(() -> 1, 1, TimeUnit.DAYS);
        fill(polling, 1, 0, Pools::callRemote);
        ThreadPoolExecutor half = fixed("half", 10);
        half.prestartAllCoreThreads();
        fill(half, 5, 0, Pools::callRemote);
        Semaphore one = new Semaphore(1, true);
        ExecutorService turns = fixed("turns", 6), outer = fixed("turns-outer", 6), inner = fixed("turns-inner", 1);
        for (int i = 0; i < 100_000; i++) {
            turns.submit(() -> {
                one.acquire();
                Thread.sleep(10);
                one.release();
                return null;
            });
            outer.submit(() -> inner.submit(() -> { Thread.sleep(10); return null; }).get());
        }
        BlockingQueue<Object> news = new LinkedBlockingQueue<>();
        fill(Executors.newCachedThreadPool(named("long-poll")), 6, 0, () -> news.poll(1, TimeUnit.DAYS));
        Semaphore two = new Semaphore(2, true);
        ExecutorService throttled = fixed("turns-throttled", 16);
        for (int i = 0; i < 10_000; i++) {
            throttled.submit(() -> {
                two.acquire();
                Thread.sleep(300);
                two.release();
                return null;
            });
        }
        fill(fixed("one", 1), 1, 0, Pools::callRemote);

        BlockingQueue<Object> queue = new LinkedBlockingQueue<>();
        ArrayDeque<Object> guarded = new ArrayDeque<>();
        ExecutorService consumers = fixed("consumer", 5), monitors = fixed("monitor", 5), signalled = fixed("signalled", 5), sessions = fixed("session", 5);
        for (int i = 0; i < 5; i++) {
            consumers.submit(() -> { consume(queue); return null; });
            monitors.submit(() -> { consume(guarded); return null; });
            signalled.submit(() -> { for (;;) permits.acquire(); });
            sessions.submit(() -> { for (;;) callRemote(); });
        }
    }

    static boolean waits(Thread thread) {
        if (thread.getName().startsWith("turns-")) return true;
        StackTraceElement[] calls = thread.getStackTrace();
        for (StackTraceElement call : calls) {
            if (call.getMethodName().equals("await") && call.getClassName().endsWith("CountDownLatch") && !thread.getName().matches("(gate|latch)-.*")) return false;
        }
        return calls.length > 0 && (thread.getState() == Thread.State.WAITING || thread.getState() == Thread.State.TIMED_WAITING
            || calls[0].isNativeMethod() && calls[0].getMethodName().matches("socketRead0|read0|poll"));
    }

    public static void main(String[] args) throws Exception {
        silent = new ServerSocket(0, 100, InetAddress.getLoopbackAddress());
        if (args[0].equals("stuck")) stuck();
        else if (args[0].equals("polling")) fill(fixed("poller", 12), 12, 3, Pools::leaseConnection);
        else if (args[0].equals("timeouts")) timeouts();
        else if (args[0].equals("bystander")) bystander();
        else healthy();
        while (arrived.get() < expected || !new ArrayList<>(started).stream().allMatch(Pools::waits)) Thread.sleep(10);
        System.out.println(args[0].equals("stuck") ? "READY to block" : "READY");
        Thread.sleep(Long.MAX_VALUE);
    }
}
