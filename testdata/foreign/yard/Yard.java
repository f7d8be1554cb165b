import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Has a thread that waits in each way, two deadlocks and a known heap. With the argument "idle" it then prints READY,
 * with "crash" it faults under Java, C, Java and C, with "overflow" it overflows its stack in C, and with "safepoint"
 * it aborts while two loops are stopped.
 */
public class Yard {
    static final class Crate {
        long weight = 0x1122334455667788L;
        short shelf = -7;
        char mark = '\u00e9';
        double volume = 2.5;
        String label = "fragile";
        byte[] contents = new byte[1000];
    }

    static final class Receipt {}

    static class Tariff {
        int rate() {
            return 1;
        }
    }

    static final class NewTariff extends Tariff {
        @Override
        int rate() {
            return 2;
        }
    }

    static final class Stuck {
        static {
            stay();
        }
    }

    static final List<Crate> crates = new ArrayList<>();
    static final Object gate = new Object(), bell = new Object();
    static Tariff tariff = new Tariff();
    static volatile boolean spinning;
    static volatile int spins;
    static Object sink;

    /** Never returns. */
    static native void stay();

    static synchronized native void stayLocked();

    /** Counts the threads that have come to stay. */
    static native int staying();

    static native void ready();

    static native void enter(int depth);

    static native void poke(int depth);

    static native void overflow();

    static native void abortAtCollection();

    static void callback(int depth) {
        String label = "A-" + depth;
        poke(depth); // @callback
        sink = label + depth;
    }

    static void handle(int depth) {
        enter(depth); // @handle
    }

    static void serve(int depth) {
        handle(depth); // @serve
    }

    /** Has more arguments than there are registers for, and uses them all after its call. */
    static void hold(boolean z, byte b, char c, short s, int i, long l, float f, double d, String text, int[] numbers) {
        long twice = l * 2;
        double half = d / 2;
        int negated = -i;
        synchronized (numbers) {
            rest(3, 4); // @hold
        }
        use(z, b, c, s, i + negated, l ^ twice, f, d + half, text, numbers);
    }

    /** Is never compiled, and has locals for which its caller's frame must grow. */
    static void rest(int width, int height) {
        int area = width * height;
        long volume = area * 5L;
        stay();
        sink = volume + area;
    }

    /** Calls nothing in its loop, so that a compiler keeps the values in every kind of register. */
    static void spin(int i, int j, int k, long l, long m, float f, double d, String text, Object[] row, int[] numbers) {
        int sum = 0;
        long total = 0;
        float part = 0;
        double whole = 0;
        while (spinning) {
            sum += (sum ^ i) + (sum | j) + (sum & k) + numbers[sum & 1];
            total += (total ^ l) + (total | m);
            part += f;
            whole += d;
            row[sum & 1] = text;
            spins = i;
        }
        use(true, (byte) i, (char) j, (short) k, sum, total ^ l ^ m, part + f, whole + d, text, row);
        sink = numbers;
    }

    static void use(boolean z, byte b, char c, short s, int i, long l, float f, double d, String text, Object other) {
        sink = "" + z + b + c + s + i + l + f + d + text + other;
    }

    /** Its compiled code is thrown away, while it waits, once a second kind of Tariff is loaded. */
    static int charge(int amount) {
        int due = amount * tariff.rate();
        rest(1, 2); // @charge
        return due + amount + tariff.rate();
    }

    static void keep(Receipt receipt) {
        stay();
        sink = receipt;
    }

    static synchronized void enterLocked() {
        sink = null;
    }

    static void lockBoth(Object first, Object second, CountDownLatch bothHold) throws InterruptedException {
        synchronized (first) {
            bothHold.countDown();
            bothHold.await();
            synchronized (second) {
                sink = second;
            }
        }
    }

    static void lockBoth(ReentrantLock first, ReentrantLock second, CountDownLatch bothHold) throws InterruptedException {
        first.lock();
        bothHold.countDown();
        bothHold.await();
        second.lock();
    }

    static void byHandle(MethodHandle handle) throws Throwable {
        handle.invokeExact(5, 6);
        sink = handle;
    }

    static void sleep() throws InterruptedException {
        synchronized (gate) {
            Thread.sleep(Long.MAX_VALUE);
        }
    }

    static void listen() throws InterruptedException {
        synchronized (bell) {
            bell.wait();
        }
    }

