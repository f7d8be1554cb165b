// A program to debug. Its argument chooses a part; tests find lines by their markers.
using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Threading;
using System.Threading.Tasks;

namespace Acme
{
	enum Color { Red, Green, Blue }

	[Flags] enum Access { Read = 1, Write = 2, Run = 4 }

	struct Point { public int X, Y; }

	interface ILink { void Tie(object next); }

	struct Link : ILink { object next; public void Tie(object next) { this.next = next; } }

	class Item { protected int id = 7; }

	class Order : Item
	{
		public static int Made;
		public string Name { get; set; }
		public Order Next;
		public Point Where;
		public Order(string name) { Name = name; Made++; }
	}

	class Box<T>
	{
		public T Content;

		public void Put<U>(T content, U label)
		{ // @put
			Content = content;
		}
	}

	class Visitor : MarshalByRefObject
	{
		int visits;

		public void Visit(string domain)
		{
			visits++; // @visit
		}
	}

	class Shop
	{
		const int Limit = 12;
		static volatile bool closed = false;

		static int Add(int a, int b)
		{ // @add
			int sum = a + b; // @sum
			return sum; // @return
		} // @added

		static string Add(string a, ref int calls)
		{ // @add-text
			calls++;
			return a + a;
		}

		static void Loop()
		{
			int total = 0; // @total
			// @comment
			for (int i = 0; i < 5; i++) { // @for
				total = Add(total, i); // @call
			} // @end-for
			Console.WriteLine("total " + total); // @print
			Add("x", ref total); // @after-print
		}

		static void Values()
		{
			bool yes = true; char letter = 'é'; byte small = 200; sbyte negative = -5; ushort wide = 65000;
			uint large = 4000000000; long huge = long.MinValue; ulong largest = ulong.MaxValue;
			float tenth = 0.1f; double real = 2.5, nan = double.NaN; decimal price = -19.990m;
			string text = "a\"b\n\u001b[31m😀", nothing = null, endless = new string('x', 5000);
			Color color = Color.Green; Access access = Access.Read | Access.Run;
			int? some = 3, none = null; object boxed = 42; IntPtr handle = (IntPtr)0x10;
			var when = new DateTime(2020, 2, 29, 12, 30, 0, DateTimeKind.Utc);
			var order = new Order("A-17") { Where = new Point { X = 1, Y = -2 } };
			order.Next = order;
			int[] primes = { 2, 3, 5 }; int[,] grid = { { 1, 2, 3 }, { 4, 5, 6 } }; var many = new byte[100000];
			var rows = new string[2][];
			var names = new List<string> { "ann", "bo" };
			var ages = new Dictionary<string, int> { { "ann", 31 }, { "gone", 0 }, { "bo", 4 } };
			ages.Remove("gone");
			object knot = new Link(); ((ILink)knot).Tie(knot);
			many[99999] = 9;
			{ int inner = 1; many[0] = (byte)inner; }
			Console.WriteLine(); // @values
		}

		static void Generics()
		{
			new Box<int>().Put(1, "one");
			new Box<string>().Put("two", 2.0);
			new Box<Order>().Put(null, Color.Blue);
		}

		static void Domains()
		{
			new Visitor().Visit("root");
			foreach (var name in new[] { "first", "second" }) {
				var domain = AppDomain.CreateDomain(name);
				var visitor = (Visitor)domain.CreateInstanceAndUnwrap(typeof(Visitor).Assembly.FullName, typeof(Visitor).FullName);
				visitor.Visit(name);
				AppDomain.Unload(domain); // @unload
			}
			new Visitor().Visit("root again");
		}

		static void Plugin(Assembly plugin)
		{
			Console.WriteLine(plugin.GetType("Extra.Plugin").GetMethod("Twice").Invoke(null, new object[] { 21 }));
		}

		static void Fail(string why)
		{
			throw new InvalidOperationException(why); // @throw
		}

		static void Exceptions()
		{
			try { int.Parse("x"); } catch (FormatException) { }
			try {
				Fail("caught");
			} catch (Exception) { // @catch
				Console.WriteLine("went on");
			}
			Fail("fatal");
		}

		static void FailInThread()
		{
			var thread = new Thread(() => {
				try { Fail("caught"); } catch (SystemException) { }
				try { Fail("filtered"); } catch (Exception e) when (e.Message != "") { }
				try { Fail("fatal"); } catch (FormatException) { }
			});
			thread.Start();
			thread.Join();
		}

		static async Task<int> Later(int start)
		{ // @later
			int before = start + 1; // @before
			await Task.Yield(); // @await
			return before + 1; // @awaited
		}

		static IEnumerable<int> Squares(int count)
		{
			for (int n = 1; n <= count; n++)
				yield return n * n; // @yield
		}

		static void Moved(int scale)
		{
			int offset = 5;
			var list = new List<int>(Squares(2));
			list.ForEach(item => { // @foreach
				offset += item * scale; // @lambda
			});
			Console.WriteLine(Later(offset).Result); // @result
		}

		static void Threads()
		{
			// Mono can crash when threads race to compile a method that has a breakpoint.
			typeof(Shop).GetMethod("Add", BindingFlags.Static | BindingFlags.NonPublic, null, new[] { typeof(int), typeof(int) }, null).MethodHandle.GetFunctionPointer();
			var workers = new List<Thread>();
			for (int n = 0; n < 4; n++)
				workers.Add(new Thread(() => { for (int i = 0; i < 25; i++) Add(i, 0); }) { Name = "worker-" + n });
			workers.ForEach(worker => worker.Start());
			workers.ForEach(worker => worker.Join());
		}

		static void Serve()
		{
			Console.WriteLine("READY");
			for (int tick = 0; !closed; tick++) {
				Thread.Sleep(20); // @sleep
				Console.WriteLine("tick " + Add(tick, 0)); // @tick
			}
		}

		static int Main(string[] args)
		{ // @main
			string plugin = Path.Combine(AppDomain.CurrentDomain.BaseDirectory, "Plugin.dll");
			switch (args.Length > 0 ? args[0] : "loop") {
			case "loop": Loop(); break;
			case "values": Values(); break;
			case "generics": Generics(); break;
			case "domains": Domains(); break;
			case "plugin": Plugin(Assembly.LoadFrom(plugin)); break;
			case "bytes": Plugin(Assembly.Load(File.ReadAllBytes(plugin), File.ReadAllBytes(args[1]))); break;
			case "exceptions": Exceptions(); break;
			case "thread-fails": FailInThread(); break;
			case "moved": Moved(10); break;
			case "threads": Threads(); break;
			case "serve": Serve(); break;
			case "echo":
				Console.Error.WriteLine("READY for input");
				Console.WriteLine("heard " + (Console.ReadLine() ?? Environment.GetEnvironmentVariable("GREETING"))); // @echo
				break;
			}
			return 3; // @exit
		}
	}
}
