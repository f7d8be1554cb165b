import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import sun.misc.Unsafe;

/**
 * Has twelve bugs, of which several look alike. The first argument chooses one. The second varies
 * what must not tell crashes apart: the thread, the callers, and the data.
 */
public class Bugs {
    static final Unsafe UNSAFE = unsafe();
    static final List<long[]> KEPT = new ArrayList<>();

    static native void fail(String bug, int variant);

    static Unsafe unsafe() {
        try {
            Field field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            return (Unsafe) field.get(null);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    static void store(long address) {
        UNSAFE.putInt(address, 1);
    }

    static int load(long address) {
        return UNSAFE.getInt(address);
    }

    static void run(String bug, int variant) {
        long good = UNSAFE.allocateMemory(8);
        // Some variants crash in compiled code.
        for (int i = 0; i < variant % 2 * 20000; i++) {
            store(good);
            load(good);
        }
        switch (bug) {
            case "store": store(8 * variant); break;
            case "load": load(8 * variant); break;
            case "leak": while (true) KEPT.add(new long[1000 << variant]);
            default: fail(bug, variant);
        }
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("bugs");
        int variant = Integer.parseInt(args[1]);
        if (variant < 2) {
            run(args[0], variant);
        }
        Thread worker = new Thread(() -> run(args[0], variant), "worker-" + variant);
        worker.start();
        worker.join();
    }
}
