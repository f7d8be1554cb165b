import java.lang.reflect.Field;

import sun.misc.Unsafe;

/** Has a library treat the JVM's signals as the first argument says, and then does what the second says. */
public class Signals {
    static native void install(String handler);
    static native void act(String action, long argument);

    static class Account {
        int balance;
        int fee() { return 0; }
    }

    static class Savings extends Account { int fee() { return 1; } }
    static class Loan extends Account { int fee() { return 2; } }

    static Unsafe unsafe;
    static volatile int lastStep;
    static volatile int rounds;

    static int balanceOf(Account account) { return account.balance; }
    static int feeOf(Account account) { return account.fee(); }
    static int share(int total, int parts) { return total / parts; }
    static int descend(int depth) { return descend(depth + 1) + 1; }
    static int peek(long address) { return unsafe.getInt(address); }

    // A step of zero takes no path that the warm-up didn't, so the loop stays in compiled code.
    static void spin(int step) {
        rounds = 1;
        do {
            lastStep = step;
        } while ((rounds += step) < 5);
    }

    static void rest() throws InterruptedException { Thread.sleep(Long.MAX_VALUE); }

    static void warmUp() throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (Unsafe) field.get(null);
        long cell = unsafe.allocateMemory(8);
        Account[] accounts = {new Account(), new Savings(), new Loan()};
        for (int i = 0; i < 30000; i++) {
            balanceOf(accounts[i % 3]);
            feeOf(accounts[i % 3]);
            share(i, i + 1);
            peek(cell);
            spin(1);
        }
    }

    static void start(String name, Runnable task) {
        Thread thread = new Thread(task, name);
        thread.setDaemon(true);
        thread.start();
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("signals");
        warmUp();
        if (args[1].equals("poll")) {
            start("spinner", () -> spin(0));
            while (lastStep != 0) {
                Thread.yield();
            }
            // In one call, so that only the spinner runs Java code once the handler is gone.
            act("install-and-stop-the-world", 0);
        }
        install(args[0]);
        try {
            run(args[1]);
        } catch (NullPointerException | ArithmeticException | StackOverflowError expected) {
            act("null-write", 0);
        }
    }

    static void run(String action) throws Exception {
        switch (action) {
        case "null":
            balanceOf(null);
            break;
        case "virtual-call":
            feeOf(null);
            break;
        case "divide":
            share(1, 0);
            break;
        case "recurse":
            descend(0);
            break;
        case "wild":
            peek(16);
            break;
        case "safe-read":
            act(action, Long.parseLong(new String(java.nio.file.Files.readAllBytes(java.nio.file.Paths.get("safefetch"))).trim(), 16));
            break;
        case "timer":
            act(action, 0);
            Thread main = Thread.currentThread();
            start("ticker", () -> {
                while (main.getState() != Thread.State.TIMED_WAITING) {
                    Thread.yield();
                }
                act("tick-asleep", 0);
            });
            rest();
            break;
        case "both":
            start("second", () -> act("second-fault", 0));
            act("null-write", 0);
            break;
        case "small-stack":
            // A thread with no room below its stack stays, so that the next gets another.
            for (java.util.concurrent.Semaphore tried = new java.util.concurrent.Semaphore(0); ; tried.acquire()) {
                new Thread(null, () -> {
                    act("large-frame", 0);
                    tried.release();
                    while (true) java.util.concurrent.locks.LockSupport.park();
                }, "small", 256 << 10).start();
            }
        case "exit-beside":
        case "exit-within":
        case "exit-late":
            act(action, 0);
            System.exit(0); // @exit
            break;
        case "return-beside":
            act("exit-beside", 0);
            break;
        case "hook":
            Runtime.getRuntime().addShutdownHook(new Thread(() -> act("null-write", 0), "closer"));
            System.exit(0);
            break;
        default:
            act(action, 0);
        }
    }
}
