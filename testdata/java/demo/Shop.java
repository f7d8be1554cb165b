import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** A shop that takes payments through a C library. All goes well until a customer has no account. */
public class Shop {
    static final int WORKERS = 8;
    static final int REGULARS = 200_000;
    static final int GUEST = -1;

    static final BlockingQueue<String> parcels = new LinkedBlockingQueue<>();

    static native void charge(int customer, int cents);

    static void checkout(int customer, int items) {
        charge(customer, items * 250); // @checkout
    }

    static void serve(int customer) {
        checkout(customer, 1 + (customer & 3)); // @serve
    }

    static void ship() {
        try {
            while (true) {
                System.out.println("shipped " + parcels.take());
            }
        } catch (InterruptedException closingTime) {
            Thread.currentThread().interrupt();
        }
    }

    static void hireWorkers() throws InterruptedException {
        for (int i = 1; i <= WORKERS; i++) {
            Thread worker = new Thread(Shop::ship, "worker-" + i);
            worker.setDaemon(true);
            worker.start();
            while (worker.getState() != Thread.State.WAITING) {
                Thread.sleep(1);
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        System.loadLibrary("shop");
        hireWorkers();
        for (int customer = 0; customer < REGULARS; customer++) {
            serve(customer);
        }
        serve(GUEST); // @guest
    }
}
