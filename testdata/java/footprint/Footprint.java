import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** Does some ordinary work, and then plants the leak that its argument names. */
public class Footprint {
    static final List<Object> KEPT = new ArrayList<>();

    static native void leakMalloc(int count, int size);

    static native void fragment(int count, int size);

    static native void leakMappings(int count, int size);

    public static void main(String[] args) throws Exception {
        System.loadLibrary("footprint");
        work();
        switch (args.length == 0 ? "" : args[0]) {
            case "threads": leakThreads(400); break;
            case "classes": leakClasses(700); break;
            case "malloc": leakMalloc(2000, 50000); break;
            case "fragment": fragment(2000, 50000); break;
            case "mappings": leakMappings(32, 3 << 20); break;
            default:
        }
        System.out.println("READY for input");
        System.in.read();
    }

    /** Gives every table of the collector a use. */
    static void work() {
        Object[][] table = new Object[400][];
        for (int round = 0; round < 3; round++) {
            for (int i = 0; i < table.length; i++) {
                table[i] = new Object[500];
                for (int j = 0; j < table[i].length; j++) {
                    table[i][j] = new long[8];
                }
            }
            System.gc();
        }
        KEPT.add(table);
    }

    static void leakThreads(int count) throws InterruptedException {
        CountDownLatch deep = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(null, () -> {
                try {
                    descend();
                } catch (StackOverflowError expected) {
                    deep.countDown();
                }
                while (true) {
                    java.util.concurrent.locks.LockSupport.park();
                }
            }, "poller-" + i, 320 << 10);
            thread.setDaemon(true);
            thread.start();
        }
        deep.await();
    }

    static int descend() {
        return descend() + 1;
    }

    static void leakClasses(int count) throws Exception {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        try (InputStream in = Footprint.class.getResourceAsStream("Plugin.class")) {
            for (int b; (b = in.read()) >= 0; ) {
                out.write(b);
            }
        }
        byte[] code = out.toByteArray();
        for (int i = 0; i < count; i++) {
            KEPT.add(new ClassLoader() {
                Class<?> define() {
                    return defineClass("Plugin", code, 0, code.length);
                }
            }.define());
        }
    }
}
