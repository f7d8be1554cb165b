import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.ReentrantLock;

/** Has a bad day: a deadlock that others queue behind, a lock held by a sleeper, a leak, and a thread with an odd name. */
public class Bank {
    static class Account {
    }

    static class Receipt {
        final byte[] scan = new byte[400];
    }

    interface Task {
        void run() throws InterruptedException;
    }

    static final Map<Integer, Receipt> RECEIPTS = new HashMap<>();
    static final List<long[]> STATEMENTS = new ArrayList<>();
    static final ReentrantLock LEDGER = new ReentrantLock();
    static final CountDownLatch BOTH_HOLD = new CountDownLatch(2);

    static void transfer(Account from, Account to) throws InterruptedException {
        synchronized (from) {
            BOTH_HOLD.countDown();
            BOTH_HOLD.await();
            synchronized (to) { // @second
                throw new IllegalStateException("no deadlock");
            }
        }
    }

    static void balance(Account account) {
        synchronized (account) {
            throw new IllegalStateException("not blocked");
        }
    }

    static void audit() throws InterruptedException {
        LEDGER.lock();
        Thread.sleep(Long.MAX_VALUE);
    }

    static void serve() throws InterruptedException {
        new LinkedBlockingQueue<Object>().take();
    }

    /** Starts a thread, and returns when it has come to rest in the given state. */
    static Thread start(String name, Thread.State state, Task task) throws InterruptedException {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.start();
        await(thread, state);
        return thread;
    }

    static void await(Thread thread, Thread.State state) throws InterruptedException {
        do {
            Thread.sleep(5);
        } while (thread.getState() != state);
    }

    public static void main(String[] args) throws InterruptedException {
        for (int i = 0; i < 20_000; i++) {
            RECEIPTS.put(i, new Receipt());
        }
        for (int i = 0; i < 300; i++) {
            STATEMENTS.add(new long[1000]);
        }
        Account checking = new Account();
        Account savings = new Account();
        Thread first = start("transfer-1", Thread.State.WAITING, () -> transfer(checking, savings));
        start("transfer-2", Thread.State.BLOCKED, () -> transfer(savings, checking));
        await(first, Thread.State.BLOCKED);
        for (int i = 1; i <= 5; i++) {
            start("teller-" + i, Thread.State.BLOCKED, () -> balance(checking));
        }
        start("auditor", Thread.State.TIMED_WAITING, Bank::audit);
        for (int i = 1; i <= 8; i++) {
            start("worker-" + i, Thread.State.WAITING, Bank::serve);
        }
        start("</script><img src=x onerror=alert(1)>", Thread.State.WAITING, LEDGER::lock);
        System.out.println("READY");
        first.join();
    }
}
