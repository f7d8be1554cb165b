using System;
using System.Collections;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Collections.ObjectModel;
using System.Linq;

namespace Mono.Shop {
    // It is the program's own, whatever its namespace.
    class Stock { readonly List<int> spare = new List<int>(10000) { 1 }; }
}

// The twin of testdata/java/entries.
public class Entries {
    const int Count = 24, Unit = 256;

    sealed class Cart : IComparable<Cart> {
        readonly byte[] load;
        public object Other;

        public Cart(int index) { load = new byte[(index + 1) * Unit]; }
        public int CompareTo(Cart other) => load.Length - other.load.Length;
    }

    struct Line { public int Number; public Cart Cart; }

    // Its fields are named like those of its base class and its entries.
    sealed class Cache : Dictionary<object, object> {
        public readonly object next = new long[2000], entries = new object[500];
    }

    static readonly Dictionary<string, object> ALL = new Dictionary<string, object>(), SESSIONS = new Dictionary<string, object>();
    // A single node retains nearly all of each. The second is built on another collection.
    static readonly object LONE = new ConcurrentDictionary<string, byte[]> { ["secret-"] = new byte[1 << 20] };
    static readonly object LAYERED = new SortedDictionary<int, byte[]> { [1] = new byte[1 << 20] };
    static readonly ConcurrentBag<Cart> BAG = new ConcurrentBag<Cart>(Carts());
    static readonly object STOCK = new Mono.Shop.Stock();
    static readonly Cart PINNED = new Cart(0);

    static string Key(int index) =>
        index >= 12 ? "k" + index : string.Concat(Enumerable.Range(0, 4).Select(bit => (index >> bit & 1) == 0 ? "Aa" : "BB"));

    static Cart[] Carts() => Enumerable.Range(0, Count).Select(i => new Cart(i)).ToArray();

    static IDictionary Filled(IDictionary map) {
        map["gone"] = PINNED;
        for (int i = 0; i < Count; i++) map[Key(i)] = new Cart(i);
        map.Remove("gone");
        return map;
    }

    static void Put(string form, string name, object collection) => ALL[form + " " + Count + " " + name] = collection;

    static void Lists() {
        var queue = new Queue<Cart>(30);
        var oldQueue = new Queue(30);
        for (int i = 0; i < 20; i++) {
            queue.Enqueue(null);
            queue.Dequeue();
            oldQueue.Enqueue(null);
            oldQueue.Dequeue();
        }
        foreach (var cart in Carts()) queue.Enqueue(cart);
        foreach (var cart in Carts()) oldQueue.Enqueue(cart);
        var segments = new ConcurrentQueue<Cart>(new Cart[20]);
        foreach (var cart in Carts()) segments.Enqueue(cart);
        for (int i = 0; i < 20; i++) segments.TryDequeue(out _);
        Put("list", "ConcurrentQueue", segments);
        Put("list", "ConcurrentStack", new ConcurrentStack<Cart>(Carts().Reverse()));
        Put("list", "array", Carts());
        Put("list", "List", new List<Cart>(Carts()));
        Put("list", "Queue", queue);
        Put("list", "Stack", new Stack<Cart>(Carts().Reverse()));
        Put("list", "LinkedList", new LinkedList<Cart>(Carts()));
        Put("list", "ReadOnlyCollection", new ReadOnlyCollection<Cart>(Carts()));
        Put("list", "Collection", new Collection<Cart>(Carts().ToList()));
        Put("list", "ArrayList", new ArrayList(Carts()));
        Put("list", "synchronized ArrayList", ArrayList.Synchronized(new ArrayList(Carts())));
        Put("list", "old Queue", Queue.Synchronized(oldQueue));
        Put("list", "old Stack", new Stack(Carts().Reverse().ToArray()));
        Put("structs", "List", Carts().Select(cart => new Line { Number = 1, Cart = cart }).ToList());
    }

    static void Maps() {
        var viewed = Filled(new Dictionary<string, Cart>());
        GC.KeepAlive(viewed.Keys);
        GC.KeepAlive(viewed.Values);
        Put("map", "Dictionary", viewed);
        Put("map", "SortedDictionary", Filled(new SortedDictionary<string, Cart>(StringComparer.Ordinal)));
        Put("map", "SortedList", Filled(new SortedList<string, Cart>(StringComparer.Ordinal)));
        Put("map", "old SortedList", Filled(new SortedList(StringComparer.Ordinal)));
        Put("map", "ConcurrentDictionary", Filled(new ConcurrentDictionary<string, Cart>()));
        Put("map", "Hashtable", Filled(new Hashtable()));
        Put("map", "synchronized Hashtable", Hashtable.Synchronized((Hashtable) Filled(new Hashtable())));
        Put("keys", "Dictionary", Carts().ToDictionary(cart => cart, cart => 1));
        Put("set", "HashSet", new HashSet<Cart>(Carts()));
        Put("set", "SortedSet", new SortedSet<Cart>(Carts()));
    }

    static object Mixed() {
        Cart first = new Cart(1), second = new Cart(0);
        first.Other = second.Other = new int[10000];
        return new Cache {
            [7] = first, [true] = second, ["array"] = new object[] { new Cart(9) }, ["map"] = new Dictionary<string, Cart> { ["inner"] = new Cart(19) },
        };
    }

    public static void Main(string[] args) {
        Lists();
        Maps();
        ALL["mixed"] = Mixed();
        for (int i = 0; args.Length > 0 && i < 1502; i++) SESSIONS["secret-" + i] = new Cart(i == 7 ? 24000 : i == 1200 ? 16000 : 0);
        GC.Collect();
        Console.WriteLine("READY for input");
        Console.In.Read();
    }
}
