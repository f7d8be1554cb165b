import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.WeakHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Keeps some megabytes in each way that a heap dump can show. A line of input drops the keys of a WeakHashMap. */
public class Retained {
    static class Bulk { final byte[] bytes = new byte[1 << 20]; }
    static final class InFrame extends Bulk {}
    static final class InVirtualFrame extends Bulk {}
    static final class InThread extends Bulk {}
    static final class InGlobal extends Bulk {}
    static final class InLocal extends Bulk {}
    static final class Softly extends Bulk {}
    static final class Shared extends Bulk {}
    static final class InEntries extends Bulk {}
    static final class InClassValue {}
    static final class Weakly {}
    static final class Finalizable { @Override protected void finalize() { sink = null; } }

    static class Item { long id; Object owner; }
    static final class Order extends Item { boolean paid; String note; final long[] parts = new long[4]; }
    static final class Knot { Knot left, right; Object load; }
    static final class Tangle { Knot first; Object watched; }

    /** Loaded by a Loader, which only an instance keeps alive. */
    public static class Plugin {
        static final Object[] STATE = {new long[150_000], new java.util.BitSet()};
    }

    /** Loaded by a Loader, which only the running method keeps alive. */
    public static class Task {
        static final Object[] STATE = {new long[170_000], new java.util.BitSet()};

        public static void run(CountDownLatch started) {
            started.countDown();
            while (!Thread.interrupted()) LockSupport.park();
        }
    }

    static final class Loader extends ClassLoader {
        Class<?> define(String name) throws Exception {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            try (InputStream in = Retained.class.getResourceAsStream(name + ".class")) {
                for (int b; (b = in.read()) >= 0; ) bytes.write(b);
            }
            return defineClass(name, bytes.toByteArray(), 0, bytes.size());
        }
    }

    static final Map<Integer, Order> CACHE = new HashMap<>();
    static final List<Object> KEPT = new ArrayList<>();
    static final ThreadLocal<Object> MINE = new ThreadLocal<>();
    static final ClassValue<Object> BY_CLASS = new ClassValue<Object>() {
        @Override protected Object computeValue(Class<?> type) { return new InClassValue(); }
    };
    static Tangle tangle;
    static Object plugin, finalizable;
    static Object[] one, other, keys;
    static Thread virtual;
    static SoftReference<Softly> soft;
    static volatile Object sink;

    static native void hold(Class<?> global, Class<?> local, CountDownLatch started);
    static native void runTask(Class<?>[] task, CountDownLatch started);

    public static void main(String[] args) throws Exception {
        System.loadLibrary("retained");
        startThreads();
        build();
        Map<Object, Object> entries = newEntries();
        // The cleaners get their work done before a test looks.
        System.gc();
        System.out.println("READY for input");
        while (System.in.read() >= 0) {
            keys = null;
            System.out.println("DROPPED");
        }
        sink = entries;
    }

    static Map<Object, Object> newEntries() {
        Map<Object, Object> entries = new WeakHashMap<>();
        Object value = new InEntries();
        keys = new Object[100];
        for (int i = 0; i < keys.length; i++) entries.put(keys[i] = new Object(), value);
        return entries;
    }

    static void startThreads() throws Exception {
        CountDownLatch started = new CountDownLatch(3);
        Class<?>[] task = {new Loader().define("Retained$Task")};
        start("keeper", () -> keep(started));
        start("native", () -> hold(InGlobal.class, InLocal.class, started));
        start("task", () -> runTask(task, started));
        started.await();
        try {
            Runnable work = () -> { Object mine = new InVirtualFrame(); rest(started); sink = mine; };
            virtual = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work);
            while (virtual.getState() != Thread.State.WAITING) LockSupport.parkNanos(1_000_000); // until it has left its carrier
        } catch (ReflectiveOperationException noVirtualThreads) {
            virtual = null;
        }
    }

    static void start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
    }

    static void keep(CountDownLatch started) {
        Object mine = new InFrame();
        MINE.set(new InThread());
        rest(started);
        sink = mine;
    }

    static void rest(CountDownLatch started) {
        started.countDown();
        while (!Thread.interrupted()) LockSupport.park();
    }

    static void build() throws Exception {
        for (int i = 0; i < 10_000; i++) {
            Order order = new Order();
            order.note = "order " + i;
            order.owner = i % 10 == 0 ? KEPT : CACHE.get(1000 + i / 2);
            CACHE.put(1000 + i, order);
        }
        tangle = newTangle();
        plugin = new Loader().define("Retained$Plugin").getConstructor().newInstance();
        one = new Object[] {new Shared()};
        other = new Object[] {null, one[0]};
        soft = new SoftReference<>(new Softly());
        finalizable = new Finalizable();
        BY_CLASS.get(Order.class);
    }

    /** Makes cycles and joins. The weak and phantom references to its insides must take nothing from what it retains. */
    static Tangle newTangle() {
        Random random = new Random(1);
        Knot[] knots = new Knot[10_000];
        for (int i = 0; i < knots.length; i++) knots[i] = new Knot();
        for (int i = 0; i < knots.length; i++) {
            knots[i].left = knots[random.nextInt(knots.length)];
            knots[i].right = knots[Math.min(i + 1 + random.nextInt(3), knots.length - 1)];
            knots[i].load = i % 7 == 0 ? CACHE.get(1000 + i) : new short[random.nextInt(200)];
        }
        Tangle made = new Tangle();
        made.first = knots[0];
        made.watched = new Weakly();
        KEPT.add(new WeakReference<>(made.watched));
        KEPT.add(new WeakReference<>(made.first.left));
        KEPT.add(new PhantomReference<>(made.first.right, new ReferenceQueue<>()));
        return made;
    }
}
