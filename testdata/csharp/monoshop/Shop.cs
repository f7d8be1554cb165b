// A shop with 1,502 carts, of which two are huge, and 36 stuck requests. With "leaky" it also loads a plug-in
// 12 times, and never unloads the 4 domains in which it has run reports.
using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Threading;

namespace Shop
{
    class Item
    {
        public string Sku;
        public byte[] Thumbnail = new byte[100];
    }

    class Cart
    {
        public string Owner { get; set; }
        public readonly List<Item> Items = new List<Item>();
    }

    class Request
    {
        public string Url;
        public bool Done;
    }

    static class Settings
    {
        public static string PaymentUrl = "https://pay.example.com/v" + 5;
        public static int PaymentLines = 0;
    }

    public class Report : MarshalByRefObject
    {
        static object rules;

        public void Run() { rules = Program.RulesOf(Assembly.Load("Pricing")); }
    }

    static class Program
    {
        static readonly Dictionary<string, Cart> Sessions = new Dictionary<string, Cart>();
        static readonly List<Request> Recent = new List<Request>();
        static readonly SemaphoreSlim PaymentLines = new SemaphoreSlim(Settings.PaymentLines);
        static object rules;

        public static object RulesOf(Assembly plugIn)
        {
            object made = plugIn.CreateInstance("Pricing.Rules");
            made.ToString();
            return made;
        }

        static void CheckOut(Request request)
        {
            PaymentLines.Wait();
            request.Done = true;
        }

        static void FillCarts()
        {
            for (int customer = 0; customer < 1502; customer++)
            {
                var cart = new Cart { Owner = "user-" + customer };
                int items = customer == 417 ? 60000 : customer == 1203 ? 40000 : 1 + customer % 5;
                for (int i = 0; i < items; i++)
                    cart.Items.Add(new Item { Sku = "sku-" + i });
                Sessions["session-" + customer] = cart;
            }
        }

        static void Reload(bool leaky)
        {
            for (int i = 0; i < (leaky ? 12 : 1); i++)
                rules = RulesOf(Assembly.Load(File.ReadAllBytes("Pricing.dll")));
            for (int i = 1; i <= 4; i++)
            {
                AppDomain domain = AppDomain.CreateDomain("report-" + i);
                ((Report)domain.CreateInstanceAndUnwrap(typeof(Report).Assembly.FullName, typeof(Report).FullName)).Run();
                if (!leaky)
                    AppDomain.Unload(domain);
            }
        }

        static void Main(string[] args)
        {
            Reload(args[0] == "leaky");
            FillCarts();
            for (int i = 0; i < 20; i++)
                Recent.Add(new Request { Url = "/store/page-" + i, Done = true });
            for (int order = 7000; order < 7036; order++)
            {
                var request = new Request { Url = "/store/checkout/order-" + order };
                var thread = new Thread(() => CheckOut(request), 256 << 10) { Name = "request-" + order, IsBackground = true };
                thread.Start();
                while ((thread.ThreadState & ThreadState.WaitSleepJoin) == 0)
                    Thread.Sleep(1);
            }
            GC.Collect();
            Console.WriteLine("copies: " + Array.FindAll(AppDomain.CurrentDomain.GetAssemblies(), a => a.GetName().Name == "Pricing").Length);
            Console.WriteLine("READY for input");
            Console.ReadLine();
        }
    }
}
