import java.util.ArrayList;
import java.util.List;

/** Repeats a sum that needs threads, collections and faults, until its input has a line. Then it says whether every sum was right. */
public class Worker {
    static volatile boolean finish;
    static volatile int right, wrong;

    static long sum() {
        List<int[]> cells = new ArrayList<>();
        for (int i = 0; i < 20_000; i++) {
            cells.add(i % 1000 == 0 ? null : new int[] {i});
        }
        long sum = 0;
        for (int[] cell : cells) {
            try {
                sum += cell[0];
            } catch (NullPointerException e) {
                sum -= 1;
            }
        }
        return sum;
    }

    static void check() {
        if (sum() == 199_799_980L) {
            right++;
        } else {
            wrong++;
        }
    }

    static void work() {
        try {
            while (!finish) {
                Thread round = new Thread(Worker::check);
                round.start();
                round.join();
            }
        } catch (InterruptedException e) {
            wrong++;
        }
    }

    public static void main(String[] args) throws Exception {
        Thread worker = new Thread(Worker::work);
        worker.start();
        System.out.println("READY");
        System.in.read();
        finish = true;
        worker.join();
        check();
        System.out.println(right > 1 && wrong == 0 ? "DONE right" : "DONE wrong");
    }
}
