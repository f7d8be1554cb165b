package io.driver;

public class Driver {
    /** Calls into the host, whose frames must not be taken for those of what it hosts. */
    public static void query() {
        com.example.app.Main.order();
    }
}
