/** Has native code end the JVM through JNI. */
public class Misuse {
    static native void giveUp(int table);

    static native void passNull();

    public static void main(String[] args) {
        System.loadLibrary("misuse");
        if (args[0].equals("fatal")) {
            giveUp(7);
        } else {
            passNull();
        }
    }
}
