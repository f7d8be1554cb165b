using System;
using System.Collections;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Numerics;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;
using System.Text;
using System.Text.RegularExpressions;
using System.Threading;

enum Colour { Red, Green, Blue, Black }
enum Step : sbyte { Back = -1, On = 1 }
[Flags] enum Access { All = 7, Read = 1, Write = 2, Run = 4, Top = int.MinValue }

class Cache : Dictionary<string, int> {
    public int size = -7;
    int _count = -1; // hides the field of Dictionary
    public int Hidden { get { return _count; } }
}

class Far : MarshalByRefObject {
    public void Boom() { throw new InvalidOperationException("far"); }
}

class Order { public int Units = 3; }

// Holds an object of each kind that is shown in a form of its own, and prints what the library says that each holds.
static class Kinds {
    static readonly Queue<KeyValuePair<string, object>> cases = new Queue<KeyValuePair<string, object>>();

    static string Spell(object o) {
        if (o is string) return "\"" + o + "\"";
        return o == null ? "null" : o is ValueType ? o.ToString() : o.GetType().Name;
    }

    static void Tell(string name, string kind, object o, object want) {
        cases.Enqueue(new KeyValuePair<string, object>(name, o));
        Console.WriteLine("CASE\t" + name + "\t" + kind + "\t" + want);
    }

    static void Value(string name, object o) { Tell(name, "value", o, o); }

    static void Items(string name, IEnumerable o, string kind = "ordered") {
        var items = new List<string>();
        if (o is IDictionary) {
            foreach (DictionaryEntry entry in (IDictionary) o) items.Add(Spell(entry.Key) + "=" + Spell(entry.Value));
        } else {
            foreach (object element in o) items.Add(Spell(element));
        }
        Tell(name, kind, o, string.Join("|", items));
    }

    static IEnumerable<string> Words(int count) { return Enumerable.Range(0, count).Select(i => "e" + i); }

    static T Fill<T>(T map, int count) where T : IDictionary {
        for (int i = 0; i < count; i++) map["k" + i] = i;
        map.Remove("k1");
        return map;
    }

    static void Set(object o, string field, object value) { o.GetType().GetField(field, BindingFlags.Instance | BindingFlags.NonPublic).SetValue(o, value); }

    static void Collections() {
        Items("list", Words(12).ToList());
        Items("numbers", new List<int> {4, 5, 6});
        Items("dictionary", Fill(new Dictionary<string, int>(), 40));
        Items("emptyDictionary", new Dictionary<int, int>());
        Items("subclass", Fill(new Cache(), 4));
        var set = new HashSet<string>(Words(12));
        set.Remove("e3");
        Items("hashSet", set);
        Items("emptySet", new HashSet<int>());
        var queue = new Queue<int>();
        for (int i = 0; i < 37; i++) {
            queue.Enqueue(i);
            if (queue.Count > 7) queue.Dequeue();
        }
        Items("queue", queue);
        Items("stack", new Stack<string>(Words(3)));
        Items("linkedList", new LinkedList<string>(Words(12)));
        Items("sortedDictionary", Fill(new SortedDictionary<string, int>(), 40));
        Items("sortedSet", new SortedSet<string>(Words(12)));
        Items("sortedList", Fill(new SortedList<string, int>(), 4));
        Items("hashtable", Fill(new Hashtable(), 40), "unordered");
        Items("arrayList", new ArrayList {null, 1L, "two", new Order()});
        Items("concurrentDictionary", Fill(new ConcurrentDictionary<string, int>(), 40));
        var segments = new ConcurrentQueue<string>(Words(20));
        for (int i = 0; i < 15; i++) segments.TryDequeue(out _);
        foreach (var word in Words(60)) segments.Enqueue(word);
        Items("concurrentQueue", segments);
        Items("emptyConcurrentQueue", new ConcurrentQueue<int>());
        Items("concurrentStack", new ConcurrentStack<string>(Words(12)));
        var bag = new ConcurrentBag<string>(Words(40));
        var other = new Thread(() => { bag.TryTake(out _); bag.Add("other"); });
        other.Start();
        other.Join();
        Items("concurrentBag", bag, "unordered");
        Items("readOnly", Array.AsReadOnly(new[] {1, 2}));
        Items("syncTable", Hashtable.Synchronized(Fill(new Hashtable(), 3)), "unordered");
        Items("syncList", ArrayList.Synchronized(new ArrayList {1, 2}));
        Items("syncQueue", Queue.Synchronized(new Queue(new[] {1, 2})));
        Items("syncStack", Stack.Synchronized(new Stack(new[] {1, 2})));
        Tell("huge", "value", new LinkedList<int>(Enumerable.Repeat(5, 200000)), "System.Collections.Generic.LinkedList<int> (Count = 200000) {5, 5, 5, 5, 5, 5, 5, 5, …}");

        var overstated = new HashSet<string>(Words(30));
        var beyond = new List<int> {1};
        var looped = new LinkedList<string>(Words(3));
        Set(overstated, "_count", 31);
        Set(beyond, "_size", 99);
        Set(looped.First.Next, "next", looped.First.Next);
        Tell("overstated", "damaged", overstated, "_count");
        Tell("beyond", "damaged", beyond, "_size");
        Tell("looped", "damaged", looped, "head");
    }

