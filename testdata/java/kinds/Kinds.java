import java.lang.reflect.Field;
import java.math.*;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;

/** Holds an object of each kind that is shown in a form of its own, and prints what the library says that each holds. */
public class Kinds {
    static final Map<String, Object> cases = new LinkedHashMap<>();

    enum Colour { RED, GREEN { } }

    static class Cache extends LinkedHashMap<String, Integer> {
        int size = -7; // hides the field of HashMap
    }

    static class Order {
        int units = 3;
    }

    static class Odd extends Exception {
        public Throwable getCause() { return new Error(); }
    }

    static class Idle implements Delayed {
        public long getDelay(TimeUnit unit) { return 1; }
        public int compareTo(Delayed other) { return 0; }
    }

    static String spell(Object o) {
        if (o instanceof String) return "\"" + o + "\"";
        return o == null || o instanceof Number ? String.valueOf(o) : o.getClass().getName();
    }

    static void tell(String name, String kind, Object o, Object want) {
        cases.put(name, o);
        System.out.println("CASE\t" + name + "\t" + kind + "\t" + want);
    }

    static void value(String name, Object o) { tell(name, "value", o, "(" + o.getClass().getSimpleName() + ") " + o); }

    static void items(String name, String kind, Object o) {
        List<String> items = new ArrayList<>();
        if (o instanceof Map) {
            ((Map<?, ?>) o).forEach((key, value) -> items.add(spell(key) + "=" + spell(value)));
        } else {
            for (Object element : (Collection<?>) o) items.add(spell(element));
        }
        tell(name, kind, o, String.join("|", items));
    }

    static void ordered(String name, Object o) { items(name, "ordered", o); }

    static <C extends Collection<Object>> C fill(C c, int count) {
        for (int i = 0; i < count; i++) c.add("e" + i);
        return c;
    }

    static <M extends Map<? super String, ? super Integer>> M fillMap(M m, int count) {
        for (int i = 0; i < count; i++) m.put("k" + i, i);
        m.remove("k1");
        return m;
    }

    /** All these keys have one hash code, which makes a tree of their bin. */
    static <M extends Map<String, Integer>> M collide(M m) {
        for (int i = 0; i < 64; i++) m.put(Integer.toBinaryString(64 + i).replace("0", "Aa").replace("1", "BB"), i);
        return m;
    }

    /** Leaves the elements round the end of the queue's array. */
    static Queue<Object> turn(Queue<Object> queue) {
        for (int i = 0; i < 37; i++) {
            queue.add(i);
            if (queue.size() > 7) queue.remove();
        }
        return queue;
    }

    static Field field(Class<?> c, String name) throws Exception {
        Field field = c.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }

