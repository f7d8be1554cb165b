import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Runs out of memory in the way that its argument names, and then exits. */
public class Exhaust {
    static final String SECRET = "hunter2-of-the-sessions";
    static final Map<Integer, Session> sessions = new HashMap<>();
    static final List<Class<?>> plugins = new ArrayList<>();
    static final ThreadLocal<List<Row>> audit = ThreadLocal.withInitial(ArrayList::new);
    static Object sink;

    static class Session {
        final byte[] state = new byte[8000];
        final String password = SECRET;
    }

    static class Row {
        final long[] cells = new long[500];
    }

    static class Mail implements Runnable {
        static final CountDownLatch begun = new CountDownLatch(1);
        final byte[] body = new byte[8000];

        public void run() {
            begun.countDown();
            await(new CountDownLatch(1)); // @mail
        }
    }

    static class Handle {
        final byte[] buffer = new byte[8000];

        @Override
        protected void finalize() {
            await(new CountDownLatch(1));
        }
    }

    public static class Plugin {
        public static Object cache;
    }

    static class PluginLoader extends ClassLoader {
        Class<?> define(byte[] code) {
            return defineClass(null, code, 0, code.length);
        }
    }

    static void remember(int id) {
        sessions.put(id, new Session()); // @remember
    }

    static void leak() {
        for (int id = 0; ; id++) {
            remember(id);
        }
    }

    static void export() {
        List<Row> rows = new ArrayList<>();
        while (true) {
            rows.add(new Row()); // @export
        }
    }

    /** Keeps a part of the heap in a local until the process ends. */
    static void hoard(CountDownLatch full, int percent) {
        List<Row> rows = new ArrayList<>();
        for (long i = Runtime.getRuntime().maxMemory() * percent / 100 / 4032; i > 0; i--) {
            rows.add(new Row());
        }
        full.countDown();
        await(new CountDownLatch(1)); // @hoard
        sink = rows;
    }

    static void reply() {
        sink = new byte[(int) (Runtime.getRuntime().maxMemory() / 3)]; // @reply
    }

    static void readFrame(int length) {
        sink = new byte[length]; // @frame
    }

    static void fillSlowly() {
        Map<Integer, Integer> counts = new java.util.TreeMap<>();
        sink = counts;
        for (int i = 0; ; i++) {
            counts.put(i, i); // @slowly
        }
    }

    static void record(long rows) {
        for (long i = 0; i < rows; i++) {
            audit.get().add(new Row()); // @record
        }
    }

    /** Each of eight idle workers keeps a tenth of the heap. */
    static void recordOnWorkers() throws Exception {
        ExecutorService workers = Executors.newFixedThreadPool(8);
        for (int i = 0; i < 8; i++) {
            workers.submit(() -> record(Runtime.getRuntime().maxMemory() / 10 / 4032)).get();
        }
        reply();
    }

    static void hoardOnThreads() throws InterruptedException {
        CountDownLatch full = new CountDownLatch(8);
        for (int i = 0; i < 8; i++) {
            new Thread(() -> hoard(full, 10), "importer-" + i).start();
        }
        full.await();
        reply();
    }

    static void open() {
        while (true) {
            sink = new Handle();
        }
    }

    static void post() throws InterruptedException {
        ExecutorService mailer = Executors.newSingleThreadExecutor(task -> new Thread(task, "mailer"));
        mailer.execute(new Mail());
        Mail.begun.await();
        while (true) {
            mailer.execute(new Mail()); // @post
        }
    }

    static void render() {
        StringBuilder page = new StringBuilder();
        while (true) {
            page.append("<tr><td>one more row of the table</td></tr>"); // @render
        }
    }

    static void loadPlugins(int cacheBytes) throws Exception {
        ByteArrayOutputStream code = new ByteArrayOutputStream();
        try (InputStream in = Exhaust.class.getResourceAsStream("Exhaust$Plugin.class")) {
            for (int b; (b = in.read()) >= 0; ) {
                code.write(b);
            }
        }
        while (true) {
            Class<?> plugin = new PluginLoader().define(code.toByteArray()); // @plugin
            plugins.add(plugin);
            if (cacheBytes > 0) {
                plugin.getField("cache").set(null, new byte[cacheBytes]); // @cache
            }
        }
    }

    static void await(CountDownLatch latch) {
        try {
            latch.await();
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    static void run(String how) throws Exception {
        switch (how) {
            case "static": leak(); break;
            case "locals": export(); break;
            case "huge": readFrame(1 << 30); break;
            case "limit": readFrame(Integer.MAX_VALUE); break;
            case "overhead": fillSlowly(); break;
            case "metaspace": loadPlugins(0); break;
            case "loaders": loadPlugins(100_000); break;
            case "threadlocal": record(Long.MAX_VALUE); break;
            case "threadlocals": recordOnWorkers(); break;
            case "victims": hoardOnThreads(); break;
            case "finalizers": open(); break;
            case "monitored":
                java.lang.management.ManagementFactory.getRuntimeMXBean().getInputArguments();
                leak();
                break;
            case "garbage":
                while (true) {
                    sink = new Row();
                }
            case "queue": post(); break;
            case "builder": render(); break;
            case "humongous": // a little more than half of a region
                for (sink = new ArrayList<Object>(); ; ) {
                    ((List<Object>) sink).add(new byte[530 << 10]);
                }
            case "bystander": // a cache that is large, and far from filling the heap
                for (int id = 0; id < 500; id++) {
                    remember(id);
                }
                readFrame(1 << 30);
                break;
            case "victim":
                CountDownLatch full = new CountDownLatch(1);
                Thread hoarder = new Thread(() -> hoard(full, 75), "importer");
                hoarder.setDaemon(true);
                hoarder.start();
                full.await();
                reply();
                break;
            default: throw new IllegalArgumentException(how);
        }
    }

    public static void main(String[] args) throws Exception {
        Runtime runtime = Runtime.getRuntime();
        Runnable work = () -> {
            try {
                run(args[0]);
            } catch (OutOfMemoryError e) {
                runtime.halt(3);
            } catch (Exception e) {
                e.printStackTrace();
            }
        };
        runtime.addShutdownHook(new Thread()); // loads what halt needs, while there is room
        Thread worker = new Thread(work);
        if (args.length > 1) {
            Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
            worker = (Thread) Class.forName("java.lang.Thread$Builder").getMethod("unstarted", Runnable.class).invoke(builder, work);
        }
        worker.setName("request-7");
        worker.start();
        worker.join();
    }
}
