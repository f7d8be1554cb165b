package com.example.store;

/** Each copy of the application has its own values. */
class Settings {
    static String paymentUrl = "https://pay.example.com/v" + System.getProperty("release", "1");
    static int paymentLines = Integer.getInteger("lines", 0);
}
