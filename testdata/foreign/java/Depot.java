import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** Has a deadlock, a known heap and compiled frames. Then it waits, or crashes under Java, C, Java and C. */
public class Depot {
    static final class Parcel {
        long weight;
    }

    static final List<Parcel> parcels = new ArrayList<>();
    static final CountDownLatch bothHold = new CountDownLatch(2), never = new CountDownLatch(1);

    static native void enter(int depth);

    static native void poke(boolean fatal);

    static void callback(int depth) {
        String label = "A-17";
        poke(depth == 42); // @callback
        label.length();
    }

    static void handle(int depth) {
        enter(depth); // @handle
    }

    static void serve(int depth) {
        handle(depth); // @serve
    }

    static void rest(boolean forever) {
        try {
            (forever ? never : bothHold).await();
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    static void lockBoth(Object first, Object second) {
        synchronized (first) {
            bothHold.countDown();
            rest(false);
            synchronized (second) {
                parcels.clear();
            }
        }
    }

    static void start(String name, Runnable work, Thread.State until) throws InterruptedException {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
        while (thread.getState() != until) {
            Thread.sleep(10);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        System.loadLibrary("depot");
        for (int i = 0; i < 1234; i++) {
            parcels.add(new Parcel());
        }
        Object a = new Object(), b = new Object();
        start("left", () -> lockBoth(a, b), Thread.State.WAITING);
        start("right", () -> lockBoth(b, a), Thread.State.BLOCKED);
        start("porter", () -> rest(true), Thread.State.WAITING);
        Thread.sleep(500);
        for (int i = 0; i < 30_000; i++) {
            serve(0);
        }
        if (args.length == 0) {
            System.out.println("READY");
            rest(true);
        }
        serve(42); // @main
    }
}
