/** Has a thread in each way of staying in a Go library. */
public class Guest {
    static native void Enter(int way);

    static native void await();

    static void host(int way) {
        Enter(way);
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("guest");
        for (int way = 0; way < 3; way++) {
            int chosen = way;
            new Thread(() -> host(chosen)).start();
        }
        Enter(3);
        await();
        System.out.println("READY");
        System.in.read();
    }
}
