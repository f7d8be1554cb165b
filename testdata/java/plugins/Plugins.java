import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Keeps class loaders in sound ways and, with "leaky", in the usual bad ones. Each way has its own class of loader. */
public class Plugins {
    static final List<Object> SPARE = new ArrayList<>();
    static final List<Object> LISTENERS = new ArrayList<>();
    static final List<Object> SCRIPTS = new ArrayList<>();
    static final List<Object> MODULES = new ArrayList<>();
    static final List<Object> METHODS = new ArrayList<>();
    static Object current;
    static Object forgotten;
    static Object cached;
    static Object dropped;

    public static class Hook extends Thread {}

    public static class Listener {
        static final byte[] STATE = new byte[100_000];
        // Each copy has a class for this with another name.
        public final Supplier<Object> self = () -> this;
    }

    public static class Script000 {}

    public static class Library {}

    public static class Module_a {}

    static class HookLoader extends URLClassLoader {
        HookLoader() {
            super(here(), null);
        }
    }

    static class ClosedLoader extends URLClassLoader {
        ClosedLoader() {
            super(here(), null);
        }
    }

    /** Defines classes from bytes, and says nothing of its state. */
    static class Definer extends ClassLoader {
        Definer() {
            super(null);
        }

        Object make(String name, String newName) throws Exception {
            String file = new String(Files.readAllBytes(Paths.get("Plugins$" + name + ".class")), StandardCharsets.ISO_8859_1);
            byte[] renamed = file.replace(name, newName).getBytes(StandardCharsets.ISO_8859_1);
            return defineClass("Plugins$" + newName, renamed, 0, renamed.length).getConstructor().newInstance();
        }
    }

    static class ListenerLoader extends Definer {}

    static class ScriptLoader extends Definer {}

    static class ModuleLoader extends Definer {}

    static class CachedLoader extends Definer {}

    static URL[] here() {
        return new URL[] {Plugins.class.getProtectionDomain().getCodeSource().getLocation()};
    }

    static void beSound() throws Exception {
        for (char name = 'a'; name < 'k'; name++) {
            ModuleLoader module = new ModuleLoader();
            module.make("Library", "Library");
            MODULES.add(module.make("Module_a", "Module_" + name));
        }
        for (Method method : Math.class.getMethods()) {
            if (method.getParameterCount() == 1 && method.getParameterTypes()[0] == double.class) {
                for (int i = 0; i < 20; i++) { // so often that the JDK generates a class for the call
                    method.invoke(null, 1.0);
                }
                METHODS.add(method);
            }
        }
        List<Object> copies = new ArrayList<>();
        for (int i = 0; i < 5; i++) {
            copies.add(new CachedLoader().make("Library", "Library"));
        }
        cached = new SoftReference<>(copies);
        dropped = new WeakReference<>(new CachedLoader().make("Library", "Library"));
    }

    static void leak() throws Exception {
        for (int i = 0; i < 40; i++) {
            HookLoader loader = new HookLoader();
            Thread hook = (Thread) loader.loadClass("Plugins$Hook").getConstructor().newInstance();
            hook.setContextClassLoader(loader);
            Runtime.getRuntime().addShutdownHook(hook);
        }
        SPARE.add(new HookLoader());
        SPARE.add(new HookLoader());
        for (int i = 0; i < 8; i++) {
            Object listener = new ListenerLoader().make("Listener", "Listener");
            LISTENERS.add(listener.getClass().getField("self").get(listener));
            current = listener;
        }
        for (int i = 100; i < 220; i++) {
            SCRIPTS.add(new ScriptLoader().make("Script000", "Script" + i));
        }
        try (ClosedLoader loader = new ClosedLoader()) {
            forgotten = loader.loadClass("Plugins$Library");
        }
    }

    public static void main(String[] args) throws Exception {
        if (args[0].equals("leaky")) {
            leak();
        }
        beSound();
        System.out.println("READY for input");
        System.in.read();
    }
}
