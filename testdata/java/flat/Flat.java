import java.util.Optional;

/** Keeps value objects, a preview of JDK 28, in fields and in an array. */
public class Flat {
    value record Price(short cents, byte tax) {}

    static class Kept {}

    static class Order {
        Price price = new Price((short) 950, (byte) 7);
        Price refund;
        Optional<Kept> note = Optional.of(new Kept());
        int units = 3;
    }

    static Order order = new Order();
    static Price[] prices = {order.price, null};
    static String[] names = {"first", "second"};

    static int hold(boolean stay, Price some, Price none) throws Exception {
        pause(stay);
        return (some == null ? 0 : some.cents()) + (none == null ? 0 : none.cents());
    }

    static void pause(boolean stay) throws Exception {
        if (stay) {
            System.out.println("READY");
            System.in.read();
        }
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 50_000; i++) {
            hold(false, prices[i % 2], prices[i / 2 % 2]);
        }
        hold(true, prices[0], prices[1]);
    }
}
