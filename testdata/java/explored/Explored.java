import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/** Holds long collections, whose items tell their positions, and text that would be markup if it were let. */
public class Explored {
    static final String MARKUP = "</script><img src=x onerror=alert(1)>\u202e&amp;";
    static final int LENGTH = 30_000;

    static final class Ticket {
        final int number;
        final Object note;

        Ticket(int number, Object note) {
            this.number = number;
            this.note = note;
        }
    }

    static final int[] SQUARES = new int[LENGTH];
    static final List<Ticket> QUEUE = new LinkedList<>();
    static final Map<Integer, Integer> DOUBLES = new ConcurrentHashMap<>();
    static final Map<String, Object> NOTES = new ConcurrentHashMap<>();
    static final Exception FAILURE = new IllegalStateException(MARKUP, new Error("the cause"));

    static void hold(Ticket ticket) {
        while (true) {
            LockSupport.park(ticket);
        }
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < LENGTH; i++) {
            SQUARES[i] = i * i;
            QUEUE.add(new Ticket(i, MARKUP));
            DOUBLES.put(i, 2 * i);
        }
        NOTES.put(MARKUP, new long[500_000]);
        Thread holder = new Thread(() -> hold(new Ticket(-1, MARKUP)), MARKUP);
        holder.start();
        while (holder.getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
        System.out.println("READY for input");
        System.in.read();
    }
}
