using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using System.Threading;

// Texts to find, and known amounts of waste. No literal has a whole text, so only the planted objects do.
class Planted {
    static string Needle(string name) {
        return new string("-eldeen".Reverse().ToArray()) + name;
    }

    class Texts {
        public string latin = "GET /" + Needle("caf\u00e9") + " HTTP/1.1";
        public string wide = "\u4e16\u754c " + Needle("\u00c9\ud83d\ude00");
        public string hostile = Needle("\u001b]0;owned\u0007\u202e\n");
        // Its first chunk ends within the text.
        public StringBuilder builder = new StringBuilder(16).Append("0123456789").Append(Needle("builder"));
        public StringBuilder buffer = new StringBuilder(100).Append("\u4e16").Append(Needle("buffer"));
        public char[] chars = Needle("chars").ToCharArray();
        public byte[] utf8 = Encoding.UTF8.GetBytes(Needle("caf\u00e9 8")), latin1 = Needle("caf\u00e9 1").Select(c => (byte) c).ToArray();
        public byte[] little = Encoding.Unicode.GetBytes(Needle("little")), big = Encoding.BigEndianUnicode.GetBytes(Needle("big"));
        public byte[] large = new byte[3 << 20];
        public Dictionary<int, string> map = new Dictionary<int, string>();
        public SortedDictionary<int, string> tree = new SortedDictionary<int, string>();
        public LinkedList<string> linked = new LinkedList<string>();

        // These have the bytes of a text, but not the text.
        public byte[] misaligned = new byte[21];
        public string paired = Encoding.Unicode.GetString(Encoding.UTF8.GetBytes(Needle("odd")));

        public Texts() {
            Encoding.UTF8.GetBytes(Needle("large")).CopyTo(large, (1 << 20) - 3);
            Encoding.Unicode.GetBytes(Needle("odd")).CopyTo(misaligned, 1);
            misaligned[0] = 1;
            for (int i = 0; i < 5000; i++) {
                map[i] = i == 2500 ? Needle("map") : "";
                tree[i] = i == 2500 ? Needle("tree") : "";
                linked.AddLast(i == 2500 ? Needle("linked") : "");
            }
        }
    }

    class Row {
        public string copied, unique;
        public int[] numbers = {1, 2, 3, 4, 5, 6};
        public long[] zeros = new long[100];
        public object[] slots = new object[100], full;
        public List<object> unused = new List<object>(), drained = new List<object>(100), roomy = new List<object>(100), snug;
        public Dictionary<object, object> table = new Dictionary<object, object>(47);

        public Row(int i) {
            copied = "status of " + i % 4 + "00000";
            unique = "row " + i;
            slots[7] = this;
            full = Enumerable.Repeat<object>(this, 100).ToArray();
            roomy.Add(this);
            roomy.Add(this);
            snug = full.ToList();
            table[this] = this;
        }
    }

    static Texts texts;
    static string setting;
    static Row[] rows = new Row[1000];
    static char[] garbage;
    static volatile object dropped;

    // The collector takes any word of a stack for a reference, so each step has a thread that ends.
    static void Apart(ThreadStart step) {
        var thread = new Thread(step);
        thread.Start();
        thread.Join();
    }

    static void Main() {
        Apart(() => {
            texts = new Texts();
            setting = Needle("static");
            garbage = Needle("garbage").ToCharArray();
            for (int i = 0; i < rows.Length; i++) {
                rows[i] = new Row(i);
            }
        });
        GC.Collect();
        GC.Collect();
        Apart(() => {
            dropped = new string(garbage);
            Array.Clear(garbage, 0, garbage.Length);
            for (int i = 0; i < 100; i++) {
                dropped = new Row(i);
            }
            dropped = null;
        });
        Console.WriteLine("READY");
        Thread.Sleep(Timeout.Infinite);
    }
}
