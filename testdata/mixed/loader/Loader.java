/** Loads the library that its first argument names, and has it fail in the way that the second names. */
public class Loader {
    static native void enter(String library, String way);

    public static void main(String[] args) {
        System.loadLibrary("loader");
        enter(args[0], args[1]); // @java
    }
}
