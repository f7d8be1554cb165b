package com.example.common;

import java.io.IOException;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;

/** Shows a page, and makes the mistake that the parameter "leak" names. */
public class PageServlet extends HttpServlet {
    /** What each copy of an application costs. */
    private static final byte[] TEMPLATES = new byte[300_000];

    private boolean leaksBy(String mistake) {
        return getServletContext().getInitParameter("leak").equals(mistake);
    }

    @Override
    public void init() {
        if (leaksBy("thread")) {
            new Thread(new Refresher(), "refresher").start();
        }
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        Formatter formatter = leaksBy("thread-local") ? Formatter.OF_THREAD.get() : new Formatter();
        response.getWriter().println(formatter.format(TEMPLATES.length));
    }
}
