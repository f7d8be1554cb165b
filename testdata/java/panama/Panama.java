import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Crashes in C functions that it calls through the foreign function API. */
public class Panama {
    static final long WILD = 0x7000dead0000L;
    static final Linker LINKER = Linker.nativeLinker();
    static final SymbolLookup SYMBOLS = SymbolLookup.libraryLookup("./libmeter.so", Arena.global()).or(LINKER.defaultLookup());
    static final MethodHandle READ = bind("read_meter", FunctionDescriptor.of(JAVA_INT, JAVA_LONG));
    static final MethodHandle LENGTH = bind("label_length", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG));
    static final MethodHandle STRLEN = bind("strlen", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG));
    static final MethodHandle SUBSCRIBE = bind("subscribe", FunctionDescriptor.ofVoid(JAVA_LONG));
    static final MethodHandle NOTIFY = bind("notify_subscriber", FunctionDescriptor.ofVoid());
    static final List<MethodHandle> KEPT = new ArrayList<>();

    static MethodHandle bind(String name, FunctionDescriptor descriptor) {
        return LINKER.downcallHandle(SYMBOLS.find(name).get(), descriptor);
    }

    /** Is what jextract would make of the header. */
    static class meter_h {
        static long label_length(long label) throws Throwable {
            return (long) LENGTH.invokeExact(label);
        }
    }

    static int changed(int value) {
        return value;
    }

    static int misread(int value) throws Throwable {
        return (int) READ.invokeExact(0L); // @upcall
    }

    static int misreadQuietly(int value) {
        try {
            return misread(value);
        } catch (Throwable e) {
            return 0;
        }
    }

    static long stubOf(String method, Arena arena) throws Exception {
        MethodHandle target = MethodHandles.lookup().findStatic(Panama.class, method, MethodType.methodType(int.class, int.class));
        return LINKER.upcallStub(target, FunctionDescriptor.of(JAVA_INT, JAVA_INT), arena).address();
    }

    static long measure(long label) throws Throwable {
        return (long) LENGTH.invokeExact(label); // @hot
    }

    public static void main(String[] args) throws Throwable {
        Arena arena = Arena.ofConfined();
        switch (args[0]) {
        case "downcall":
            int value = (int) READ.invokeExact(0L); // @downcall
            break;
        case "libc":
            long length = (long) STRLEN.invokeExact(WILD); // @libc
            break;
        case "wrapper":
            meter_h.label_length(WILD); // @wrapper
            break;
        case "hot":
            long empty = arena.allocate(1).address();
            for (int i = 0; i < 30_000; i++) {
                measure(empty);
            }
            measure(WILD);
            break;
        case "upcall":
            SUBSCRIBE.invokeExact(stubOf("misreadQuietly", arena));
            NOTIFY.invokeExact();
            break;
        case "freed":
            SUBSCRIBE.invokeExact(stubOf("changed", arena));
            NOTIFY.invokeExact();
            arena.close();
            NOTIFY.invokeExact(); // @freed
            break;
        case "replaced":
            SUBSCRIBE.invokeExact(stubOf("changed", arena));
            NOTIFY.invokeExact();
            arena.close();
            MemoryLayout[] arguments = {};
            while (arguments.length < 20) { // each shape of call gets a stub, and one takes the freed place
                arguments = Collections.nCopies(arguments.length + 1, JAVA_INT).toArray(arguments);
                KEPT.add(bind("read_meter", FunctionDescriptor.ofVoid(arguments)));
            }
            NOTIFY.invokeExact();
            break;
        case "wild":
            SUBSCRIBE.invokeExact(WILD);
            NOTIFY.invokeExact(); // @wild
            break;
        }
    }
}
