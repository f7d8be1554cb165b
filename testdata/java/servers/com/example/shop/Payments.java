package com.example.shop;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.URI;

/** Calls the bank, with no timeout. */
class Payments {
    int charge() throws IOException {
        return open("charge").getResponseCode(); // @charge
    }

    void settle() {
        try {
            open("settle").getResponseCode(); // @settle
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static HttpURLConnection open(String path) throws IOException {
        return (HttpURLConnection) URI.create("http://127.0.0.1:8090/" + path).toURL().openConnection();
    }
}
