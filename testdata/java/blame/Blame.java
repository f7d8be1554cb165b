import com.sun.jna.Function;
import com.sun.jna.Pointer;
import java.lang.reflect.Field;
import java.util.concurrent.locks.LockSupport;
import org.press.Packer;
import sun.misc.Unsafe;

/** Crashes where the place of the fault is not the one to blame. */
public class Blame {
    static native void faultBesideTheJVM();

    static Unsafe unsafe() throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        return (Unsafe) field.get(null);
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("blame");
        System.loadLibrary("press");
        switch (args[0]) {
        case "dependency":
            Packer.pack(0); // @dependency
            break;
        case "victim":
            faultBesideTheJVM(); // @victim
            break;
        case "glib":
            Function.getFunction("libglib-2.0.so.0", "g_malloc").invokePointer(new Object[] {-5L}); // @glib
            break;
        case "gone":
            Function.getFunction(new Pointer(0x7000dead0000L)).invokeVoid(new Object[0]); // @gone
            break;
        case "broken":
        case "sound":
            Unsafe unsafe = unsafe();
            Thread sleeper = new Thread(() -> {
                while (true) LockSupport.park();
            });
            sleeper.setDaemon(true);
            sleeper.start();
            while (sleeper.getState() != Thread.State.WAITING) Thread.yield();
            if (args[0].equals("broken")) unsafe.putInt(sleeper, 8L, 0); // its class
            sleeper = null;
            unsafe.getLong(0x7000dead0000L); // @unsafe
            break;
        }
    }
}
