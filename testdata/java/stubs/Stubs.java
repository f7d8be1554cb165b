import java.lang.reflect.Method;
import java.util.zip.CRC32;

/** Gives the JVM's checksum stub an address that is not mapped. */
public class Stubs {
    public static void main(String[] args) throws Exception {
        Method update;
        try {
            update = CRC32.class.getDeclaredMethod("updateByteBuffer0", int.class, long.class, int.class, int.class);
        } catch (NoSuchMethodException e) {
            update = CRC32.class.getDeclaredMethod("updateByteBuffer", int.class, long.class, int.class, int.class);
        }
        update.setAccessible(true);
        update.invoke(null, 0, 0x7000dead0000L, 0, 4096);
    }
}
