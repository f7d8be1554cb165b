import java.io.IOException;
import java.lang.annotation.*;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.*;
import java.util.function.Supplier;

/** Uses every kind of constant, attribute and rewritten bytecode, and makes classes that have no file. */
public class Classes {
    @Retention(RetentionPolicy.RUNTIME)
    @Target({ElementType.TYPE, ElementType.FIELD, ElementType.METHOD, ElementType.PARAMETER, ElementType.TYPE_USE})
    @interface Mark { String value() default "plain"; }

    enum Colour { RED, GREEN }

    interface Left { default String side() { return "left"; } String other(); }

    /** The JVM adds a method to it, for the one that it lacks. */
    abstract static class Partial implements Left {}

    /** Loaded but never linked, so that its bytecode is not rewritten. */
    static class Unlinked { int count; int next() { return "abc".length() + count++; } }

    @Mark("ledger")
    static class Ledger<T extends Comparable<T>> {
        static final long LIMIT = 1L << 40;
        static final double RATE = 0.25;
        static final float HALF = 0.5f;
        static final String ODD = "nul\0, é and \uD83D\uDE00";
        @Mark("entries") final List<@Mark T> entries = new ArrayList<>();
        private volatile boolean open = true;
        transient char[] letters = {'a', 'b'};
        int count;

        @Mark("add")
        synchronized <U extends T> long add(@Mark("entry") U entry, int... more) throws IOException, IllegalStateException {
            List<T> copy = new ArrayList<>(entries);
            int[][] grid = new int[2][3];
            for (int i = 0, j = 1; i < 1000; i += 300) count += letters[j] + grid[j][j] + i * j;
            try {
                copy.add(entry);
                open = !open;
            } catch (RuntimeException e) {
                throw new IOException(e);
            } finally {
                count++;
            }
            switch (count) { case 1: case 2: case 3: count += 100000; break; default: count--; }
            switch (count) { case -5: case 10: case 200: case 3000: case 40000: case 500000: count++; }
            switch (ODD + count) { case "a": return 1; default: return LIMIT + (long) (RATE * HALF * count); }
        }

        native void elsewhere();
    }

    public static class Twin { public static String word() { return "before"; } }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] code) { return defineClass(null, code, 0, code.length); }
    }

    static byte[] replace(byte[] code, String from, String to) throws IOException {
        return new String(code, "ISO-8859-1").replace(from, to).getBytes("ISO-8859-1");
    }

    static Instrumentation instrumentation;
    static final List<Object> KEPT = new ArrayList<>();

    public static void premain(String options, Instrumentation given) { instrumentation = given; }

    public static void main(String[] args) throws Throwable {
        Ledger<String> ledger = new Ledger<>();
        Supplier<Object> inner = () -> new Object() { public String toString() { return Colour.GREEN + " " + Partial.class; } };
        for (int i = 0; i < 3; i++) ledger.add("x");
        int length = (int) MethodHandles.lookup().findVirtual(String.class, "length", MethodType.methodType(int.class)).invokeExact("four");
        KEPT.addAll(Arrays.asList(inner, inner.get().toString(), length, Unlinked.class, Ledger.class.getAnnotations()));
        KEPT.add(Proxy.newProxyInstance(Classes.class.getClassLoader(), new Class<?>[] {Left.class}, (proxy, method, given) -> null));

        byte[] twin = Files.readAllBytes(Paths.get("Classes$Twin.class"));
        KEPT.add(new Loader().define(replace(twin, "before", "second")));
        KEPT.add(new Loader().define(replace(twin, "Classes$Twin", "Classes:Odd?")));
        instrumentation.redefineClasses(new ClassDefinition(Twin.class, replace(twin, "before", "edited")));
        System.out.println("READY " + Twin.word());
        System.in.read();
    }
}
