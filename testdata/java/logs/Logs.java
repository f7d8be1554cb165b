import java.util.ArrayList;
import java.util.List;

/** Dies in the way that its first argument names, and so leaves an hs_err log. */
public class Logs {
    static native void fail(String how);

    static native void limitData();

    static final List<byte[]> kept = new ArrayList<>();

    static void step(String how) {
        fail(how);
    }

    static void descend(int depth) {
        if (depth == 0) {
            step("write");
        } else {
            descend(depth - 1);
        }
    }

    static void fillHeap() {
        while (true) {
            kept.add(new byte[1 << 20]);
        }
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("logs");
        switch (args[0]) {
            case "deep":
                descend(300);
                break;
            case "data":
                limitData();
                fillHeap();
                break;
            case "wait":
                System.out.println("READY");
                Thread.sleep(Long.MAX_VALUE);
                break;
            default:
                step(args[0]);
        }
    }
}
