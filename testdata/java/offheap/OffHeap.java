import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.zip.Deflater;

/** Obeys orders such as "direct 100", each of which takes about so many megabytes. */
public class OffHeap {
    static final List<Object> KEPT = new ArrayList<>();
    static final ThreadLocal<Object> OWN = new ThreadLocal<>();

    public static void main(String[] args) throws Exception {
        for (String order : args) {
            obey(order);
        }
        System.out.println("READY for input");
        BufferedReader orders = new BufferedReader(new InputStreamReader(System.in));
        for (String order; (order = orders.readLine()) != null; ) {
            obey(order);
            System.out.println("DONE");
        }
    }

    static void obey(String order) {
        String[] words = order.split(" ");
        for (int quarters = 4 * Integer.parseInt(words[1]); quarters > 0; quarters--) {
            KEPT.add(quarterMegabyte(words[0]));
        }
    }

    /** Starts a thread that has a buffer in a thread-local or in a variable, and returns its name. */
    static String startHolder(String kind) {
        Semaphore filled = new Semaphore(0);
        Thread thread = new Thread(() -> hold(kind, filled), kind + "-" + KEPT.size());
        thread.setDaemon(true);
        thread.start();
        filled.acquireUninterruptibly();
        return thread.getName();
    }

    static void hold(String kind, Semaphore filled) {
        Object buffer = quarterMegabyte("direct");
        if (kind.equals("cached")) {
            OWN.set(buffer);
            buffer = null;
        }
        filled.release();
        new Semaphore(0).acquireUninterruptibly();
        KEPT.add(buffer);
    }

    static Object quarterMegabyte(String kind) {
        final int size = 250_000;
        switch (kind) {
            case "direct":
                return ByteBuffer.allocateDirect(size); // which clears it, and so makes it resident
            case "deflaters":
                return new Deflater();
            case "cached":
            case "variables":
                return startHolder(kind);
            case "heap":
                byte[] bytes = new byte[size];
                Arrays.fill(bytes, (byte) 1);
                return bytes;
            default:
                throw new IllegalArgumentException(kind);
        }
    }
}
