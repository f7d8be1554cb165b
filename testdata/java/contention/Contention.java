import java.io.File;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.Callable;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** A healthy program that keeps the JVM's own locks busy: it loads classes, starts threads and inflates files. */
public class Contention {
    static final String ENTRY = "Contention$Plugin.class";

    public static class Plugin implements Runnable {
        static long sum;

        @Override
        public void run() {
            for (int i = 0; i < 100_000; i++) {
                sum += i * sum;
            }
        }
    }

    static void repeat(String name, Callable<?> step) {
        for (int i = 0; i < 3; i++) {
            new Thread(() -> {
                try {
                    for (;;) {
                        step.call();
                    }
                } catch (Exception e) {
                    throw new IllegalStateException(e);
                }
            }, name + "-" + i).start();
        }
    }

    public static void main(String[] args) throws Exception {
        File jar = new File("plugin.jar");
        try (ZipOutputStream out = new ZipOutputStream(new FileOutputStream(jar))) {
            out.putNextEntry(new ZipEntry(ENTRY));
            out.write(Files.readAllBytes(Paths.get(ENTRY)));
        }
        repeat("loader", () -> {
            try (URLClassLoader loader = new URLClassLoader(new URL[] {jar.toURI().toURL()}, null)) {
                ((Runnable) loader.loadClass("Contention$Plugin").getConstructor().newInstance()).run();
            }
            return null;
        });
        repeat("inflater", () -> {
            try (ZipFile zip = new ZipFile(jar); InputStream in = zip.getInputStream(zip.getEntry(ENTRY))) {
                return in.read(new byte[4096]);
            }
        });
        repeat("starter", () -> {
            Thread thread = new Thread(() -> { });
            thread.start();
            thread.join();
            return null;
        });
        System.out.println("READY");
    }
}
