import java.util.*;
import java.util.concurrent.atomic.AtomicLong;

/** Objects whose fields follow from their ids. The C# program of this name has the same. */
public class Bank {
    enum State { OPEN, FROZEN, CLOSED }

    static final class Item {
        final int price;

        Item(int price) {
            this.price = price;
        }
    }

    static class Account {
        int id;
        byte tier;
        long serial;
        float rate;
        double balance;
        boolean active;
        char grade;
        String owner;
        State state;
        Integer score;
        Account parent;
        java.time.Instant opened;
        UUID key;
        Object extra;
        List<Item> items = new ArrayList<>();
        Map<String, Integer> tags = new HashMap<>();

        Account(int id) {
            this.id = id;
            tier = (byte) (id % 10 - 3);
            serial = (1L << 60) + id;
            rate = id / 10f;
            balance = id / 100.0;
            opened = java.time.Instant.parse("2020-01-01T00:00:00Z").plusMillis(id * 3_600_500L);
            key = new UUID(0, id);
            active = id % 3 == 0;
            grade = (char) ('A' + id % 4);
            owner = id % 100 == 0 ? null : (id % 7 == 0 ? "\u7528\u6237-" : "user-") + id;
            state = State.values()[id % 3];
            score = id % 4 == 0 ? null : Integer.valueOf(id);
            extra = id % 5 == 0 ? new Item(id) : "note";
            for (int i = 1; i <= id % 5; i++) {
                items.add(new Item(i));
            }
            if (id % 6 == 0) {
                tags.put("rank", id);
            }
        }
    }

    static final class Premium extends Account {
        int tier = 99;

        Premium(int id) {
            super(id);
        }
    }

    static class Settings {
        static int timeout = 30;
    }

    static final class Local extends Settings {
        static String region = "north";
    }

    static final class Unused {
        static final int CONSTANT = 4;
        static int limit = 5;
    }

    static final int LIMIT = 900;
    static final AtomicLong hits = new AtomicLong(41);
    static final Map<String, Account> byName = new HashMap<>();
    static final Map<State, Account> firsts = new HashMap<>();
    static final Account[] all = new Account[1000];
    static final List<Account> premium = new ArrayList<>();
    static final Map<Object, String> mixed = new HashMap<>();
    static final Map<UUID, String> byKey = new HashMap<>();
    static volatile Object dropped;

    public static void main(String[] args) throws Exception {
        for (int id = 0; id < all.length; id++) {
            all[id] = new Account(id);
            all[id].parent = id % 2 == 0 ? null : all[id - 1];
            byName.put("a" + id, all[id]);
            firsts.putIfAbsent(all[id].state, all[id]);
        }
        mixed.put(1, "int");
        mixed.put(1L, "long");
        mixed.put("1", "text");
        mixed.put('1', "char");
        byKey.put(new UUID(0, 5), "fifth");
        all[417].extra = new byte[1 << 18];
        for (int id = 1000; id < 1020; id++) {
            premium.add(new Premium(id));
        }
        dropped = Local.region + Class.forName("Bank$Unused", false, Bank.class.getClassLoader()).getFields().length;
        System.gc();
        dropped = new Item(-1);
        dropped = null;
        System.out.println("READY");
        Thread.sleep(Long.MAX_VALUE);
    }
}
