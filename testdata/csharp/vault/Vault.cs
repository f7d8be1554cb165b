using System;
using System.Runtime.InteropServices;
using System.Threading;

// Keeps secrets that no stack refers to. With the argument "crash" it dies in C; otherwise it waits.
class Vault
{
    const int Clerks = 25;
    static readonly object Door = new object();
    static readonly ManualResetEvent Closing = new ManualResetEvent(false);
    static string[] secrets;

    [DllImport("vault")]
    static extern void jam();

    static void Fill()
    {
        // Reversed, so that the text is in the heap and nowhere else.
        char[] letters = "terces-paeh-detalernu".ToCharArray();
        Array.Reverse(letters);
        secrets = new[] { new string(letters), Environment.GetEnvironmentVariable("VAULT_KEY") };
    }

    static void Serve(int desk)
    {
        string customer = "customer-" + desk;
        if (desk % 5 == 0)
            lock (Door)
                Console.WriteLine(customer);
        Closing.WaitOne();
        Console.WriteLine(customer + secrets.Length);
    }

    static void Main(string[] args)
    {
        Fill();
        lock (Door)
        {
            for (int i = 0; i < Clerks; i++)
            {
                int desk = i;
                var clerk = new Thread(() => Serve(desk)) { Name = "clerk-" + desk, IsBackground = true };
                clerk.Start();
                while ((clerk.ThreadState & ThreadState.WaitSleepJoin) == 0)
                    Thread.Sleep(1);
            }
            if (args.Length > 0 && args[0] == "crash")
                jam();
            Console.WriteLine("READY");
            Console.ReadLine();
        }
    }
}
