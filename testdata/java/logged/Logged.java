import java.util.ArrayList;
import java.util.List;

/** Collects some garbage, and then faults two libraries deep with a secret in hand. */
public class Logged {
    static native void post(String secret);

    public static void main(String[] args) {
        List<byte[]> kept = new ArrayList<>();
        for (int i = 0; i < 6000; i++) {
            kept.add(new byte[10000]);
            if (kept.size() > 500) {
                kept.clear();
            }
        }
        System.gc();
        String secret = String.join("-", "hunter2", "object");
        try {
            Class.forName(secret + "-event"); // the JVM notes the exception's message
        } catch (ClassNotFoundException expected) {
            System.loadLibrary("ledger");
        }
        post(secret);
    }
}
