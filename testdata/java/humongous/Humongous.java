/** Keeps arrays that each take most of one of G1's smallest regions. */
public class Humongous {
    static final Object[] KEPT = new Object[20];

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < KEPT.length; i++) KEPT[i] = i % 2 == 0 ? new byte[600_000] : new int[150_000];
        System.out.println("READY for input");
        System.in.read();
    }
}
