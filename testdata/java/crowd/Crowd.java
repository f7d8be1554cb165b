import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Parks as many threads as its argument says, each 25 frames deep. One more thread ticks, and each line
 * of input is answered with the longest time between two ticks since the line before.
 */
public class Crowd {
    static final int DEPTH = 20; // the thread's start and the parking add five frames
    static final long TICK_NANOS = 100_000;

    static final AtomicLong longestPause = new AtomicLong();
    static final AtomicLong ticks = new AtomicLong();

    static void descend(int depth, CountDownLatch arrived) {
        if (depth > 1) {
            descend(depth - 1, arrived); // @descend
            return;
        }
        arrived.countDown();
        while (true) {
            LockSupport.park(); // @park
        }
    }

    static void tick() {
        for (long last = System.nanoTime(); ; ticks.incrementAndGet()) {
            LockSupport.parkNanos(TICK_NANOS);
            long now = System.nanoTime();
            longestPause.accumulateAndGet(now - last, Math::max);
            last = now;
        }
    }

    static void start(String name, Runnable work) {
        Thread thread = new Thread(null, work, name, 256 * 1024);
        thread.setDaemon(true);
        thread.start();
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        int count = Integer.parseInt(args[0]);
        CountDownLatch arrived = new CountDownLatch(count);
        for (int i = 1; i <= count; i++) {
            start("worker-" + i, () -> descend(DEPTH, arrived));
        }
        arrived.await();
        System.out.println("READY");

        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        // The ticker starts with the first question, so that a core of the idle crowd has no running thread.
        for (boolean first = true; input.readLine() != null; first = false) {
            if (first) {
                start("ticker", Crowd::tick);
            }
            for (long seen = ticks.get(); ticks.get() < seen + 2; ) {
                Thread.sleep(1); // a pause counts only once the ticker has woken from it
            }
            System.out.println("pause " + longestPause.getAndSet(0) + "ns");
        }
    }
}
