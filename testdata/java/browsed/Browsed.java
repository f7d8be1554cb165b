import java.lang.reflect.Field;
import sun.misc.Unsafe;

/** Holds known values in a thread that is not the first, and there waits or crashes. */
public class Browsed {
    static class Order {
        final String name;
        final int[] prices = new int[2500];
        Order next;

        Order(String name) {
            this.name = name;
            for (int i = 0; i < prices.length; i++) {
                prices[i] = 3 * i;
            }
        }
    }

    static void checkout(Order order, int count, boolean crash) throws Exception {
        long total = -250L * count;
        if (crash) {
            Field unsafe = Unsafe.class.getDeclaredField("theUnsafe");
            unsafe.setAccessible(true);
            ((Unsafe) unsafe.get(null)).putInt(16, count); // @fault
        }
        System.out.println("READY");
        Thread.sleep(Long.MAX_VALUE); // @wait
        System.out.println(order.name + total);
    }

    public static void main(String[] args) throws Exception {
        Order order = new Order("A-17");
        order.next = new Order("B-4");
        Thread cashier = new Thread(() -> {
            try {
                checkout(order, 3, args.length > 0);
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, "cashier");
        cashier.start();
        cashier.join();
    }
}
