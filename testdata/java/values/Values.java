import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * Threads that stand in methods with known values. Each method runs often enough to be compiled,
 * if the flags allow that, before the run in which it waits. With an argument the threads are virtual.
 */
public class Values {
    static final int WARM = 30_000;
    static final CountDownLatch arrived = new CountDownLatch(11);
    static final Object gate = new Object();
    static volatile long sink;
    static boolean virtual;

    enum Colour { RED, GREEN { } }

    static class Base {
        static String registry = "base";
        byte flags = -3;
        long id = 1L << 40;
    }

    /** Its fields are laid out in another order than they are declared in. */
    static final class Order extends Base {
        static int count = 17;
        static final double RATE = 0.25;
        static Order last;
        boolean paid = true;
        String code = "A-17";
        int units = 3;
        short shelf = -9;
        double price = 9.5;
        int[] sizes = {4, 5, 6};
        Order next;
    }

    static final class Point extends Base {
        boolean shown;
        int x, y;
        double weight;
        String label;
    }

    static class Shape {
        int corners() { return 3; }
    }

    static class Square extends Shape {
        @Override int corners() { return 4; }
    }

    /** It is never inlined, so that compilers can't tell when it waits. */
    static void pause(boolean stay) {
        if (!stay) return;
        arrived.countDown();
        while (virtual) LockSupport.park();
        synchronized (gate) {
            while (true) {
                try { gate.wait(); } catch (InterruptedException e) { return; }
            }
        }
    }

    static void use(Object o) { sink += o == null ? 0 : 1; }

    void primitives(boolean stay, byte b, char c, short s, int i, long l, float f, double d) {
        int sum = i + s;
        long big = l * 3;
        float half = f / 2;
        double twice = d * 2;
        int zero = i - 123456;
        int answer = 42;
        long wide = 0x123456789abL;
        double tiny = 1.0E-5;
        pause(stay); // @primitives
        sink += b + c + s + i + l + f + d + sum + big + half + twice + zero + answer + wide + tiny + (stay ? 1 : 0);
        use(this);
    }

    static void references(boolean stay, Order order, String text, Object nothing, int[] numbers, Object box, Colour colour) {
        String constant = "constant";
        Class<?> type = Order.class;
        pause(stay); // @references
        use(order); use(text); use(nothing); use(numbers); use(box); use(colour); use(constant); use(type);
    }

    static int inner(boolean stay, int depth, String tag) {
        int square = depth * depth;
        pause(stay); // @inner
        use(tag);
        return square + depth;
    }

    static void outer(boolean stay, int base) {
        long mark = base + 1000L;
        sink += 7 * base + inner(stay, base + 1, "in"); // @outer
        sink += mark + base;
    }

    static void removed(boolean stay, int x, String label) {
        Point point = new Point();
        point.x = x;
        point.y = x + 1;
        point.weight = x / 2.0;
        point.label = label;
        point.shown = true;
        long[] pair = {x, -x};
        synchronized (point) {
            pause(stay); // @removed
        }
        sink += point.x + point.y + point.weight + point.label.length() + point.flags + point.id + pair[0] + pair[1] + (point.shown ? 1 : 0);
    }

    static void merged(boolean stay, int x) {
        Point point;
        if (x % 2 == 0) {
            point = new Point();
            point.x = 100;
        } else {
            point = new Point();
            point.x = x;
        }
        pause(stay);
        if (x < 0) use(point); // never, but it keeps the variable alive
    }

    static void dead(boolean stay, int used, String label) {
        int spent = used * 2;
        sink += spent;
        if (used % 2 == 0) { // after this its slot holds a reference on one path only, which no collector updates
            Object stale = new StringBuilder("stale");
            use(stale);
        }
        pause(stay); // @dead
        use(label);
    }

    /** Loading Square invalidates its compiled code while it waits. */
    static void deoptimized(boolean stay, Shape shape, int kept) {
        int corners = shape.corners();
        pause(stay); // @deoptimized
        sink += corners + kept;
        use(shape);
    }

    static int surprise;

    /** The branch that it has never taken turns its compiled frame into an interpreted one, with zeros for dead locals. */
    static void trapped(boolean stay, int gone, int kept) {
        sink += gone;
        if (stay) {
            surprise++;
            pause(true);
        }
        sink += kept;
    }

    synchronized void locked(boolean stay, Order first, String second) {
        synchronized (first) {
            synchronized (second) {
                pause(stay); // @locked
            }
        }
    }

    static void handled(boolean stay, int code) {
        String reason = "none";
        try {
            switch (code) {
                case 1: reason = "one"; break;
                case 1000: reason = "thousand"; break;
                default: throw new IllegalStateException();
            }
            Runnable lambda = () -> use(code);
            lambda.run();
        } catch (IllegalStateException e) {
            reason = "caught";
        }
        pause(stay);
        use(reason);
    }

    /** It runs once and is too long to inline, so its dead zeros are the program's own. */
    static void cold(int turn) {
        int none = turn - 7;
        Object nothing = null;
        sink += (turn + 1) * (turn + 2) * (turn + 3) * (turn + 4) * (turn + 5) * (turn + 6);
        pause(true);
    }

    interface Step {
        void run(boolean stay, int turn);
    }

    /** It is never compiled, so that each step is compiled on its own. */
    static void drive(Step step) {
        for (int turn = 0; turn < WARM; turn++) step.run(false, turn);
        step.run(true, 7);
    }

    static void start(String name, Step step) throws Exception {
        long before = arrived.getCount();
        Runnable work = () -> drive(step);
        Thread thread = virtual ? (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work) : new Thread(work, name);
        if (virtual) thread.setName(name);
        else thread.start();
        while (arrived.getCount() == before || thread.getState() != Thread.State.WAITING) Thread.sleep(1);
    }

    public static void main(String[] args) throws Exception {
        virtual = args.length > 0;
        Values values = new Values();
        Order order = Order.last = new Order();
        order.next = new Order();
        order.next.code = "B-2";
        order.next.next = order;
        Shape shape = new Shape();
        Order first = new Order();
        start("primitives", (stay, turn) -> values.primitives(stay, (byte) -7, '\u00e9', (short) 300, 123456, -5_000_000_000L, 1.5f, -2.25));
        start("references", (stay, turn) -> references(stay, order, "tab\t\"q\" \u4e16", null, order.sizes, 1234L, Colour.GREEN));
        start("inlined", Values::outer);
        start("removed", (stay, turn) -> removed(stay, turn, "p"));
        start("merged", Values::merged);
        start("dead", (stay, turn) -> dead(stay, turn + 1, "alive"));
        start("deoptimized", (stay, turn) -> deoptimized(stay, shape, 99));
        start("trapped", (stay, turn) -> trapped(stay, 55, 66));
        start("locked", (stay, turn) -> values.locked(stay, first, "second"));
        start("handled", (stay, turn) -> handled(stay, stay ? 5 : turn % 50 == 0 ? 5 : 1000));
        start("cold", (stay, turn) -> { if (stay) cold(turn); });
        use(Class.forName("Values$Square").getDeclaredConstructor().newInstance());
        System.gc(); // moves the objects, and leaves behind any slot that is not a reference
        System.out.println("READY");
        Thread.sleep(Long.MAX_VALUE);
    }
}
