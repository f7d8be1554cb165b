/** Has the JVM end itself, given the right flags. */
public class GiveUp {
    static volatile boolean counting;
    static long total;

    static native void raiseIllegal();

    /** C2 puts no safepoint poll into counted loops, unless it is told to. */
    static long count(int rounds) {
        long sum = 1;
        for (int i = 0; i < rounds; i++) {
            for (int j = 0; j < rounds; j++) sum = sum * 31 + (i ^ j);
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        if (args[0].equals("raise")) {
            System.loadLibrary("giveup");
            raiseIllegal();
        }
        for (int i = 0; i < 20000; i++) total += count(3 + i % 5);
        Thread counter = new Thread(() -> {
            counting = true;
            total += count(Integer.MAX_VALUE - 1);
        }, "counter");
        counter.start();
        while (true) {
            if (counting) System.gc();
            Thread.sleep(20);
        }
    }
}
