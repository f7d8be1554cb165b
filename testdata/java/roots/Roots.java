import java.io.IOException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Array;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Objects that nothing but the JVM itself keeps alive, each of a class of its own. It needs -Xbatch, so that a
 * method is compiled once it has been called often enough, and no verification. With an argument it also
 * acts as a debugger, for which its library must be an agent.
 */
public class Roots {
    static final class InRegister {}
    static final class OnStack { OnStack() { arrived = true; } }
    public static final class InHandle extends RuntimeException {}
    public static final class Missing extends RuntimeException {}
    static final class InCode {}
    static final class InFrozenCode {}
    static final class InIdleCode {}
    static final class Receiver { void run(boolean stay) { restIf(stay); } }
    static final class Entered {}
    static final class Deferred {}
    static final class Forced {}
    static final class BeforeUpcall {}
    static final class ForJVMCI {}
    static final class Dropped {}

    static final int OFTEN = 20_000, POLL = 1_000_000;
    static final Object CONSTANT = new InCode(), FROZEN_CONSTANT = new InFrozenCode(), IDLE_CONSTANT = new InIdleCode();
    static final List<Thread> THREADS = new ArrayList<>();
    static volatile Object sink;
    static volatile boolean arrived, released;

    /** Its initializer never ends, so that every call of it waits. */
    static final class Stuck {
        static { rest(); }

        static void take(Object first, double a, long b, int c, float d, int e, int f, int g, int h, int i, Object last) {
            sink = first;
            sink = last;
        }
    }

    static void call(boolean now) {
        if (now) Stuck.take(new InRegister(), 1, 2, 3, 4, 5, 6, 7, 8, 9, new OnStack());
    }

    /** Only the JVM holds the exception while it loads the class that the handler names. */
    public static final class Thrower implements Runnable {
        public void run() {
            try {
                throw new InHandle();
            } catch (Missing never) {
                throw new AssertionError();
            }
        }
    }

