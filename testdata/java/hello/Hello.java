import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;

/** Answers each line of its input, or with an argument writes through a null pointer in C. */
public class Hello {
    static native void poke();

    public static void main(String[] args) throws IOException {
        if (args.length > 0) {
            System.loadLibrary("hello");
            poke(); // @poke
        }
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("READY");
        for (String line; (line = input.readLine()) != null; ) { // @read
            System.out.println("hello " + line);
        }
    }
}
