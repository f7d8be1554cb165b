import static java.nio.charset.StandardCharsets.*;

import java.lang.ref.SoftReference;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;

/** Texts to find, and known amounts of waste. No literal has a whole text, so only the planted objects do. */
public class Planted {
    static String needle(String name) {
        return new StringBuilder("-eldeen").reverse().append(name).toString();
    }

    static final class Texts {
        String latin = "GET /" + needle("caf\u00e9") + " HTTP/1.1";
        String wide = "\u4e16\u754c " + needle("\u00c9\ud83d\ude00");
        String first = needle("shared"), second = new String(first);
        String hostile = needle("\u001b]0;owned\u0007\u202e\n");
        StringBuilder builder = new StringBuilder("0123456789").append(needle("builder"));
        StringBuffer buffer = new StringBuffer("\u4e16").append(needle("buffer"));
        StringBuilder cleared = new StringBuilder(needle("cleared"));
        char[] chars = needle("chars").toCharArray();
        byte[] utf8 = needle("caf\u00e9 8").getBytes(UTF_8), latin1 = needle("caf\u00e9 1").getBytes(ISO_8859_1);
        byte[] little = needle("little").getBytes(UTF_16LE), big = needle("big").getBytes(UTF_16BE);
        byte[] large = new byte[3 << 20];
        ByteBuffer wrapped = ByteBuffer.wrap(needle("wrapped").getBytes(UTF_8));
        Map<Integer, String> map = new HashMap<>(), tree = new TreeMap<>();
        List<String> linked = new LinkedList<>();
        SoftReference<String> soft = new SoftReference<>(needle("soft"));
        SoftReference<List<String>> softList = new SoftReference<>(new LinkedList<>());

        // These have the bytes of a text, but not the text.
        byte[] misaligned = new byte[21];
        String paired = new String(needle("odd").getBytes(UTF_8), UTF_16LE), pairedBig = new String(needle("odd").getBytes(UTF_8), UTF_16BE);
        String spaced = new String(needle("odd").getBytes(UTF_16LE), ISO_8859_1);

        Texts() {
            cleared.setLength(0);
            System.arraycopy(needle("large").getBytes(UTF_8), 0, large, (1 << 20) - 3, 12);
            System.arraycopy(needle("odd").getBytes(UTF_16LE), 0, misaligned, 1, 20);
            misaligned[0] = 1;
            for (int i = 0; i < 5000; i++) {
                map.put(i, i == 2500 ? needle("map") : "");
                tree.put(i, i == 2500 ? needle("tree") : "");
                linked.add(i == 2500 ? needle("linked") : "");
                softList.get().add(i == 2500 ? needle("far") : "");
            }
        }
    }

    static final class Row {
        String copied, sharing, unique, twin;
        int[] numbers = {1, 2, 3, 4, 5, 6};
        long[] zeros = new long[100];
        Object[] slots = new Object[100], full = new Object[100];
        List<Object> unused = new ArrayList<>(), drained = new ArrayList<>(100), roomy = new ArrayList<>(100), snug = new ArrayList<>();
        Set<Object> set = new HashSet<>();
        Map<Object, Object> table = new ConcurrentHashMap<>(40);

        Row(int i, String shared) {
            copied = "status of " + i % 4 + "00000";
            sharing = new String(shared);
            unique = "row " + i;
            // The bytes of one are those of the other.
            twin = i == 0 ? new String(new char[] {'\u7171'}) : i == 1 ? new String(new char[] {'q', 'q'}) : null;
            slots[7] = this;
            Arrays.fill(full, this);
            roomy.add(this);
            roomy.add(this);
            snug.addAll(Collections.nCopies(11, this));
            table.put(this, this);
        }
    }

    static Texts texts;
    static String setting;
    static Row[] rows = new Row[1000];
    static volatile Object dropped;

    static void plant() {
        texts = new Texts();
        setting = needle("static");
        String shared = "shared by " + rows.length;
        for (int i = 0; i < rows.length; i++) {
            rows[i] = new Row(i, shared);
        }
    }

    static void litter(char[] text) {
        dropped = new String(text);
        Arrays.fill(text, ' ');
        for (int i = 0; i < 100; i++) {
            dropped = new Row(i, "litter");
        }
        dropped = null;
    }

    public static void main(String[] args) throws Exception {
        plant();
        String local = needle("local");
        char[] garbage = needle("garbage").toCharArray();
        System.gc();
        litter(garbage);
        System.out.println("READY");
        Thread.sleep(Long.MAX_VALUE);
        System.out.println(local);
    }
}
