import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.locks.LockSupport;

/** Holds its last argument in frames that own and wait for a lock. Its first is the mode for plant.c. */
public class Secrets {
    static native void plant(int mode);

    static long queue(String secret) {
        long packed = ByteBuffer.wrap(secret.getBytes()).getLong();
        int half = (int) packed;
        synchronized (secret) {
            return packed + half;
        }
    }

    static volatile boolean packedAway;
    static long first, second;

    // Compiled, it keeps one of its numbers in the one register that a Java callee saves.
    static long carry() {
        long a = first, b = second;
        Parking.park();
        return a ^ b;
    }

    static class Parking {
        static void park() {
            while (!packedAway) {
                LockSupport.park();
            }
        }
    }

    static void startCarriers(String secret) throws Exception {
        ByteBuffer bytes = ByteBuffer.wrap(secret.getBytes()).order(ByteOrder.nativeOrder());
        first = bytes.getLong();
        second = bytes.getLong();
        packedAway = true;
        Parking.park();
        packedAway = false;
        Runnable work = () -> first = carry();
        Thread platform = new Thread(work), virtual = platform;
        platform.setDaemon(true);
        platform.start();
        try {
            virtual = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work);
        } catch (ReflectiveOperationException beforeJdk21) {
            // The platform thread will do.
        }
        while (platform.getState() != Thread.State.WAITING || virtual.getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
    }

    public static void main(String[] args) throws Exception {
        String secret = args[args.length - 1];
        startCarriers(secret);
        synchronized (secret) {
            Thread queued = new Thread(() -> queue(secret), "queued");
            queued.setDaemon(true);
            queued.start();
            while (queued.getState() != Thread.State.BLOCKED) {
                Thread.sleep(1);
            }
            if (System.getenv("LD_PRELOAD") != null) {
                System.loadLibrary("plant");
                plant(args[0].charAt(0));
            }
            System.out.println("READY");
            System.in.read();
        }
    }
}
