import com.sun.source.util.JavacTask;
import com.sun.source.util.TaskEvent;
import com.sun.source.util.TaskListener;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/** Has javac compile its own JDK's java.base, and stops it at its peak: every tree is analysed, and no class is written. */
public class Compile {
    public static void main(String[] args) throws Exception {
        String archive = Path.of(System.getProperty("java.home"), "lib", "src.zip").toString();
        java.util.spi.ToolProvider.findFirst("jar").orElseThrow().run(System.out, System.err, "xf", archive, "java.base");
        List<Path> sources = Files.walk(Path.of("java.base")).filter(Compile::isSource).sorted().toList();
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager files = javac.getStandardFileManager(null, null, null);
        List<String> options = List.of("--patch-module", "java.base=java.base", "-d", "classes", "-proc:none", "-nowarn", "-XDcompilePolicy=simple");
        JavacTask task = (JavacTask) javac.getTask(null, files, null, options, null, files.getJavaFileObjectsFromPaths(sources));
        task.addTaskListener(new TaskListener() {
            @Override
            public void started(TaskEvent event) {
                if (event.getKind() != TaskEvent.Kind.GENERATE) return;
                System.out.println("READY");
                while (true) LockSupport.park();
            }
        });
        task.call();
    }

    /** The snippets are examples for the documentation, and do not compile together. */
    static boolean isSource(Path path) {
        return path.toString().endsWith(".java") && !path.getParent().endsWith("snippet-files");
    }
}
