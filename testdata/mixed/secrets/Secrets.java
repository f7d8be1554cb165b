import java.nio.ByteBuffer;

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

    public static void main(String[] args) throws Exception {
        String secret = args[args.length - 1];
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