    static void Values() {
        int n = 0;
        foreach (decimal d in new[] {-19.990m, 0.05m, decimal.MaxValue}) Value("decimal" + n++, d);
        foreach (var span in new[] {TimeSpan.Zero, new TimeSpan(2, 1, 3, 0, 250), TimeSpan.MinValue}) Value("span" + n++, span);
        foreach (var big in new[] {-5, -BigInteger.Pow(7, 50)}) Value("integer" + n++, big);
        Value("guid", new Guid("f81d4fae-7dec-11d0-a765-00a0c91e6bf6"));
        Value("constant", Colour.Green);
        Value("negative", Step.Back);
        Value("unnamed", (Colour) 7);
        Tell("flags", "value", Access.Read | Access.Run, "5 (Read | Run)");
        Tell("topFlag", "value", Access.Read | Access.Top, "-2147483647 (Read | Top)");
        Tell("when", "value", new DateTime(2020, 2, 29, 12, 30, 0, 500, DateTimeKind.Utc), "2020-02-29 12:30:00.5 UTC");
        Tell("offset", "value", new DateTimeOffset(2020, 2, 29, 1, 30, 0, new TimeSpan(5, 30, 0)), "2020-02-29 01:30:00 +05:30");
        Tell("builder", "value", new StringBuilder(2).Append("total").Append(": ").Append("forty-two 茶"), "System.Text.StringBuilder \"total: forty-two 茶\"");
        Tell("text", "value", Encoding.UTF8.GetBytes("GET /é\r\n"), "byte[9] \"GET /é\\r\\n\"");
        Tell("binary", "value", new byte[] {65, 66, 255, 3}, "byte[4] {65, 66, 255, 3}");
        Tell("square", "value", new byte[,] {{65, 66}, {67, 68}}, "byte[2,2] {65, 66, 67, 68}");
        Tell("splitPair", "line", new string('a', 199) + "😀", "\"" + new string('a', 199) + "\"…");
        Tell("halfPair", "value", "a" + (char) 0xd800, "\"a\\ud800\"");
        var chunks = new StringBuilder();
        for (int i = 0; i < 2500; i++) chunks.Insert(0, "0123456789abcdefghij");
        Tell("chunks", "shown", chunks, "StringBuilder \"0123456789abcdefghij0123|!m_Chunk");
        Tell("pair", "value", new KeyValuePair<decimal, TimeSpan?>(1.5m, TimeSpan.FromHours(1)), "{key = 1.5, value = 01:00:00}");
        Tell("plain", "value", new Order(), "Order");
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Fail(int depth) {
        if (depth == 0) throw new InvalidOperationException("no stock", new System.IO.IOException("disk"));
        Fail(depth - 1);
    }

    static Exception Catch(Action action) {
        try {
            action();
            return null;
        } catch (Exception e) {
            return e;
        }
    }

    static void Thrown(string name, Exception e) {
        var frames = Regex.Matches(e.StackTrace, @"at (Kinds\.\S+) .*(:\d+)").Cast<Match>();
        Tell(name, "exception", e, string.Join("|", frames.Select(f => f.Groups[1].Value + f.Groups[2].Value)));
    }

    static void Hold(string name, object value) {
        if (cases.Count > 0) {
            var next = cases.Dequeue();
            Hold(next.Key, next.Value);
        }
        Console.WriteLine("READY"); // @held
        Thread.Sleep(Timeout.Infinite);
    }

    static void Main() {
        Console.OutputEncoding = new UTF8Encoding(false);
        Thread.CurrentThread.CurrentCulture = CultureInfo.InvariantCulture;
        Thread.CurrentThread.Name = "main";
        Collections();
        Values();
        Thrown("thrown", Catch(() => Fail(3)));
        Thrown("rethrown", Catch(ExceptionDispatchInfo.Capture(Catch(() => Fail(1))).Throw));
        var stream = new System.IO.MemoryStream();
        var formatter = new System.Runtime.Serialization.Formatters.Binary.BinaryFormatter();
        formatter.Serialize(stream, Catch(() => Fail(0)));
        stream.Position = 0;
        Tell("deserialized", "shown", formatter.Deserialize(stream), "  at Kinds.Fail (System.Int32 depth)|!_data");
        var far = (Far) AppDomain.CreateDomain("far").CreateInstanceAndUnwrap(typeof(Far).Assembly.FullName, "Far");
        Tell("remote", "shown", Catch(() => far.Boom()), "  at Far.Boom () [|at Far.Boom (wrapper xdomain-invoke)");
        Hold(null, null);
    }
}
