using System.Threading;

namespace Acme
{
    public static class Plugin
    {
        public static void Run()
        {
            for (;;)
                Thread.Sleep(Timeout.Infinite); // @plugin
        }
    }
}
