using System;
using System.Runtime.InteropServices;
using System.Text;
using System.Threading;

// Holds its last argument in frames that own and wait for a lock. Its first is the mode for plant.c.
class Secrets
{
    [DllImport("plant")]
    static extern void plant(int mode);

    static unsafe long Queue(string secret)
    {
        long packed = BitConverter.ToInt64(Encoding.UTF8.GetBytes(secret), 0);
        char* copy = stackalloc char[secret.Length];
        for (int i = 0; i < secret.Length; i++)
            copy[i] = secret[i];
        lock (secret)
            return packed + copy[0];
    }

    static void Main(string[] args)
    {
        string secret = args[args.Length - 1];
        lock (secret)
        {
            var queued = new Thread(() => Queue(secret)) { Name = "queued", IsBackground = true };
            queued.Start();
            while ((queued.ThreadState & ThreadState.WaitSleepJoin) == 0)
                Thread.Sleep(1);
            plant(args[0][0]);
            Console.WriteLine("READY");
            Console.ReadLine();
        }
    }
}
