import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import javax.tools.JavaCompiler;
import javax.tools.ToolProvider;

/**
 * Runs javac once for each line of input, whose arguments are separated by NULs, and ends with its input.
 * The answer is javac's messages, a NUL, and a line with its exit code. JDK 7 must be able to compile this.
 */
public class Javac {
    public static void main(String[] args) throws IOException {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String request; (request = requests.readLine()) != null; ) {
            int status = compiler.run(null, System.out, System.out, request.split("\0"));
            System.out.println("\0" + status);
        }
    }
}
