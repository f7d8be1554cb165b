/** Waits for input, under a launcher or in a program that embeds the JVM. */
public class Embedded {
    public static void main(String[] args) throws Exception {
        System.out.println("READY for input");
        System.in.read();
    }
}
