package com.example.shop;

import java.io.IOException;
import java.sql.SQLException;
import javax.servlet.ServletException;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;

public class ShopServlet extends HttpServlet {
    private final Orders orders = new Orders();
    private final Payments payments = new Payments();

    @Override
    public void init() throws ServletException {
        try {
            orders.warmUp();
        } catch (SQLException e) {
            throw new ServletException(e);
        }
        Runtime.getRuntime().addShutdownHook(new Thread(payments::settle, "settle-payments"));
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException, ServletException {
        try {
            response.getWriter().println(answer(request.getPathInfo()));
        } catch (SQLException e) {
            throw new ServletException(e);
        }
    }

    private int answer(String path) throws IOException, SQLException {
        switch (path) {
            case "/order":
                return orders.place();
            case "/refund":
                return orders.refund();
            case "/pay":
                return payments.charge();
            case "/browse":
                return Visits.record();
            default:
                throw new IllegalArgumentException(path);
        }
    }
}
