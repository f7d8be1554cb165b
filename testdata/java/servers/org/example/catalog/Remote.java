package org.example.catalog;

import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;

class Remote {
    static int call() throws IOException {
        return ((HttpURLConnection) URI.create("http://127.0.0.1:8090/").toURL().openConnection()).getResponseCode(); // @remote
    }
}