    static void collections() throws Exception {
        ordered("hashMap", fillMap(new HashMap<>(), 40));
        ordered("emptyMap", new HashMap<>());
        ordered("sparseMap", fillMap(new HashMap<>(1 << 18), 3));
        ordered("treeBins", collide(new HashMap<>()));
        ordered("linkedHashMap", fillMap(new LinkedHashMap<>(), 20));
        ordered("treeMap", fillMap(new TreeMap<>(), 40));
        ordered("concurrentHashMap", fillMap(new ConcurrentHashMap<>(), 40));
        ordered("skipListMap", fillMap(new ConcurrentSkipListMap<>(), 40));
        ordered("emptySkipListMap", new ConcurrentSkipListMap<>());
        ordered("skipListSet", fill(new ConcurrentSkipListSet<>(), 12));
        Map<Object, Object> identities = fillMap(new IdentityHashMap<>(), 12);
        identities.put(null, null);
        ordered("identityMap", identities);
        Map<TimeUnit, Object> units = new EnumMap<>(TimeUnit.class);
        units.put(TimeUnit.DAYS, null);
        units.put(TimeUnit.SECONDS, "s");
        tell("enumMap", "shown", units, "EnumMap (size 2)|TimeUnit.SECONDS] = \"s\"|TimeUnit.DAYS] = null");
        tell("enumSet", "shown", EnumSet.of(Colour.GREEN), "RegularEnumSet (size 1)|[0] = Kinds$Colour.GREEN");
        tell("jumboEnumSet", "shown", EnumSet.of(Character.UnicodeScript.LATIN, Character.UnicodeScript.UNKNOWN),
            "JumboEnumSet (size 2)|[0] = java.lang.Character$UnicodeScript.LATIN|[1] = java.lang.Character$UnicodeScript.UNKNOWN");
        ordered("concurrentTreeBins", collide(new ConcurrentHashMap<>()));
        items("hashtable", "unordered", fillMap(new Hashtable<>(), 20));
        items("properties", "unordered", fillMap(new Properties(), 5));
        ordered("subclass", fillMap(new Cache(), 4));
        ordered("arrayList", fill(new ArrayList<>(Arrays.asList(null, 1L, new Order())), 12));
        ordered("linkedList", fill(new LinkedList<>(), 12));
        ordered("vector", fill(new Vector<>(), 3));
        ordered("copyOnWriteList", fill(new CopyOnWriteArrayList<>(), 3));
        ordered("asList", Arrays.asList(1, 2, 3));
        ordered("arrayDeque", turn(new ArrayDeque<>()));
        ordered("priorityQueue", fill(new PriorityQueue<>(), 12));
        ordered("hashSet", fill(new HashSet<>(), 12));
        ordered("linkedHashSet", fill(new LinkedHashSet<>(), 12));
        ordered("treeSet", fill(new TreeSet<>(), 12));
        ordered("copyOnWriteSet", fill(new CopyOnWriteArraySet<>(), 3));
        ordered("keySet", fill(ConcurrentHashMap.newKeySet(), 3));
        ordered("setFromMap", fill(Collections.newSetFromMap(new HashMap<>()), 3));
        ordered("wrappedList", Collections.unmodifiableList(Collections.synchronizedList(fill(new ArrayList<>(), 3))));
        ordered("wrappedMap", Collections.synchronizedMap(Collections.unmodifiableMap(fillMap(new TreeMap<String, Integer>(), 3))));
        ordered("singletonList", Collections.singletonList("one"));
        ordered("singletonMap", Collections.singletonMap("one", 1));
        ordered("emptySet", Collections.emptySet());
        ordered("arrayBlockingQueue", turn(new ArrayBlockingQueue<>(8)));
        ordered("linkedBlockingQueue", turn(new LinkedBlockingQueue<>()));
        ordered("linkedBlockingDeque", turn(new LinkedBlockingDeque<>()));
        ordered("concurrentQueue", turn(new ConcurrentLinkedQueue<>()));
        ordered("transferQueue", turn(new LinkedTransferQueue<>()));
        ordered("emptyTransferQueue", new LinkedTransferQueue<>());
        tell("longQueue", "shown", fill(new ConcurrentLinkedQueue<>(), 5000), "ConcurrentLinkedQueue (size 5000)|[99] = \"e99\"|4,900 more items");
        Map<Object, Object> weak = new WeakHashMap<>();
        for (String key : new String[] {"kept", null, "cleared"}) weak.put(key, 1);
        for (Map.Entry<Object, Object> entry : weak.entrySet()) {
            if ("cleared".equals(entry.getKey())) ((java.lang.ref.Reference<?>) entry).clear();
        }
        items("weakMap", "unordered", weak);
        ordered("priorityBlockingQueue", fill(new PriorityBlockingQueue<>(), 5));
        ordered("delayQueue", new DelayQueue<>(Arrays.asList(new Idle())));
        if (!System.getProperty("java.version").startsWith("1.")) immutables();

        List<Object> itself = new ArrayList<>();
        itself.add(itself);
        ordered("itself", itself);
        List<Integer> huge = new LinkedList<>(Collections.nCopies(200_000, 5));
        tell("huge", "value", huge, "java.util.LinkedList (size 200000) {5, 5, 5, 5, 5, 5, 5, 5, …}");

        Object overstated = fillMap(new HashMap<>(), 30), understated = fillMap(new HashMap<>(), 4), looped = fill(new LinkedList<>(), 3);
        field(HashMap.class, "size").set(overstated, 30);
        field(HashMap.class, "size").set(understated, 2);
        Object first = field(LinkedList.class, "first").get(looped);
        field(first.getClass(), "next").set(first, first);
        tell("overstated", "damaged", overstated, "size");
        tell("understated", "damaged", understated, "size");
        tell("looped", "damaged", looped, "first");
    }