    static void park() {
        while (true) {
            LockSupport.park(bell);
        }
    }

    interface Work {
        void run() throws Throwable;
    }

    interface Condition {
        boolean holds();
    }

    static void until(Condition condition) throws InterruptedException {
        while (!condition.holds()) {
            Thread.sleep(5);
        }
    }

    static Thread start(String name, Work work) {
        Thread thread = new Thread(name) {
            @Override
            public void run() {
                try {
                    work.run();
                } catch (Throwable e) {
                    e.printStackTrace();
                    Runtime.getRuntime().halt(1);
                }
            }
        };
        thread.start();
        return thread;
    }

    static void start(String name, Thread.State state, Work work) throws InterruptedException {
        Thread thread = start(name, work);
        until(() -> thread.getState() == state);
    }

    static void startStaying(String name, Work work) throws InterruptedException {
        int before = staying();
        start(name, work);
        until(() -> staying() > before);
    }

    static void startDeadlocks() throws InterruptedException {
        Object a = new Object(), b = new Object();
        CountDownLatch monitors = new CountDownLatch(2), locks = new CountDownLatch(2);
        Thread left = start("left", () -> lockBoth(a, b, monitors)), right = start("right", () -> lockBoth(b, a, monitors));
        until(() -> left.getState() == Thread.State.BLOCKED && right.getState() == Thread.State.BLOCKED);
        ReentrantLock c = new ReentrantLock(), d = new ReentrantLock();
        Thread north = start("north", () -> lockBoth(c, d, locks)), south = start("south", () -> lockBoth(d, c, locks));
        until(() -> c.hasQueuedThreads() && d.hasQueuedThreads()
            && north.getState() == Thread.State.WAITING && south.getState() == Thread.State.WAITING);
    }

    static void startWaiters() throws Exception {
        start("sleeper", Thread.State.TIMED_WAITING, Yard::sleep);
        start("blocked", Thread.State.BLOCKED, Yard::sleep);
        start("listener", Thread.State.WAITING, Yard::listen);
        start("parked", Thread.State.WAITING, Yard::park);
        startStaying("native owner", Yard::stayLocked);
        start("native blocked", Thread.State.BLOCKED, Yard::stayLocked);
        start("entry blocked", Thread.State.BLOCKED, Yard::enterLocked);
        startStaying("called back", () -> serve(7));
        startStaying("initializer", Stuck::new);
        startStaying("reflected", () -> Yard.class.getDeclaredMethod("rest", int.class, int.class).invoke(null, 7, 8));
        MethodHandle rest = MethodHandles.lookup().findStatic(Yard.class, "rest", MethodType.methodType(void.class, int.class, int.class));
        startStaying("handle", () -> byHandle(rest));
        startStaying("values", () -> hold(true, (byte) -3, 'x', (short) -300, 123456789, 0x123456789abcdefL, 1.5f, -2.25, "text", new int[] {1, 2, 3}));
        Class.forName("Yard$Receipt");
        startStaying("keeper", () -> keep(new Receipt()));
        startStaying("deoptimized", () -> charge(21));
        tariff = (Tariff) Class.forName("Yard$NewTariff").getDeclaredConstructor().newInstance();
    }

    static void startSpinners() throws InterruptedException {
        spinning = true;
        for (int n = 1; n <= 2; n++) {
            int i = n;
            start("spinner " + i, () -> spin(i, -22, 333, 0x123456789abcdefL, -5_000_000_000L, 1.5f, -2.25, "text", new Object[2], new int[] {1, 2, 3}));
            until(() -> spins == i);
        }
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("yard");
        // Compiled code leaves for the interpreter where it meets a class that was not loaded.
        use(true, (byte) 0, 'x', (short) 0, 0, 0, 0, 0, "", Long.valueOf(0));
        for (int i = 0; i < 1234; i++) {
            crates.add(new Crate());
        }
        switch (args[0]) {
        case "idle":
            startWaiters();
            startDeadlocks();
            // Afterwards no finalizer may change the heap.
            System.gc();
            System.runFinalization();
            ready();
            break;
        case "crash":
            serve(42); // @main
            break;
        case "overflow":
            overflow();
            break;
        case "safepoint":
            startSpinners();
            abortAtCollection();
            System.gc();
        }
    }
}
