package stage;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Map;

/**
 * An agent in each server, through which a test waits for a state. To the line "8 Pool.borrow Object.wait" it answers
 * DONE once 8 threads have both calls on their stacks.
 */
public class Console extends Thread {
    public static void premain(String options) {
        Console console = new Console();
        console.setName("console");
        console.setDaemon(true);
        console.start();
    }

    @Override
    public void run() {
        try (BufferedReader input = new BufferedReader(new InputStreamReader(System.in))) {
            for (String line; (line = input.readLine()) != null; ) {
                String[] words = line.split(" ");
                int wanted = Integer.parseInt(words[0]);
                while (count(words) < wanted) {
                    Thread.sleep(20);
                }
                System.out.println("DONE");
            }
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    private static int count(String[] words) {
        int count = 0;
        for (Map.Entry<Thread, StackTraceElement[]> thread : getAllStackTraces().entrySet()) {
            StringBuilder calls = new StringBuilder(thread.getKey().getState().name());
            for (StackTraceElement call : thread.getValue()) {
                calls.append(' ').append(call.getClassName()).append('.').append(call.getMethodName());
            }
            boolean all = true;
            for (int i = 1; i < words.length; i++) {
                all &= calls.indexOf(words[i]) >= 0;
            }
            count += all ? 1 : 0;
        }
        return count;
    }
}
