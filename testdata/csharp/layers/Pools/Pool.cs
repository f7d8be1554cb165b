using System.Runtime.CompilerServices;
using System.Threading;

namespace Pools {
    public static class Pool {
        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Borrow() {
            Await();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Await() {
            new ManualResetEvent(false).WaitOne();
        }
    }
}
