/**
 * Threads that never rest, while they allocate enough to keep the collector busy. Each variable
 * only ever holds values that its name gives away, and the blocks reuse one another's slots.
 * With an argument, one full collection follows another.
 */
public class Churn {
    static volatile Object sink;
    static volatile long total;

    static int step(int int100, long long200, String textA) {
        for (int int0 = 0; int0 < 3; int0++) {
            {
                double double300 = 300 + int0;
                String textB = new String("B");
                total += leaf(100 + int0, textB) + double300;
                sink = textB;
            }
            {
                String textC = new String("C");
                int int400 = 400 + int0;
                long long500 = 500 + int0;
                synchronized (textC) {
                    sink = new byte[int400];
                }
                total += int400 + long500 + textC.length();
            }
        }
        return int100 + (int) long200 + textA.length();
    }

    static int leaf(int int100, String textB) {
        float float600 = 500 + int100;
        sink = new int[int100];
        return (int) float600 + textB.length();
    }

    static void run() {
        for (int int0 = 0; ; int0 = (int0 + 1) % 100) total += step(100 + int0, 200 + int0, new String("A"));
    }

    public static void main(String[] args) throws InterruptedException {
        new Thread(Churn::run, "first").start();
        new Thread(Churn::run, "second").start();
        while (total == 0) Thread.sleep(1);
        System.out.println("READY");
        while (args.length > 0) System.gc();
    }
}
