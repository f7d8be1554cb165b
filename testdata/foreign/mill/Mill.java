import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * Aborts while threads run every kind of call. The arguments are their number, and the rounds of warming up.
 * A test checks each frame against its caller's line, which must name the callee,
 * and each "id" against the number in the thread's name.
 */
public class Mill extends Thread {
    interface Stone {
        int grind(int id, int x);
    }

    interface Worn {}

    abstract static class Wheel implements Stone {
        abstract int turn(int id, int x);
    }

    static final class Small extends Wheel implements Worn {
        int turn(int id, int x) { return x + id; }

        public int grind(int id, int x) { return leaf(id, x) + id; }
    }

    static final class Large extends Wheel implements Cloneable {
        int turn(int id, int x) { return coldLeaf(id, x) + id; }

        public int grind(int id, int x) { return x ^ id; }
    }

    static final class Broken extends Wheel implements Cloneable, Worn {
        int turn(int id, int x) { return leaf(id, x) - id; }

        public int grind(int id, int x) { return coldLeaf(id, x) - id; }
    }

    static final class Jam extends RuntimeException {
        Jam() { super(null, null, false, false); }
    }

    static final Wheel[] wheels = {new Small(), new Large(), new Broken(), new Small()};
    static final Jam jam = new Jam();
    static final boolean traps = Boolean.getBoolean("traps");
    static final Mill[] nobody = {null};
    static MethodHandle handle;
    static volatile Object sink;

    final int number;
    final int[] grain = new int[24];
    final Object[] sacks = new Object[4];

    Mill(int number) {
        super("mill " + number);
        this.number = number;
    }

    static native void expect(int threads);

    /** Waits for the other threads. The last one to be given the CPU afterwards aborts. */
    static native void begin();

    static native int weigh(int id, int x);

    synchronized native int weighLocked(int id, int x);

    static native int callOut(int id, int x);

    static int calledBack(int id, int x) { return leaf(id, x) + id; }

    static int leaf(int id, int x) { return x * 3 + id; }

    // In the mixed mode, the methods whose names begin with "cold" stay interpreted.
    static int coldLeaf(int id, int x) { return x * 5 + id; }

    static int wide(int id, long a, double b, int c, long d, float e, Object f, int g, int h, int i) {
        return coldWide(id, a, b, c, d, e, f, g, h, i) + id;
    }

    static int coldWide(int id, long a, double b, int c, long d, float e, Object f, int g, int h, int i) {
        long sum = a + d;
        return widest(id, sum, b, c, d, e, f, g, h, i) + id;
    }

    static int widest(int id, long a, double b, int c, long d, float e, Object f, int g, int h, int i) {
        return (int) (a / (d | 1) + b + e) + c + g + h + i + id;
    }

    static int descend(int id, int depth) { return depth == 0 ? id : coldDescend(id, depth - 1) + id; }

    static int coldDescend(int id, int depth) { return descend(id, depth) + id; }

    static int fail(int id, int x) {
        if ((x & 1) == 0) {
            throw jam;
        }
        return id;
    }

    static int pass(int id, int x) { return fail(id, x) + id; }

    static int attempt(int id, int x) {
        try {
            return pass(id, x) + id;
        } catch (Jam e) {
            return id;
        }
    }

    /** Raises a signal, and makes C2's code leave for the interpreter each time. */
    static int stumble(int id, int x) {
        try {
            return nobody[0].number + id;
        } catch (NullPointerException e) {
            return id;
        }
    }

    synchronized int guarded(int id, int x) {
        synchronized (grain) {
            return leaf(id, x) + id;
        }
    }

    int shift(int id, int x) {
        System.arraycopy(grain, 0, grain, 1, x & 15);
        sacks[x & 3] = (x & 4) == 0 ? wheels[x & 3] : sink;
        System.arraycopy(sacks, 0, sacks, 1, x & 3);
        return sacks[0] instanceof Worn ? id : x;
    }

    int step(int id, int x) throws Throwable {
        int few = x >>> 8 & 3;
        switch (x >>> 24 & 63) {
        case 0: return attempt(id, x >>> 9) + id;
        case 1: return callOut(id, x) + id;
        case 2: sink = new int[few]; return id;
        case 3: return (int) Math.sin(few) + id;
        case 4: case 5: case 6: case 7: return traps ? stumble(id, x) + id : id;
        default:
        }
        switch (x >>> 16 & 7) {
        case 0: return wheels[few].turn(id, x) + id;
        case 1: return ((Stone) wheels[few]).grind(id, x) + id;
        case 2: return wide(id, x, 1.5, 2, 3, 4.5f, this, 5, 6, 7) + id;
        case 3: return descend(id, few) + id;
        case 4: return guarded(id, x) + id;
        case 5: return shift(id, x >>> 9) + id;
        case 6: return few == 0 ? weighLocked(id, x) + id : weigh(id, x) + id;
        default: return (int) handle.invokeExact(id, x) + id; // leaf()
        }
    }

    int round(int id, int x) throws Throwable {
        for (int i = 0; i < 8; i++) {
            x = x * 1664525 + 1013904223;
            grain[i] = step(id, x) + id;
        }
        return x;
    }

    @Override
    public void run() {
        try {
            begin();
            for (int x = number * 7919; ; ) {
                x = round(number, x);
            }
        } catch (Throwable e) {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }

    public static void main(String[] args) throws Throwable {
        System.loadLibrary("mill");
        handle = MethodHandles.lookup().findStatic(Mill.class, "leaf", MethodType.methodType(int.class, int.class, int.class));
        Mill[] mills = new Mill[Integer.parseInt(args[0]) + 1];
        for (int i = 0; i < mills.length; i++) {
            mills[i] = new Mill(i + 1);
        }
        expect(mills.length);
        System.gc(); // G1's barrier has work only with old objects
        for (int i = 0, x = 1, rounds = Integer.parseInt(args[1]); i < rounds; i++) {
            Mill mill = mills[i % mills.length];
            x = mill.round(mill.number, x);
        }
        for (Mill mill : mills) {
            mill.start();
        }
    }
}
