import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.Random;

/** Holds a heap of a shape that is hard on an analyser. The arguments are the shape, and how many times its unit to make. */
public class Shapes {
    static final class Vertex { Vertex[] edges; }

    static final class Link { Link next; }

    static final class Item { long value; }

    static final Random RANDOM = new Random(1);
    static Object held;

    public static void main(String[] args) throws Exception {
        int scale = Integer.parseInt(args[1]);
        held = switch (args[0]) {
            case "dense" -> dense(200_000 * scale, 20);
            case "list" -> list(1_000_000 * scale);
            case "arrays" -> arrays(2_000_000 * scale);
            case "classes" -> classes(5_000 * scale);
            default -> throw new IllegalArgumentException(args[0]);
        };
        System.out.println("READY");
        Thread.sleep(Long.MAX_VALUE);
    }

    /** Only one vertex is returned, so that no array is a short way to all the others. */
    static Vertex dense(int count, int degree) {
        Vertex[] all = new Vertex[count];
        Arrays.setAll(all, i -> new Vertex());
        for (Vertex vertex : all) {
            vertex.edges = new Vertex[degree];
            Arrays.setAll(vertex.edges, i -> all[RANDOM.nextInt(count)]);
        }
        return all[0];
    }

    static Link list(int count) {
        Link head = null;
        for (int i = 0; i < count; i++) {
            Link link = new Link();
            link.next = head;
            head = link;
        }
        return head;
    }

    /** Two arrays that share their items, and one of numbers. */
    static Object[] arrays(int length) {
        Item[] items = new Item[length / 10], ordered = new Item[length], shuffled = new Item[length];
        Arrays.setAll(items, i -> new Item());
        Arrays.setAll(ordered, i -> items[i % items.length]);
        Arrays.setAll(shuffled, i -> items[RANDOM.nextInt(items.length)]);
        return new Object[] {ordered, shuffled, RANDOM.longs(length).toArray()};
    }

    /** Each class has a few instances, and each loader a hundred classes. */
    static Object[] classes(int count) throws Exception {
        final int instances = 20;
        Object[] all = new Object[count * instances];
        Loader loader = null;
        for (int i = 0; i < count; i++) {
            if (i % 100 == 0) loader = new Loader();
            Class<?> type = loader.define("Made" + i);
            for (int j = 0; j < instances; j++) all[j * count + i] = type.getConstructor().newInstance();
        }
        return all;
    }

    static final class Loader extends ClassLoader {
        /** Defines "public class NAME { public Object field; }". */
        Class<?> define(String name) throws IOException {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            DataOutputStream out = new DataOutputStream(bytes);
            out.writeInt(0xCAFEBABE);
            shorts(out, 0, 52, 12); // the version, and the constants' count
            for (String text : new String[] {name, "java/lang/Object", "<init>", "()V", "Code", "field", "Ljava/lang/Object;"}) {
                out.writeByte(1);
                out.writeUTF(text);
            }
            // 8 and 9 are the classes, 10 is "<init>()V", and 11 is Object's constructor.
            out.write(new byte[] {7, 0, 1, 7, 0, 2, 12, 0, 3, 0, 4, 10, 0, 9, 0, 10});
            shorts(out, 0x21, 8, 9, 0); // flags, this class, its superclass, no interface
            shorts(out, 1, 1, 6, 7, 0); // the field
            shorts(out, 1, 1, 3, 4, 1, 5, 0, 17, 1, 1, 0, 5); // the constructor, up to its code
            out.write(new byte[] {0x2a, (byte) 0xb7, 0, 11, (byte) 0xb1}); // aload_0, invokespecial, return
            shorts(out, 0, 0, 0); // no handler, and no more attributes
            return defineClass(name, bytes.toByteArray(), 0, bytes.size());
        }

        static void shorts(DataOutputStream out, int... values) throws IOException {
            for (int value : values) out.writeShort(value);
        }
    }
}
