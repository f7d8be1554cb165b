import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Keeps secrets that no stack refers to. With the argument "crash" it dies in C; otherwise it waits. */
public class Vault {
    static final int CLERKS = 25;
    static final Object DOOR = new Object();
    static final CountDownLatch arrived = new CountDownLatch(CLERKS);
    static String[] secrets;

    static native void jam();

    static void fill() {
        // Reversed, so that the text is in the heap and nowhere else.
        secrets = new String[] {new StringBuilder("terces-paeh-detalernu").reverse().toString(), System.getenv("VAULT_KEY")};
    }

    static void serve(int desk) {
        String customer = "customer-" + desk;
        arrived.countDown();
        if (desk % 5 == 0) {
            synchronized (DOOR) {
                System.out.println(customer);
            }
        }
        while (!customer.isEmpty()) {
            LockSupport.park();
        }
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("vault");
        fill();
        synchronized (DOOR) {
            for (int i = 0; i < CLERKS; i++) {
                int desk = i;
                Thread clerk = new Thread(() -> serve(desk), "clerk-" + desk);
                clerk.setDaemon(true);
                clerk.start();
                while (clerk.getState() == Thread.State.RUNNABLE) {
                    Thread.sleep(1);
                }
            }
            arrived.await();
            if (args.length > 0 && args[0].equals("crash")) {
                jam();
            }
            System.out.println("READY");
            System.in.read();
        }
    }
}
