import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.zip.Deflater;

/**
 * Puts the collector under the kinds of pressure that its input names, one letter for each. It answers each with DONE.
 * The arguments are such letters too. What runs while the heap is full allocates nothing unless it means to.
 */
public class Pressure {
    static final FileOutputStream OUT = new FileOutputStream(FileDescriptor.out);
    static final FileInputStream IN = new FileInputStream(FileDescriptor.in);
    static final byte[] DONE = "DONE\n".getBytes(), READY_TO_BLOCK = "READY to block\n".getBytes(), ORDER = new byte[1];
    static byte[] ready = "READY\n".getBytes();
    static final GarbageCollectorMXBean[] COLLECTORS = ManagementFactory.getGarbageCollectorMXBeans().toArray(new GarbageCollectorMXBean[0]);
    static final Thread[] CLERKS = new Thread[3];
    static final List<Object> LOADERS = new ArrayList<>();
    static final int REST = 0, ALLOCATE = 1, COLLECT = 2, COMPRESS = 3, PIN_ASLEEP = 4, PIN_BUSY = 5;

    static final class Entry {
        final Entry next;
        long a, b, c, d;

        Entry(Entry next) { this.next = next; }
    }

    /** A thread that does the work which it was last given. */
    static final class Worker extends Thread {
        volatile int wanted, doing;

        Worker(String name) {
            super(name);
            setDaemon(true);
            start();
        }

        synchronized void give(int work) throws InterruptedException {
            wanted = work;
            notifyAll();
            while (doing != work) wait();
        }

        synchronized int next() throws InterruptedException {
            for (; ; wait()) {
                doing = wanted;
                notifyAll();
                if (doing != REST) return doing;
            }
        }

        @Override public void run() {
            for (; ; ) {
                try {
                    for (int work = next(); wanted == work; ) step(work);
                } catch (OutOfMemoryError | InterruptedException e) {
                    // as a server does, it goes on with the next request
                }
            }
        }
    }

    static final Entry[] CACHE = new Entry[1024];
    static final byte[] NOISE = new byte[1 << 16];
    static volatile Object sink;

    static native void scan(int[] pixels, boolean asleep);
    static native boolean isScanning();
    static native void endScan();

    static void step(int work) {
        if (work == ALLOCATE) {
            sink = new byte[2000];
        } else if (work == COLLECT) {
            System.gc();
        } else if (work == COMPRESS) {
            Deflater deflater = new Deflater();
            deflater.setInput(NOISE);
            deflater.finish();
            for (byte[] out = new byte[1 << 17]; !deflater.finished(); ) deflater.deflate(out);
            deflater.end();
        } else {
            scan(new int[100], work == PIN_ASLEEP); // @scan
        }
    }

    static long collections() {
        long count = 0;
        for (GarbageCollectorMXBean collector : COLLECTORS) count += collector.getCollectionCount();
        return count;
    }

    static void awaitCollections(int more) throws InterruptedException {
        for (long goal = collections() + more; collections() < goal; ) Thread.sleep(5);
    }

    /** Waits until collections have taken two more seconds. */
    static void awaitPauses() throws InterruptedException {
        for (long goal = pausedMillis() + 2000; pausedMillis() < goal; ) Thread.sleep(5);
    }

    static long pausedMillis() {
        long millis = 0;
        for (GarbageCollectorMXBean collector : COLLECTORS) millis += collector.getCollectionTime();
        return millis;
    }

    static void giveClerks(int work) throws InterruptedException {
        for (Thread clerk : CLERKS) ((Worker) clerk).give(work);
    }

    static void keep(long entries) {
        for (long i = 0; i < entries; i++) {
            int bucket = (int) (i / 4096 % CACHE.length);
            CACHE[bucket] = new Entry(CACHE[bucket]);
        }
    }

    static void fill() {
        try {
            keep(Long.MAX_VALUE);
        } catch (OutOfMemoryError e) {
            // the heap is as full as it can be
        }
    }

    static void release(int buckets) {
        for (int i = 0; i < buckets; i++) CACHE[i] = null;
    }

    static final class Loader extends ClassLoader {
        Loader(byte[] code) { defineClass("Pressure$Entry", code, 0, code.length); }
    }

    static void loadClasses() throws IOException {
        byte[] code = Files.readAllBytes(Paths.get("Pressure$Entry.class"));
        try {
            for (; ; ) LOADERS.add(new Loader(code));
        } catch (OutOfMemoryError e) {
            // the space for classes is full
        }
    }

    static void obey(int order, Worker other) throws Exception {
        switch (order) {
            case 'a': giveClerks(ALLOCATE); break;
            case 'r': giveClerks(REST); other.give(REST); break;
            case 'w': awaitCollections(12); break;
            case 't': awaitPauses(); break;
            case 'b': ready = READY_TO_BLOCK; break;
            case 'k': keep(Runtime.getRuntime().maxMemory() / 3 / 48); break;
            case 'f': fill(); break;
            case 'l': release(6); break; // leaves little room
            case 'e': release(CACHE.length); break;
            case 'g': System.gc(); break;
            case 'G': other.give(COLLECT); break;
            case 'z': other.give(COMPRESS); break;
            case 'm': loadClasses(); break;
            case 'u': LOADERS.clear(); break;
            case 'p':
            case 'P':
                other.give(order == 'p' ? PIN_ASLEEP : PIN_BUSY);
                while (!isScanning()) Thread.sleep(1);
                break;
            case 'q': other.wanted = REST; endScan(); other.give(REST); break;
            default:
        }
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("pixels");
        new Random(1).nextBytes(NOISE);
        for (int i = 0; i < CLERKS.length; i++) CLERKS[i] = new Worker("clerk-" + i);
        Worker other = new Worker("scanner");
        // Linking a call allocates, so these are made once while that is possible.
        isScanning();
        endScan();
        collections();
        pausedMillis();
        Thread.sleep(1);
        IN.read(DONE, 0, 0);
        OUT.write(DONE, 0, 0);
        OUT.write(new byte[0]);
        giveClerks(REST);
        for (char order : String.join("", args).toCharArray()) obey(order, other);
        OUT.write(ready);
        for (byte[] order = ORDER; IN.read(order, 0, 1) > 0; ) {
            if (order[0] == '\n') OUT.write(DONE);
            else obey(order[0], other);
        }
    }
}