    static void immutables() throws Exception {
        Object[] elements = {"a", new Object(), "c", "d", "e", "f"};
        for (int count = 0; count <= 3; count++) {
            Object[] some = Arrays.copyOf(elements, count);
            if (count == 2 && System.getProperty("java.version").matches("1[1-4]\\b.*")) some[1] = "b";
            ordered("listOf" + count, of(List.class, some));
            items("setOf" + count, "unordered", of(Set.class, some));
            items("mapOf" + count, "unordered", of(Map.class, Arrays.copyOf(elements, 2 * count)));
        }
    }

    static Object of(Class<?> type, Object[] arguments) throws Exception {
        return type.getMethod("of", Collections.nCopies(arguments.length, Object.class).toArray(new Class<?>[0])).invoke(null, arguments);
    }

    static String repeat(String text, int count) { return String.join("", Collections.nCopies(count, text)); }

    static void values() {
        int n = 0;
        for (String digits : new String[] {"19.990", "-0.05", "0", "1E+3", "1.5E-9", "0E-10", "-123456789012345678901234567890.12"}) value("decimal" + n++, new BigDecimal(digits));
        for (String digits : new String[] {"0", "-340282366920938463463374607431768211455"}) value("integer" + n++, new BigInteger(digits));
        for (String text : new String[] {"PT0S", "PT49H3M0.25S", "PT-0.5S", "PT-1M-1.000000001S", "PT-2H"}) value("duration" + n++, Duration.parse(text));
        for (Instant instant : new Instant[] {Instant.EPOCH, Instant.ofEpochSecond(1582979400, 120_000), Instant.MIN, Instant.MAX}) value("instant" + n++, instant);
        value("date", LocalDate.of(2020, 2, 29));
        value("dateTime", LocalDateTime.of(987, 2, 28, 12, 30));
        value("time", LocalTime.of(1, 2, 0, 5));
        value("zoned", ZonedDateTime.of(2020, 2, 29, 12, 30, 1, 0, ZoneId.of("Asia/Kolkata")));
        value("offset", OffsetDateTime.of(2020, 2, 29, 12, 30, 1, 0, ZoneOffset.UTC));
        value("uuid", UUID.fromString("f81d4fae-7dec-11d0-a765-00a0c91e6bf6"));
        tell("oldDate", "value", new Date(-1500), "(Date) 1969-12-31T23:59:58.500Z");
        tell("timestamp", "value", java.sql.Timestamp.from(Instant.ofEpochSecond(7, 123456789)), "(Timestamp) 1970-01-01T00:00:07.123456789Z");
        tell("constant", "value", Colour.GREEN, "Kinds$Colour.GREEN");
        tell("builder", "value", new StringBuilder(64).append("total: ").append(42), "java.lang.StringBuilder \"total: 42\"");
        tell("buffer", "value", new StringBuffer("茶 left over").delete(1, 99), "java.lang.StringBuffer \"茶\"");
        tell("text", "value", "GET /é\r\n".getBytes(java.nio.charset.StandardCharsets.UTF_8), "byte[9] \"GET /é\\r\\n\"");
        tell("halfFull", "value", Arrays.copyOf("PING".getBytes(), 64), "byte[64] \"PING\" + 60 zeros");
        byte[] header = Arrays.copyOf("HEADER".getBytes(), 5000), letters = repeat("a", 150).getBytes();
        header[512] = 'x';
        letters[120] = -1;
        tell("header", "shown", header, "byte[5000] \"HEADER\" + 506 zeros + \"x\" + 3583 zeros…");
        tell("letters", "value", letters, "byte[150] \"" + repeat("a", 120) + "\\xff" + repeat("a", 29) + "\"");
        tell("splitPair", "line", repeat("a", 199) + "😀", "\"" + repeat("a", 199) + "\"…");
        tell("halfPairs", "value", "\udc00😀\ufffd\ud800", "\"\\udc00😀\ufffd\\ud800\"");
        Date changed = new Date(0);
        changed.setYear(99);
        tell("changedDate", "shown", changed, "not shown: a setter has changed it|fastTime = 0");
        tell("longNumber", "shown", BigInteger.TEN.pow(9000), "not shown: it has more than 600 digits|signum = 1");
        tell("binary", "value", new byte[] {65, 66, -1, 3}, "byte[4] {65, 66, -1, 3}");
        tell("plain", "value", new Order(), "Kinds$Order");
    }

