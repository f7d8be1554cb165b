import java.util.concurrent.FutureTask;

/** Holds a lock, and waits for a task that needs it. */
public class Holder {
    public static void main(String[] args) throws Exception {
        Object gate = new Object();
        Thread holder = Thread.currentThread();
        FutureTask<Void> task = new FutureTask<>(() -> { synchronized (gate) { return null; } });
        Thread worker = new Thread(task, "worker");
        new Thread(() -> {
            while (worker.getState() != Thread.State.BLOCKED || holder.getState() != Thread.State.WAITING) Thread.yield();
            System.out.println("READY");
        }).start();
        synchronized (gate) {
            worker.start();
            task.get();
        }
    }
}
