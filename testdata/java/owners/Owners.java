import com.sun.jna.Memory;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.buffer.Unpooled;
import java.io.RandomAccessFile;
import java.lang.ref.SoftReference;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;
import java.util.zip.Inflater;
import sun.misc.Unsafe;

/** Holds native memory in every way, each from a field of its own, beside owners that are closed and copies of addresses. */
public class Owners {
  static final int COUNT = 40, SIZE = 100_000;
  static final List<Object> BUFFERS = list(), SLICES = list(), MAPPED = list(), POOLED = list(), UNPOOLED = list(), DEFLATERS = list(),
      INFLATERS = list(), JNA = list(), SEGMENTS = list(), ARENAS = list(), HANDLES = list(), BOXES = list(), COPIES = list(), SOFT = list(), CLOSED = list();
  static final long[] ADDRESSES = new long[COUNT];
  static long single;
  static Unsafe unsafe;

  /** A library that corewalk does not know. */
  static class Handle {
    final long id = System.nanoTime(), peer = allocate();
    boolean closed;
  }

  static List<Object> list() {
    return new ArrayList<>();
  }

  static long allocate() {
    long address = unsafe.allocateMemory(SIZE);
    unsafe.setMemory(address, SIZE, (byte) 1);
    return address;
  }

  static ByteBuffer direct() {
    return ByteBuffer.allocateDirect(SIZE).put(0, (byte) 1);
  }

  static Object call(String type, Object on, String name, long... size) throws Exception {
    Class<?> declaring = Class.forName(type);
    return size.length == 0 ? declaring.getMethod(name).invoke(on) : declaring.getMethod(name, long.class).invoke(on, size[0]);
  }

  static void clean(ByteBuffer buffer) throws Exception {
    try {
      Unsafe.class.getMethod("invokeCleaner", ByteBuffer.class).invoke(unsafe, buffer);
    } catch (NoSuchMethodException beforeJdk9) {
      call("sun.misc.Cleaner", call("sun.nio.ch.DirectBuffer", buffer, "cleaner"), "clean");
    }
  }

  /** Closes an owner of each kind. The chunk that each had is used again, by what only the thread's stack knows of. */
  static void closeSome(boolean segments) throws Exception {
    ByteBuffer buffer = direct();
    CLOSED.add(buffer.slice());
    clean(buffer);
    allocate();
    Handle handle = new Handle();
    unsafe.freeMemory(handle.peer);
    handle.closed = true;
    CLOSED.add(handle);
    allocate();
    ByteBuf unpooled = Unpooled.directBuffer(SIZE);
    unpooled.release();
    CLOSED.add(unpooled);
    allocate();
    Deflater deflater = new Deflater();
    deflater.end();
    CLOSED.add(deflater);
    if (segments) {
      Object arena = call("java.lang.foreign.Arena", null, "ofConfined");
      CLOSED.add(call("java.lang.foreign.Arena", arena, "allocate", SIZE));
      call("java.lang.foreign.Arena", arena, "close");
      allocate();
    }
  }

  static void plant(boolean segments, FileChannel file, int i) throws Exception {
    ByteBuffer buffer = direct();
    SLICES.add(buffer.slice());
    SLICES.add(buffer.asLongBuffer());
    BUFFERS.add(buffer);
    MAPPED.add(file.map(FileChannel.MapMode.READ_WRITE, (long) i * SIZE, SIZE).put(new byte[SIZE]));
    POOLED.add(PooledByteBufAllocator.DEFAULT.directBuffer(1 << 17).writeZero(1 << 17));
    UNPOOLED.add(Unpooled.directBuffer(SIZE));
    DEFLATERS.add(new Deflater());
    Inflater inflater = new Inflater(true);
    inflater.setInput(new byte[] {0, 9, 0, ~9, ~0, 1, 2, 3}); // the start of a stored block, for which it needs its window
    inflater.inflate(new byte[9]);
    INFLATERS.add(inflater);
    Memory memory = new Memory(SIZE);
    COPIES.add(memory.share(0));
    JNA.add(memory);
    Handle handle = new Handle();
    COPIES.add(handle.peer);
    HANDLES.add(handle);
    BOXES.add(allocate());
    ADDRESSES[i] = allocate();
    SOFT.add(new SoftReference<>(direct()));
    if (segments) {
      SEGMENTS.add(call("java.lang.foreign.Arena", call("java.lang.foreign.Arena", null, "ofShared"), "allocate", SIZE));
      Object arena = call("java.lang.foreign.Arena", null, "ofShared");
      call("java.lang.foreign.Arena", arena, "allocate", SIZE);
      ARENAS.add(arena);
    }
  }

  public static void main(String[] args) throws Exception {
    Field instance = Unsafe.class.getDeclaredField("theUnsafe");
    instance.setAccessible(true);
    unsafe = (Unsafe) instance.get(null);
    boolean segments = Double.parseDouble(System.getProperty("java.specification.version")) >= 22;
    FileChannel file = new RandomAccessFile("mapped.dat", "rw").getChannel();
    for (int i = 0; i < COUNT; i++) {
      plant(segments, file, i);
      closeSome(segments);
    }
    single = allocate();
    System.gc();
    for (int i = 0; i < COUNT; i++) direct();
    System.out.println("READY for input");
    System.in.read();
  }
}
