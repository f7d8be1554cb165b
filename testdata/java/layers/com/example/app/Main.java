package com.example.app;

import com.example.core.Repository;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.security.CodeSource;
import java.security.ProtectionDomain;
import java.security.cert.Certificate;
import org.container.Container;
import org.pools.Facade;

/** Threads that wait in a dependency, called from code that came in each of the ways in which a program's own does. */
public class Main extends Container {
    public static void main(String[] args) throws Exception {
        serve("main-class", Main::order);
        serve("other-module", Repository::load);
        serve("dependencies-only", new Facade());
        serve("web-folder", deploy("net.shop.Page", "/secret-place/WEB-INF/classes/", "/secret-place/WEB-INF/lib/driver.jar"));
        serve("nested-folder", deploy("net.shop.Page", "/secret-place.jar!/BOOT-INF/classes!/", "/secret-place.jar!/BOOT-INF/lib/driver.jar!/"));
        serve("plugin", deploy("net.jobs.Job", "/secret-place/job.jar", "/secret-place/driver.jar"));
        System.out.println("READY to block"); // and the main thread ends, as in many a server
    }

    public static void order() {
        Facade.borrow(); // @order
    }

    /** Loads a class and its driver as if from the given places. */
    private static Runnable deploy(String entry, String place, String driverPlace) throws Exception {
        ClassLoader loader = new ClassLoader(Main.class.getClassLoader()) {
            @Override
            protected Class<?> findClass(String name) throws ClassNotFoundException {
                try {
                    byte[] bytes = Files.readAllBytes(Paths.get("deployed", name.replace('.', '/') + ".class"));
                    URI from = URI.create("file:" + (name.equals(entry) ? place : driverPlace));
                    return defineClass(name, bytes, 0, bytes.length, new ProtectionDomain(new CodeSource(from.toURL(), (Certificate[]) null), null));
                } catch (IOException e) {
                    throw new ClassNotFoundException(name, e);
                }
            }
        };
        return (Runnable) loader.loadClass(entry).getConstructor().newInstance();
    }
}
