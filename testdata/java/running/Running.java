/** Has threads that spin in compiled code for good, some of them holding monitors. */
public class Running {
    static class Passed {}

    static class Fixed {}

    static class Wanted {}

    static class Released {}

    static final Fixed FIXED = new Fixed();
    static final int WARM_UP = 20_000;
    static volatile int arrived;
    static int turns;

    /** With a step of zero it never returns, yet takes no branch that the compiler has not seen taken. */
    static void spin(int step) {
        arrived++;
        // Most of the time goes to divisions, and not to the loop's poll.
        for (int n = 3, left = 3; left > 0; left -= step) {
            turns = n = 0x7fffffff / (0x7ffffff / (0x7fffff / (n | 1) | 1) | 1) & 0xff;
        }
    }

    static void holding(Object lock, int step) {
        synchronized (lock) {
            spin(step);
        }
    }

    static void holdingConstant(int step) {
        synchronized (FIXED) {
            spin(step);
        }
    }

    static void afterHolding(Object lock, int step) {
        synchronized (lock) {
            turns++;
        }
        spin(step);
        turns += lock.hashCode();
    }

    static void free(int step) {
        spin(step);
    }

    static void start(String name, Runnable task) throws InterruptedException {
        int before = arrived;
        new Thread(task, name).start();
        while (arrived == before) {
            Thread.sleep(1);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Object other = new Object();
        for (int i = 0; i < WARM_UP; i++) {
            holding(other, 1);
            holdingConstant(1);
            afterHolding(other, 1);
            free(1);
        }
        Wanted wanted = new Wanted();
        start("passed", () -> holding(new Passed(), 0));
        start("fixed", () -> holdingConstant(0));
        start("wanted", () -> holding(wanted, 0));
        start("released", () -> afterHolding(new Released(), 0));
        start("free", () -> free(0));
        Thread waiter = new Thread(() -> holding(wanted, 1), "waiter");
        waiter.start();
        while (waiter.getState() != Thread.State.BLOCKED) {
            Thread.sleep(1);
        }
        System.out.println("READY");
    }
}