    /** Loads a Thrower, and never its Missing. */
    static final class SlowLoader extends ClassLoader {
        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (name.endsWith("Missing")) rest();
            if (!name.endsWith("Thrower")) return super.loadClass(name, resolve);
            try {
                byte[] code = Files.readAllBytes(Paths.get(name + ".class"));
                return defineClass(name, code, 0, code.length);
            } catch (IOException e) {
                throw new ClassNotFoundException(name, e);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("roots");
        sink = new Dropped();
        sink = new Object[] {new InRegister(), new OnStack()}; // so that the compiler knows their classes
        start("initializer", () -> Stuck.take(null, 0, 0, 0, 0, 0, 0, 0, 0, 0, null));
        for (int i = 0; i < OFTEN; i++) {
            call(false);
            useConstant(false);
            useFrozenConstant(false);
            useIdleConstant();
            holdVariable(false);
            new Receiver().run(false);
        }
        startCaller();
        start("handle", (Runnable) new SlowLoader().loadClass("Roots$Thrower").getConstructor().newInstance());
        start("constant", () -> useConstant(true));
        startVirtual(() -> useFrozenConstant(true));
        start("receiver", () -> callNew(Receiver.class));
        start("monitor", () -> { enterNew(Entered.class); rest(); });
        startUpcall();
        if (args.length > 0) debug();
        if (Boolean.getBoolean("jvmci")) giveToJVMCI();
        forget();
        // These leave objects in the JVM's own tables.
        ManagementFactory.getMemoryPoolMXBeans().get(0).getUsage();
        ManagementFactory.getGarbageCollectorMXBeans().get(0).getCollectionCount();
        try {
            MethodHandle length = MethodHandles.lookup().findVirtual(String.class, "length", MethodType.methodType(int.class));
            sink = (int) length.invokeExact("text");
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
        sink = null;
        System.gc();
        System.out.println("READY");
        rest();
    }

    static void giveToJVMCI() throws Exception {
        Class<?> runtime = Class.forName("jdk.vm.ci.hotspot.HotSpotJVMCIRuntime");
        runtime.getMethod("setThreadLocalObject", int.class, Object.class).invoke(runtime.getMethod("runtime").invoke(null), 0, new ForJVMCI());
    }

    static void debug() {
        setVariable(start("deferred", () -> holdVariable(true)), Deferred.class);
        Thread forced = new Thread(Roots::spin, "forced");
        arrived = false;
        forced.start();
        while (!arrived) LockSupport.parkNanos(POLL);
        forceReturn(forced, Forced.class);
    }

    static void useConstant(boolean stay) {
        sink = CONSTANT;
        sink = null;
        restIf(stay);
    }

    static void useFrozenConstant(boolean stay) {
        sink = FROZEN_CONSTANT;
        sink = null;
        restIf(stay);
    }

    static void useIdleConstant() {
        sink = IDLE_CONSTANT;
        sink = null;
    }

    static void holdVariable(boolean stay) {
        Object variable = null;
        restIf(stay);
        sink = variable;
    }

    static Object spin() {
        arrived = true;
        while (!released) {}
        return null;
    }

    /** Is never inlined, so that its callers have no branch that was never taken. */
    static void restIf(boolean stay) {
        if (stay) rest();
    }

    static void rest() {
        arrived = true;
        while (!released) LockSupport.park();
    }

    static Thread start(String name, Runnable work) {
        arrived = false;
        Thread thread = new Thread(work, name);
        thread.start();
        return settle(thread);
    }

    /** To Java, a thread that waits for a class's initializer is running. So this asks the kernel. */
    static void startCaller() throws IOException {
        Path[] task = new Path[1];
        arrived = false;
        new Thread(() -> {
            try {
                task[0] = Paths.get("/proc/thread-self").toRealPath();
            } catch (IOException e) {
                throw new AssertionError(e);
            }
            call(true);
        }, "caller").start();
        while (!arrived || !new String(Files.readAllBytes(task[0].resolve("stat"))).contains(") S ")) LockSupport.parkNanos(POLL);
    }

    static void startVirtual(Runnable work) throws Exception {
        arrived = false;
        try {
            THREADS.add(settle((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work)));
        } catch (ReflectiveOperationException noVirtualThreads) {
            // The constant is then garbage.
        }
    }

    /** Has JNI code call rest as a foreign function. It uses reflection, so that every JDK compiles it. */
    static void startUpcall() throws Exception {
        if (Double.parseDouble(System.getProperty("java.specification.version")) < 22) return;
        Class<?> linker = foreign("Linker"), descriptor = foreign("FunctionDescriptor"), arena = foreign("Arena");
        Object layouts = Array.newInstance(foreign("MemoryLayout"), 0), options = Array.newInstance(foreign("Linker$Option"), 0);
        Object stub = linker.getMethod("upcallStub", MethodHandle.class, descriptor, arena, options.getClass()).invoke(
            linker.getMethod("nativeLinker").invoke(null),
            MethodHandles.lookup().findStatic(Roots.class, "rest", MethodType.methodType(void.class)),
            descriptor.getMethod("ofVoid", layouts.getClass()).invoke(null, layouts),
            arena.getMethod("global").invoke(null),
            options);
        long function = (Long) foreign("MemorySegment").getMethod("address").invoke(stub);
        start("upcall", () -> holdNewAndCall(BeforeUpcall.class, function));
    }

    static Class<?> foreign(String name) throws ClassNotFoundException {
        return Class.forName("java.lang.foreign." + name);
    }

    static Thread settle(Thread thread) {
        while (!arrived || thread.getState() != Thread.State.WAITING) LockSupport.parkNanos(POLL);
        return thread;
    }

    static native void callNew(Class<?> type);
    static native void holdNewAndCall(Class<?> type, long function);
    static native void enterNew(Class<?> type);
    static native void setVariable(Thread thread, Class<?> type);
    static native void forceReturn(Thread thread, Class<?> type);
    static native void forget();
}
