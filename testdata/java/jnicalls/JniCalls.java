/** Has native code break one of JNI's rules. */
public class JniCalls {
    int count;

    void report() {}

    native void breakRule(String rule);

    static native void keep(Object kept);

    public static void main(String[] args) {
        System.loadLibrary("rules");
        keep(new JniCalls());
        new JniCalls().breakRule(args[0]); // @break
    }
}
