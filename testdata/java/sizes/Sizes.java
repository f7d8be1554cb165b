import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;

/** Holds objects of every shape: made-up classes, those that the VM pads or adds fields to, and arrays. */
public class Sizes {
    static final List<Object> kept = new ArrayList<>();
    static final Random random = new Random(1);
    static volatile Object garbage;
    static Object unsafe;
    static Method allocator;

    static final String[] BASES = {
        "java.lang.Object", "java.lang.Object", "java.lang.Object", "java.lang.Object", "java.lang.Thread", "java.lang.ClassLoader",
        "java.net.URLClassLoader", "java.lang.InternalError", "java.lang.Exception", "java.lang.ref.WeakReference", "java.lang.ref.SoftReference",
        "java.lang.invoke.MutableCallSite", "java.util.HashMap", "java.util.concurrent.ForkJoinPool", "java.util.concurrent.ForkJoinWorkerThread",
    };

    /** Not every release has each. */
    static final String[] SPECIAL = {
        "java.util.concurrent.ConcurrentHashMap$CounterCell", "java.util.concurrent.atomic.Striped64$Cell", "java.util.concurrent.Exchanger$Node",
        "java.util.concurrent.Exchanger$Slot", "java.util.concurrent.ForkJoinPool$WorkQueue", "java.util.concurrent.DelayScheduler",
        "java.util.concurrent.SubmissionPublisher$BufferedSubscription", "java.lang.StackFrameInfo", "java.lang.LiveStackFrameInfo",
        "java.lang.ClassFrameInfo", "java.lang.Long", "java.lang.Double", "java.lang.Byte", "java.lang.StackTraceElement",
        "java.lang.AssertionStatusDirectives", "jdk.internal.reflect.ConstantPool", "sun.reflect.ConstantPool",
    };

    /** Defines classes that have fields and nothing else. */
    static class Maker extends ClassLoader {
        static final String[] TYPES = {"Z", "B", "C", "S", "I", "F", "J", "D", "Ljava/lang/Object;", "[I", "Ljava/lang/String;"};

        Class<?> make(String name, Class<?> parent, int fields, int statics, boolean contended) throws IOException {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            DataOutputStream out = new DataOutputStream(bytes);
            int all = fields + statics;
            out.writeInt(0xcafebabe);
            out.writeInt(52);
            out.writeShort(8 + 2 * all);
            int index = 1;
            for (String each : new String[] {name, parent.getName()}) {
                out.writeByte(1);
                out.writeUTF(each.replace('.', '/'));
                out.writeByte(7);
                out.writeShort(index);
                index += 2;
            }
            for (int i = 0; i < all; i++) {
                out.writeByte(1);
                out.writeUTF("f" + i);
                out.writeByte(1);
                out.writeUTF(TYPES[random.nextInt(TYPES.length)]);
            }
            for (String text : new String[] {"RuntimeVisibleAnnotations", "Lsun/misc/Contended;", "Ljdk/internal/vm/annotation/Contended;"}) {
                out.writeByte(1);
                out.writeUTF(text);
            }
            for (int value : new int[] {0x21, 2, 4, 0, all}) out.writeShort(value);
            for (int i = 0; i < all; i++) {
                for (int value : new int[] {i < fields ? 0 : 8, 5 + 2 * i, 6 + 2 * i, 0}) out.writeShort(value);
            }
            int[] annotated = {0, 1, 5 + 2 * all, 0, 10, 2, 6 + 2 * all, 0, 7 + 2 * all, 0};
            for (int value : contended ? annotated : new int[] {0, 0}) out.writeShort(value);
            return defineClass(name, bytes.toByteArray(), 0, bytes.size());
        }
    }

    static Object allocate(Class<?> type) throws Exception {
        if (allocator == null) {
            Field field = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
            field.setAccessible(true);
            unsafe = field.get(null);
            allocator = field.getType().getMethod("allocateInstance", Class.class);
        }
        return allocator.invoke(unsafe, type);
    }

    /** Most objects are the only ones of their class, and are followed by garbage. */
    static void keep(Object object) {
        kept.add(object);
        if (random.nextInt(4) > 0) garbage = new byte[random.nextInt(400)];
    }

    static void nest(int depth) {
        if (depth > 0) nest(depth - 1);
        else while (true) LockSupport.park();
    }

    static void parkVirtualThreads() throws Exception {
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        for (int i = 0; i < 12; i++) {
            int depth = 7 * i;
            Thread thread = (Thread) start.invoke(null, (Runnable) () -> nest(depth));
            while (thread.getState() != Thread.State.WAITING) Thread.yield();
            kept.add(thread);
        }
    }

    public static void main(String[] args) throws Exception {
        Maker maker = new Maker();
        for (int family = 0; family < 20 * BASES.length; family++) {
            Class<?> type = Class.forName(BASES[family % BASES.length]);
            if (family < BASES.length && type != ClassLoader.class) keep(allocate(type));
            for (int depth = 0; depth < 5; depth++) {
                type = maker.make("Made" + family + "_" + depth, type, random.nextInt(depth == 4 ? 12 : 4), random.nextInt(6), false);
                keep(allocate(type));
            }
        }
        // The annotation counts only under -XX:-RestrictContended. The other class has the same room after each object, but as garbage.
        Class<?> contended = maker.make("MadeContended", Object.class, 3, 0, true), spaced = maker.make("MadeSpaced", Object.class, 3, 0, false);
        for (int i = 0; i < 500; i++) kept.add(allocate(contended));
        for (int i = 0; i < 1000; i++) {
            kept.add(allocate(spaced));
            garbage = new byte[240];
            kept.add(new double[400]);
        }
        for (String name : SPECIAL) {
            try {
                keep(allocate(Class.forName(name)));
            } catch (ClassNotFoundException absent) {
                continue;
            }
        }
        for (Class<?> element : new Class<?>[] {boolean.class, byte.class, char.class, short.class, int.class, float.class, long.class, double.class, Maker.class, int[].class}) {
            for (int length = 0; length <= 20; length++) keep(Array.newInstance(element, length));
        }
        keep(new MutableCallSite(MethodHandles.lookup().findStatic(Sizes.class, "nest", MethodType.methodType(void.class, int.class))));
        if (args.length > 0) parkVirtualThreads();
        System.out.println("READY for input");
        System.in.read();
    }
}
