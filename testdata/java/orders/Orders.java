import java.util.HashMap;
import java.util.Map;

/** A cache that holds as many objects as the argument says, of about 50 bytes each. */
public class Orders {
    static final class Order {
        long id, customer;
        double price;
        int quantity;
        String note;
    }

    static final int OBJECTS_PER_ENTRY = 5;
    static final Map<Long, Order> CACHE = new HashMap<>();

    public static void main(String[] args) throws Exception {
        String padding = new String(new char[80]).replace('\0', '.');
        for (long id = Long.parseLong(args[0]) / OBJECTS_PER_ENTRY; id > 0; id--) {
            Order order = new Order();
            order.id = id;
            order.customer = id * 31;
            order.price = id / 100.0;
            order.note = padding + id;
            CACHE.put(id * 0x9e3779b97f4a7c15L, order);
        }
        System.out.println("READY");
        Thread.sleep(Long.MAX_VALUE);
    }
}
