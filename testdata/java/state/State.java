import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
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
        System.out.println("READY");
        System.in.read();
    }
}
