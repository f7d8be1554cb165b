package stage;

import com.sun.net.httpserver.HttpServer;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.sql.DriverManager;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import org.h2.tools.Server;

/** What surrounds a server: its clients, its database and a remote service. It answers each command with DONE. */
public class World {
    /** One client's connection to the server. */
    interface Client {
        /** Throws if the server fails the request. */
        void request(String what) throws Exception;
    }

    private final boolean zooKeeper;
    private final List<Thread> clients = new ArrayList<>();
    private final AtomicInteger answered = new AtomicInteger(), failed = new AtomicInteger();
    private volatile CountDownLatch remoteOpen = new CountDownLatch(0);
    private volatile boolean loading;
    private Statement database;

    World(boolean zooKeeper) {
        this.zooKeeper = zooKeeper;
    }

    public static void main(String[] args) throws Exception {
        World world = new World(args[0].equals("zookeeper"));
        world.startRemote();
        if (args[0].equals("tomcat")) {
            world.startDatabase();
        }
        System.out.println("READY");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            world.obey(line.split(" "));
            System.out.println("DONE " + world.failed + " failed");
        }
    }

    private void startRemote() throws Exception {
        HttpServer remote = HttpServer.create(new InetSocketAddress("127.0.0.1", 8090), 100);
        remote.setExecutor(Executors.newCachedThreadPool());
        remote.createContext("/", exchange -> {
            try {
                remoteOpen.await();
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
            exchange.sendResponseHeaders(204, -1);
            exchange.close();
        });
        remote.start();
    }

    private void startDatabase() throws Exception {
        database = DriverManager.getConnection("jdbc:h2:mem:shop").createStatement();
        database.execute("create table stock as select x as item, 100 as units from system_range(1, 500)");
        Server.createTcpServer("-tcpPort", "9092").start();
    }

    private void obey(String[] words) throws Exception {
        switch (words[0]) {
            case "hold-remote":
                remoteOpen = new CountDownLatch(1);
                break;
            case "release-remote":
                remoteOpen.countDown();
                break;
            case "hold-database":
                database.execute("set exclusive 1");
                break;
            case "release-database":
                database.execute("set exclusive 0");
                break;
            case "send": // so many clients make one request each
            case "load": // or go through the requests again and again
                loading = words[0].equals("load");
                for (int i = 0; i < Integer.parseInt(words[1]); i++) {
                    startClient(words[2].split(","));
                }
                break;
            case "answered": // waits for so many more answers
                for (answered.set(0); answered.get() < Integer.parseInt(words[1]) && failed.get() == 0; ) {
                    Thread.sleep(5);
                }
                break;
            case "finish":
                loading = false;
                for (Thread client : clients) {
                    client.join();
                }
                break;
            default:
                throw new IllegalArgumentException(words[0]);
        }
    }

    private void startClient(String[] requests) {
        Thread thread = new Thread(() -> {
            try {
                Client client = zooKeeper ? new ZooKeeperClient() : new WebClient();
                do {
                    for (String request : requests) {
                        client.request(request);
                        answered.incrementAndGet();
                    }
                } while (loading);
            } catch (Exception e) {
                failed.incrementAndGet();
                e.printStackTrace();
            }
        });
        clients.add(thread);
        thread.start();
    }
}
