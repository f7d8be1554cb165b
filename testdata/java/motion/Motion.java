import java.io.IOException;
import java.lang.reflect.Field;
import java.net.*;
import java.nio.channels.Selector;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;
import java.util.regex.Pattern;

/** Threads that look alike at one instant, of which some get nowhere and others are healthy. */
public class Motion {
    interface Body { void run() throws Exception; }

    static final Object STOCK = new Object(), ORDERS = new Object(), SESSION = new Object();
    static final ReentrantLock LINE = new ReentrantLock();
    static final ReentrantReadWriteLock PRICES = new ReentrantReadWriteLock();
    static final CountDownLatch INITIALISING = new CountDownLatch(1);
    static final AtomicInteger entered = new AtomicInteger();
    static volatile boolean done;
    static volatile long sink;
    static volatile Object garbage;

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "jams": jams(); break;
            case "spins": spins(); break;
            case "hot": hotLocks(); break;
            case "pool": jamPool(); break;
            case "busy": busy(); break;
            case "calls": shortCalls(); break;
            default: throw new IllegalArgumentException(arguments[0]);
        }
        System.out.println(arguments[0].matches("jams|pool") ? "READY to block" : "READY");
        Thread.sleep(Long.MAX_VALUE);
    }

    static Thread start(String name, Body body) {
        Thread thread = new Thread(() -> {
            try {
                body.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.start();
        return thread;
    }

    /** Starts threads, and returns when each has waited in one place for a few looks. */
    static void settle(String name, int count, Body body) throws Exception {
        for (int i = 1; i <= count; i++) {
            int before = entered.get();
            Thread thread = start(count == 1 ? name : name + "-" + i, () -> {
                entered.incrementAndGet();
                body.run();
            });
            while (entered.get() == before || !waits(thread)) {
                Thread.sleep(1);
            }
        }
    }

    static boolean waits(Thread thread) {
        StackTraceElement[] calls = thread.getStackTrace();
        String top = calls.length == 0 ? "" : calls[0].getMethodName();
        return thread.getState() != Thread.State.RUNNABLE || top.matches("socketRead0|poll|read0|socketAccept|accept0?|useSettings");
    }

    static class Settings {
        static int value;

        static {
            INITIALISING.countDown();
            nap(); // @initialise
        }
    }

    static void nap() {
        LockSupport.parkNanos(TimeUnit.DAYS.toNanos(1));
    }

    static void useSettings() {
        sink = Settings.value;
    }

    static void jams() throws Exception {
        settle("restocker", 1, () -> { synchronized (STOCK) { Thread.sleep(Long.MAX_VALUE); } }); // @restock
        settle("buyer", 6, () -> { synchronized (STOCK) { sink++; } });

        ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Socket socket = new Socket(silent.getInetAddress(), silent.getLocalPort());
        garbage = silent;
        settle("caller", 1, () -> { LINE.lock(); socket.getInputStream().read(); }); // @call
        settle("middle", 1, () -> { synchronized (ORDERS) { LINE.lock(); } });
        settle("client", 4, () -> { synchronized (ORDERS) { sink++; } });

        CompletableFuture<String> never = new CompletableFuture<>();
        settle("requester", 1, () -> { synchronized (SESSION) { never.get(); } }); // @request
        settle("closer", 1, () -> { synchronized (SESSION) { sink++; } });

        settle("loader", 1, Motion::useSettings);
        INITIALISING.await();
        settle("user", 4, Motion::useSettings);

        settle("auditor", 1, () -> { PRICES.readLock().lock(); Thread.sleep(Long.MAX_VALUE); }); // @audit
        settle("pricer", 4, () -> PRICES.writeLock().lock());

        // These are idle, and take turns to wait for work.
        ServerSocket door = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        settle("acceptor", 6, () -> { while (true) { synchronized (door) { door.accept(); } } });
        BlockingQueue<Runnable> inbox = new LinkedBlockingQueue<>();
        Object turn = new Object();
        settle("taker", 6, () -> { while (true) { synchronized (turn) { inbox.take(); } } });
    }

    static void jamPool() throws Exception {
        settle("poller", 1, () -> { synchronized (ORDERS) { while (!done) { Thread.sleep(20); } } });
        settle("closer", 1, () -> { synchronized (ORDERS) { sink++; } });

        settle("restocker", 1, () -> { LINE.lock(); Thread.sleep(Long.MAX_VALUE); });
        ExecutorService pool = Executors.newFixedThreadPool(4);
        for (int i = 0; i < 11; i++) {
            pool.execute(LINE::lock);
        }
        while (LINE.getQueueLength() < 4) {
            Thread.sleep(1);
        }
    }

    static void awaitFlag() {
        while (!done) { }
    }

    static boolean isDone() {
        return done;
    }

    static void askForFlag() {
        while (!isDone()) { }
    }

    static void yieldForTurn(AtomicBoolean taken) {
        while (!taken.compareAndSet(false, true)) {
            Thread.yield();
        }
    }

    static boolean validate(String text) {
        return Pattern.matches("(.*a){40}b", text);
    }

    static Object lookUp(Map<Integer, String> map) {
        return map.get(32);
    }

    static native void loop();

    /** Makes the ring that two threads can leave when they resize a map at once. */
    static Map<Integer, String> brokenMap() throws Exception {
        Map<Integer, String> map = new HashMap<>();
        map.put(0, "a");
        map.put(16, "b");
        Object[] nodes = map.entrySet().toArray();
        Field next = nodes[1].getClass().getDeclaredField("next");
        next.setAccessible(true);
        next.set(nodes[1], nodes[0]);
        return map;
    }

    static void spins() throws Exception {
        System.loadLibrary("motion");
        Map<Integer, String> map = brokenMap();
        start("flag", Motion::awaitFlag);
        start("asker", Motion::askForFlag);
        start("yielder", () -> yieldForTurn(new AtomicBoolean(true)));
        start("regex", () -> validate(String.join("", Collections.nCopies(80, "a"))));
        start("map", () -> lookUp(map));
        start("native", Motion::loop);
    }

    static void compute(int rounds) {
        long value = sink;
        for (int i = 0; i < rounds; i++) {
            value = value * 31 + (value >>> 7) + i;
        }
        sink = value;
    }

    static void startMany(String name, int count, Body round) {
        for (int i = 1; i <= count; i++) {
            start(name + "-" + i, () -> { while (true) { round.run(); } });
        }
    }

    static void hotLocks() {
        startMany("monitor", 8, () -> { synchronized (STOCK) { compute(20_000); } Thread.sleep(1); });
        startMany("napper", 8, () -> { synchronized (ORDERS) { Thread.sleep(5); } });
        startMany("locker", 8, () -> { LINE.lock(); Thread.sleep(5); LINE.unlock(); });
        startMany("reader", 4, () -> { PRICES.readLock().lock(); Thread.sleep(2); PRICES.readLock().unlock(); });
        startMany("writer", 4, () -> { PRICES.writeLock().lock(); Thread.sleep(2); PRICES.writeLock().unlock(); });
        StampedLock stamped = new StampedLock();
        startMany("stamper", 4, () -> { long stamp = stamped.writeLock(); Thread.sleep(2); stamped.unlockWrite(stamp); });
    }

    /** Nothing on the stack tells one of these calls from the next. */
    static void shortCalls() {
        start("summer", () -> { while (true) { compute(5_000_000); } });
    }

    static void busy() throws IOException {
        // The tasks are all one object, so that the worker's stack is the same for each.
        Runnable task = () -> compute(5_000_000);
        ExecutorService pool = Executors.newFixedThreadPool(1);
        for (int i = 0; i < 200_000; i++) {
            pool.execute(task);
        }
        start("counter", () -> { for (int i = 0; ; i++) { compute(5_000_000 + (i & 1)); } });
        startMany("allocator", 1, () -> { compute(100_000); garbage = new byte[64]; });
        Selector selector = Selector.open();
        startMany("events", 1, selector::selectNow);
    }
}
