import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;

/**
 * A heap with one of everything, and a leak in CACHE. Each line of input adds 1,000 orders to the leak.
 * An argument keeps the collector busy for ever: "compact" with explicit collections, "pulse" with those
 * for half of the time, and any other with young ones.
 */
public class Heap {
    static class Item {
        long id;
        Object owner;
    }

    static final class Order extends Item {
        boolean paid;
        byte flags;
        char grade;
        short shelf;
        int count;
        float weight;
        double price;
        String note;
        final long[] parts = new long[8];

        Order(int n) {
            id = n * 0x100000001L;
            paid = n % 2 == 0;
            flags = (byte) n;
            grade = (char) (0x3b1 + n % 20);
            shelf = (short) -n;
            count = n * 7;
            weight = n / 4f;
            price = n / 8.0;
            note = "order " + n;
            parts[n % 8] = id;
        }
    }

    static final class Garbage { long a, b, c, d; }
    static final class Softly { final byte[] bulk = new byte[1 << 20]; }
    static final class Weakly {}
    static final class InFrame {}
    static final class InVirtualFrame {}
    static final class InGlobal {}
    static final class InLocal {}
    static final class Link { Link next; }

    /** Loaded again by each Loader. */
    public static class Plugin {
        static final AtomicLongArray STATE = new AtomicLongArray(100);
        long a, b, c;
    }

    static final class Loader extends ClassLoader {
        Class<?> plugin() throws Exception {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            try (InputStream in = Heap.class.getResourceAsStream("Heap$Plugin.class")) {
                for (int b; (b = in.read()) >= 0; ) bytes.write(b);
            }
            return defineClass("Heap$Plugin", bytes.toByteArray(), 0, bytes.size());
        }
    }

    static final Map<Integer, Order> CACHE = new HashMap<>();
    static final List<Object> KEPT = new ArrayList<>();
    static final ReentrantLock GATE = new ReentrantLock();
    static final long ANSWER = Long.parseLong("42");
    static Order[] humongous;
    static Link chain;
    static Object plugin;
    static LongSupplier lambda;
    static SoftReference<Softly> soft;
    static WeakReference<Weakly> weak;
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        List<Object> doomed = new ArrayList<>();
        CountDownLatch started = new CountDownLatch(3);
        // Live objects lie thinly among dead ones, so that a collector moves them.
        new Thread(() -> keep(doomed, started), "keeper").start();
        System.loadLibrary("heap");
        new Thread(() -> hold(InGlobal.class, InLocal.class, started), "native").start();
        startVirtual(() -> { Object mine = new InVirtualFrame(); rest(started); sink = mine; }, started);
        started.await();
        grow(20_000, doomed);
        build(doomed);
        if (Boolean.getBoolean("promote")) promote();
        doomed.clear();
        System.gc();
        if (Boolean.getBoolean("twice")) System.gc();
        weak = new WeakReference<>(new Weakly());
        for (int i = 0; i < 500; i++) sink = new Garbage();
        sink = null;
        // So that little is left to load and allocate once a test may look.
        Scanner in = new Scanner(System.in);
        new Scanner("\n").hasNextLine();
        System.out.println("READY");
        while (args.length > 0) {
            for (int i = 0; i < 100_000; i++) sink = new Garbage();
            long start = System.nanoTime();
            if (args[0].equals("compact") || args[0].equals("pulse")) System.gc();
            if (args[0].equals("pulse")) LockSupport.parkNanos(System.nanoTime() - start);
        }
        for (; in.hasNextLine(); in.nextLine()) {
            grow(1000, doomed);
            doomed.clear();
            System.out.println("GROWN");
        }
        rest(started);
    }

    static native void hold(Class<?> global, Class<?> local, CountDownLatch started);

    static void grow(int count, List<Object> doomed) {
        for (int i = 0; i < count; i++) {
            CACHE.put(CACHE.size(), new Order(CACHE.size()));
            doomed.add(new byte[200]);
        }
    }

    static void build(List<Object> doomed) throws Exception {
        Class<?> unloaded = new Loader().plugin();
        for (int i = 0; i < 1000; i++) {
            doomed.add(unloaded.getConstructor().newInstance());
            Link link = new Link();
            link.next = chain;
            chain = link;
        }
        plugin = new Loader().plugin().getConstructor().newInstance();
        humongous = new Order[300_000];
        humongous[299_999] = new Order(1 << 20);
        soft = new SoftReference<>(new Softly());
        long captured = ANSWER;
        lambda = () -> captured;
        KEPT.add(new Object[] {new boolean[] {true}, new char[] {'a', '\u3b1b'}, new short[] {-2}, new int[] {1 << 20},
            new float[] {1.5f}, new double[] {2.5}, new Order[2][2]});
    }

    /** Makes young collections move all that lives to the old generation. */
    static void promote() {
        for (int i = 0; i < 100_000; i++) sink = new byte[1000];
    }

    static void keep(List<Object> doomed, CountDownLatch started) {
        doomed.add(new byte[100_000]);
        Object mine = new InFrame();
        GATE.lock();
        rest(started);
        sink = mine;
    }

    static void startVirtual(Runnable work, CountDownLatch started) throws Exception {
        try {
            Thread thread = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work);
            KEPT.add(thread);
            while (thread.getState() != Thread.State.WAITING) LockSupport.parkNanos(1_000_000); // until it has left its carrier
        } catch (ReflectiveOperationException noVirtualThreads) {
            started.countDown();
        }
    }

    static void rest(CountDownLatch started) {
        started.countDown();
        while (!Thread.interrupted()) LockSupport.park();
    }
}
