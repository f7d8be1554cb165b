import java.lang.reflect.Method;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Leaves threads idle in each state and under each kind of frame. Run it with -Xbatch. */
public class Idle {
    static final Object MONITOR = new Object();
    static final CountDownLatch NEVER = new CountDownLatch(1);
    static final int DEPTH = 30_000;
    static final int WARM_UP = 30_000;

    static volatile int sink;

    static native void callBack();

    static native void pause();

    interface Task {
        void run() throws Exception;
    }

    static Thread start(String name, boolean daemon, Task task) {
        Thread thread = new Thread(null, () -> {
            try {
                task.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name, 16 << 20);
        thread.setDaemon(daemon);
        thread.start();
        return thread;
    }

    static void awaitState(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) {
            Thread.sleep(1);
        }
    }

    public static void rest() throws InterruptedException {
        NEVER.await();
    }

    // The compiler is told not to inline these two, so that their callers have no branch that was never taken.
    static void restIf(boolean now) throws InterruptedException {
        if (now) {
            rest();
        }
    }

    static void restAtZero(int countdown) throws InterruptedException {
        restIf(countdown == 0);
    }

    static void inlined(boolean now) throws InterruptedException {
        restIf(now); // @inlined
    }

    static void compiled(boolean now) throws InterruptedException {
        inlined(now); // @compiled
    }

    static class Shape {
        int sides() {
            return 3;
        }
    }

    /** Loading this class voids code that took Shape.sides to be the only implementation. */
    static class Square extends Shape {
        @Override
        int sides() {
            return 4;
        }
    }

    static void deoptimized(Shape shape, boolean now) throws InterruptedException {
        restIf(now); // @deoptimized
        sink = shape.sides();
    }

    static void replacedOnStack() throws InterruptedException {
        for (int i = 0; ; i++) {
            restAtZero(20 * WARM_UP - i); // @osr
        }
    }

    static void recurse(int depth) throws InterruptedException {
        if (depth == 1) {
            rest();
        } else {
            recurse(depth - 1);
        }
    }

    static void calledBack() {
        pause();
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("idle");
        Thread inNative = start("in native", false, Idle::callBack);
        awaitState(start("sleeping", true, () -> Thread.sleep(1L << 40)), Thread.State.TIMED_WAITING);
        awaitState(start("polling", false, () -> new LinkedBlockingQueue<Object>().poll(1, TimeUnit.DAYS)), Thread.State.TIMED_WAITING);
        awaitState(start("\u00e9t\u00e9", false, LockSupport::park), Thread.State.WAITING);
        awaitState(start("\u6ce8\u6587 \ud83d\ude80", true, Idle::\u4f11\u3080), Thread.State.WAITING);
        awaitState(start("reflective", false, () -> {
            Method rest = Idle.class.getMethod("rest");
            rest.invoke(null);
        }), Thread.State.WAITING);
        awaitState(start("waiting", false, () -> {
            Object lock = new Object();
            synchronized (lock) {
                lock.wait();
            }
        }), Thread.State.WAITING);
        awaitState(start("deep", false, () -> recurse(DEPTH)), Thread.State.WAITING);

        for (int i = 0; i < WARM_UP; i++) {
            compiled(false);
            deoptimized(new Shape(), false);
        }
        awaitState(start("compiled", false, () -> compiled(true)), Thread.State.WAITING);
        awaitState(start("deoptimized", false, () -> deoptimized(new Shape(), true)), Thread.State.WAITING);
        Class.forName("Idle$Square");
        awaitState(start("osr", false, Idle::replacedOnStack), Thread.State.WAITING);

        while (java.util.Arrays.stream(inNative.getStackTrace()).noneMatch(call -> call.getMethodName().equals("pause"))) {
            Thread.sleep(1);
        }
        synchronized (MONITOR) {
            awaitState(start("blocked", false, () -> {
                synchronized (MONITOR) {
                    sink++;
                }
            }), Thread.State.BLOCKED);
            System.out.println("READY");
            rest();
        }
    }

    static void \u4f11\u3080() throws InterruptedException {
        rest();
    }
}
