import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** Five threads wait for each of two locks. One holder waits for good, and the other sleeps. */
public class Queued {
    interface Wait {
        void run() throws InterruptedException;
    }

    static void queue(String name, Wait wait) {
        ReentrantLock lock = new ReentrantLock();
        for (int i = 0; i <= 5; i++) {
            new Thread(() -> {
                lock.lock();
                try {
                    wait.run();
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            }, name + "-" + i).start();
        }
        while (lock.getQueueLength() < 5) {
            Thread.yield();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        queue("stuck", () -> new CountDownLatch(1).await());
        queue("sleepy", () -> Thread.sleep(Long.MAX_VALUE));
        System.out.println("READY to block");
        Thread.currentThread().join();
    }
}
