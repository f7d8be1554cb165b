import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.*;

/** Collects its garbage, keeps a known amount, and changes a flag and a property. */
public class State {
    static final List<byte[]> KEPT = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).setVMOption("HeapDumpPath", "dumps");
        System.setProperty("set.later", "by the program");
        for (int i = 0; i < 100; i++) KEPT.add(new byte[100_000]);
        System.gc();
        System.gc();
        if (Boolean.getBoolean("young")) fillEachSpace();
        System.out.println("READY");
        System.in.read();
    }

    static volatile byte[] garbage;

    /** Leaves a humongous array, survivors of a young collection, and objects that have seen none. */
    static void fillEachSpace() {
        KEPT.add(new byte[3 << 20]);
        KEPT.add(new byte[10_000]);
        for (WeakReference<Object> witness = new WeakReference<>(new Object()); witness.get() != null; ) garbage = new byte[10_000];
        KEPT.add(new byte[10_000]);
    }
}
