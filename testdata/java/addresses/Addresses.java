import java.io.*;
import java.lang.reflect.*;
import java.net.*;
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.zip.*;

/** Each mode faults at another kind of address. */
public class Addresses {
    /** LARGE is more than malloc ever keeps for itself, so that freeing it unmaps it. */
    static final int SIZE = 1 << 16, LARGE = 40 << 20;
    static sun.misc.Unsafe unsafe;
    static Object kept;

    static native int sum(ByteBuffer buffer, int from);
    static native int peek(long address);
    static native long address(ByteBuffer buffer);
    static native int callRemembered();
    static native boolean isLoaded(String library);
    static native void trap();
    static native void smash();
    static native ByteBuffer wrap(int size);
    static native void protect(ByteBuffer buffer);

    static MappedByteBuffer map(boolean shrink) throws IOException {
        RandomAccessFile file = new RandomAccessFile("table.dat", "rw");
        file.setLength(SIZE);
        MappedByteBuffer buffer = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, SIZE);
        if (shrink) file.setLength(4096);
        return buffer;
    }

    /** Frees a buffer as Netty and Lucene do. */
    static ByteBuffer free(ByteBuffer buffer) throws Exception {
        try {
            unsafe.getClass().getMethod("invokeCleaner", ByteBuffer.class).invoke(unsafe, buffer);
        } catch (NoSuchMethodException beforeJDK9) {
            Method getter = buffer.getClass().getMethod("cleaner");
            getter.setAccessible(true);
            Object cleaner = getter.invoke(buffer);
            cleaner.getClass().getMethod("clean").invoke(cleaner);
        }
        return buffer;
    }

    static ByteBuffer tail(ByteBuffer buffer, int from) {
        ByteBuffer view = buffer.duplicate();
        view.position(from);
        return view.slice();
    }

    static int read(ByteBuffer buffer, int at) {
        return buffer.getInt(at);
    }

    static void append(ByteBuffer buffer) {
        buffer.put(new byte[4096]);
    }

    static void checksum(ByteBuffer buffer) {
        new CRC32().update(buffer);
    }

    static ByteBuffer largeMapping() throws IOException {
        return new RandomAccessFile("table.dat", "rw").getChannel().map(FileChannel.MapMode.READ_WRITE, 0, LARGE);
    }

    static void closedArena() throws Exception {
        Class<?> arenas = Class.forName("java.lang.foreign.Arena"), segments = Class.forName("java.lang.foreign.MemorySegment");
        Object arena = arenas.getMethod("ofConfined").invoke(null);
        kept = arenas.getMethod("allocate", long.class).invoke(arena, (long) LARGE);
        long address = (Long) segments.getMethod("address").invoke(kept);
        arenas.getMethod("close").invoke(arena);
        peek(address + 8192);
    }

    /** Plugin is loaded by a loader of its own, and its library goes with that. */
    public static class Plugin {
        static {
            System.load(new File("libplugin.so").getAbsolutePath());
        }
    }

    static void unloadPlugin() throws Exception {
        Class.forName("Addresses$Plugin", true, new URLClassLoader(new URL[] {new File(".").toURI().toURL()}, null));
        while (isLoaded(new File("libplugin.so").getAbsolutePath())) {
            System.gc();
            Thread.sleep(10);
        }
    }

    static void truncateJar() throws IOException {
        try (ZipOutputStream out = new ZipOutputStream(new FileOutputStream("app.jar"))) {
            out.putNextEntry(new ZipEntry("entry"));
        }
        ZipFile jar = new ZipFile("app.jar");
        new FileOutputStream("app.jar").close();
        jar.getEntry("entry");
    }

    static void overwriteLibrary() throws IOException {
        Path library = Paths.get("libaddresses.so");
        isLoaded("");
        Files.write(library, Files.readAllBytes(library));
        isLoaded("");
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("addresses");
        Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (sun.misc.Unsafe) field.get(null);
        ByteBuffer warm = ByteBuffer.allocateDirect(4096);
        for (int i = args.length > 1 ? 20_000 : 1; i > 0; i--) {
            read(warm, 0);
            append(warm.duplicate());
            checksum(warm.duplicate());
        }
        switch (args[0]) {
            case "truncated-jni": sum(map(true), 8192); break;
            case "truncated-copy": append(tail(map(true), 8192)); break;
            case "truncated-crc": checksum(tail(map(true), 8192)); break;
            case "truncated-jar": truncateJar(); break;
            case "freed": read(free(ByteBuffer.allocateDirect(LARGE)), 8192); break;
            case "freed-copy": append(tail(free(ByteBuffer.allocateDirect(LARGE)), 8192)); break;
            case "freed-crc": checksum(tail(free(ByteBuffer.allocateDirect(LARGE)), 8192)); break;
            case "freed-jni": sum(free(ByteBuffer.allocateDirect(LARGE)), 8192); break;
            case "freed-address": peek(address(free((ByteBuffer) (kept = ByteBuffer.allocateDirect(LARGE)))) + 8192); break;
            case "freed-held": peek(address(warm = free(ByteBuffer.allocateDirect(LARGE))) + 8192); kept = warm; break;
            case "wrapped": read(wrap(LARGE), LARGE / 2); break;
            case "return": smash(); break;
            case "unmapped": read(free(largeMapping()), 8192); break;
            case "arena": closedArena(); break;
            case "fill": unsafe.setMemory(1L << 45, 4096, (byte) 1); break;
            case "copy": unsafe.copyMemory(1L << 45, address(warm), 4096); break;
            case "wild": kept = free(ByteBuffer.allocateDirect(LARGE)); peek(1L << 45); break;
            case "protected": warm = ByteBuffer.allocateDirect(LARGE); protect(warm); sum(warm, 8192); break;
            case "unloaded": unloadPlugin(); callRemembered(); break;
            case "overwritten": overwriteLibrary(); break;
            case "trap": trap(); break;
        }
    }
}
