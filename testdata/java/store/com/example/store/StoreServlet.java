package com.example.store;

import com.example.common.PageServlet;
import java.io.IOException;
import java.util.concurrent.Semaphore;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;

public class StoreServlet extends PageServlet {
    private final Semaphore paymentLines = new Semaphore(Settings.paymentLines);

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        if (request.getPathInfo().equals("/cart")) {
            Cart cart = new Cart(request.getParameter("owner"));
            cart.fill(Integer.parseInt(request.getParameter("items")));
            request.getSession().setAttribute("cart", cart);
        } else if (request.getPathInfo().startsWith("/checkout/")) {
            checkOut(request);
        } else {
            super.doGet(request, response);
        }
    }

    private void checkOut(HttpServletRequest request) {
        paymentLines.acquireUninterruptibly();
    }
}
