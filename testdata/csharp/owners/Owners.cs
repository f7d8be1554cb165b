using System;
using System.Collections.Generic;
using System.IO;
using System.IO.Compression;
using System.Runtime.InteropServices;
using System.Threading;

// Holds native memory in every way, each from a field of its own, beside owners that are closed and copies of addresses.
static class Owners {
  const int Count = 40, Size = 100000;
  static readonly List<object> Images = new List<object>(), Handles = new List<object>(), Streams = new List<object>(), Copies = new List<object>(),
    Closed = new List<object>();
  static readonly List<IntPtr> Addresses = new List<IntPtr>();
  static readonly Slab[] Slabs = new Slab[Count];
  static IntPtr single;

  struct Slab {
    public int Length;
    public IntPtr Start;
  }

  class Image {
    public Slab Pixels = new Slab { Length = Size, Start = Allocate() };
    public bool disposed;
  }

  class Block : SafeHandle {
    public Block() : base(IntPtr.Zero, true) { SetHandle(Allocate()); }
    public override bool IsInvalid { get { return handle == IntPtr.Zero; } }
    protected override bool ReleaseHandle() {
      Marshal.FreeHGlobal(handle);
      return true;
    }
  }

  static IntPtr Allocate() {
    IntPtr address = Marshal.AllocHGlobal(Size);
    for (int i = 0; i < Size; i += 1000) Marshal.WriteByte(address, i, 1);
    return address;
  }

  // The chunk that each closed owner had is used again, by nothing in the heap.
  static void CloseSome() {
    var block = new Block();
    block.Dispose();
    Allocate();
    var image = new Image();
    Marshal.FreeHGlobal(image.Pixels.Start);
    image.disposed = true;
    Allocate();
    Closed.Add(block);
    Closed.Add(image);
  }

  static void Main() {
    for (int i = 0; i < Count; i++) {
      var block = new Block();
      Copies.Add(block.DangerousGetHandle());
      Handles.Add(block);
      Images.Add(new Image());
      Addresses.Add(Allocate());
      Slabs[i] = new Slab { Length = Size, Start = Allocate() };
      Streams.Add(new DeflateStream(Stream.Null, CompressionMode.Compress));
      CloseSome();
    }
    single = Allocate();
    for (int i = 0; i < 5; i++) Worker.Start("worker-" + i, () => new Image());
    Console.WriteLine("READY for input");
    Console.ReadLine();
  }
}

// A thread that keeps something in a variable of its own.
static class Worker {
  [ThreadStatic] static object own;

  public static void Start(string name, Func<object> make) {
    var filled = new SemaphoreSlim(0);
    new Thread(() => {
      own = make();
      filled.Release();
      Thread.Sleep(Timeout.Infinite);
    }) { Name = name, IsBackground = true }.Start();
    filled.Wait();
  }
}
