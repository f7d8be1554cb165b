import java.lang.management.ManagementFactory;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;

/** Gets the threads that run finalizers and cleaners stuck in the way that its argument names, or keeps them busy. */
public class Finalizers {
    static final int GARBAGE = 50;
    static final Object REGISTRY = new Object();
    static final Semaphore ENTERED = new Semaphore(0);
    static final List<Object> KEPT = new ArrayList<>();
    static volatile boolean closed;
    static volatile Runnable release;
    static int released;

    static class Handle {
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() { release.run(); } // @finalizer
    }

    static class Flush implements Runnable {
        public void run() { ENTERED.release(); forever(); } // @action
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "blocked":
                start("holder", () -> { synchronized (REGISTRY) { ENTERED.release(); forever(); } });
                ENTERED.acquire();
                jamFinalizer(() -> { synchronized (REGISTRY) { released++; } });
                jamCleaner();
                jamReferenceHandler();
                break;
            case "spin":
                jamFinalizer(() -> { while (!closed) { } });
                break;
            case "busy":
                release = () -> { synchronized (REGISTRY) { work(); } };
                start("user", () -> { for (;;) release.run(); });
                start("maker", () -> { for (;;) { for (int i = 0; i < 2000; i++) new Handle(); collect(); } });
                closeByHand();
                break;
        }
        System.out.println(args[0].equals("blocked") ? "READY to block" : "READY");
        System.in.read();
    }

    static void work() {
        for (int i = 0; i < 100; i++) released += Integer.toString(i).length();
    }

    static void jamFinalizer(Runnable wait) throws Exception {
        release = () -> { ENTERED.release(); wait.run(); };
        for (int i = 0; i < GARBAGE; i++) new Handle();
        System.gc();
        ENTERED.acquire();
        while (ManagementFactory.getMemoryMXBean().getObjectPendingFinalizationCount() < GARBAGE - 1) Thread.sleep(1);
    }

    static void jamCleaner() throws Exception {
        Object cleaner = newCleaner();
        if (cleaner == null) return;
        for (int i = 0; i < GARBAGE; i++) register(cleaner, new Object());
        collect();
        ENTERED.acquire();
    }

    /** A thread that runs a cleaning action by itself keeps no other from running. */
    static void closeByHand() throws Exception {
        Object cleaner = newCleaner();
        if (cleaner == null) return;
        Object cleanable = register(cleaner, KEPT);
        Method clean = Class.forName("java.lang.ref.Cleaner$Cleanable").getMethod("clean");
        start("closer", () -> { try { clean.invoke(cleanable); } catch (Exception e) { throw new Error(e); } });
        ENTERED.acquire();
    }

    /** Returns null before JDK 9. */
    static Object newCleaner() throws Exception {
        try {
            KEPT.add(Class.forName("java.lang.ref.Cleaner").getMethod("create").invoke(null));
            return KEPT.get(KEPT.size() - 1);
        } catch (ClassNotFoundException e) {
            return null;
        }
    }

    static Object register(Object cleaner, Object object) throws Exception {
        return cleaner.getClass().getMethod("register", Object.class, Runnable.class).invoke(cleaner, object, new Flush());
    }

    /** From JDK 26 that thread runs no cleaners. */
    static void jamReferenceHandler() throws Exception {
        for (String name : new String[] {"sun.misc.Cleaner", "jdk.internal.ref.Cleaner"}) {
            try {
                Class.forName(name).getMethod("create", Object.class, Runnable.class).invoke(null, new Object(), new Flush());
            } catch (ClassNotFoundException e) {
                continue;
            }
            System.gc();
            ENTERED.acquire();
        }
    }

    /** Returns once what a collection found is in its queues. From JDK 9 that of a second one is queued after it. */
    static void collect() {
        for (int round = 0; round < 2; round++) {
            ReferenceQueue<Object> queue = new ReferenceQueue<>();
            Reference<Object> mark = new PhantomReference<>(new Object(), queue);
            System.gc();
            try {
                while (queue.remove() != mark) { }
            } catch (InterruptedException e) {
                throw new Error(e);
            }
        }
    }

    static void forever() {
        try {
            new CountDownLatch(1).await();
        } catch (InterruptedException e) {
            throw new Error(e);
        }
    }

    static void start(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        thread.start();
    }
}
