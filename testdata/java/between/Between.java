import java.lang.reflect.Field;
import sun.misc.Unsafe;

/** Faults in an inlined call of compiled code, ahead of another call that then never runs. */
public class Between {
    static final int WARM_UP = 30_000;
    static Unsafe unsafe;
    static int total;

    static class Parcel {
        Parcel inner;
        int grams = 5;
    }

    static int readRaw(long address) {
        return unsafe.getInt(address); // @raw
    }

    static int weigh(Parcel parcel) {
        Parcel inner = parcel.inner;
        return inner.grams; // @weigh
    }

    /** The tests keep it from being inlined, so that its call has a record. */
    static int outOfLine(int n) {
        return n * 7;
    }

    static int bystander(int n) {
        return outOfLine(n) + 2;
    }

    static int viaAddress(long address) {
        int n = readRaw(address); // @via-address
        total += n;
        return bystander(n); // @later
    }

    static int viaField(Parcel parcel) {
        int n = weigh(parcel); // @via-field
        total += n;
        return bystander(n);
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (Unsafe) field.get(null);
        long valid = unsafe.allocateMemory(4);
        Parcel parcel = new Parcel();
        parcel.inner = new Parcel();
        for (int i = 0; i < WARM_UP; i++) {
            viaAddress(valid);
            viaField(parcel);
        }
        long[] mimic = new long[64]; // its data reads as the header of an object
        mimic[8] = unsafe.getLong(parcel, 0L);
        mimic[9] = unsafe.getLong(parcel, 8L);
        if (args[0].equals("address")) {
            viaAddress(0x28); // @main
        } else {
            // As a compressed reference, this lies below a small heap and far above the null page.
            unsafe.putInt(parcel, unsafe.objectFieldOffset(Parcel.class.getDeclaredField("inner")), 0x10000000);
            viaField(parcel);
        }
    }
}
