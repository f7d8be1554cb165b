package net.jobs;

public class Job implements Runnable {
    @Override
    public void run() {
        step();
    }

    private void step() {
        io.driver.Driver.query(); // @step
    }
}
