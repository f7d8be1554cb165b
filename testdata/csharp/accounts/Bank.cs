using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

// Objects whose fields follow from their ids. The Java program of this name has the same.
static class Bank {
    enum State { OPEN, FROZEN, CLOSED }

    [Flags] enum Rights { None = 0, Read = 1, Write = 2 }

    static class Cache<T> {
        public static int hits;
    }

    sealed class Item {
        public int price;
    }

    class Account {
        public int id;
        public sbyte tier;
        public long serial;
        public float rate;
        public double balance;
        public bool active;
        public char grade;
        public string owner { get; set; }
        public State state;
        public State State = State.FROZEN;
        public int? score;
        public Account parent;
        public DateTime opened;
        public Guid key;
        public Rights rights;
        public object extra;
        public List<Item> items = new List<Item>();
        public Dictionary<string, int> tags = new Dictionary<string, int>();

        public Account(int id) {
            this.id = id;
            tier = (sbyte)(id % 10 - 3);
            serial = (1L << 60) + id;
            rate = id / 10f;
            balance = id / 100.0;
            opened = new DateTime(2020, 1, 1, 0, 0, 0, DateTimeKind.Utc).AddMilliseconds(id * 3600500L);
            key = new Guid(id.ToString("x32"));
            rights = (Rights)(id % 4);
            active = id % 3 == 0;
            grade = (char)('A' + id % 4);
            owner = id % 100 == 0 ? null : (id % 7 == 0 ? "\u7528\u6237-" : "user-") + id;
            state = (State)(id % 3);
            score = id % 4 == 0 ? (int?)null : id;
            extra = id % 5 == 0 ? (object)new Item { price = id } : "note";
            for (int i = 1; i <= id % 5; i++) {
                items.Add(new Item { price = i });
            }
            if (id % 6 == 0) {
                tags["rank"] = id;
            }
        }
    }

    sealed class Premium : Account {
        public new int tier = 99;

        public Premium(int id) : base(id) {}
    }

    class Settings {
        public static int timeout = 30;
    }

    sealed class Local : Settings {
        public static string region = "north";
    }

    const int LIMIT = 900;
    static long hits = 41;
    static readonly Dictionary<string, Account> byName = new Dictionary<string, Account>();
    static readonly Dictionary<State, Account> firsts = new Dictionary<State, Account>();
    static readonly Account[] all = new Account[1000];
    static readonly List<Account> premium = new List<Account>();
    static readonly Dictionary<object, string> mixed = new Dictionary<object, string> { { 1, "int" }, { 1L, "long" }, { "1", "text" }, { '1', "char" } };
    static readonly Dictionary<Guid, string> byKey = new Dictionary<Guid, string> { { new Guid(5.ToString("x32")), "fifth" } };
    static readonly TaskCompletionSource<int> never = new TaskCompletionSource<int>();
    static readonly List<Task> waiting = new List<Task>();
    static volatile object dropped;

    static async Task Wait(int size) {
        var buffer = new byte[size];
        await never.Task;
        dropped = buffer;
    }

    static void Fill() {
        for (int id = 0; id < all.Length; id++) {
            all[id] = new Account(id) { parent = id % 2 == 0 ? null : all[id - 1] };
            byName["a" + id] = all[id];
            if (id < 3) {
                firsts[all[id].state] = all[id];
            }
        }
        Cache<int>.hits = 1;
        Cache<Item>.hits = 2;
        waiting.Add(Wait(77));
        waiting.Add(new Task(() => {}));
        all[417].extra = new byte[1 << 18];
        for (int id = 1000; id < 1020; id++) {
            premium.Add(new Premium(id));
        }
        dropped = Local.region + Settings.timeout + hits;
        GC.Collect();
        dropped = new Item { price = -1 };
        dropped = null;
    }

    static void Main() {
        var filler = new Thread(Fill); // so that no stack is left that refers to the garbage
        filler.Start();
        filler.Join();
        Console.WriteLine("READY");
        Thread.Sleep(Timeout.Infinite);
    }
}
