import java.util.Arrays;
import java.util.concurrent.CountDownLatch;

/** Begins to exit in the way that its argument names, and prints READY once that gets no further. */
public class Exits {
    static final CountDownLatch NEVER = new CountDownLatch(1);
    static final Object JOURNAL = new Object();
    static volatile boolean drained;
    static volatile long written;
    static volatile Thread virtualQuitter;

    static void rest() {
        try {
            NEVER.await(); // @rest
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void nap(int millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void await(Thread thread, Thread.State state) {
        while (thread.getState() != state) {
            nap(1);
        }
    }

    static Thread start(String name, Runnable task) {
        Thread thread = new Thread(task, name);
        thread.start();
        return thread;
    }

    static Thread hook(Runnable task) {
        Thread hook = new Thread(task, "closer");
        Runtime.getRuntime().addShutdownHook(hook);
        return hook;
    }

    static void quit() {
        System.exit(0); // @quit
    }

    /** Says READY when a hook is in a state, and the thread that runs the hooks waits for it. */
    static void announce(Thread hook, Thread.State state, Runnable then) {
        Thread announcer = new Thread(() -> {
            await(hook, state);
            while (virtualQuitter == null && !awaitsHooks()) {
                nap(1);
            }
            then.run();
            System.out.println("READY");
        });
        announcer.setDaemon(true);
        announcer.start();
    }

    static boolean awaitsHooks() {
        return Thread.getAllStackTraces().values().stream().anyMatch(stack -> Arrays.toString(stack).matches(".*Object.wait.*runHooks.*"));
    }

    static void drain() {
        while (!drained) {
            nap(20);
        }
    }

    static void flush(int depth) {
        for (int page = 0; page < 3; page++) {
            if (depth > 0) {
                flush(depth - 1);
            } else {
                written += String.valueOf(written).hashCode();
                nap(1);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        Runnable nothing = () -> { };
        switch (args[0]) {
            case "twice":
                announce(hook(Exits::rest), Thread.State.WAITING, () -> await(start("second", Exits::quit), Thread.State.BLOCKED));
                quit();
                break;
            case "lock":
                Thread writer = new Thread(() -> {
                    synchronized (JOURNAL) {
                        rest();
                    }
                }, "writer");
                writer.setDaemon(true);
                writer.start();
                await(writer, Thread.State.WAITING);
                announce(hook(() -> {
                    synchronized (JOURNAL) {
                        drained = true;
                    }
                }), Thread.State.BLOCKED, nothing);
                break;
            case "signal":
                announce(hook(Exits::rest), Thread.State.WAITING, nothing);
                System.out.println("READY");
                rest();
                break;
            case "virtual":
                announce(hook(Exits::rest), Thread.State.WAITING, () -> await(virtualQuitter, Thread.State.WAITING));
                virtualQuitter = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, (Runnable) Exits::quit);
                rest();
                break;
            case "poll":
                announce(hook(Exits::drain), Thread.State.TIMED_WAITING, nothing);
                break;
            case "moving":
                announce(hook(() -> flush(20)), Thread.State.TIMED_WAITING, nothing);
                break;
            default:
                hook(Exits::rest);
                await(start("server", Exits::rest), Thread.State.WAITING);
                System.out.println("READY");
        }
    }
}
