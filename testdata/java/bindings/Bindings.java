import com.sun.jna.Callback;
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.lang.ref.WeakReference;
import jnr.ffi.LibraryLoader;

/** Crashes in C functions that it calls through JNA and JNR. */
public class Bindings {
    static final long WILD = 0x7000dead0000L;

    public interface Listener extends Callback {
        int changed(int value);
    }

    public interface Meter extends Library {
        int read_meter(long meter);
        long label_length(long label);
        void subscribe(Listener listener);
        void subscribe(long listener);
        void notify_subscriber();
        void run_block(int freed);
    }

    public interface C extends Library {
        long strlen(long text);
    }

    public interface Plain {
        int read_meter(long meter);
        long label_length(long label);
    }

    static class Direct {
        static native int read_meter(long meter);
        static native long label_length(long label);

        static {
            Native.register("meter");
        }
    }

    static WeakReference<Listener> subscribeAndForget(Meter meter) {
        Listener listener = new Listener() {
            public int changed(int value) {
                return value;
            }
        };
        meter.subscribe(listener);
        return new WeakReference<>(listener);
    }

    /** Waits until JNA has freed the code that it made for the listener. */
    static void awaitFreed(WeakReference<Listener> listener) throws Exception {
        java.lang.reflect.Field field = Class.forName("com.sun.jna.CallbackReference").getDeclaredField("allocatedMemory");
        field.setAccessible(true);
        java.util.Map<?, ?> allocated = (java.util.Map<?, ?>) field.get(null);
        while (listener.get() != null || !allocated.isEmpty()) {
            System.gc();
            for (String name : new String[] {"callbackMap", "directCallbackMap", "pointerCallbackMap"}) {
                field = Class.forName("com.sun.jna.CallbackReference").getDeclaredField(name);
                field.setAccessible(true);
                ((java.util.Map<?, ?>) field.get(null)).size();
            }
            Thread.sleep(10);
        }
    }

    public static void main(String[] args) throws Exception {
        System.setProperty("jna.library.path", ".");
        Meter meter = Native.load("meter", Meter.class);
        switch (args[0]) {
        case "interface":
            meter.read_meter(0); // @interface
            break;
        case "libc":
            Native.load("c", C.class).strlen(WILD); // @libc
            break;
        case "tail":
            meter.label_length(WILD); // @tail
            break;
        case "direct":
            Direct.read_meter(0); // @direct
            break;
        case "direct-tail":
            Direct.label_length(WILD); // @direct-tail
            break;
        case "pointer":
            new Pointer(WILD).getString(0); // @pointer
            break;
        case "callback":
            Listener listener = value -> meter.read_meter(0); // @callback
            meter.subscribe(listener);
            meter.notify_subscriber();
            listener.hashCode();
            break;
        case "collected":
            awaitFreed(subscribeAndForget(meter));
            meter.notify_subscriber(); // @collected
            break;
        case "freed-block":
            meter.run_block(1); // @freed-block
            break;
        case "generated":
            meter.run_block(0); // @generated
            break;
        case "wild":
            meter.subscribe(WILD);
            meter.notify_subscriber(); // @wild
            break;
        case "jnr":
            LibraryLoader.create(Plain.class).search(".").load("meter").read_meter(0); // @jnr
            break;
        case "jnr-tail":
            LibraryLoader.create(Plain.class).search(".").load("meter").label_length(WILD); // @jnr-tail
            break;
        }
    }
}