    static Exception fail(int depth) {
        if (depth > 0) return fail(depth - 1);
        return new IllegalStateException("no stock", new java.io.IOException("disk"));
    }

    /** The library is asked about a twin, so that the first has only the JVM's own record of its frames. */
    static void exceptions() {
        Exception[] twins = new Exception[2];
        for (int i = 0; i < 2; i++) twins[i] = fail(70);
        List<String> frames = new ArrayList<>();
        for (StackTraceElement e : twins[1].getStackTrace()) frames.add(e.getClassName() + "." + e.getMethodName() + ":" + e.getLineNumber());
        tell("unasked", "exception", twins[0], String.join("|", frames));
        tell("asked", "exception", twins[1], String.join("|", frames));

        Exception disk = new java.io.IOException("disk"), naming = new javax.naming.NamingException(), emptied = new Exception();
        naming.initCause(disk);
        for (Throwable e : new Throwable[] {
            new java.lang.reflect.InvocationTargetException(disk), new java.lang.reflect.UndeclaredThrowableException(disk),
            new java.rmi.ServerException("", disk), new ClassNotFoundException("", disk), new ExceptionInInitializerError(disk),
            new java.security.PrivilegedActionException(disk), new javax.management.MBeanException(disk), new org.xml.sax.SAXException(disk), naming,
        }) tell(e.getClass().getSimpleName(), "shown", e, "caused by " + e.getCause().getClass().getName() + " \"disk\"|!suppressed");
        tell("override", "shown", new Odd(), "caused by unknown, since Kinds$Odd overrides getCause");
        emptied.setStackTrace(new StackTraceElement[0]);
        emptied.addSuppressed(disk);
        tell("emptied", "shown", emptied, "suppressedExceptions|!at Kinds|!caused by|!not shown");
        Exception chain = disk, circle = new Exception();
        for (int i = 0; i < 100; i++) chain = new Exception("link", chain);
        tell("chain", "shown", chain, "past the limit of one answer");
        tell("circle", "shown", circle.initCause(new Exception("back", circle)), "elsewhere in this answer");
        for (String name : new String[] {"nativeUnasked", "nativeAsked"}) {
            try {
                System.arraycopy(twins, 0, twins, 0, -1);
            } catch (RuntimeException e) {
                if (name.equals("nativeAsked")) e.getStackTrace();
                tell(name, "shown", e, "at java.lang.System.arraycopy (native method)");
            }
        }
    }

    static void hold(String name, Object value, Iterator<Map.Entry<String, Object>> rest) throws Exception {
        if (rest.hasNext()) {
            Map.Entry<String, Object> next = rest.next();
            hold(next.getKey(), next.getValue(), rest);
        }
        System.out.println("READY");
        Thread.sleep(Long.MAX_VALUE);
    }

    public static void main(String[] args) throws Exception {
        System.setOut(new java.io.PrintStream(System.out, true, "UTF-8"));
        collections();
        values();
        exceptions();
        hold(null, null, cases.entrySet().iterator());
    }
}
