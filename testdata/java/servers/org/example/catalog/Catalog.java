package org.example.catalog;

import java.io.IOException;
import javax.servlet.ServletException;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** A service in one jar, which embeds Jetty. */
public class Catalog extends HttpServlet {
    private final Audit audit = new Audit();
    private final Exports exports = new Exports();
    private final Pages pages = new Pages();
    private final Prices prices = new Prices();

    public static void main(String[] args) throws Exception {
        Server server = new Server(new QueuedThreadPool(16));
        ServerConnector connector = new ServerConnector(server, 1, 1);
        connector.setHost("127.0.0.1");
        connector.setPort(8080);
        connector.setIdleTimeout(3_600_000);
        server.addConnector(connector);
        new ServletContextHandler(server, "/").addServlet(new ServletHolder(new Catalog()), "/*");
        server.start();
        System.out.println("READY to block");
        server.join();
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException, ServletException {
        try {
            response.getWriter().println(answer(request.getPathInfo()));
        } catch (Exception e) {
            throw new ServletException(e);
        }
    }

    private int answer(String path) throws Exception {
        switch (path) {
            case "/export":
                return exports.export(10);
            case "/export-nothing":
                return exports.export(0);
            case "/thumbnail":
                return pages.thumbnail();
            case "/page":
                return pages.page();
            case "/view":
                return audit.write(false);
            case "/delete":
                return audit.write(true);
            case "/price":
                return prices.price();
            case "/quote":
                return prices.quote();
            case "/restock":
                return prices.restock();
            case "/search":
                return Search.count(10);
            case "/search-nothing":
                return Search.count(0);
            default:
                throw new IllegalArgumentException(path);
        }
    }
}
