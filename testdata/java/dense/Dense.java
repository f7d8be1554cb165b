/** Fills regions with live objects, but for a stretch of dead ones that is too short for a full collection to compact. */
public class Dense {
    static final class Cell { long a, b; }

    static final int CELLS = 1_300_000, FIRST_DEAD = 700_000, DEAD = 16_500;
    static final Cell[] KEPT = new Cell[CELLS];

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < CELLS; i++) KEPT[i] = new Cell();
        System.gc();
        for (int i = FIRST_DEAD; i < FIRST_DEAD + DEAD; i++) KEPT[i] = null;
        System.gc();
        System.out.println("READY");
        Thread.sleep(Long.MAX_VALUE);
    }
}
