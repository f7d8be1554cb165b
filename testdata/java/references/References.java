import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;

/** Holds known numbers of objects through each strength of reference. It needs a heap so large that nothing is collected. */
public class References {
    static class Payload {
        final byte[] data = new byte[1000];
    }

    static class Cached extends Payload {}
    static class Thumbnail extends Payload {}
    static class Key extends Payload {}
    static class Value extends Payload {}
    static class Chained extends Payload {}
    static class Pinned extends Payload {}
    static class Ghost extends Payload {}
    static class Watched extends Payload {}
    static class Dropped extends Payload {}

    static class Context extends ThreadLocal<Value> {
        final Payload payload = new Payload();
    }

    static class Mortal extends Payload {
        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            System.out.println(data.length);
        }
    }

    static final Map<Integer, SoftReference<Cached>> ENTRIES = new HashMap<>();
    static final List<SoftReference<Thumbnail>> THUMBNAILS = new ArrayList<>();
    static final Map<Key, Value> LISTENERS = new WeakHashMap<>();
    static final List<Object> STRONG = new ArrayList<>(), PHANTOMS = new ArrayList<>();
    static SoftReference<List<WeakReference<Chained>>> chain;

    static native void watch(Object object);

    static void fill() {
        for (int i = 0; i < 5000; i++) {
            Cached cached = new Cached();
            ENTRIES.put(i, new SoftReference<>(cached));
            STRONG.add(new WeakReference<>(cached)); // the firmer reference counts
        }
        for (int i = 0; i < 2000; i++) {
            THUMBNAILS.add(new SoftReference<>(new Thumbnail()));
        }
        for (int i = 0; i < 900; i++) {
            LISTENERS.put(new Key(), new Value());
        }
        List<WeakReference<Chained>> links = new ArrayList<>();
        for (int i = 0; i < 800; i++) {
            links.add(new WeakReference<>(new Chained()));
        }
        chain = new SoftReference<>(links);
        for (int i = 0; i < 700; i++) {
            Context context = new Context();
            STRONG.add(context); // or the map would drop its entry
            context.set(new Value());
        }
        STRONG.removeIf(held -> held instanceof Context);
        for (int i = 0; i < 600; i++) {
            Pinned pinned = new Pinned();
            STRONG.add(pinned);
            STRONG.add(new SoftReference<>(pinned));
        }
        ReferenceQueue<Ghost> queue = new ReferenceQueue<>();
        for (int i = 0; i < 500; i++) {
            PHANTOMS.add(new PhantomReference<>(new Ghost(), queue));
        }
        for (int i = 0; i < 400; i++) {
            new Mortal();
        }
        for (int i = 0; i < 200; i++) {
            watch(new Watched());
        }
        for (int i = 0; i < 300; i++) {
            new Dropped();
        }
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("references");
        fill();
        System.out.println("READY for input");
        System.in.read();
    }
}
