import java.lang.ref.WeakReference;
import java.lang.reflect.Method;
import java.util.*;
import java.util.concurrent.*;

/**
 * Keeps one of each kind of collection in ALL, by its form, its size and a name. The cart at index i, or for key(i),
 * retains a little more than (i + 1) * UNIT bytes. With an argument, two of the carts in SESSIONS are far too large.
 */
public class Entries {
    static final int COUNT = 24, UNIT = 256;

    static final class Cart implements Comparable<Cart> {
        final byte[] load;
        Object other;

        Cart(int index) { load = new byte[(index + 1) * UNIT]; }
        public int compareTo(Cart other) { return load.length - other.load.length; }
    }

    /** Its fields are named like those of its base class and its nodes. */
    static final class Cache extends LinkedHashMap<Object, Object> {
        final Object next = new long[2000], table = new Object[1000];
    }

    static final Map<String, Object> ALL = new HashMap<>(), SESSIONS = new ConcurrentHashMap<>();
    enum Unit { FIRST, SECOND }

    /** A single node retains nearly all of each. The second is built on another collection. */
    static final Map<Object, Object> LONE = new ConcurrentHashMap<>(Collections.singletonMap("secret-", new byte[1 << 20]));
    static final Set<Object> LAYERED = new HashSet<>(Collections.singleton(new byte[1 << 20]));
    static final Map<Unit, Object> BY_UNIT = new EnumMap<>(Collections.singletonMap(Unit.SECOND, new Cart(0)));
    static final Cart PINNED = new Cart(0);
    static final List<Object> WEAK_KEYS = new ArrayList<>();
    static final WeakReference<Cart> WEAKLY = new WeakReference<>(PINNED);

    /** The first twelve have one hash code, which makes a bin into a tree. */
    static String key(int index) {
        if (index >= 12) return new String("k" + index);
        StringBuilder key = new StringBuilder();
        for (int bit = 0; bit < 4; bit++) key.append((index >> bit & 1) == 0 ? "Aa" : "BB");
        return key.toString();
    }

    static <C extends Collection<Cart>> C filled(C collection) {
        for (int i = 0; i < COUNT; i++) collection.add(new Cart(i));
        return collection;
    }

    static <M extends Map<Object, Object>> M filled(M map) {
        for (int i = 0; i < COUNT; i++) map.put(key(i), new Cart(i));
        return map;
    }

    /** Moves the head of a queue, so that its items go round the end of an array. */
    static <Q extends Queue<Cart>> Q used(Q queue) {
        for (int i = 0; i < 20; i++) queue.add(PINNED);
        while (queue.poll() != null) {}
        return filled(queue);
    }

    static void put(String form, String name, Object collection) {
        ALL.put(form + " " + (collection instanceof Map ? ((Map<?, ?>) collection).size() : ((Collection<?>) collection).size()) + " " + name, collection);
    }

    static void lists() {
        put("list", "ArrayList", filled(new ArrayList<Cart>()));
        put("list", "Stack", filled(new Stack<Cart>()));
        put("list", "asList", Arrays.asList(filled(new ArrayList<Cart>()).toArray()));
        put("list", "LinkedList", filled(new LinkedList<Cart>()));
        put("list", "ArrayDeque", used(new ArrayDeque<Cart>(30)));
        put("list", "PriorityQueue", filled(new PriorityQueue<Cart>()));
        put("list", "unmodifiable", Collections.unmodifiableList(Collections.synchronizedList(filled(new LinkedList<Cart>()))));
        put("list", "singleton", Collections.singletonList(new Cart(0)));
        put("list", "CopyOnWriteArrayList", filled(new CopyOnWriteArrayList<Cart>()));
        put("list", "CopyOnWriteArraySet", filled(new CopyOnWriteArraySet<Cart>()));
        put("list", "ArrayBlockingQueue", used(new ArrayBlockingQueue<Cart>(30)));
        put("list", "LinkedBlockingQueue", used(new LinkedBlockingQueue<Cart>()));
        put("list", "LinkedBlockingDeque", used(new LinkedBlockingDeque<Cart>()));
        put("list", "ConcurrentLinkedQueue", used(new ConcurrentLinkedQueue<Cart>()));
        put("list", "ConcurrentLinkedDeque", used(new ConcurrentLinkedDeque<Cart>()));
        put("list", "LinkedTransferQueue", used(new LinkedTransferQueue<Cart>()));
        put("list", "PriorityBlockingQueue", filled(new PriorityBlockingQueue<Cart>()));

        // A null, and an item that a root holds too, still take their places.
        ALL.put("list 2 with a null", new LinkedList<>(Arrays.asList(new Cart(0), null, PINNED, new Cart(3))));
        ALL.put("list 2 with a root's", new ConcurrentLinkedQueue<>(Arrays.asList(new Cart(0), PINNED, new Cart(2))));
    }

