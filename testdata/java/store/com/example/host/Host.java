package com.example.host;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Socket;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.catalina.Context;
import org.apache.catalina.session.StandardManager;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.scan.StandardJarScanner;

/**
 * Runs three web applications on Tomcat, redeploys them, and is their customers too. With "leaky", the old copies of
 * two stay, 1,502 customers fill carts, and 36 requests get stuck.
 */
public class Host {
    private static final List<Socket> WAITING = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        boolean leaky = args[0].equals("leaky");
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir("tomcat");
        tomcat.setPort(8080);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        tomcat.getConnector().setProperty("maxThreads", "50");
        tomcat.setAddDefaultWebXmlToWebapp(false);
        Context store = deploy(tomcat, "store", "com.example.store.StoreServlet", leaky ? "thread-local" : "none");
        Context reports = deploy(tomcat, "reports", "com.example.common.PageServlet", leaky ? "thread" : "none");
        Context help = deploy(tomcat, "help", "com.example.common.PageServlet", "none");
        tomcat.start();
        redeploy(store, 4);
        redeploy(reports, 2);
        redeploy(help, 1);
        if (leaky) {
            for (int customer = 0; customer < 1502; customer++) {
                int items = customer == 417 ? 60000 : customer == 1203 ? 40000 : 1 + customer % 5;
                get("/store/cart?owner=user-" + customer + "&items=" + items);
            }
            for (int order = 7000; order < 7036; order++) {
                WAITING.add(send("/store/checkout/order-" + order));
            }
            while (stuckRequests() < 36) {
                Thread.sleep(10);
            }
        }
        System.out.println("READY to block");
        tomcat.getServer().await();
    }

    private static Context deploy(Tomcat tomcat, String name, String servletClass, String leak) {
        Context context = tomcat.addWebapp("/" + name, new File(name).getAbsolutePath());
        ((StandardJarScanner) context.getJarScanner()).setJarScanFilter((type, jar) -> false);
        StandardManager sessions = new StandardManager();
        sessions.setPathname(null);
        context.setManager(sessions);
        // A restart drops what web.xml would define again.
        context.addLifecycleListener(event -> {
            if (event.getType().equals(Context.CONFIGURE_START_EVENT)) {
                context.addParameter("leak", leak);
                if (context.findChild(name) == null) {
                    Tomcat.addServlet(context, name, servletClass).setLoadOnStartup(1);
                }
                context.addServletMappingDecoded("/*", name);
            }
        });
        return context;
    }

    private static void redeploy(Context context, int times) throws IOException {
        for (int release = 1; release <= times; release++) {
            get(context.getPath() + "/");
            System.setProperty("release", String.valueOf(release + 1));
            context.reload();
        }
        get(context.getPath() + "/");
    }

    private static Socket send(String url) throws IOException {
        Socket socket = new Socket("127.0.0.1", 8080);
        socket.getOutputStream().write(("GET " + url + " HTTP/1.0\r\n\r\n").getBytes("US-ASCII"));
        return socket;
    }

    private static void get(String url) throws IOException {
        try (Socket socket = send(url)) {
            BufferedReader reply = new BufferedReader(new InputStreamReader(socket.getInputStream(), "US-ASCII"));
            String status = reply.readLine();
            if (!status.contains(" 200")) {
                System.out.println(url + ": " + status);
                Runtime.getRuntime().halt(1);
            }
            while (reply.readLine() != null) {
                continue;
            }
        }
    }

    private static long stuckRequests() {
        return Thread.getAllStackTraces().values().stream()
                .filter(stack -> Arrays.stream(stack).anyMatch(call -> call.getMethodName().equals("checkOut")))
                .count();
    }
}
