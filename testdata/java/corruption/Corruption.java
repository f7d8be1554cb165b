import java.lang.reflect.Field;
import java.nio.charset.StandardCharsets;
import sun.misc.Unsafe;

/** Damages the heap in the way that its first argument names, and then does what the second names. */
public class Corruption {
    interface Priced { long price(); }

    static class Invoice implements Priced {
        Object customer = "customer";
        long cents;
        public long price() { return cents; }
    }

    static class Ledger {
        Invoice latest;
        Object note;
    }

    /** As a compressed class, four of these lead into the part of the class space that is reserved and never used. */
    static final byte JUNK = 0x31;

    static Unsafe unsafe;
    static byte[] frame;
    static Ledger ledger;
    static Object sink, garbage;
    static long total;

    static native void fill(byte[] array, int count, byte value);
    static native void keep(Object object);
    static native void remember(Object object);
    static native void storeRemembered(Ledger holder);
    static native void writeThroughNull();
    static native void signalThread(String name);

    public static void main(String[] args) throws Exception {
        System.loadLibrary("corruption");
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (Unsafe) field.get(null);
        ledger = new Ledger();
        use(args[1], ledger, false);
        // The first round loads and links, which would otherwise allocate between the array and its neighbour.
        damage(args[0], false);
        Object local = damage(args[0], true);
        use(args[1], ledger, true);
        System.out.println("survived " + (local != null));
    }

    static Object damage(String kind, boolean really) throws Exception {
        long base = Unsafe.ARRAY_BYTE_BASE_OFFSET, note = unsafe.objectFieldOffset(Ledger.class.getDeclaredField("note"));
        byte[] text = "................................1111pin=1111hush".getBytes(StandardCharsets.US_ASCII);
        int length = (int) (48 - base), excess = really ? 16 : 0; // the array ends on a boundary, with any header
        System.gc(); // so that no collection, and no end of a buffer, comes between the next objects
        sink = new Object();
        byte[] array = new byte[length];
        Invoice invoice = new Invoice(), second = new Invoice();
        Object[] table = new Object[4];
        frame = array;
        ledger.latest = invoice;
        sink = table;
        switch (kind) {
        case "overrun":
            unsafe.setMemory(array, base, length + excess, JUNK);
            break;
        case "old": // a full collection keeps their order
            System.gc();
            unsafe.setMemory(array, base, length + excess, JUNK);
            break;
        case "global":
            frame = null;
            ledger.latest = null;
            if (really) keep(invoice);
            unsafe.setMemory(array, base, length + excess, JUNK);
            break;
        case "far": // over an object that is dead, into one that is not
            ledger.latest = second;
            unsafe.setMemory(array, base, length + (really ? 48 : 0), JUNK);
            break;
        case "zeros":
            unsafe.setMemory(array, base, length + excess, (byte) 0);
            break;
        case "text":
            unsafe.copyMemory(text, base + 32 - length, array, base, length + excess);
            break;
        case "critical":
            fill(array, length + excess, JUNK);
            break;
        case "mark": // whose lowest bits then say that a thread has locked the object
            unsafe.setMemory(array, base, length + excess / 2, (byte) 0x30);
            break;
        case "local":
            frame = null;
            ledger.latest = null;
            unsafe.setMemory(array, base, length + excess, JUNK);
            return invoice;
        case "class": // and not the mark word before it
            if (really) unsafe.putInt(invoice, Math.min(base - 8, 8), 0x31313131);
            break;
        case "field":
            for (int i = 0; really && i < Unsafe.ARRAY_OBJECT_INDEX_SCALE; i++) unsafe.putByte(ledger, note + i, (byte) 0x38);
            break;
        case "longer":
            unsafe.putInt(table, Unsafe.ARRAY_OBJECT_BASE_OFFSET - 4L, really ? 200 : 4);
            for (int i = 0; i < 100; i++) garbage = new Invoice();
            break;
        case "length":
            unsafe.putInt(table, Unsafe.ARRAY_OBJECT_BASE_OFFSET - 4L, really ? 0x31313131 : 4);
            break;
        case "bytes-length":
            unsafe.putInt(array, base - 4, really ? 0x31313131 : length);
            break;
        case "stale":
            if (really) storeStale();
            break;
        default:
            break;
        }
        return null;
    }

    /** Has native code keep an object's address over a collection, after which an array takes its place. */
    static void storeStale() {
        System.gc();
        sink = new byte[4096];
        remember(new Invoice());
        System.gc();
        byte[] cover = new byte[64 << 10];
        java.util.Arrays.fill(cover, JUNK);
        frame = cover;
        storeRemembered(ledger);
    }

    static long price(Priced item) { return item.price(); }

    static void use(String how, Ledger holder, boolean really) throws Exception {
        if (!really) holder.note = holder.latest = new Invoice();
        switch (how) {
        case "young":
            for (int i = 0; really && i < 1 << 18; i++) garbage = new byte[1000];
            break;
        case "concurrent": // an array that fills regions by itself starts a marking, if the threshold is low
            if (really) garbage = new byte[4 << 20];
            if (really) Thread.currentThread().join();
            break;
        case "gc":
            System.gc();
            break;
        case "call":
            for (int i = 0; i < (really ? 1 : 20000); i++) total += price(holder.latest); // @call
            break;
        case "cast":
            garbage = (Priced) (Object) holder.latest;
            break;
        case "note":
            total += holder.note.hashCode();
            break;
        case "reflect":
            total += Priced.class.getMethod("price").invoke(holder.latest).hashCode();
            break;
        case "null":
            if (really) writeThroughNull();
            break;
        case "signal":
            if (really) signalThread("GC Thread#0");
            break;
        default:
            break;
        }
    }
}
