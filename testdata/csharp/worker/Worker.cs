using System;
using System.Collections.Generic;
using System.Threading;

// Repeats a sum that needs threads, collections and faults, until its input has a line. Then it says whether every sum was right.
class Worker
{
    static volatile bool finish;
    static int right, wrong;

    static long Sum()
    {
        var cells = new List<int[]>();
        for (int i = 0; i < 20000; i++)
            cells.Add(i % 1000 == 0 ? null : new[] { i });
        long sum = 0;
        foreach (int[] cell in cells)
        {
            try { sum += cell[0]; }
            catch (NullReferenceException) { sum -= 1; }
        }
        return sum;
    }

    static void Check()
    {
        if (Sum() == 199799980L)
            right++;
        else
            wrong++;
    }

    static void Work()
    {
        do
        {
            var round = new Thread(Check);
            round.Start();
            round.Join();
        } while (!finish);
    }

    static void Main()
    {
        var worker = new Thread(Work);
        worker.Start();
        Console.WriteLine("READY");
        Console.ReadLine();
        finish = true;
        worker.Join();
        Check();
        Console.WriteLine(right > 1 && wrong == 0 ? "DONE right" : "DONE wrong");
    }
}
