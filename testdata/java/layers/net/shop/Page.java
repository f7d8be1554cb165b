package net.shop;

public class Page implements Runnable {
    @Override
    public void run() {
        io.driver.Driver.query(); // @page
    }
}
