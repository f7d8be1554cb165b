import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.Deflater;

/** Obeys orders such as "direct 100", each of which takes about so many megabytes. */
public class OffHeap {
    static final List<Object> KEPT = new ArrayList<>();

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

    static Object quarterMegabyte(String kind) {
        final int size = 250_000;
        switch (kind) {
            case "direct":
                return ByteBuffer.allocateDirect(size); // which clears it, and so makes it resident
            case "deflaters":
                return new Deflater();
            case "heap":
                byte[] bytes = new byte[size];
                Arrays.fill(bytes, (byte) 1);
                return bytes;
            default:
                throw new IllegalArgumentException(kind);
        }
    }
}
