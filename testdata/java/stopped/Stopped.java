import java.io.DataInputStream;
import java.io.InputStream;
import java.util.concurrent.CountDownLatch;

/**
 * Crashes as a collection starts, and so while every thread is at a safepoint. Run it with -Xcomp
 * for the methods whose names begin with "hot".
 */
public class Stopped {
    static final CountDownLatch arrived = new CountDownLatch(3);
    static volatile boolean running = true;
    static volatile long sink, turns, returns;
    public static final Target target = new Target();

    public static class Target {
        public void hit() {}
    }

    public static class Caller implements Runnable {
        public void run() { hotCall(); }

        static void hotCall() { target.hit(); }
    }

    /** Never answers for Target, so that the call of hit stays in the stub that resolves it. */
    static class SlowLoader extends ClassLoader {
        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (name.equals("Stopped$Target")) rest();
            if (!name.equals("Stopped$Caller")) return super.loadClass(name, resolve);
            try (InputStream in = Stopped.class.getResourceAsStream(name + ".class")) {
                byte[] bytes = new byte[in.available()];
                new DataInputStream(in).readFully(bytes);
                return defineClass(name, bytes, 0, bytes.length);
            } catch (java.io.IOException e) {
                throw new ClassNotFoundException(name, e);
            }
        }
    }

    static native void crashAtNextCollection();

    /** These two call back to rest. */
    static native void hotStatic(String text, int number, Object nothing);

    synchronized native void hotLocked(long number, String a, String b, String c, String d, String e, String f);

    static void rest() {
        arrived.countDown();
        while (true) {
            try { Thread.sleep(Long.MAX_VALUE); } catch (InterruptedException e) { return; }
        }
    }

    /** It makes no call, so its values are in registers. They keep in step with one another. */
    static void hotSpin(String label, int[] cell) {
        long count = 0, triple = 0;
        int low = 0;
        double real = 0.5;
        float sign = 2.5f;
        while (running) {
            count++;
            triple += 3;
            low++;
            real += 1;
            sign = -sign;
            cell[0] = low;
            turns = count;
        }
        sink = count + triple + low + (long) real + (long) sign + label.length();
    }

    /** C2 leaves no poll in its loop, so it stops as it returns. */
    static String hotSlow(String result, int rounds) {
        int mix = 1;
        for (int i = 0; i < rounds; i++) mix = mix * 31 + (mix >> 3);
        sink = mix;
        return result;
    }

    static void hotRepeat(String result, int rounds) {
        while (running) returns += hotSlow(result, rounds).length();
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("stopped");
        Runnable caller = (Runnable) new SlowLoader().loadClass("Stopped$Caller").getDeclaredConstructor().newInstance();
        new Thread(caller, "resolving").start();
        new Thread(() -> hotStatic("text", 7, null), "static").start();
        new Thread(() -> new Stopped().hotLocked(8, "a", "b", "c", "d", "e", "f"), "locked").start();
        arrived.await();
        crashAtNextCollection(); // before the spinners, which its own safepoint would catch at the return
        new Thread(() -> hotSpin("spin", new int[1]), "spinning").start();
        new Thread(() -> hotRepeat("result", 20_000_000), "returning").start();
        while (turns == 0 || returns == 0) Thread.sleep(1);
        System.gc();
    }
}
