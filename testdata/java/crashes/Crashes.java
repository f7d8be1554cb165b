import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import sun.misc.Unsafe;

/** Ends the JVM in the way that its first argument names. */
public class Crashes {
    static final Unsafe UNSAFE = unsafe();
    static final int WARM_UP = 30_000;

    static Unsafe unsafe() {
        try {
            Field field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            return (Unsafe) field.get(null);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    static native void outer();

    static native void inner();

    static native void overflow();

    static native void giveUp();

    static native void callNull();

    static native void crashInOwnThread();

    static native void faultOnAlternateStack();

    static void calledBack() {
        inner(); // @inner
    }

    static int peek(long address) {
        return UNSAFE.getInt(address); // @peek
    }

    static void crashInCompiledCode() {
        long valid = UNSAFE.allocateMemory(4);
        for (int i = 0; i < WARM_UP; i++) {
            peek(valid);
        }
        peek(0x18); // @compiled
    }

    static void copy(long from, long to) {
        UNSAFE.copyMemory(from, to, 4096);
    }

    static void fillHeap() {
        List<long[]> hoard = new ArrayList<>();
        for (;;) {
            hoard.add(new long[1 << 18]); // @hoard
        }
    }

    /** The compiler is meant to fail on this method. */
    static int doomed(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) {
            sum += String.valueOf(i).hashCode();
        }
        return sum;
    }

    static int lengthOf(int[] array) {
        try {
            return array.length;
        } catch (NullPointerException e) {
            return 0;
        }
    }

    public static void main(String[] args) {
        System.loadLibrary("crashes");
        switch (args[0]) {
            case "nested":
                outer(); // @outer
                break;
            case "compiled":
                crashInCompiledCode();
                break;
            case "stub":
                copy(UNSAFE.allocateMemory(4096), 0x20);
                break;
            case "overflow":
                overflow();
                break;
            case "abort":
                giveUp(); // @abort
                break;
            case "null-call":
                callNull();
                break;
            case "native-thread":
                crashInOwnThread();
                break;
            case "alternate-stack":
                faultOnAlternateStack();
                break;
            case "heap":
                fillHeap();
                break;
            case "fatal":
                throw new ArithmeticException("planted");
            case "compiler":
                doomed(1);
                break;
            case "routine":
                // The interpreter finds a null array by the fault that it causes.
                System.out.println("READY");
                for (;;) {
                    lengthOf(null);
                }
            default:
                throw new IllegalArgumentException(args[0]);
        }
    }
}
