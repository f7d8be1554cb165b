import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import javax.tools.ToolProvider;

/** Has javac compile the source tree that its argument names, over and over. */
public class Busy {
    public static void main(String[] args) throws IOException {
        List<String> command = new ArrayList<>(Arrays.asList("-nowarn", "-Xlint:none", "-d", "classes"));
        try (Stream<String> files = Files.walk(Paths.get(args[0])).map(Object::toString)) {
            files.filter(name -> name.endsWith(".java")).forEach(command::add);
        }
        Files.createDirectory(Paths.get("classes"));
        System.out.println("READY");
        while (ToolProvider.getSystemJavaCompiler().run(null, null, null, command.toArray(new String[0])) == 0) {
            System.out.println("compiled");
        }
        System.exit(1);
    }
}
