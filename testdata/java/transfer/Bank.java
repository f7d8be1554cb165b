import java.util.concurrent.CountDownLatch;

/** Two transfers take the same two accounts in opposite order, and three tellers queue up behind them. */
public class Bank {
    static class Account {
        final String owner;

        Account(String owner) {
            this.owner = owner;
        }
    }

    static final CountDownLatch bothBegun = new CountDownLatch(2);

    static void transfer(Account from, Account to, int cents) {
        synchronized (from) {
            bothBegun.countDown();
            while (bothBegun.getCount() > 0) {
                Thread.yield();
            }
            synchronized (to) {
                System.out.println(cents + " from " + from.owner + " to " + to.owner);
            }
        }
    }

    static void balance(Account account) {
        synchronized (account) {
            System.out.println(account.owner);
        }
    }

    static Thread start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.start();
        return thread;
    }

    static void awaitBlocked(Thread... threads) throws InterruptedException {
        for (Thread thread : threads) {
            while (thread.getState() != Thread.State.BLOCKED) {
                Thread.sleep(1);
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Account checking = new Account("checking"), savings = new Account("savings");
        awaitBlocked(start("deposit", () -> transfer(checking, savings, 5000)), start("refund", () -> transfer(savings, checking, 1299)));
        for (int i = 1; i <= 3; i++) {
            awaitBlocked(start("teller-" + i, () -> balance(checking)));
        }
        System.out.println("READY");
    }
}
