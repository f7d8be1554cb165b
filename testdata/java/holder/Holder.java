import java.util.concurrent.CompletableFuture;

/** Holds a lock, and waits for a future that a thread which needs the lock would complete. */
public class Holder {
    public static void main(String[] args) throws Exception {
        Object gate = new Object();
        Thread holder = Thread.currentThread();
        CompletableFuture<Void> task = new CompletableFuture<>();
        Thread worker = new Thread(() -> { synchronized (gate) { task.complete(null); } }, "worker");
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