    static void maps() {
        Map<Object, Object> viewed = filled(new HashMap<Object, Object>(64)), weak = filled(new WeakHashMap<Object, Object>() {
            @Override public Object put(Object key, Object value) {
                WEAK_KEYS.add(key);
                return super.put(key, value);
            }
        });
        viewed.entrySet();
        viewed.keySet();
        viewed.values();
        put("map", "HashMap with a tree bin", viewed);
        put("map", "HashMap with chains", filled(new HashMap<Object, Object>(2, 100)));
        put("map", "LinkedHashMap", filled(new LinkedHashMap<Object, Object>(64)));
        put("map", "TreeMap", filled(new TreeMap<Object, Object>()));
        put("map", "Hashtable", filled(new Hashtable<Object, Object>()));
        put("map", "Properties", filled(new Properties()));
        put("map", "WeakHashMap", weak);
        put("map", "IdentityHashMap", filled(new IdentityHashMap<Object, Object>()));
        put("map", "ConcurrentHashMap", filled(new ConcurrentHashMap<Object, Object>(64)));
        put("map", "ConcurrentSkipListMap", filled(new ConcurrentSkipListMap<Object, Object>()));
        put("map", "synchronized", Collections.synchronizedSortedMap(filled(new TreeMap<Object, Object>())));
        put("map", "singleton", Collections.singletonMap(key(0), new Cart(0)));

        Map<Object, Object> byCart = new HashMap<>();
        for (Cart cart : filled(new ArrayList<Cart>())) byCart.put(cart, PINNED);
        put("keys", "HashMap", byCart);
        put("set", "HashSet", filled(new HashSet<Cart>()));
        put("set", "LinkedHashSet", filled(new LinkedHashSet<Cart>()));
        put("set", "TreeSet", filled(new TreeSet<Cart>()));
        put("set", "ConcurrentSkipListSet", filled(new ConcurrentSkipListSet<Cart>()));
        put("set", "newKeySet", filled(ConcurrentHashMap.<Cart>newKeySet()));
        put("set", "newSetFromMap", filled(Collections.newSetFromMap(new IdentityHashMap<Cart, Boolean>())));
    }

    static void immutable() throws Exception {
        Method list, set, map;
        try {
            list = List.class.getMethod("copyOf", Collection.class);
            set = Set.class.getMethod("copyOf", Collection.class);
            map = Map.class.getMethod("copyOf", Map.class);
        } catch (NoSuchMethodException beforeJdk10) {
            return;
        }
        put("list", "List.of", list.invoke(null, filled(new ArrayList<Cart>())));
        put("list", "List.of two", list.invoke(null, Arrays.asList(new Cart(0), new Cart(1))));
        put("set", "Set.of", set.invoke(null, filled(new ArrayList<Cart>())));
        put("map", "Map.of", map.invoke(null, filled(new HashMap<Object, Object>())));
        put("map", "Map.of one", map.invoke(null, Collections.singletonMap(key(0), new Cart(0))));
    }

    /** Has two entries that share an array, values that are like a collection's parts, and fields of its own. */
    static Object mixed() {
        Cache cache = new Cache();
        Cart first = new Cart(1), second = new Cart(0);
        first.other = second.other = new int[10_000];
        cache.put(7, first);
        cache.put(null, second);
        cache.put("array", new Object[] {new Cart(9)});
        cache.put("map", new HashMap<>(Collections.singletonMap("inner", new Cart(19))));
        return cache;
    }

    public static void main(String[] args) throws Exception {
        lists();
        maps();
        immutable();
        ALL.put("mixed", mixed());
        for (int i = 0; args.length > 0 && i < 1502; i++) SESSIONS.put("secret-" + i, new Cart(i == 7 ? 24_000 : i == 1200 ? 16_000 : 0));
        System.gc();
        System.out.println("READY for input");
        System.in.read();
    }
}
